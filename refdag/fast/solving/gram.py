"""The kernel matrix of one binary problem, seen a block at a time."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from refdag._support.arrays import ALL, Floats, Index, Ints, Points, batches
from refdag._support.points import inner_products, kernel_diagonal
from refdag._support.validation import check_kernel_values
from refdag.fast.expansion import Expandable, Expansion
from refdag.reference.kernels import Gaussian, Kernel, Polynomial

# float32 is for guesses, which need two or three digits: an exponent's terms may reach
# the first of these, and other kernels' values and their squares must stay in range.
_FLOAT32_FAR = 1e4
_FLOAT32_RANGE = 1e15
_LOW_RANK = 128  # features up to which a linear problem is best solved through them


class Gram(ABC):
    """An n-by-n kernel matrix K that need not fit in memory."""

    diagonal: Floats
    """K_ii, shape (n,). Its dtype is that of every block."""

    factor: Floats | None = None
    """A V of few columns with K = V·Vᵀ, where one is known. Only the screen uses it."""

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

    def times(self, rows: Ints, beta: Floats) -> Floats:
        """Σ_j β_j·K[j, :] over the given rows j, shape (n,)."""
        total = np.zeros(len(self))
        for part in batches(len(rows), len(self)):
            total += beta[part].astype(self.diagonal.dtype) @ self.block(rows[part])
        return total

    def sums(self, rows: Ints, beta: Floats, columns: Ints) -> tuple[Floats, Floats]:
        """Σ_j β_j·K[j, columns], and the same sum of absolute values."""
        total, magnitude = np.zeros((2, len(columns)))
        for part in batches(len(rows), len(columns)):
            block = self.block(rows[part], columns)
            total += beta[part] @ block
            magnitude += np.abs(beta[part]) @ np.abs(block, out=block)
        return total, magnitude


def gram_of(kernel: Kernel, X: Points) -> Gram:
    """The kernel matrix of the rows of X."""
    if isinstance(kernel, Expandable):
        with np.errstate(all="ignore"):
            return _ExpandedGram(Expansion(kernel, X), np.float64)
    return _PlainGram(kernel, X)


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
        kernel, Z, size = expansion.kernel, expansion.Z, expansion.size
        diagonal: Floats
        if isinstance(kernel, Gaussian):
            diagonal = np.ones(len(size))
        elif isinstance(kernel, Polynomial):
            check_kernel_values(size**kernel.degree)
            diagonal = (size - abs(kernel.coef0) + kernel.coef0) ** kernel.degree
        else:
            diagonal = check_kernel_values(size)
            if isinstance(Z, np.ndarray) and Z.shape[1] <= min(_LOW_RANK, len(Z) // 4):
                self.factor = Z
        self.diagonal = diagonal.astype(dtype, copy=False)

    def single_precision(self) -> Gram:
        expansion = self._expansion
        if isinstance(expansion.kernel, Gaussian):
            safe = expansion.largest < _FLOAT32_FAR
        else:
            safe = 1 / _FLOAT32_RANGE < self.diagonal.max() < _FLOAT32_RANGE
        return _ExpandedGram(expansion, np.float32) if safe else self

    def block(self, rows: Ints, columns: Index = ALL) -> Floats:
        right = self._right if columns is ALL else self._right[columns]
        return self._finished(
            inner_products(self._expansion.mirrored(self._right[rows]), right),
            rows,
            columns,
        )

    def fill(self, rows: Ints, out: Floats) -> None:
        if not isinstance(self._right, np.ndarray):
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
