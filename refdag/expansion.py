"""For speed only: kernel values as one matrix product and one pass in place.

Each built-in kernel is a function of ⟨left(x), right(z)⟩ for suitably extended rows.
For the Gaussian, with x' = √(2·gamma)·(x - centre),

    -gamma·‖x - z‖² = ⟨(x', -½‖x'‖², 1), (z', 1, -½‖z'‖²)⟩.

That sum cancels when both points are far from the centre, and those few entries are
recomputed from the kernel's definition.
"""

from typing import Any

import numpy as np
from scipy import sparse

from refdag.arrays import ALL, Floats, Index, Ints, Points, batches
from refdag.kernels import Gaussian, Kernel, Linear, Polynomial, check_finite
from refdag.points import inner_products, squared_norms
from refdag.qp.gram import Gram

_FAR = 16.0  # gamma·‖x - centre‖², past which cancellation could reach the allowance
_NEGLIGIBLE = 1e-30  # a Gaussian value too small for its relative error to matter
_HOPELESS = 1e12  # gamma·‖x - centre‖², past which not even that can be told
_FLOAT32_FAR = 1e4
_FLOAT32_RANGE = 1e15
_THIN = 128  # features up to which a linear problem is best solved through them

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
                return _extended(shifted, np.sqrt(2 * gamma), 1.0, -size), size
            case Polynomial(gamma, _, coef0):
                size = gamma * squared_norms(X) + abs(coef0)
                return _extended(X, np.sqrt(gamma), np.sqrt(abs(coef0))), size
        return X, squared_norms(X)

    def mirrored(self, right: Points) -> Points:
        """Turn right(x) into left(x), in place where it is dense."""
        if isinstance(self.kernel, Gaussian):
            last = right[:, :-3:-1]
        elif isinstance(self.kernel, Polynomial) and self.kernel.coef0 < 0:
            last = -right[:, -1:]
        else:
            return right
        if not isinstance(right, np.ndarray):
            return sparse.hstack([right[:, : -last.shape[1]], last], format="csr")
        right[:, -last.shape[1] :] = last
        return right

    def left(self, X: Points) -> tuple[Points, Floats]:
        """left(x) for each row, and its size."""
        right, size = self._extend(X)
        return self.mirrored(right), size

    def finish(self, products: Floats) -> Floats:
        """Turn ⟨left, right⟩ into kernel values, overwriting it where possible."""
        match self.kernel:
            case Gaussian():
                return np.exp(products, out=products)
            case Polynomial(_, degree, _):
                return _power(products, degree)
        return products

    def values(self, X: Points) -> Floats:
        """k(x, z) to float64's precision, shape (n, m)."""
        left, size = self.left(X)
        K = self.finish(inner_products(left, self.right))
        return self.mended(K, X, size, np.arange(len(size)), ALL)

    def mended(
        self, K: Floats, X: Points, size: Floats, rows: Ints, columns: Index
    ) -> Floats:
        """K = k(X[rows], Z[columns]), with the entries that cancelled recomputed."""
        if not isinstance(self.kernel, Gaussian):
            return K
        size = size[rows]
        worst = max(self.largest, size.max(initial=0))
        if not worst < _HOPELESS:
            return self.kernel(X[rows], self.Z[columns])
        if self.largest <= _FAR:
            return K
        i, j = np.flatnonzero(size > _FAR), np.flatnonzero(self.size[columns] > _FAR)
        near = K[i[:, None], j] > _NEGLIGIBLE
        i, j = i[near.any(axis=1)], j[near.any(axis=0)]
        if len(i):
            points = np.arange(len(self.size))[columns][j]
            K[i[:, None], j] = self.kernel(X[rows[i]], self.Z[points])
        return K


def _extended(X: Points, scale: float, *columns: Floats | float) -> Points:
    """scale·X, with further columns."""
    n, d = X.shape
    extra = np.empty((n, len(columns)))
    for k, column in enumerate(columns):
        extra[:, k] = column
    if not isinstance(X, np.ndarray):
        return sparse.hstack([scale * X, sparse.csr_array(extra)], format="csr")
    out = np.empty((n, d + len(columns)))
    np.multiply(X, scale, out=out[:, :d])
    out[:, d:] = extra
    return out


def _power(base: Floats, degree: int) -> Floats:
    """By repeated squaring, which is many times faster than `np.power`."""
    if degree == 1:
        return base
    if degree % 2 == 0:
        return _power(np.square(base, out=base), degree // 2)
    return np.multiply(base, _power(base * base, degree // 2), out=base)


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
        parts = [kernel(X[p], X[p]).diagonal() for p in batches(X.shape[0], 1, 64)]
        self.diagonal = check_finite(np.concatenate(parts))

    def block(self, rows: Ints, columns: Index = ALL) -> Floats:
        return check_finite(self._kernel(self._X[columns], self._X[rows]).T)


class _ExpandedGram(Gram):
    """Blocks from an `Expansion`, in float64 or roughly in float32."""

    def __init__(self, expansion: Expansion, dtype: type[np.floating[Any]]) -> None:
        self._expansion, self._exact = expansion, dtype is np.float64
        self._right = expansion.right.astype(dtype, copy=False)
        kernel, Z, size = expansion.kernel, expansion.Z, expansion.size
        diagonal: Floats
        if isinstance(kernel, Gaussian):
            diagonal = np.ones(len(size))
        elif isinstance(kernel, Polynomial):
            check_finite(size**kernel.degree)
            diagonal = (size - abs(kernel.coef0) + kernel.coef0) ** kernel.degree
        else:
            diagonal = check_finite(size)
            if isinstance(Z, np.ndarray) and Z.shape[1] <= min(_THIN, len(Z) // 4):
                self.root = Z
        self.diagonal = diagonal.astype(dtype, copy=False)

    def rough(self) -> Gram:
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
            return expansion.mended(K, expansion.Z, expansion.size, rows, columns)
        return K
