"""Kernels: inner products k(x, z) = ⟨φ(x), φ(z)⟩ in a feature space.

Calling one on X, shape (n, d), and Z, shape (m, d), gives every k(x, z), shape (n, m).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from refdag._support.arrays import Floats, Points, exp, power
from refdag._support.points import inner_products, squared_distances

Kernel: TypeAlias = Callable[[Points, Points], Floats]


@dataclass(frozen=True)
class Gaussian:
    """k(x, z) = exp(-gamma·‖x - z‖²), for gamma > 0. Every φ(x) has length 1.

    >>> Gaussian.from_sigma(1)(np.array([[0.0]]), np.array([[0.0], [2.0]])).round(4)
    array([[1.    , 0.1353]])
    """

    gamma: float

    @classmethod
    def from_sigma(cls, sigma: float) -> "Gaussian":
        """The form that Table 1's σ belongs to: exp(-‖x - z‖²/(2σ²))."""
        return cls(1 / (2 * sigma**2))

    def __call__(self, X: Points, Z: Points) -> Floats:
        return exp(squared_distances(X, Z, times=-self.gamma))


@dataclass(frozen=True)
class Polynomial:
    """k(x, z) = (gamma·⟨x, z⟩ + coef0)^degree. It is homogeneous if coef0 is 0.

    >>> Polynomial(gamma=1, degree=2, coef0=1)(np.array([[2.0]]), np.array([[3.0]]))
    array([[49.]])
    """

    gamma: float
    degree: int
    coef0: float

    def __call__(self, X: Points, Z: Points) -> Floats:
        return power(self.gamma * inner_products(X, Z) + self.coef0, self.degree)


@dataclass(frozen=True)
class Linear:
    """k(x, z) = ⟨x, z⟩: the feature space is that of the rows.

    >>> Linear()(np.array([[1.0, 2.0]]), np.array([[3.0, 4.0]]))
    array([[11.]])
    """

    def __call__(self, X: Points, Z: Points) -> Floats:
        return inner_products(X, Z)
