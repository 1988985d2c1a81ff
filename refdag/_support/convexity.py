"""The test that a user's kernel matrix is positive semidefinite.

Without that the dual is not convex, and the KKT conditions prove nothing.
"""

from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import eigvalsh

from refdag._support.arrays import EPS, Floats, Points, batches
from refdag._support.errors import SolverError
from refdag._support.linalg import cholesky
from refdag._support.text import upper_figure
from refdag._support.validation import check_kernel_values

MAX_TESTED_ROWS = 8192
"""A larger matrix is tested on this many evenly spaced rows: the test is cubic."""

_FLOAT64_NOISE = 1e-9  # as a share of the diagonal; covers kernels that cancel
_FLOAT32_EPS = float(np.finfo(np.float32).eps)
_TILE = 128  # rows of a block whose transpose can be read within a core's own cache
_LEAST_TERMS = 64  # roundings granted to an entry of a small float32 matrix
_INDEFINITE = "indefinite (not positive semidefinite)"


def check_convex(
    kernel: Callable[[Points, Points], Floats], X: Points, whole: Points | None = None
) -> None:
    """Raise `SolverError` unless the rows' matrix is symmetric and PSD, up to rounding.

    If X is a part of `whole`, the advice is what would mend all the parts.
    """
    if is_convex(kernel, X):
        return
    K = _matrix(kernel, X)
    # A matrix that holds only float32 numbers has float32's rounding.
    with np.errstate(over="ignore"):
        single = np.array_equal(K, K.astype(np.float32))
    noise = max(len(K), _LEAST_TERMS) * _FLOAT32_EPS if single else _FLOAT64_NOISE
    if fault := _fault(K, noise):
        advice = "If only rounding made it so, use (K + K.T) / 2."
        if fault == _INDEFINITE:
            advice = _ridge_advice(_matrix(kernel, X if whole is None else whole))
        raise SolverError(
            f"the kernel matrix is {fault}, so no answer can be certified. {advice} "
            "Otherwise use a kernel that is an inner product (for a polynomial, "
            "coef0 >= 0), and compute it in float64."
        )


def is_convex(kernel: Callable[[Points, Points], Floats], X: Points) -> bool:
    """Whether the rows' matrix is symmetric and PSD, up to float64's rounding."""
    return _fault(_matrix(kernel, X), _FLOAT64_NOISE) is None


def _matrix(kernel: Callable[[Points, Points], Floats], X: Points) -> Floats:
    if X.shape[0] > MAX_TESTED_ROWS:
        X = X[np.arange(MAX_TESTED_ROWS) * X.shape[0] // MAX_TESTED_ROWS]
    with np.errstate(all="ignore"):
        return check_kernel_values(kernel(X, X))


def _fault(K: Floats, noise: float) -> str | None:
    """What is wrong with K, which is overwritten."""
    diagonal = K.diagonal()
    if (diagonal < 0).any() or K[diagonal == 0].any():
        return _INDEFINITE
    length, tiles = np.sqrt(diagonal), list(batches(len(K), 1, _TILE))
    for i, j in combinations_with_replacement(tiles, 2):
        apart = K[i, j] - K[j, i].T
        if (
            apart.any()
            and (np.abs(apart) > noise * np.outer(length[i], length[j])).any()
        ):
            return "not symmetric"
    ridge = np.where(diagonal > 0, noise * diagonal, 1)
    return _INDEFINITE if cholesky(K, ridge, overwrite=True) is None else None


def _ridge_advice(K: Floats) -> str:
    least = float(eigvalsh(K, subset_by_index=(0, 0))[0])
    ridge = upper_figure(abs(least) + len(K) * EPS * float(np.abs(K).max()))
    return (
        f"Over {len(K):,} rows its least eigenvalue is {least:.3g}. "
        f"If that comes from rounding, add a ridge of {ridge} to its diagonal."
    )
