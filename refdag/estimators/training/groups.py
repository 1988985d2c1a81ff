"""Small pairs of about one size, solved together.

The fast route proposes. The kernel values and the conditions that judge it are the
reference's, and it is given them read-only.
"""

from itertools import pairwise, product

import numpy as np

from refdag._support.arrays import Floats, Ints, freeze, times
from refdag._support.errors import naming
from refdag._support.validation import check_kernel_values
from refdag.estimators.kernels import BUILT_IN, Lookup
from refdag.estimators.solvers import Solver
from refdag.estimators.training.sample import Sample
from refdag.estimators.training.solved import Solved
from refdag.fast.solving import batch
from refdag.reference.certificate import Conditions, Problem
from refdag.reference.kernels import Kernel

_GROWTH = 1.3  # from a group's smallest problem to its largest: padding stays cheap
_FEWEST_ENTRIES = 2**18  # of a group's matrices, which cost about what its calls do
_MOST_ENTRIES = 2**22  # 32 MB, which the allocator reuses
_MOST_PROBLEMS = 4096  # CVXOPT steps them all by one length, so more take longer
_MOST_POINTS = 6000  # whose whole kernel matrix is made: 300 MB

# A step of a group costs what ten steps of one problem do, and a problem takes about a
# step for each row. One by itself also pays a fixed cost, like 24 of a group's steps.
_STEP_COST = 10
_FIXED_STEPS = 24

_COPIED_BY_BLOCKS = 64  # rows; for fewer, one gather of all the entries is quicker
_ATTEMPTS = 3  # in a group; what fails three times is degenerate
_FEWEST_RETRIED = 8  # problems; fewer are finished sooner one by one


def grouped(sample: Sample, sides: Ints) -> list[Ints]:
    """The places in `sides` of each group that is worth making."""
    sizes = sample.sizes[sides].sum(axis=1)
    groups: list[Ints] = []
    ranked = np.flatnonzero(sizes <= batch.MAX_ROWS)
    if sample.sizes[np.unique(sides[ranked])].sum() > _MOST_POINTS:
        return []
    ranked = ranked[np.argsort(sizes[ranked], kind="stable")]
    while len(ranked):
        n = sizes[ranked[-1]]
        alike = len(ranked) - np.searchsorted(sizes[ranked], n / _GROWTH)
        count = max(alike, _FEWEST_ENTRIES // n**2)
        count = min(count, _MOST_ENTRIES // n**2, _MOST_PROBLEMS, len(ranked))
        if count >= min(_STEP_COST, n / _FIXED_STEPS):
            groups.append(ranked[-count:])
        ranked = ranked[:-count]
    return groups


class PairMatrices:
    """The kernel values that some pairs need, each computed once."""

    @np.errstate(all="ignore")
    def __init__(self, kernel: Kernel, sample: Sample, sides: Ints) -> None:
        first, second = (np.isin(sample.codes, sides[:, k]) for k in (0, 1))
        needed, split = first | second, int(first.sum())
        X, self._place = sample.points[np.flatnonzero(needed)], np.cumsum(needed) - 1
        if sides[:, 0].max() < sides[:, 1].min():
            # Two bands of classes: within each, only a class's own block is needed.
            ends = np.cumsum([0, *sample.sizes[np.unique(sides)]])
            blocks = [(slice(*span),) * 2 for span in pairwise(ends)]
            one, other = slice(split), slice(split, None)
            self._matrix: Floats = np.zeros((X.shape[0],) * 2)
            for i, j in [*blocks, (one, other)]:
                self._matrix[i, j] = kernel(X[i], X[j])
            # A user's kernel may be asymmetric by rounding, and is judged as it is.
            cross = self._matrix[one, other].T
            is_own = type(kernel) in BUILT_IN
            self._matrix[other, one] = cross if is_own else kernel(X[other], X[one])
        else:
            self._matrix = kernel(X, X)
        self.is_positive = check_kernel_values(self._matrix).min() >= 0

    def of(self, points: Ints, sizes: Ints) -> Floats:
        """Each pair's own matrix, given its points and the sizes of its two classes."""
        index, (count, n), matrix = self._place[points], points.shape, self._matrix
        if n < _COPIED_BY_BLOCKS:
            entries = (index * len(matrix))[:, :, None] + index[:, None, :]
            return np.asarray(matrix.take(entries))
        K = np.zeros((count, n, n))
        for own, places, (a, b) in zip(K, index, sizes.tolist(), strict=True):
            first = slice(a), slice(places[0], places[0] + a)
            second = slice(a, a + b), slice(places[a], places[a] + b)
            for (i, p), (j, q) in product((first, second), repeat=2):
                own[i, j] = matrix[p, q]
        return K


class Group:
    """Pairs padded to one size. Each C starts from the guess at the one before."""

    def __init__(
        self, matrices: PairMatrices, sample: Sample, machines: Ints, sides: Ints
    ) -> None:
        self._sample, self._machines, self._sides = sample, machines, sides
        starts, sizes = np.array(sample.class_starts)[sides], sample.sizes[sides]
        slot, first = np.arange(sizes.sum(axis=1).max()), sizes[:, :1]
        self._real = slot < first + sizes[:, 1:]
        second = starts[:, 1:] + (slot - first) * self._real
        self._points = np.where(slot < first, starts[:, :1] + slot, second)
        self._y = freeze(np.where(slot < first, 1.0, -1.0))
        self._K = freeze(matrices.of(self._points, sizes))
        self._absolute = self._K if matrices.is_positive else np.abs(self._K)
        self._start = np.zeros(self._y.shape)

    @np.errstate(all="ignore")  # whatever overflows fails the certificate
    def solve(self, multiple: float) -> Solved:
        """Every pair, at this multiple of its points' weights."""
        K, y, start, left = self._K, self._y, self._start, np.arange(len(self._y))
        C = freeze(
            np.where(self._real, multiple * self._sample.weights[self._points], 0)
        )
        answers = (np.zeros(shape) for shape in (y.shape, len(y), y.shape, (len(y), 5)))
        solved = Solved(self._machines, self._points, y, C, *answers)
        for attempt in range(_ATTEMPTS):
            own = left if attempt else slice(None)
            problems = K[own], y[own], C[own], start[own]
            alpha, bias, start[own] = batch.propose(*problems, attempt)
            magnitude = times(self._absolute[own], np.abs(alpha))
            projections = times(K[own], alpha * y[own])
            found = Conditions(y[own], C[own], alpha, bias, projections, magnitude)
            solved.alpha[own], solved.bias[own] = alpha, bias
            solved.margins[own], solved.figures[own] = found.margins, found.figures.T
            left = left[~(found.optimal & found.resolved)]
            if len(left) < _FEWEST_RETRIED:
                break
        for k in left.tolist():
            self._finish(k, solved)
        return solved

    def _finish(self, k: int, solved: Solved) -> None:
        """Solve pair k by itself, from its guess."""
        kernel, rows = Lookup(self._K[k]), self._real[k]
        y, C, start = self._y[k, rows], solved.C[k, rows], self._start[k, rows]
        solver = Solver(Problem(kernel, kernel.points[rows], y, C), "fast")
        with naming(self._sample.classes, *self._sides[k]):
            alpha, bias, certificate, margins = solver.solve(C, start, decided=True)
        solved.alpha[k], solved.margins[k] = 0, 1
        solved.alpha[k, rows], solved.margins[k, rows] = alpha, margins
        solved.bias[k], solved.figures[k] = bias, certificate[1:6]
