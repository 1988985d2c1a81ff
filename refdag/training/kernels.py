"""The kernels that users bring: a function, or a matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from refdag._support.arrays import CACHE_ENTRIES, Floats, Points, batches
from refdag.reference.kernels import Gaussian, Kernel, Linear, Polynomial

_GATHER_COST = 16  # of one scattered entry, against one of a whole row

BUILT_IN: dict[type, str] = {Gaussian: "rbf", Polynomial: "poly", Linear: "linear"}
"""An object of one of these types means the same as its name with its parameters."""


@dataclass(frozen=True)
class Custom:
    """k(X, Z) = function(X, Z), for a function that the user supplies."""

    function: Callable[[Any, Any], Any]

    def __call__(self, X: Points, Z: Points) -> Floats:
        # Copies, as some functions refuse read-only rows and others write to them.
        result = self.function(X.copy(), Z.copy())
        K = np.array(result.toarray() if sparse.issparse(result) else result, float)
        if K.shape != (expected := (X.shape[0], Z.shape[0])):
            raise ValueError(
                f"the kernel function returned shape {K.shape}, not {expected}: "
                "it must take two matrices, and return a value for each pair of rows"
            )
        return K


@dataclass(frozen=True)
class Precomputed:
    """A row of X lists a point's kernel values; a row of Z names one of its columns."""

    def __call__(self, X: Points, Z: Points) -> Floats:
        return X[:, Z[:, 0].astype(np.intp)]


@dataclass(frozen=True, eq=False)
class Lookup:
    """The training side of `Precomputed`: both arguments name rows of `matrix`."""

    matrix: Floats

    @property
    def points(self) -> Floats:
        """Every row's name."""
        return np.arange(len(self.matrix), dtype=np.float64)[:, None]

    def __call__(self, X: Points, Z: Points) -> Floats:
        rows, columns = X[:, 0].astype(np.intp), Z[:, 0].astype(np.intp)
        if _GATHER_COST * len(columns) < len(self.matrix):
            return np.asarray(self.matrix[rows[:, None], columns])
        out = np.empty((len(rows), len(columns)))
        for part in batches(len(rows), len(self.matrix), CACHE_ENTRIES):
            self.matrix[rows[part]].take(columns, axis=1, out=out[part], mode="clip")
        return out


def is_surely_convex(kernel: Kernel) -> bool:
    """Whether mathematics, and not only a test, makes the kernel's matrices PSD."""
    if isinstance(kernel, Polynomial):
        return kernel.coef0 >= 0
    return isinstance(kernel, Gaussian | Linear)
