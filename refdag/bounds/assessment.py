"""How a model does on some labelled rows, class by class."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from refdag._support.arrays import Ints, Labels
from refdag._support.text import listed, percent
from refdag.estimators.base import SVM
from refdag.estimators.evaluator import Evaluator
from refdag.estimators.kernels import Precomputed

_SHOWN = 8  # classes: what fits in a line


@dataclass(frozen=True, eq=False)
class Assessment:
    """A confusion matrix, and the rows that it comes from. It is no bound.

    Attributes:
        source: Which rows those are, in words.
        classes: The model's classes, and after them any others among these rows.
        confusion: The rows of each class (down) that were called each class (across).

    >>> model = refdag.DAGSVM().fit([[0], [1], [5]], ["a", "a", "b"])
    >>> refdag.bounds.report(model, holdout=([[0.5]], ["b"])).assessment.confusion
    array([[0, 0],
           [1, 0]])
    """

    source: str
    classes: tuple[Any, ...]
    confusion: Ints

    @classmethod
    def of(cls, source: str, model: SVM, truth: Labels, chosen: Labels) -> "Assessment":
        classes = dict.fromkeys([*model.classes_.tolist(), *truth.tolist()])
        place, N = {label: k for k, label in enumerate(classes)}, len(classes)
        cells = [N * place[a] + place[b] for a, b in zip(truth, chosen, strict=True)]
        return cls(
            source, tuple(classes), np.bincount(cells, None, N * N).reshape(N, N)
        )

    @classmethod
    def stored(cls, model: SVM) -> "Assessment | None":
        """What the model itself knows: from its second stage, or its training rows."""
        fit, fitted, classes = model.fit_, model.model_, model.classes_.tolist()
        if fit.stages:
            matrix = fit.stages.matrix
            source = (
                f"On {matrix.sum():,} rows that were held back, a first model that "
                "had not seen them"
            )
            others = ["(another)"] * (len(matrix) - len(classes))
            return cls(source, (*classes, *others), matrix)
        if fit.record.class_sizes is None or isinstance(fitted.kernel, Precomputed):
            return None
        # A training row that is misclassified is a support vector.
        evaluator = Evaluator(fitted, None, fit.params["solver"])
        chosen = evaluator.classes(fitted.vectors, fit.rule, None)
        matrix = np.zeros((len(classes),) * 2, dtype=np.intp)
        np.add.at(matrix, (fitted.vector_classes, chosen), 1)
        matrix += np.diag(fit.record.class_sizes - matrix.sum(axis=1))
        source = (
            f"On its own {matrix.sum():,} training rows, which flatter it, the model"
        )
        return cls(source, tuple(classes), matrix)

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
            f"{self.source} errs on {percent(self.error)}. Always guessing "
            f"'{commonest}' errs on {percent(self.baseline)}"
            + (", so the model does no better." if self.error >= self.baseline else ".")
        ]
        if unused := [f"'{label}'" for label in self.never_predicted]:
            said.append(f"On those rows it never predicts {listed(unused, _SHOWN)}.")
        return said
