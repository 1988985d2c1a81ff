"""The kernel matrix of one binary problem, seen a block at a time."""

from abc import ABC, abstractmethod

import numpy as np

from refdag.arrays import ALL, Floats, Index, Ints, batches


class Gram(ABC):
    """An n-by-n kernel matrix K that need not fit in memory."""

    diagonal: Floats
    """K_ii, shape (n,). Its dtype is that of every block."""

    root: Floats | None = None
    """A thin matrix V with K = V·Vᵀ, where one is known. Only the screen uses it."""

    def __len__(self) -> int:
        return len(self.diagonal)

    @abstractmethod
    def block(self, rows: Ints, columns: Index = ALL) -> Floats:
        """The entries of K in the given rows and columns, as a new array."""

    def fill(self, rows: Ints, out: Floats) -> None:
        """Write whole rows of K into `out`."""
        out[:] = self.block(rows)

    def rough(self) -> "Gram":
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


class DenseGram(Gram):
    """A kernel matrix that is given whole."""

    def __init__(self, K: Floats) -> None:
        # Transposed, so that `times` is K·β even where rounding left K asymmetric.
        self._K = K.T
        self.diagonal = K.diagonal()

    def block(self, rows: Ints, columns: Index = ALL) -> Floats:
        if isinstance(columns, slice):
            return self._K[rows, columns]
        return self._K[rows[:, None], columns]
