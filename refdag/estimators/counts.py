"""The counts behind a held-out bound. A model from `guarantee` stores them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from refdag._support.arrays import Ints


class Errors(NamedTuple):
    """How many held-out rows are misclassified: of all, and of those that are no copy.

    Where the rows come in groups, one row of each group is counted.
    """

    errors: int
    rows: int
    unseen_errors: int
    unseen_rows: int


class HoldoutCounts(NamedTuple):
    """All that a held-out bound, and a report on it, need of the held-out rows."""

    delta: float
    classes: Sequence[Any]
    """The model's, and then any others among these rows. They index the next three."""
    confusion: Sequence[Sequence[int]]
    """(class, predicted class, rows), for each such pair that occurs."""
    effective_rows: Sequence[Sequence[float]]
    """How many independent rows a class's rows are worth, and those predicted as it."""
    by_class: Sequence[Errors]
    total: Errors
    by_coverage: Sequence[tuple[float, float, Errors]]
    """(coverage, threshold, the errors on rows whose margin is above it)."""
    split_by: str
    """"rows", "groups" or "time"."""
    labelled_only: bool
    """Whether rows without a label were left out."""
    candidates: int
    """How many settings the model was chosen from with the help of these rows."""
    assumptions: Sequence[str]
    caveats: Sequence[str]

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "HoldoutCounts":
        """From the fields as a model file has them."""
        counts = cls(**data)
        return counts._replace(
            by_class=[Errors(*errors) for errors in counts.by_class],
            total=Errors(*counts.total),
            by_coverage=[(c, t, Errors(*e)) for c, t, e in counts.by_coverage],
        )

    @property
    def matrix(self) -> Ints:
        return _matrix(self.confusion, len(self.classes))


class TwoStageCounts(NamedTuple):
    """What a file of format 2 holds of its guarantee, for `two_stage_bound`.

    Classes are positions among the model's own. Any that it lacks come after those.
    """

    delta: float
    first_classes: int
    """How many the first stage had."""
    confusion: Sequence[Sequence[int]]
    """(class, the first model's choice, rows), for each such pair that occurs."""
    late_errors: Sequence[int]
    """For each class, the rows that only the second model gets wrong."""
    caveats: Sequence[str]

    @property
    def matrix(self) -> Ints:
        return _matrix(self.confusion, len(self.late_errors))

    @property
    def by_class(self) -> Ints:
        """For each class: the first model's errors, the late ones, and its rows."""
        rows = self.matrix.sum(axis=1)
        return np.column_stack([rows - self.matrix.diagonal(), self.late_errors, rows])


def _matrix(confusion: Sequence[Sequence[int]], classes: int) -> Ints:
    matrix = np.zeros((classes, classes), dtype=np.intp)
    truth, predicted, rows = np.transpose(confusion)
    matrix[truth, predicted] = rows
    return matrix
