"""The test that a kernel matrix is positive semidefinite.

Without that the dual is not convex, and the KKT conditions prove nothing.
"""

import numpy as np
from scipy.linalg import lapack

from refdag.arrays import Floats
from refdag.errors import SolverError
from refdag.qp.gram import Gram

MAX_TESTED_ROWS = 8192
"""A larger matrix is tested on this many evenly spaced rows: the test is cubic."""

_FLOAT64_NOISE = 1e-9  # as a share of the diagonal; covers kernels that cancel
_FLOAT32_EPS = float(np.finfo(np.float32).eps)


def check_convex(gram: Gram) -> None:
    """Raise `SolverError` unless the matrix is symmetric and PSD, up to rounding."""
    n = min(len(gram), MAX_TESTED_ROWS)
    rows = np.arange(n) * len(gram) // n
    K = gram.block(rows, rows)
    if _fault(K, _FLOAT64_NOISE) is None:
        return
    # A matrix that holds only float32 numbers has float32's rounding.
    with np.errstate(over="ignore"):
        single = np.array_equal(K, K.astype(np.float32))
    if fault := _fault(K, max(n, 64) * _FLOAT32_EPS if single else _FLOAT64_NOISE):
        raise SolverError(
            f"the kernel matrix is {fault}, so the problem is not convex and no answer "
            "can be certified. Use a kernel that is an inner product (for a "
            "polynomial, "
            "coef0 ≥ 0), and compute it in float64."
        )


def _fault(K: Floats, noise: float) -> str | None:
    indefinite = "indefinite (not positive semidefinite)"
    diagonal = K.diagonal()
    if (diagonal < 0).any() or K[diagonal == 0].any():
        return indefinite
    length = np.sqrt(np.where(diagonal > 0, diagonal, 1))
    cosines = K / length
    cosines /= length[:, None]
    if (cosines - cosines.T).max() > noise:
        return "not symmetric"
    np.fill_diagonal(cosines, 1 + noise)
    _, failed = lapack.dpotrf(cosines.T, lower=1, clean=0, overwrite_a=1)
    return indefinite if failed else None
