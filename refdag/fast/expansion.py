"""Kernel values as one matrix product and one pass in place.

Each built-in kernel is a function of ⟨left(x), right(z)⟩ for suitably extended rows.
For the Gaussian, with x' = √(2·gamma)·(x - centre),

    -gamma·‖x - z‖² = ⟨(x', -½‖x'‖², 1), (z', 1, -½‖z'‖²)⟩.

That sum cancels when both points are far from the centre, and those few entries are
recomputed from the kernel's definition.
"""

import numpy as np
from scipy import sparse

from refdag._support.arrays import Floats, Points, exp, power
from refdag._support.points import (
    FAR,
    OVERFLOWING,
    UNDERFLOWING,
    extended,
    inner_products,
    squared_norms,
)
from refdag.reference.kernels import Gaussian, Linear, Polynomial

Expandable = Gaussian | Polynomial | Linear


class Expansion:
    """A built-in kernel against fixed points Z, shape (m, d)."""

    def __init__(self, kernel: Expandable, Z: Points) -> None:
        self.kernel, self.Z = kernel, Z
        centred = isinstance(kernel, Gaussian) and isinstance(Z, np.ndarray)
        self._centre = Z.mean(axis=0) if centred else None
        self.right, self.size = self._extend(Z)
        self.largest = float(self.size.max())

    def _extend(self, X: Points) -> tuple[Points, Floats]:
        """right(x) for each row, and its size: the scale of the product's rounding."""
        match self.kernel:
            case Gaussian(gamma):
                shifted = X if self._centre is None else X - self._centre
                size = gamma * squared_norms(shifted)
                return extended(shifted, np.sqrt(2 * gamma), 1.0, -size), size
            case Polynomial(gamma, _, coef0):
                size = gamma * squared_norms(X) + abs(coef0)
                return extended(X, np.sqrt(gamma), np.sqrt(abs(coef0))), size
        return X, squared_norms(X)

    def mirrored(self, right: Points) -> Points:
        """Turn right(x) into left(x), in place where it is dense."""
        if isinstance(self.kernel, Gaussian):
            last = [right[:, -1:], right[:, -2:-1]]
        elif isinstance(self.kernel, Polynomial) and self.kernel.coef0 < 0:
            last = [-right[:, -1:]]
        else:
            return right
        if not isinstance(right, np.ndarray):
            return sparse.hstack([right[:, : -len(last)], *last], format="csr")
        right[:, -len(last) :] = np.concatenate(last, axis=1)
        return right

    def left(self, X: Points) -> tuple[Points, Floats]:
        """left(x) for each row, and its size."""
        right, size = self._extend(X)
        return self.mirrored(right), size

    def finish(self, products: Floats) -> Floats:
        """Turn ⟨left, right⟩ into kernel values, overwriting it where possible."""
        match self.kernel:
            case Gaussian():
                return exp(products)
            case Polynomial(_, degree, _):
                return power(products, degree)
        return products

    def values(self, X: Points) -> Floats:
        """k(x, z) to float64's precision, shape (n, m)."""
        left, size = self.left(X)
        K = self.finish(inner_products(left, self.right))
        if not isinstance(self.kernel, Gaussian):
            return K
        if not max(self.largest, size.max()) < OVERFLOWING:
            return self.kernel(X, self.Z)
        if self.largest > FAR:
            i, j = np.flatnonzero(size > FAR), np.flatnonzero(self.size > FAR)
            near = K[i[:, None], j] > np.exp(-UNDERFLOWING)
            i, j = i[near.any(axis=1)], j[near.any(axis=0)]
            if len(i):
                K[i[:, None], j] = self.kernel(X[i], self.Z[j])
        return K
