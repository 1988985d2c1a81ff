"""Kernels. Calling one on X (n, d) and Z (m, d) gives the matrix k(x, z), (n, m)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from refdag.arrays import Floats, Points
from refdag.points import inner_products, squared_distances


@dataclass(frozen=True)
class Gaussian:
    """k(x, z) = exp(-gamma·‖x - z‖²)."""

    gamma: float

    @classmethod
    def from_sigma(cls, sigma: float) -> "Gaussian":
        """The paper's form, exp(-‖x - z‖²/(2σ²))."""
        return cls(1 / (2 * sigma**2))

    def __call__(self, X: Points, Z: Points) -> Floats:
        return np.asarray(np.exp(-self.gamma * squared_distances(X, Z)))


@dataclass(frozen=True)
class Polynomial:
    """k(x, z) = (gamma·⟨x, z⟩ + coef0)^degree."""

    gamma: float
    degree: int
    coef0: float

    def __call__(self, X: Points, Z: Points) -> Floats:
        return (self.gamma * inner_products(X, Z) + self.coef0) ** self.degree


@dataclass(frozen=True)
class Linear:
    """k(x, z) = ⟨x, z⟩."""

    def __call__(self, X: Points, Z: Points) -> Floats:
        return inner_products(X, Z)


@dataclass(frozen=True)
class Custom:
    """k(X, Z) = function(X, Z), for a function that the user supplies."""

    function: Callable[[Any, Any], Any]

    def __call__(self, X: Points, Z: Points) -> Floats:
        K = np.array(self.function(X, Z), dtype=np.float64)
        if K.shape != (expected := (X.shape[0], Z.shape[0])):
            raise ValueError(
                f"the kernel function returned shape {K.shape}, not {expected}: it "
                "must "
                "take two matrices of rows and return the value for each pair of rows"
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

    def __call__(self, X: Points, Z: Points) -> Floats:
        return np.asarray(self.matrix[X.astype(np.intp), Z[:, 0].astype(np.intp)])


Kernel: TypeAlias = Gaussian | Polynomial | Linear | Custom | Precomputed | Lookup


def is_surely_convex(kernel: Kernel) -> bool:
    """Whether mathematics, and not only a test, makes the kernel's matrices PSD."""
    if isinstance(kernel, Polynomial):
        return kernel.coef0 >= 0
    return isinstance(kernel, Gaussian | Linear)


def check_finite(values: Floats) -> Floats:
    """Refuse kernel values, or sums of them, that have left float64's range."""
    if not np.isfinite(values).all():
        raise ValueError(
            "the kernel's values are not finite: they overflow float64 or are NaN. "
            "Scale the features to [-1, 1], or lower gamma or the degree."
        )
    return values
