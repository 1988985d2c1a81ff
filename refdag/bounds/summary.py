"""Every bound that covers a model, side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from refdag.bounds.compression import compression_bound
from refdag.bounds.conditions import covered
from refdag.bounds.holdout import holdout_bound
from refdag.bounds.margin import class_bound, ddag_bound
from refdag.bounds.refits import leave_one_out
from refdag.bounds.result import Bound, MarginBound
from refdag.errors import NotCoveredError
from refdag.estimators.base import SVM
from refdag.estimators.pairwise import DAGSVM, CompressedDAGSVM, PairwiseSVM
from refdag.labels import as_labels
from refdag.text import figure, table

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
    """Print it, or take `as_data()`. Each bound holds at its δ by itself."""

    bounds: tuple[Bound, ...]
    """The bounds on the whole error."""
    classes: dict[Any, MarginBound]
    """Theorem 2 for each class."""
    leave_one_out_error: float | None
    """An estimate, not a bound."""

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
            (name, _standing(bound), figure(bound.value))
            for name, bound in shown.items()
        ]
        if self.leave_one_out_error is not None:
            rows.append(
                ("leave-one-out", "an estimate", figure(self.leave_one_out_error))
            )
        details = [*self.bounds, *(bound for _, bound in ranked[-1:])]
        return "\n\n".join(
            [table(("Method", "Standing", "Error"), rows, 2), *map(repr, details)]
        )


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
    """All the bounds for a model. The text shows only the best and worst class.

    `holdout=(X, y)` adds the holdout bound, and `training=(X, y)` leave-one-out.
    """
    covered(model, SVM, "report", "a refdag estimator")
    bounds: list[Bound] = []
    classes, estimate = {}, None
    if isinstance(model, DAGSVM):
        bounds.append(ddag_bound(model, delta, R=R, grid_size=grid_size))
        for label in model.classes_.tolist():
            classes[label] = class_bound(model, label, delta, R=R, grid_size=grid_size)
    if isinstance(model, PairwiseSVM):
        bounds.append(compression_bound(model, delta, grid_size=grid_size))
        if training is not None and not isinstance(model, CompressedDAGSVM):
            labels = leave_one_out(model, *training)
            estimate = float(np.mean(labels != as_labels(training[1], len(labels))))
    if holdout is not None:
        X, y = holdout
        bounds.append(holdout_bound(model, X, y, delta, grid_size=grid_size))
    if not bounds:
        raise NotCoveredError(
            f"only the holdout bound covers {type(model).__name__}, and it needs "
            "held-out rows"
        )
    return Report(tuple(bounds), classes, estimate)
