"""K·β on all the rows of many problems, from a cache of kernel rows.

The work goes class by class. A support vector's values against a class then serve
every problem that has both.
"""

import numpy as np
from scipy.sparse import csr_array

from refdag._support.arrays import BLOCK_ENTRIES, Floats, Ints, batches
from refdag._support.limits import cache_bytes
from refdag._support.threads import spread
from refdag.fast.solving.kernel_matrix import KernelMatrix
from refdag.reference.certificate import Problems

_FEWEST_ROWS = 64  # of a problem; smaller ones share too little to go class by class


class KernelCache:
    """The products of one matrix with the β of these problems."""

    def __init__(
        self, matrix: KernelMatrix, problems: Problems, most_bytes: int
    ) -> None:
        self.matrix, self._rows = matrix, problems.rows
        self._starts = starts = problems.class_starts
        points, size = len(matrix.diagonal), matrix.diagonal.itemsize
        wanted = min(size * points**2, most_bytes)
        self._capacity = cache_bytes(wanted) // (size * points)
        self._classes: dict[int, _ClassRows] = {}
        # Where each class begins among each problem's rows, or -1.
        self._offsets = np.full((len(self._rows), len(starts) - 1), -1)
        is_first = np.zeros(points + 1, dtype=bool)
        is_first[starts[:-1]] = True
        k, offset = np.nonzero(is_first[self._rows])
        self._offsets[k, np.searchsorted(starts, self._rows[k, offset])] = offset

    def times(self, problems: Ints, vectors: Ints, beta: Floats) -> Floats:
        """For each of these problems, Σ β·k(vector, x) at each of its rows x."""
        if self._rows.shape[1] <= _FEWEST_ROWS:
            return self.matrix.sums_at(self._rows[problems], vectors, beta)
        offsets, dtype = self._offsets[problems], self.matrix.diagonal.dtype
        sums = np.zeros((len(problems), self._rows.shape[1]), dtype)

        def fill(c: int) -> None:
            own = np.flatnonzero(offsets[:, c] >= 0)
            k, j = np.nonzero(beta[own])
            if not len(k):
                return
            own_vectors = vectors[own[k], j]
            is_used = np.bincount(own_vectors) > 0
            used, column = is_used.nonzero()[0], is_used.cumsum() - 1
            weights = np.zeros((len(own), len(used)), dtype)
            weights[k, column[own_vectors]] = beta[own[k], j]
            if c not in self._classes:
                points = slice(*self._starts[c : c + 2].tolist())
                self._classes[c] = _ClassRows(self.matrix, points, self._capacity)
            part = self._classes[c].product(weights, used)
            for row, start, values in zip(own, offsets[own, c], part, strict=True):
                sums[row, start : start + len(values)] = values

        spread(fill, np.flatnonzero((offsets >= 0).any(axis=0)).tolist())
        return sums


class _ClassRows:
    """The values of some support vectors against all the points of one class."""

    def __init__(self, matrix: KernelMatrix, points: slice, capacity: int) -> None:
        self._matrix, self._points, self._used = matrix, points, 0
        self._capacity, self._store = capacity, np.empty(0)
        self._slot = np.full(len(matrix.diagonal), -1)
        self._rounds = 0

    def product(self, weights: Floats, vectors: Ints) -> Floats:
        self._rounds += 1
        if self._rounds <= self._matrix.uncached_rounds or not self._capacity:
            return self._matrix.product(weights, vectors, self._points)
        if not self._used:
            shape = self._capacity, self._points.stop - self._points.start
            self._store = np.empty(shape, weights.dtype)
        self._keep(vectors)
        kept = self._slot[vectors] >= 0
        k, j = np.nonzero(weights * kept)
        starts = np.searchsorted(k, np.arange(len(weights) + 1))
        entries = weights[k, j], self._slot[vectors[j]], starts
        sums = csr_array(entries, (len(weights), len(self._store))) @ self._store
        if not kept.all():
            sums += self._matrix.product(
                weights[:, ~kept], vectors[~kept], self._points
            )
        return np.asarray(sums)

    def _keep(self, vectors: Ints) -> None:
        """Store as many as fit. A store that is full of others starts afresh."""
        new, vacant = vectors[self._slot[vectors] < 0], len(self._store) - self._used
        if len(new) > vacant and 2 * (len(vectors) - len(new)) < self._used:
            self._slot[:], self._used, new = -1, 0, vectors
        new = new[: len(self._store) - self._used]
        rows = self._store[self._used : self._used + len(new)]

        def fill(part: slice) -> None:
            rows[part] = self._matrix.block(new[part], self._points)

        spread(fill, batches(len(new), min(rows.shape[1], BLOCK_ENTRIES // 64)))
        self._slot[new] = self._used + np.arange(len(new))
        self._used += len(new)
