"""The kernel matrix of one binary problem, seen a block at a time."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from refdag._support.arrays import ALL, Floats, Index, Ints, Points, batches
from refdag._support.points import FAR, inner_products, kernel_diagonal
from refdag._support.validation import check_kernel_values
from refdag.fast.expansion import Expandable, Expansion
from refdag.reference.kernels import Gaussian, Kernel, Linear, Polynomial

# float32 is for guesses, which need two or three digits: an exponent's terms may reach
# the first of these, and other kernels' values and their squares must stay in range.
_FLOAT32_FAR = 1e4
_FLOAT32_RANGE = 1e15


class Gram(ABC):
    """An n-by-n kernel matrix K that need not fit in memory."""

    diagonal: Floats
    """K_ii, shape (n,). Its dtype is that of every block."""

    is_linear = False
    """Whether `times` goes through w, and so needs no rows of K."""

    def __len__(self) -> int:
        return len(self.diagonal)

    @abstractmethod
    def block(self, rows: Ints, columns: Index = ALL) -> Floats:
        """The entries of K in the given rows and columns, as a new array."""

    def fill(self, rows: Ints, out: Floats) -> None:
        """Write whole rows of K into `out`."""
        out[:] = self.block(rows)

    def single_precision(self) -> "Gram":
        """A cheaper, less precise copy to guess with, or this matrix itself."""
        return self

    def times(self, rows: Ints, beta: Floats, columns: Index = ALL) -> Floats:
        """Σ_j β_j·K[j, columns] over the given rows j."""
        total = np.zeros_like(self.diagonal[columns], dtype=np.float64)
        for part in batches(len(rows), len(total)):
            block = self.block(rows[part], columns)
            total += beta[part].astype(block.dtype) @ block
        return total


def gram_of(kernel: Kernel, X: Points) -> Gram:
    """The kernel matrix of the rows of X."""
    if not isinstance(kernel, Expandable):
        return _PlainGram(kernel, X)
    with np.errstate(all="ignore"):
        return _ExpandedGram(Expansion(kernel, X), np.float64)


class _PlainGram(Gram):
    """Blocks straight from the kernel's definition."""

    def __init__(self, kernel: Kernel, X: Points) -> None:
        self._kernel, self._X = kernel, X
        self.diagonal = kernel_diagonal(kernel, X)

    def block(self, rows: Ints, columns: Index = ALL) -> Floats:
        return check_kernel_values(self._kernel(self._X[columns], self._X[rows]).T)


class _ExpandedGram(Gram):
    """Blocks from an `Expansion`, in float64 or float32."""

    def __init__(self, expansion: Expansion, dtype: type[np.floating[Any]]) -> None:
        self._expansion, self._exact = expansion, dtype is np.float64
        self._right = expansion.right.astype(dtype, copy=False)
        kernel, size = expansion.kernel, expansion.size
        diagonal: Floats
        if isinstance(kernel, Gaussian):
            diagonal = np.ones(len(size))
        elif isinstance(kernel, Polynomial):
            check_kernel_values(size**kernel.degree)
            diagonal = (size - abs(kernel.coef0) + kernel.coef0) ** kernel.degree
        else:
            diagonal = check_kernel_values(size)
        self.diagonal = diagonal.astype(dtype, copy=False)
        # Most of a narrow Gaussian's points are far from the centre, where products cancel.
        self._direct = (
            self._exact and isinstance(kernel, Gaussian) and np.mean(size > FAR) > 1 / 2
        )
        self.is_linear = isinstance(kernel, Linear) and isinstance(
            self._right, np.ndarray
        )

    def times(self, rows: Ints, beta: Floats, columns: Index = ALL) -> Floats:
        if not self.is_linear:
            return super().times(rows, beta, columns)
        w = beta.astype(self._right.dtype) @ self._right[rows]
        return np.asarray(self._right[columns] @ w, dtype=np.float64)

    def single_precision(self) -> Gram:
        expansion = self._expansion
        if isinstance(expansion.kernel, Gaussian):
            safe = expansion.largest < _FLOAT32_FAR
        else:
            safe = 1 / _FLOAT32_RANGE < self.diagonal.max() < _FLOAT32_RANGE
        return _ExpandedGram(expansion, np.float32) if safe else self

    def block(self, rows: Ints, columns: Index = ALL) -> Floats:
        if self._direct:
            return self._expansion.kernel(
                self._expansion.Z[rows], self._expansion.Z[columns]
            )
        right = self._right if columns is ALL else self._right[columns]
        return self._finished(
            inner_products(self._expansion.mirrored(self._right[rows]), right),
            rows,
            columns,
        )

    def fill(self, rows: Ints, out: Floats) -> None:
        if self._direct or not isinstance(self._right, np.ndarray):
            return super().fill(rows, out)
        K = self._finished(
            np.matmul(
                self._expansion.mirrored(self._right[rows]), self._right.T, out=out
            ),
            rows,
            ALL,
        )
        if K is not out:
            out[:] = K
        return None

    def _finished(self, products: Floats, rows: Ints, columns: Index) -> Floats:
        expansion = self._expansion
        K = expansion.finish(products)
        if self._exact:
            return expansion.recomputed(K, expansion.Z, expansion.size, rows, columns)
        return K
