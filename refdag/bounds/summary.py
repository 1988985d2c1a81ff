"""How good a model is, and every bound that covers it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refdag._support.pages import Heading, Part, Shown, Table
from refdag._support.text import counted, figure, percent, upper_figure, upper_percent
from refdag.bounds.assessment import Assessment
from refdag.bounds.compression import compression_bound
from refdag.bounds.conditions import covered
from refdag.bounds.holdout import holdout_bound
from refdag.bounds.margin import class_bound, ddag_bound
from refdag.bounds.refits import leave_one_out
from refdag.bounds.result import Bound, Guarantee, HoldoutBound, MarginBound
from refdag.bounds.stages import guarantee_from
from refdag.estimators.base import SVM
from refdag.estimators.pairwise import DAGSVM, CompressedDAGSVM, PairwiseSVM

HOW_TO_GET_ONE = "Fit with refdag.bounds.guarantee, or pass holdout=(X, y) of new rows."

DELTA = 0.05
_CLASSES_SHOWN = 40  # what fits on a page
_WHY = {
    "two-stage": "It was measured on rows that were held back at random, and it allows "
    "for chance and for all tuning, scaling and filling of gaps.",
    "holdout": "It was measured on test rows that the model has not seen, and it "
    "allows for chance.",
    "compression": "It follows from how few of the training rows decide the model.",
}
_PROVISO = "It holds for rows that come from the same source as those did, at random."
_FIELDS = (
    "method",
    "quantity",
    "value",
    "vacuous",
    "guaranteed",
    "delta",
    "m",
    "bits",
    "assumptions",
    "caveats",
)


@dataclass(frozen=True, repr=False)
class Report(Shown):
    """How good a model is, and every bound on it. Print it, or take `as_data()`.

    Each bound holds at its own delta, and the least of several at the sum of theirs.

    Attributes:
        bounds: The bounds on the whole error.
        classes: Theorem 2 for each class.
        leave_one_out_error: An estimate, not a bound; None without the training rows.
        quoted: The one bound to quote, or None. It is chosen by its kind and its number
            of rows, and never for being least.
        assessment: The errors by class, on the fairest rows at hand.

    >>> model = refdag.DAGSVM().fit([[0], [1]], ["a", "b"])
    >>> list(report(model).as_data()["classes"])
    ['a', 'b']
    """

    bounds: tuple[Bound, ...]
    classes: dict[Any, MarginBound]
    leave_one_out_error: float | None
    quoted: Bound | None = None
    assessment: Assessment | None = None

    @property
    def guarantee(self) -> Guarantee | None:
        """The bound of a model that came from `guarantee`."""
        return next((b for b in self.bounds if isinstance(b, Guarantee)), None)

    def as_data(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""

        def plain(bound: Bound) -> dict[str, Any]:
            return {name: getattr(bound, name) for name in _FIELDS}

        def each(bounds: Mapping[Any, Bound]) -> dict[str, Any]:
            return {str(label): plain(bound) for label, bound in bounds.items()}

        found = self.assessment
        return {
            "quoted": self.quoted and plain(self.quoted),
            "assessment": found
            and {
                "error": found.error,
                "baseline": found.baseline,
                "classes": list(map(str, found.classes)),
                "confusion": found.confusion.tolist(),
            },
            "by_class": self.guarantee and each(self.guarantee.by_class),
            "bounds": [plain(bound) for bound in self.bounds],
            "classes": each(self.classes),
            "leave_one_out_error": self.leave_one_out_error,
        }

    def with_holdout(
        self, model: SVM, X: Any, y: Any, delta: float, grid_size: int = 1
    ) -> "Report":
        """This report, with the holdout bound of these rows."""
        X = model.rows_of(X)
        bound = holdout_bound(model, X, y, delta, grid_size=grid_size)
        report = replace(self, bounds=(*self.bounds, bound))
        rival = self.guarantee
        if not bound.guaranteed or (rival and rival.guaranteed and rival.m > bound.m):
            return report
        source = f"On the {bound.m:,} test rows, the model"
        found = Assessment.of(
            source, model, model.labels_of(y, bound.m), model.predict(X)
        )
        return replace(report, quoted=bound, assessment=found)

    def verdict(self, advice: str = HOW_TO_GET_ONE) -> list[Part]:
        """How good the model is, for someone who is no theorist."""
        parts: list[Part] = [Heading("How good the model is")]
        if not self.quoted:
            parts += ["There is no number to quote yet.", advice]
        elif self.quoted.guaranteed:
            why = f"This is the number to quote. {_WHY[self.quoted.method]} {_PROVISO}"
            parts += [self.quoted.sentence, why]
        else:
            parts.append(self.quoted.sentence)
        parts += [
            f"The test rows were not used here: {bound.caveats[0]}."
            for bound in self.bounds
            if isinstance(bound, HoldoutBound) and bound.caveats
        ]
        if self.assessment:
            parts += [*self.assessment.sentences(), *self._by_class(self.assessment)]
        return parts

    def _by_class(self, found: Assessment) -> list[Part]:
        sizes, right = found.confusion.sum(axis=1), found.confusion.diagonal()
        mistaken = found.confusion - np.diag(right)
        errors = 1 - right / np.maximum(sizes, 1)
        quoted = self.quoted
        bounds = (
            quoted.by_class
            if isinstance(quoted, Guarantee) and quoted.guaranteed
            else {}
        )
        ranked = np.argsort(np.where(sizes, -errors, 1), kind="stable")
        rows = [
            (
                label := found.classes[k],
                found.classes[mistaken[k].argmax()] if mistaken[k].any() else "",
                f"{sizes[k]:,}",
                percent(errors[k]) if sizes[k] else "",
                upper_percent(bounds[label].value) if label in bounds else "",
            )[: 4 + bool(bounds)]
            for k in ranked[:_CLASSES_SHOWN]
        ]
        header = ("Class", "Most often taken for", "Rows", "Error", "At most")
        which = "Each class" if len(rows) == len(sizes) else "The worst classes"
        title = f"{which}, on those same rows."
        if bounds:
            title += " The bounds are the final model's on new rows, all at once."
        return [title, Table(header[: len(rows[0])], rows, 2)]

    def theory(self) -> list[Part]:
        """Every bound, with its standing and its assumptions."""
        shown = {bound.method: bound for bound in self.bounds}
        ranked = sorted(self.classes.items(), key=lambda item: item[1].value)
        for label, bound in ranked[:1] + ranked[-1:]:
            shown[f"{bound.method}, class {label}"] = bound
        rows = [
            (name, _standing(bound), upper_figure(bound.value))
            for name, bound in shown.items()
        ]
        if self.leave_one_out_error is not None:
            rows.append(
                ("leave-one-out", "an estimate", figure(self.leave_one_out_error))
            )
        parts: list[Part] = (
            [Table(("Method", "Standing", "Error"), rows, 2)] if rows else []
        )
        if len(valid := [bound for bound in self.bounds if bound.guaranteed]) > 1:
            confidence = max(0, 1 - sum(bound.delta for bound in valid))
            parts.append(
                "Each bound holds by itself. If you pick the least of the "
                f"{len(valid)} guarantees, the confidence is "
                f"{100 * confidence:.10g} %."
            )
        details = [*self.bounds, *(bound for _, bound in ranked[-1:])]
        return parts + [part for bound in details for part in bound.parts()]

    def parts(self) -> list[Part]:
        theory = self.theory()
        return self.verdict() + [Heading("All the bounds"), *theory] * bool(theory)

    def __repr__(self) -> str:
        quoted = self.quoted.sentence if self.quoted else "There is none to quote."
        return f"<Report of {counted(len(self.bounds), 'bound')}. {quoted}>"


def _standing(bound: Bound) -> str:
    if not bound.guaranteed:
        return "not a guarantee"
    return "true, but vacuous" if bound.vacuous else "a guarantee"


def report(
    model: SVM,
    delta: float | None = None,
    *,
    holdout: tuple[Any, ...] | None = None,
    training: tuple[Any, ...] | None = None,
    R: float | None = None,
    grid_size: int = 1,
) -> Report:
    """How good a model is, and all its bounds, as a `Report`.

    Args:
        model: Any fitted refdag estimator.
        delta: For each bound, the chance that it is wrong. By default 0.05, or that
            of the model's guarantee.
        holdout: (X, y) that the model has not seen, for the holdout bound.
        training: The (X, y) of the fit, or with its weights, for leave-one-out.
        R: For Theorems 1 and 2, as in `ddag_bound`.
        grid_size: The number of settings that you chose among by hand.

    >>> model = refdag.DAGSVM().fit([[0], [1]], ["a", "b"])
    >>> [bound.method for bound in report(model).bounds]
    ['Theorem 1', 'compression']
    """
    covered(model, SVM, "report", "a refdag estimator")
    if R is not None:
        covered(model, DAGSVM, "R is for Theorems 1 and 2, and each", "a DAGSVM")
    stages = model.fit_.stages
    found = Assessment.stored(model)
    labels = model.classes_.tolist()
    if delta is None:
        delta = stages.delta if stages else DELTA
    bounds: list[Bound] = []
    classes, estimate = {}, None
    if isinstance(model, DAGSVM):
        bounds.append(ddag_bound(model, delta, R=R, grid_size=grid_size))
        for label in labels:
            classes[label] = class_bound(model, label, delta, R=R, grid_size=grid_size)
    if isinstance(model, PairwiseSVM):
        bounds.append(compression_bound(model, delta, grid_size=grid_size))
    if stages:
        bounds.append(guarantee_from(stages, labels, model, delta, grid_size))
    quoted = bounds[-1] if stages or isinstance(model, CompressedDAGSVM) else None
    if training is not None:
        chosen = leave_one_out(model, *training)
        source = f"With each of {len(chosen):,} rows left out in turn, the model"
        found = Assessment.of(
            source, model, model.labels_of(training[1], len(chosen)), chosen
        )
        estimate = found.error
    result = Report(tuple(bounds), classes, estimate, quoted, found)
    if holdout is None:
        return result
    return result.with_holdout(model, holdout[0], holdout[1], delta, grid_size)
