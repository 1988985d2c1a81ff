"""Cholesky factors of matrices that are positive semidefinite only up to rounding."""

import numpy as np
from scipy.linalg import lapack

from refdag._support.arrays import EPS, Floats

_FIRST_RIDGE = 4 * EPS  # the rounding of a centred entry, which has four terms
_RIDGE_GROWTH = 8  # few retries, and the second is still within the allowance
_SMALLEST_RIDGE = 1e-200  # for rows of zeros; its reciprocal still leaves headroom


def cholesky(H: Floats, size: Floats, extra: Floats | float = 0.0) -> Floats:
    """The lower factor of H + diag(extra + ridge), with the least ridge that works.

    H is overwritten. `size`, shape (n,), is the size of the numbers that each diagonal
    entry of H was computed from, and so the scale of its rounding error.
    """
    diagonal = H.diagonal() + (extra + _SMALLEST_RIDGE)
    ridge = _FIRST_RIDGE
    while ridge < 1:
        H.flat[:: len(H) + 1] = diagonal + ridge * size
        factor: Floats
        factor, failed = lapack.dpotrf(H.T, lower=1, clean=0, overwrite_a=1)
        if not failed:
            return factor
        H = np.tril(H, -1)  # the triangle that LAPACK has left alone
        H += H.T
        ridge *= _RIDGE_GROWTH
    raise ArithmeticError("the matrix is not positive semidefinite")


def forward(L: Floats, b: Floats) -> Floats:
    """L⁻¹·b."""
    return lapack.dtrtrs(L, b, lower=1)[0] if b.size else b


def backward(L: Floats, b: Floats) -> Floats:
    """L⁻ᵀ·b."""
    return lapack.dtrtrs(L, b, lower=1, trans=1)[0] if b.size else b


def solve_factored(L: Floats, b: Floats) -> Floats:
    """(L·Lᵀ)⁻¹·b."""
    return np.asarray(lapack.dpotrs(L, b, lower=1)[0]) if b.size else b
