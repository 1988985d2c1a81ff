"""The kernel values that the solver works with. The certificate uses none of them.

Points are named by their row in X. A leading axis runs over problems.
"""

from itertools import product

import numpy as np
from scipy.sparse import issparse

from refdag._support.arrays import (
    BLOCK_ENTRIES,
    CACHE_ENTRIES,
    Floats,
    Index,
    Ints,
    Points,
    batches,
)
from refdag._support.limits import has_room
from refdag._support.points import inner_products, kernel_diagonal
from refdag._support.threads import spread
from refdag._support.validation import check_kernel_values
from refdag.fast.expansion import Expandable, Expansion
from refdag.reference.certificate import Problems
from refdag.reference.kernels import Gaussian, Kernel, Linear

# The terms of a Gaussian's exponent cancel. They may reach the first of these; and in
# float64, which must be precise, only rare points may pass the second.
_LARGEST_TERM, _LARGE_TERM = 1e4, 256
_FLOAT32_RANGE = 1e15  # of other kernels' values, so that their squares stay in range
_LEAST_EXPONENT = -60  # a lower one may give subnormal numbers, which are very slow
_RARE = 0.1  # of the points; pairs of those give hardly any of the values
_FEW_FEATURES = 32  # with fewer, a value is computed about as quickly as it is stored,
_SHORT_RUN = 6  # so a cache pays only in a run of more rounds than this
_FEATURES_PER_ROW = 1.5  # of a problem; with more, even a scattered look-up is quicker
_FEWEST_ROWS = 128  # in one matrix product, for BLAS to run at full speed
_BANDS, _LEAST_BAND = 16, 64  # that a triangle is cut into; and their fewest rows
_MOST_TABULATED = 4096  # points, whose matrix takes 134 MB
_VALUES_PER_ROW = 1200  # about what solving needs, if the problem has so many rows


class KernelMatrix:
    """k(x, z) for the rows of X, straight from the kernel, a block at a time."""

    def __init__(self, kernel: Kernel, X: Points) -> None:
        self._kernel, self._X = kernel, X
        is_gaussian = isinstance(kernel, Gaussian)
        self.diagonal = (
            np.ones(X.shape[0]) if is_gaussian else kernel_diagonal(kernel, X)
        )
        self.uncached_rounds = 0.0
        """How many rounds pass before its values are worth caching."""
        self.entries = BLOCK_ENTRIES
        """How many values to compute at once."""

    def block(self, i: Index, j: Index) -> Floats:
        """The values between two lists of points."""
        return check_kernel_values(self._kernel(self._X[i], self._X[j]))

    def blocks(self, i: Ints, j: Ints) -> Floats:
        """A block for each problem."""
        return np.array(list(map(self.block, i, j)))

    def squares(self, points: Ints) -> Floats:
        """Each problem's matrix on these of its points, from the lower triangle."""
        count, n = points.shape
        K = np.empty((count, n, n), self.diagonal.dtype)

        def fill(part: tuple[slice, slice]) -> None:
            problems, rows = part
            before = slice(rows.start)
            band = self.blocks(points[part], points[problems, : rows.stop])
            K[problems, rows, : rows.stop] = band
            K[problems, before, rows] = band[..., before].mT

        height = min(n, max(_LEAST_BAND, n // _BANDS))
        spread(
            fill,
            product(batches(count, height * n, self.entries), batches(n, 1, height)),
        )
        return K

    def sums_at(self, points: Ints, vectors: Ints, beta: Floats) -> Floats:
        """For each problem, Σ β·k(vector, x) at each of its points x."""
        used = np.argsort(beta == 0, axis=1, kind="stable")
        used = used[:, : np.count_nonzero(beta, axis=1).max()]
        each, sums = np.arange(len(beta))[:, None], np.zeros(points.shape)
        vectors = vectors[each, used]
        beta = beta[each, used].astype(self.diagonal.dtype)

        def add_up(part: tuple[slice, slice]) -> None:
            K = self.blocks(points[part], vectors[part[0]])
            sums[part] = np.matmul(K, beta[part[0], :, None])[..., 0]

        if used.size:
            spread(add_up, self._parts(len(points), points.shape[1], used.shape[1]))
        return sums

    def product(self, weights: Floats, vectors: Ints, points: slice) -> Floats:
        """weights·K[vectors, points], for weights of shape (problems, vectors)."""
        out = np.empty((len(weights), points.stop - points.start), weights.dtype)

        def add_up(part: slice) -> None:
            stop = min(points.start + part.stop, points.stop)
            out[:, part] = weights @ self.block(
                vectors, slice(points.start + part.start, stop)
            )

        entries = max(self.entries, _FEWEST_ROWS * len(vectors))
        spread(add_up, batches(out.shape[1], len(vectors), entries))
        return out

    def _parts(self, count: int, rows: int, columns: int) -> list[tuple[slice, slice]]:
        """A stack of blocks in parts: a few small ones, or some rows of one."""
        entries = max(self.entries, _FEWEST_ROWS * columns)
        return [
            (problems, own)
            for problems in batches(count, rows * columns, self.entries)
            for own in batches(rows, columns, entries)
        ]


class _Expanded(KernelMatrix):
    """A built-in kernel as a matrix product, in either precision."""

    def __init__(self, expansion: Expansion, diagonal: Floats) -> None:
        self._expansion, self.diagonal = expansion, diagonal
        self._right = expansion.right.astype(diagonal.dtype, copy=False)
        self._left = expansion.mirrored(self._right.copy())
        self._is_dense = isinstance(self._right, np.ndarray)
        self._has_w = self._is_dense and isinstance(expansion.kernel, Linear)
        is_narrow = self._is_dense and self._right.shape[1] < _FEW_FEATURES
        rounds = _SHORT_RUN if is_narrow else 0
        self.uncached_rounds = np.inf if self._has_w else rounds
        self.entries = CACHE_ENTRIES if is_narrow else BLOCK_ENTRIES
        self._underflows = _often_past(expansion, -_LEAST_EXPONENT / 4)

    def block(self, i: Index, j: Index) -> Floats:
        return self._finish(inner_products(self._left[i], self._right[j]))

    def blocks(self, i: Ints, j: Ints) -> Floats:
        if not self._is_dense:
            return super().blocks(i, j)
        return self._finish(self._left.take(i, 0) @ self._right.take(j, 0).mT)

    def product(self, weights: Floats, vectors: Ints, points: slice) -> Floats:
        if self._has_w:
            return np.asarray((weights @ self._left[vectors]) @ self._right[points].T)
        return super().product(weights, vectors, points)

    def _finish(self, products: Floats) -> Floats:
        if self._underflows:
            np.maximum(products, _LEAST_EXPONENT, out=products)
        return self._expansion.finish(products)


class _Tabulated(KernelMatrix):
    """All the values, computed once."""

    def __init__(self, source: KernelMatrix) -> None:
        self.diagonal = source.diagonal
        self.uncached_rounds, self.entries = np.inf, CACHE_ENTRIES
        self._table: Floats = source.squares(np.arange(len(self.diagonal))[None])[0]

    def block(self, i: Index, j: Index) -> Floats:
        if isinstance(i, slice) or isinstance(j, slice):
            return self._table[i, j]
        return self.blocks(i, j)

    def blocks(self, i: Ints, j: Ints) -> Floats:
        n = len(self._table)
        return self._table.take((i % n * n)[..., None] + (j % n)[..., None, :])


def _often_past(expansion: Expansion, term: float) -> bool:
    """Whether this is a Gaussian in whose exponent such large terms are not rare."""
    is_gaussian = isinstance(expansion.kernel, Gaussian)
    return is_gaussian and bool((expansion.size > term).mean() > _RARE)


def kernel_matrices(problems: Problems) -> tuple[KernelMatrix, KernelMatrix]:
    """One in float64, and one for SMO, which is in float32 where that is quicker."""
    kernel, X = problems.kernel, problems.X
    exact = rough = KernelMatrix(kernel, X)
    expansion = Expansion(kernel, X) if isinstance(kernel, Expandable) else None
    if expansion and (
        expansion.largest < _LARGEST_TERM or not isinstance(kernel, Gaussian)
    ):
        if not _often_past(expansion, _LARGE_TERM):
            exact = rough = _Expanded(expansion, exact.diagonal)
        if 1 / _FLOAT32_RANGE < exact.diagonal.max() < _FLOAT32_RANGE:
            rough = _Expanded(expansion, exact.diagonal.astype(np.float32))

    (count, n), points = problems.rows.shape, X.shape[0]
    pays = points**2 <= count * n * min(2 * n, _VALUES_PER_ROW)
    fits = points <= _MOST_TABULATED and has_room(8 * points**2)
    is_wide = X.shape[1] > _FEATURES_PER_ROW * n
    is_dear = is_wide or issparse(X) or not isinstance(exact, _Expanded)
    if is_dear and pays and fits:
        exact = rough = _Tabulated(exact)
    return exact, rough
