"""How a model does on some labelled rows, class by class."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from refdag._support.arrays import Floats, Ints, Labels
from refdag._support.text import listed, percent
from refdag.bounds.formulas import interval
from refdag.estimators.base import SVM
from refdag.estimators.counts import HoldoutCounts, TwoStageCounts
from refdag.estimators.evaluator import Evaluator
from refdag.estimators.splits import GROUPS, ROWS, TIME
from refdag.training.kernels import Precomputed

_SHOWN = 8  # classes: what fits in a line
_HELD_OUT = {
    ROWS: "held-out rows",
    GROUPS: "rows of held-out groups",
    TIME: "latest rows",
}


class Estimate(NamedTuple):
    """A share of some rows, with its 95 % interval where the rows allow one."""

    value: float
    interval: tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class Assessment:
    """A confusion matrix, and the rows that it comes from. It is no bound.

    Attributes:
        source: Which rows those are, in words.
        classes: The model's classes, and after them any others among these rows.
        confusion: The rows of each class (down) that were called each class (across).
        effective_rows: What each class's rows are worth as independent rows, and those
            predicted as it; shape (classes, 2). None where they support no interval.

    >>> model = refdag.DAGSVM().fit([[0], [1], [5]], ["a", "a", "b"])
    >>> found = refdag.bounds.report(model, holdout=([[0.5]], ["b"])).assessment
    >>> found.confusion
    array([[0, 0],
           [1, 0]])
    >>> found.recall["b"]
    Estimate(value=0.0, interval=(0.0, 0.975))
    """

    source: str
    classes: tuple[Any, ...]
    confusion: Ints
    effective_rows: Floats | None = None

    @classmethod
    def held_out(cls, source: str, counts: HoldoutCounts) -> "Assessment":
        worth = np.array(counts.effective_rows)
        return cls(source, tuple(counts.classes), counts.matrix, worth)

    @classmethod
    def left_out(cls, model: SVM, truth: Labels, chosen: Labels) -> "Assessment":
        """From leave-one-out predictions. They are not independent of each other."""
        classes = dict.fromkeys([*model.classes_.tolist(), *truth.tolist()])
        place, N = {label: k for k, label in enumerate(classes)}, len(classes)
        cells = [N * place[a] + place[b] for a, b in zip(truth, chosen, strict=True)]
        matrix = np.bincount(cells, minlength=N * N).reshape(N, N)
        return cls("training rows, each left out in turn", tuple(classes), matrix)

    @classmethod
    def stored(cls, model: SVM) -> "Assessment | None":
        """What the model itself knows: from held-out rows, or its training rows."""
        fit, fitted, classes = model.fit_, model.model_, model.classes_.tolist()
        if isinstance(fit.guarantee, HoldoutCounts):
            return cls.held_out(_HELD_OUT[fit.guarantee.split_by], fit.guarantee)
        if isinstance(fit.guarantee, TwoStageCounts):
            matrix = fit.guarantee.matrix
            classes += ["(another)"] * (len(matrix) - len(classes))
            worth = np.column_stack([matrix.sum(axis=1), matrix.sum(axis=0)])
            source = "held-out rows, before it was fitted again"
            return cls(source, tuple(classes), matrix, worth)
        if fit.record.class_sizes is None or isinstance(fitted.kernel, Precomputed):
            return None
        # A training row that is misclassified is a support vector.
        evaluator = Evaluator(fitted, None, fit.params["solver"])
        chosen = evaluator.classes(fitted.vectors, fit.rule, None)
        matrix = np.zeros((len(classes),) * 2, dtype=np.intp)
        np.add.at(matrix, (fitted.vector_classes, chosen), 1)
        matrix += np.diag(fit.record.class_sizes - matrix.sum(axis=1))
        return cls("training rows, which flatter the model", tuple(classes), matrix)

    @property
    def recall(self) -> dict[Any, Estimate]:
        """For each class that occurs, the share of its rows that are found."""
        return self._shares(0, self.confusion.sum(axis=1))

    @property
    def precision(self) -> dict[Any, Estimate]:
        """For each class that is predicted, the share of those rows that are right."""
        return self._shares(1, self.confusion.sum(axis=0))

    def _shares(self, column: int, totals: Ints) -> dict[Any, Estimate]:
        found, worth = {}, self.effective_rows
        for k in np.flatnonzero(totals):
            share = float(self.confusion[k, k] / totals[k])
            limits = None if worth is None else interval(share, worth[k, column])
            found[self.classes[k]] = Estimate(share, limits)
        return found

    @property
    def error(self) -> float:
        """The share of the rows that are misclassified."""
        return float(1 - self.confusion.trace() / self.confusion.sum())

    @property
    def baseline(self) -> float:
        """The error of always guessing the commonest class among these rows."""
        return float(1 - self.confusion.sum(axis=1).max() / self.confusion.sum())

    @property
    def never_predicted(self) -> list[Any]:
        """The classes that occur among these rows, and that no row is called."""
        unused = self.confusion.any(axis=1) & ~self.confusion.any(axis=0)
        return [self.classes[k] for k in np.flatnonzero(unused)]

    def sentences(self) -> list[str]:
        commonest = self.classes[self.confusion.sum(axis=1).argmax()]
        said = [
            f"On the {self.confusion.sum():,} {self.source}, the error is "
            f"{percent(self.error)}. Always guessing "
            f"'{commonest}' errs on {percent(self.baseline)}"
            + (", so the model does no better." if self.error >= self.baseline else ".")
        ]
        if unused := [f"'{label}'" for label in self.never_predicted]:
            said.append(f"On those rows it never predicts {listed(unused, _SHOWN)}.")
        return said
