"""The kernel matrix of one binary problem, seen a block at a time."""

import numpy as np

from refdag._support.arrays import (
    ALL,
    BLOCK_ENTRIES,
    Floats,
    Index,
    Ints,
    Points,
    batches,
)
from refdag._support.points import inner_products, kernel_diagonal
from refdag._support.threads import spread
from refdag._support.validation import check_kernel_values
from refdag.fast.expansion import Expandable, Expansion
from refdag.reference.kernels import Gaussian, Kernel, Linear

# float32 is for guesses, which need two or three digits: an exponent's terms may reach
# the first of these, and other kernels' values and their squares must stay in range.
_FLOAT32_FAR = 1e4
_FLOAT32_RANGE = 1e15
_FEWEST_ROWS = 128  # in one matrix product, for BLAS to run at full speed


class Gram:
    """An n-by-n kernel matrix K that need not fit in memory."""

    def __init__(self, kernel: Kernel, X: Points) -> None:
        self.kernel, self.X = kernel, X
        is_gaussian = isinstance(kernel, Gaussian)
        self.diagonal = (
            np.ones(X.shape[0]) if is_gaussian else kernel_diagonal(kernel, X)
        )
        self.has_w = isinstance(kernel, Linear) and isinstance(X, np.ndarray)

    def block(self, rows: Ints, columns: Index = ALL) -> Floats:
        """The entries of K in the given rows and columns, as a new array."""
        Z = self.X if columns is ALL else self.X[columns]
        return check_kernel_values(self.kernel(self.X[rows], Z))

    def fill(self, out: Floats, rows: Ints, columns: Index = ALL) -> None:
        """Write a block into `out`, in parts that threads can share."""

        def write(part: slice) -> None:
            out[part] = self.block(rows[part], columns)

        width = out.shape[1]
        spread(
            write, batches(len(rows), width, max(BLOCK_ENTRIES, _FEWEST_ROWS * width))
        )

    def times(self, rows: Ints, beta: Floats, columns: Index = ALL) -> Floats:
        """Σ_j β_j·K[j, columns] over the given rows j."""
        beta = beta.astype(self.diagonal.dtype)
        if self.has_w:
            return np.asarray(self.X[columns] @ (beta @ self.X[rows]), np.float64)
        wanted = np.arange(len(self.diagonal))[columns]
        parts = batches(len(wanted) if len(rows) else 0, len(rows))
        sums = spread(lambda part: beta @ self.block(rows, wanted[part]), parts)
        return np.concatenate(sums, dtype=np.float64) if sums else np.zeros(len(wanted))

    def in_float32(self) -> "Gram":
        """A cheaper, less precise copy to guess with, or this matrix itself."""
        if not isinstance(self.kernel, Expandable):
            return self
        expansion = Expansion(self.kernel, self.X)
        if isinstance(self.kernel, Gaussian):
            safe = expansion.largest < _FLOAT32_FAR
        else:
            safe = 1 / _FLOAT32_RANGE < self.diagonal.max() < _FLOAT32_RANGE
        return _Float32Gram(self, expansion) if safe else self


class _Float32Gram(Gram):
    def __init__(self, exact: Gram, expansion: Expansion) -> None:
        self._expansion, self.X = expansion, expansion.right.astype(np.float32)
        self.diagonal, self.has_w = exact.diagonal.astype(np.float32), exact.has_w

    def block(self, rows: Ints, columns: Index = ALL) -> Floats:
        left = self._expansion.mirrored(self.X[rows])
        right = self.X if columns is ALL else self.X[columns]
        return self._expansion.finish(inner_products(left, right))
