"""Every bound that covers a model, side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from refdag._support.errors import NotCoveredError
from refdag._support.labels import as_labels
from refdag._support.text import figure, table, upper_figure
from refdag.bounds.compression import compression_bound
from refdag.bounds.conditions import covered
from refdag.bounds.holdout import holdout_bound
from refdag.bounds.margin import class_bound, ddag_bound
from refdag.bounds.refits import leave_one_out
from refdag.bounds.result import Bound, MarginBound
from refdag.estimators.base import SVM
from refdag.estimators.pairwise import DAGSVM, PairwiseSVM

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
class Report:
    """Every bound that covers a model. Print it, or take `as_data()`.

    Each holds at its own delta. The least of several holds only at the sum of theirs.

    Attributes:
        bounds: The bounds on the whole error.
        classes: Theorem 2 for each class.
        leave_one_out_error: An estimate, not a bound; None without the training rows.

    >>> model = refdag.DAGSVM().fit([[0], [1]], ["a", "b"])
    >>> list(report(model).as_data()["classes"])
    ['a', 'b']
    """

    bounds: tuple[Bound, ...]
    classes: dict[Any, MarginBound]
    leave_one_out_error: float | None

    def as_data(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""

        def plain(bound: Bound) -> dict[str, Any]:
            return {name: getattr(bound, name) for name in _FIELDS}

        return {
            "bounds": [plain(bound) for bound in self.bounds],
            "classes": {
                str(label): plain(bound) for label, bound in self.classes.items()
            },
            "leave_one_out_error": self.leave_one_out_error,
        }

    def __repr__(self) -> str:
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
        parts = [table(("Method", "Standing", "Error"), rows, 2)]
        if len(self.bounds) > 1:
            confidence = max(0, 1 - sum(bound.delta for bound in self.bounds))
            parts.append(
                "Each bound holds by itself. If you pick the least of the "
                f"{len(self.bounds)} on the whole error, the confidence is "
                f"{100 * confidence:.10g} %."
            )
        details = [*self.bounds, *(bound for _, bound in ranked[-1:])]
        return "\n\n".join([*parts, *map(repr, details)])


def _standing(bound: Bound) -> str:
    if not bound.guaranteed:
        return "not a guarantee"
    return "true, but vacuous" if bound.vacuous else "a guarantee"


def report(
    model: SVM,
    delta: float = 0.05,
    *,
    holdout: tuple[Any, ...] | None = None,
    training: tuple[Any, ...] | None = None,
    R: float | None = None,
    grid_size: int = 1,
) -> Report:
    """All the bounds for a model, as a `Report`.

    Args:
        model: Any fitted refdag estimator.
        delta: For each bound, the chance that it is wrong.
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
    bounds: list[Bound] = []
    classes, estimate = {}, None
    if isinstance(model, DAGSVM):
        bounds.append(ddag_bound(model, delta, R=R, grid_size=grid_size))
        for label in model.classes_.tolist():
            classes[label] = class_bound(model, label, delta, R=R, grid_size=grid_size)
    if isinstance(model, PairwiseSVM):
        bounds.append(compression_bound(model, delta, grid_size=grid_size))
    if training is not None:
        labels = leave_one_out(model, *training)
        estimate = float(np.mean(labels != as_labels(training[1], len(labels))))
    if holdout is not None:
        X, y = holdout
        bounds.append(holdout_bound(model, X, y, delta, grid_size=grid_size))
    if not bounds:
        raise NotCoveredError(
            f"only the holdout bound covers {type(model).__name__}, "
            "and it needs held-out rows"
        )
    return Report(tuple(bounds), classes, estimate)
