"""The kernel values that pairs of classes share, each computed only once."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from refdag._support.arrays import CACHE_ENTRIES, Floats, Ints, batches
from refdag._support.validation import check_kernel_values
from refdag.estimators.kernels import BUILT_IN
from refdag.estimators.training.sample import Sample
from refdag.reference.kernels import Kernel

_STORE = 2**25  # entries, or 270 MB; a page costs nothing until it is written to
_PART = 2**18  # entries of one call to the kernel, which stay in the shared cache


class Blocks:
    """k(x, z) for all the points x of a class, and any point z that a pair has needed.

    A point's values against its own class serve all of that class's pairs. In each
    method `sides` has the two classes of each pair, and `points` a row for each pair.
    """

    def __init__(
        self, kernel: Kernel, sample: Sample, sides: Ints, whole: Ints
    ) -> None:
        """The pairs `whole` will need all their values, so those are made at once."""
        self._kernel, self._sample, self._used = kernel, sample, 0
        self._place = np.arange(len(sample.codes)) - np.repeat(
            sample.class_starts[:-1], sample.sizes
        )
        self._codes, self._is_positive = sample.codes, True
        # Where in the store each class's values against each point begin, or -1.
        self._classes = np.unique(sides)
        self._points = np.flatnonzero(np.isin(sample.codes, self._classes))
        self._start = np.full((len(self._classes), len(self._points)), -1)
        self._row = np.searchsorted(self._classes, np.arange(len(sample.sizes)))
        self._column = np.searchsorted(self._points, np.arange(len(sample.codes)))
        self._widest = sample.sizes[sides].max()  # `sums` reads on past a small class
        self._store = np.empty(min(_STORE, len(self._points) ** 2) + self._widest)
        if len(whole):
            a, b = np.unique(whole[:, 0]), np.unique(whole[:, 1])
            apart, both = a[-1] < b[0], np.union1d(a, b)
            for c, other in ((a, b), (b, a)) if apart else ((both, both),):
                self._compute(c, np.flatnonzero(np.isin(sample.codes, other)))

    @property
    def is_full(self) -> bool:
        """Whether to ask for no further values."""
        return self._used > _STORE * 3 // 4

    def matrices(self, sides: Ints, points: Ints) -> Floats:
        """Each pair's kernel matrix on these points of its own."""
        places = self._places(sides.T[:, :, None], points)
        if (missing := self._start.take(places) < 0).any():
            needed = np.zeros(self._start.shape, dtype=bool)
            needed.flat[places[missing]] = True
            for c in np.flatnonzero(needed.any(axis=1)):
                self._compute(self._classes[c, None], self._points[needed[c]])

        # Entry i, j lies at (the start of point i against j's class) + (j's place in
        # it). As a product of thin matrices, that is quicker than it is by indexing.
        is_first, (count, n) = self._codes[points] == sides[:, :1], points.shape
        left = np.stack([*self._start.take(places), np.ones((count, n))], 2)
        right = np.stack([is_first, ~is_first, self._place[points]], 1, dtype=float)
        K = np.empty((count, n, n))
        for part in batches(count, n * n, CACHE_ENTRIES):
            entries = (left[part] @ right[part]).astype(np.intp)
            self._store.take(entries, out=K[part], mode="clip")
        return K

    def sums(self, sides: Ints, points: Ints, beta: Floats) -> Floats:
        """Σ β·k(x, z) and Σ |β·k(x, z)| at each of the points: shape (2, pairs, n).

        Every point z whose β is not 0 must have been in one of the `matrices`.
        """
        used = np.argsort(beta == 0, axis=1, kind="stable")
        used = used[:, : max(1, np.count_nonzero(beta, axis=1).max())]
        vectors = np.take_along_axis(points, used, axis=1)
        beta = np.take_along_axis(beta, used, axis=1)
        width = self._sample.sizes[sides].max()
        rows = sliding_window_view(self._store, width)
        # A vector that only pads its row may have no values, and any will do for it.
        starts = self._start.take(self._places(sides[:, None], vectors[:, :, None]))
        starts, sums = np.maximum(starts, 0), np.empty((len(sides), 2, 2 * width))
        for part in batches(len(sides), 2 * width * beta.shape[1], CACHE_ENTRIES):
            K = rows[starts[part]].reshape(-1, beta.shape[1], 2 * width)
            sums[part] = self.sums_of(K, beta[part])
        place = self._place[points] + width * (self._codes[points] != sides[:, :1])
        place += 4 * width * np.arange(len(sides))[:, None]
        return np.stack([sums.take(place), sums.take(place + 2 * width)])

    def sums_of(self, K: Floats, beta: Floats) -> Floats:
        """The same sums from a stack of our values, with the shape (pairs, 2, n)."""
        weights = np.stack([beta, np.abs(beta)], axis=1)
        if self._is_positive:
            return np.asarray(weights @ K)
        return np.hstack([weights[:, :1] @ K, weights[:, 1:] @ np.abs(K)])

    def _places(self, classes: Ints, points: Ints) -> Ints:
        return self._row[classes] * len(self._points) + self._column[points]

    def _compute(self, classes: Ints, points: Ints) -> None:
        sample, sizes = self._sample, self._sample.sizes[classes]
        within = np.cumsum(sizes) - sizes
        first = np.array(sample.class_starts)[classes]
        members = np.arange(sizes.sum()) + np.repeat(first - within, sizes)
        X, Z = sample.points[members], sample.points[points]
        start, end = self._used, self._used + len(members) * len(points)
        if (short := end + self._widest - len(self._store)) > 0:
            self._store = np.append(self._store, np.empty(short + end // 2))
        values = self._store[start:end].reshape(len(points), -1)
        # A user's kernel may be asymmetric by rounding, and is judged as it is.
        is_own = type(self._kernel) in BUILT_IN
        for part in batches(len(points), len(members), _PART):
            K = self._kernel(Z[part], X) if is_own else self._kernel(X, Z[part]).T
            values[part] = check_kernel_values(K)
            self._is_positive &= bool(K.min() >= 0)
        self._store[end : end + self._widest], self._used = 0, end
        starts = start + within[:, None] + len(members) * np.arange(len(points))
        self._start.flat[self._places(classes[:, None], points)] = starts
