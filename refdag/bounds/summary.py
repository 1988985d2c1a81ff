"""How good a model is, and every bound that covers it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refdag._support.pages import Heading, Part, Shown, Table
from refdag._support.text import counted, figure, percent, upper_figure, upper_percent
from refdag.bounds.assessment import Assessment, Estimate
from refdag.bounds.compression import compression_bound
from refdag.bounds.conditions import covered
from refdag.bounds.formulas import clopper_pearson
from refdag.bounds.held_back import guarantee_from
from refdag.bounds.holdout import bound_from, count_test_rows
from refdag.bounds.margin import class_bound, ddag_bound
from refdag.bounds.refits import leave_one_out
from refdag.bounds.result import Bound, Guarantee, HoldoutBound, MarginBound
from refdag.estimators.base import SVM
from refdag.estimators.counts import HoldoutCounts
from refdag.estimators.pairwise import DAGSVM, CompressedDAGSVM, PairwiseSVM
from refdag.estimators.splits import GROUPS

HOW_TO_GET_ONE = "Fit with refdag.bounds.guarantee, or pass holdout=(X, y) of new rows."

DELTA = 0.05
_CLASSES_SHOWN = 40  # what fits on a page
_FIELDS = (
    "method",
    "quantity",
    "population",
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

    @property
    def test(self) -> HoldoutBound | None:
        """The bound from the rows that were given as `holdout`."""
        return next((b for b in self.bounds if type(b) is HoldoutBound), None)

    @property
    def refuted(self) -> bool:
        """Whether the test rows put the error above the model's guarantee."""
        stored, test = self.guarantee, self.test
        if not (stored and stored.guaranteed and test and test.guaranteed):
            return False
        return _lower_limit(test) > stored.value

    def as_data(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""

        def plain(bound: Bound, *more: str) -> dict[str, Any]:
            return {name: getattr(bound, name) for name in (*_FIELDS, *more)}

        def each(bounds: Mapping[Any, Bound], *more: str) -> dict[str, Any]:
            return {str(key): plain(bound, *more) for key, bound in bounds.items()}

        found = self.assessment
        held = self.quoted if isinstance(self.quoted, HoldoutBound) else None
        return {
            "quoted": self.quoted and plain(self.quoted),
            "refuted": self.refuted,
            "assessment": found
            and {
                "source": found.source,
                "error": found.error,
                "baseline": found.baseline,
                "classes": list(map(str, found.classes)),
                "confusion": found.confusion.tolist(),
                "precision": {str(c): e._asdict() for c, e in found.precision.items()},
                "recall": {str(c): e._asdict() for c, e in found.recall.items()},
            },
            "by_class": held and each(held.by_class),
            "by_coverage": held and each(held.by_coverage, "threshold", "share"),
            "bounds": [plain(bound) for bound in self.bounds],
            "classes": each(self.classes),
            "leave_one_out_error": self.leave_one_out_error,
        }

    def with_test(self, counts: HoldoutCounts, grid_size: int = 1) -> "Report":
        """This report, with the bound from these counts on test rows."""
        test, stored = bound_from(counts, grid_size), self.guarantee
        report = replace(self, bounds=(*self.bounds, test))
        is_smaller = (
            stored
            and stored.guaranteed
            and stored.counts.unseen_rows > test.counts.unseen_rows
        )
        if not test.guaranteed or (is_smaller and not report.refuted):
            return report
        found = Assessment.held_out("test rows", counts)
        return replace(report, quoted=test, assessment=found)

    def verdict(self, advice: str = HOW_TO_GET_ONE) -> list[Part]:
        """How good the model is, for someone who is no theorist."""
        quoted, stored, test = self.quoted, self.guarantee, self.test
        parts: list[Part] = [Heading("How good the model is")]
        if stored and test and self.refuted:
            parts.append(
                "The test rows refute the model's guarantee of "
                f"{upper_percent(stored.value)}: with {test.confidence} confidence, "
                f"the error on rows like them is above {percent(_lower_limit(test))}. "
                "They are not drawn as the training rows were."
            )
        if not quoted:
            parts += ["There is no number to quote yet.", advice]
        else:
            parts.append(quoted.sentence)
        if quoted and quoted.guaranteed:
            parts.append(f"This is the number to quote. {_grounds(quoted)}")
        if isinstance(quoted, HoldoutBound):
            parts += quoted.remarks()
        if test and test is not quoted:
            errors, rows = test.counts[:2]
            reason = (*test.caveats, "the guarantee rests on more rows")[0]
            parts.append(
                f"The test rows, with {counted(errors, 'error')} in {rows:,}, were not "
                f"used here: {reason}."
            )
        if self.assessment:
            parts += [*self.assessment.sentences(), *self._by_class(self.assessment)]
        return parts

    def _by_class(self, found: Assessment) -> list[Part]:
        sizes, right = found.confusion.sum(axis=1), found.confusion.diagonal()
        mistaken = found.confusion - np.diag(right)
        precision, recall = found.precision, found.recall
        title = "Each class" if len(sizes) <= _CLASSES_SHOWN else "The worst classes"
        title += ", on those same rows."
        if found.effective_rows is not None:
            title += " In brackets are 95 % intervals."
        header = ["Class", "Most often taken for", "Rows", "Precision", "Recall"]
        bounds: Mapping[Any, Bound] = {}
        if isinstance(quoted := self.quoted, HoldoutBound) and quoted.guaranteed:
            bounds = quoted.by_class
            header.append("Error at most")
            title += " The bounds hold for all the classes at once."
            if quoted.split_by == GROUPS:
                title += " Both count groups, not rows."
        ranked = np.argsort(
            np.where(sizes, right / np.maximum(sizes, 1), 2), stable=True
        )
        rows = [
            (
                label := found.classes[k],
                found.classes[mistaken[k].argmax()] if mistaken[k].any() else "",
                f"{sizes[k]:,}",
                _with_interval(precision.get(label)),
                _with_interval(recall.get(label)),
                upper_percent(bounds[label].value) if label in bounds else "",
            )[: len(header)]
            for k in ranked[:_CLASSES_SHOWN]
        ]
        return [title, Table(header, rows, 2)]

    def coverages(self) -> list[Part]:
        """The quoted bound's table for the rows that the model is surest of."""
        quoted = self.quoted
        if not isinstance(quoted, HoldoutBound) or not quoted.by_coverage:
            return []
        header = [
            "Coverage",
            "Margin above",
            "Share of rows",
            "Errors",
            "Error at most",
        ]
        text = (
            "A row's margin is its distance from the nearest boundary of its predicted "
            "class. Answering only above a threshold trades coverage for accuracy. The "
            "share of rows is an estimate. "
        )
        if quoted.guaranteed:
            text += (
                f"With {quoted.confidence} confidence, all five bounds hold at once."
            )
        else:
            header.pop()
            text += "These rows give no bound."
        rows = [
            (
                coverage,
                figure(bound.threshold),
                percent(bound.share),
                f"{bound.errors:,} of {bound.m:,}",
                upper_percent(bound.value),
            )[: len(header)]
            for coverage, bound in quoted.by_coverage.items()
        ]
        return [Heading("The rows that it is surest of"), text, Table(header, rows)]

    def theory(self) -> list[Part]:
        """Every bound, with its standing and its assumptions."""
        shown = {
            "holdout, on the test rows" if bound is self.test else bound.method: bound
            for bound in self.bounds
        }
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
        parts = self.verdict() + self.coverages()
        return [*parts, Heading("All the bounds"), *theory] if theory else parts

    def __repr__(self) -> str:
        quoted = self.quoted.sentence if self.quoted else "There is none to quote."
        return f"<Report of {counted(len(self.bounds), 'bound')}. {quoted}>"


def _lower_limit(bound: HoldoutBound) -> float:
    return float(1 - clopper_pearson(bound.m - bound.errors, bound.m, bound.delta))


def _grounds(bound: Bound) -> str:
    """What a bound rests on, and when it holds."""
    grouped = isinstance(bound, HoldoutBound) and bound.split_by == GROUPS
    units = "groups" if grouped else "rows"
    if isinstance(bound, Guarantee):
        grounds = (
            f"It was measured on {units} that were held back at random, and it allows "
            "for chance and for all tuning, scaling and filling of missing values."
        )
    elif isinstance(bound, HoldoutBound):
        grounds = "It was measured on the test rows, and it allows for chance."
    else:
        grounds = "It follows from how few of the training rows decide the model."
    return f"{grounds} It holds for {units} drawn at random from the same source."


def _with_interval(estimate: Estimate | None) -> str:
    if not estimate:
        return ""
    if not estimate.interval:
        return percent(estimate.value)
    low, high = (figure(100 * limit) for limit in estimate.interval)
    return f"{percent(estimate.value)} ({low} to {high})"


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
    groups: Any = None,
    independent: bool = False,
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
        groups: Of the `holdout` rows, as in `holdout_bound`, and so is `independent`.

    >>> model = refdag.DAGSVM().fit([[0], [1]], ["a", "b"])
    >>> [bound.method for bound in report(model).bounds]
    ['Theorem 1', 'compression']
    """
    covered(model, SVM, "report", "a refdag estimator")
    if R is not None:
        covered(model, DAGSVM, "R is for Theorems 1 and 2, and each", "a DAGSVM")
    if holdout is None and (groups is not None or independent):
        raise ValueError("groups and independent are about holdout=(X, y): give that")
    stored = model.fit_.guarantee
    found = Assessment.stored(model)
    labels = model.classes_.tolist()
    if delta is None:
        delta = stored.delta if stored else DELTA
    bounds: list[Bound] = []
    classes, estimate = {}, None
    if isinstance(model, DAGSVM):
        bounds.append(ddag_bound(model, delta, R=R, grid_size=grid_size))
        for label in labels:
            classes[label] = class_bound(model, label, delta, R=R, grid_size=grid_size)
    if isinstance(model, PairwiseSVM):
        bounds.append(compression_bound(model, delta, grid_size=grid_size))
    if stored:
        bounds.append(guarantee_from(stored._replace(delta=delta), model, grid_size))
    quoted = bounds[-1] if stored or isinstance(model, CompressedDAGSVM) else None
    if training is not None:
        chosen = leave_one_out(model, *training)
        truth = model.labels_of(training[1], len(chosen))
        found = Assessment.left_out(model, truth, chosen)
        estimate = found.error
    result = Report(tuple(bounds), classes, estimate, quoted, found)
    if holdout is None:
        return result
    counts = count_test_rows(model, holdout[0], holdout[1], delta, groups, independent)
    return result.with_test(counts, grid_size)
