"""Cholesky factors of matrices that are positive semidefinite only up to rounding."""

import numpy as np
from scipy.linalg import blas, lapack

from refdag._support.arrays import ALL, EPS, Floats, Index
from refdag._support.linalg import cholesky

_FIRST_RIDGE = 4 * EPS  # the rounding of a centred entry, which has four terms
_RIDGE_GROWTH = 8  # few retries, and the second is still within the allowance
_SMALLEST_RIDGE = 1e-200  # for rows of zeros; its reciprocal still leaves headroom
_DEPENDENT = 1e-7  # of a row's size: a pivot below this would make a wild Newton step


def factor(H: Floats, size: Floats) -> Floats:
    """The lower factor of H plus the least ridge that works.

    `size`, shape (n,), is the size of the numbers that each diagonal entry of H was
    computed from, and so the scale of its rounding error.
    """
    ridge = _FIRST_RIDGE
    while ridge < 1:
        if (L := cholesky(H, ridge * size + _SMALLEST_RIDGE)) is not None:
            return L
        ridge *= _RIDGE_GROWTH
    raise ArithmeticError("the matrix is not positive semidefinite")


def independent(H: Floats, size: Floats) -> tuple[Index, Floats]:
    """As many rows as are clearly independent, and their lower factor."""
    if not len(H):
        return ALL, H
    L = cholesky(H, _FIRST_RIDGE * size)
    if L is not None and (L.diagonal() ** 2 > _DEPENDENT * size).all():
        return ALL, L
    scale = np.sqrt(size + _SMALLEST_RIDGE)
    unit = H / scale
    unit /= scale[:, None]
    if not unit.diagonal().max() > _DEPENDENT:  # LAPACK takes the first pivot untested
        return np.arange(0), H[:0, :0]
    L, pivots, rank, _ = lapack.dpstrf(unit.T, _DEPENDENT, lower=1, overwrite_a=1)
    rows = pivots[:rank] - 1
    return rows, np.asfortranarray(L[:rank, :rank] * scale[rows, None])


def solve_factored(L: Floats, b: Floats) -> Floats:
    """(L·Lᵀ)⁻¹·b."""
    if b.ndim > 1 or not b.size:
        return np.asarray(lapack.dpotrs(L, b, lower=1)[0]) if b.size else b
    return np.asarray(blas.dtrsv(L, blas.dtrsv(L, b, lower=1), lower=1, trans=1))
