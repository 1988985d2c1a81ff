"""The training rows in a canonical form: by class, by value, duplicates merged.

The fast route never sees the order of the caller's rows. A point that occurs
several times in a class is one row of each QP, with the sum of their weights.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from refdag._support.arrays import Bools, Floats, Ints, Labels, Points
from refdag._support.points import row_keys
from refdag.reference.certificate import Problems
from refdag.reference.kernels import Kernel

REST = -1
"""In place of a machine's second class, for 1-v-r."""


@dataclass(frozen=True, eq=False)
class Sample:
    """The distinct points of some classes, and the caller's rows behind each."""

    classes: Labels
    sizes: Ints
    """The number of points in each class. A class's points are adjacent."""
    points: Points
    counts: Ints
    """The number of rows at each point."""
    rows: Ints
    """The caller's row numbers, point by point."""
    row_weights: Floats
    """Each of those rows' C, as a multiple of the model's."""

    @classmethod
    def of(
        cls, X: Points, classes: Labels, codes: Ints, rows: Ints, weights: Floats
    ) -> "Sample":
        """Row k of X is the caller's row `rows[k]`, of class `classes[codes[k]]`."""
        keys = row_keys(X)
        order = np.argsort(keys, kind="stable")
        order = order[np.argsort(codes[order], kind="stable")]
        keys, codes = keys[order], codes[order]
        starts = np.flatnonzero(
            np.append(True, (keys[1:] != keys[:-1]) | (np.diff(codes) > 0))
        )
        sizes = np.bincount(codes[starts], minlength=len(classes))
        counts = np.diff(starts, append=len(order))
        return cls(
            classes, sizes, X[order[starts]], counts, rows[order], weights[order]
        )

    def __sizeof__(self) -> int:
        """What Dask goes by, to run a task where its rows already are."""
        return 8 * (self.points.size + 3 * len(self.rows))

    @cached_property
    def class_starts(self) -> list[int]:
        return [0, *np.cumsum(self.sizes).tolist()]

    @cached_property
    def row_starts(self) -> Ints:
        """Point p stands for `rows[row_starts[p]:row_starts[p + 1]]`."""
        return np.append(0, np.cumsum(self.counts))

    @cached_property
    def codes(self) -> Ints:
        """Each point's class."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def weights(self) -> Floats:
        """Each point's C, as a multiple of the model's."""
        return np.add.reduceat(self.row_weights, self.row_starts[:-1])

    @cached_property
    def point_of_row(self) -> Ints:
        """The point behind each of the caller's rows; -1 for a row left out."""
        points = np.full(self.rows.max() + 1, -1)
        points[self.rows] = np.repeat(np.arange(len(self.counts)), self.counts)
        return points

    def rows_at(self, chosen: Bools) -> Ints:
        """The caller's rows at the chosen points, ascending."""
        return np.sort(self.rows[np.repeat(chosen, self.counts)])

    def part(self, chosen: Bools) -> "Sample":
        """The chosen points, of which each class must have one."""
        rows, sizes = np.repeat(chosen, self.counts), np.bincount(self.codes[chosen])
        points, counts = self.points[np.flatnonzero(chosen)], self.counts[chosen]
        return Sample(
            self.classes, sizes, points, counts, self.rows[rows], self.row_weights[rows]
        )

    def problems(self, kernel: Kernel, sides: Ints) -> tuple[Ints, Problems]:
        """The problems of these machines at C = 1, and the points that make their X.

        `sides` has the two classes of each machine.
        """
        a, b = sides.T[:, :, None]
        if REST in b:
            points = np.arange(len(self.counts))
            rows, y = np.tile(points, (len(a), 1)), np.where(self.codes == a, 1.0, -1.0)
            starts = np.array([0, len(points)])
        else:
            present = np.bincount(sides.ravel(), minlength=len(self.sizes)) > 0
            points, sizes = np.flatnonzero(present[self.codes]), self.sizes * present
            starts = np.append(0, np.cumsum(sizes))
            slot = np.arange((sizes[a] + sizes[b]).max())
            y = np.where(slot < sizes[a], 1.0, -1.0)
            rows = slot + np.where(y > 0, starts[a], starts[b] - sizes[a])
            rows[slot >= sizes[a] + sizes[b]] = -1
            # Where every problem has all the rows, those count as one class.
            starts = np.unique(starts) if present.sum() > 2 else starts[[0, -1]]
        X = self.points if len(points) == len(self.counts) else self.points[points]
        C = np.append(self.weights[points], 0)[rows]
        return points, Problems(kernel, X, starts, rows, y, C)

    def shared_out(
        self, points: Ints, alpha: Floats, C: float
    ) -> tuple[Ints, Floats, Ints]:
        """Give each point's α to its rows, filling one up to its C before the next.

        Returns the caller's rows that get any, their α, and the index in `points` of
        each.
        """
        first, source = self.row_starts[points], np.arange(len(points))
        if len(self.rows) == len(self.counts):
            return self.rows[first], alpha, source
        counts = np.where(alpha > C * self.row_weights[first], self.counts[points], 1)
        source = source.repeat(counts)
        rank = np.arange(len(source)) - (np.cumsum(counts) - counts)[source]
        rows, alpha = first[source] + rank, alpha[source]
        caps, before = C * self.row_weights[rows], self._weight_before[rows]
        left = alpha - np.multiply(C, before, where=rank > 0, out=np.zeros(len(rows)))
        share = np.where(
            alpha == C * self.weights[points][source], caps, np.minimum(left, caps)
        )
        return self.rows[rows][share > 0], share[share > 0], source[share > 0]

    @cached_property
    def _weight_before(self) -> Floats:
        """For each row, the weight of the rows that come before it at its point."""
        before = np.zeros(len(self.rows))
        points, rank = np.flatnonzero(self.counts > 1), 1
        while len(points):
            rows = self.row_starts[points] + rank
            before[rows] = before[rows - 1] + self.row_weights[rows - 1]
            rank += 1
            points = points[self.counts[points] > rank]
        return before
