"""A Cholesky factorisation that threads can share and Ctrl-C can interrupt."""

import math

import numpy as np
from scipy.linalg import blas, lapack

from refdag._support.arrays import Floats
from refdag._support.threads import spread

AT_ONCE = 4096
"""Rows that LAPACK factorises in about half a second, and inverts in one."""

_PANEL = 512  # columns of a larger matrix: enough for BLAS to run at full speed


def cholesky(H: Floats, ridge: Floats, overwrite: bool = False) -> Floats | None:
    """The lower factor of the symmetric H + diag(ridge), or None if it has none.

    The upper triangle of the result holds nothing of use.
    """
    n, L = len(H), np.array(H, order="C", copy=not overwrite or None).T
    L.T.reshape(-1)[:: n + 1] += ridge
    if n <= AT_ONCE:
        L, failed = lapack.dpotrf(L, lower=1, clean=0, overwrite_a=1) if n else (L, 0)
        return None if failed or _has_nan_pivot(L) else L
    for start in range(0, n, _PANEL):
        own, below = slice(start, start + _PANEL), slice(start + _PANEL, None)

        def update(first: int, own: slice = own) -> None:
            rows, done = slice(first, first + 2 * _PANEL), slice(own.start)
            L[rows, own] -= (L[own, done] @ L[rows, done].T).T

        spread(update, range(start, n, 2 * _PANEL))
        L[own, own], failed = lapack.dpotrf(L[own, own], lower=1)
        if failed or _has_nan_pivot(L[own, own]):
            return None
        L[below, own] = blas.dtrsm(
            1, L[own, own], L[below, own], side=1, lower=1, trans_a=1
        )
    return L


def _has_nan_pivot(L: Floats) -> bool:
    """Some LAPACKs do not report one as a failure."""
    return math.isnan(L.trace())
