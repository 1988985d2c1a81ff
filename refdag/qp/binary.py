"""`solve` and `certify`: one binary problem, given as a kernel matrix."""

import numpy as np
from numpy.typing import ArrayLike

from refdag.arrays import Floats, freeze
from refdag.qp.cache import CachedGram
from refdag.qp.certificate import TOLERANCE, Certificate, examine
from refdag.qp.convexity import check_convex
from refdag.qp.gram import DenseGram
from refdag.qp.solver import Solution, solve_dual
from refdag.threads import single_threaded_blas
from refdag.validation import as_floats, check_number


def solve(K: ArrayLike, y: ArrayLike, C: ArrayLike, *, screen: bool = True) -> Solution:
    """The certified optimum of the soft-margin SVM.

    K is the kernel matrix, shape (n, n). y holds -1 and +1, shape (n,). C is a number,
    infinity for a hard margin, or one such for each row. `screen=False` skips the
    heuristic first guess, which changes the time and not the decision function.

    Raises `SolverError` if K is indefinite, if there is no solution, or if float64
    cannot resolve it.

    >>> solution = solve([[1, -1], [-1, 1]], [-1, 1], C=10)
    >>> solution.alpha.round(9), solution.certificate.optimal
    (array([0.5, 0.5]), True)
    """
    gram, signs, bounds = _checked(K, y, C)
    with single_threaded_blas():
        solution = solve_dual(CachedGram(gram), signs, bounds, screening=screen)
    freeze(*solution)
    return solution


def certify(
    K: ArrayLike,
    y: ArrayLike,
    C: ArrayLike,
    alpha: ArrayLike,
    bias: float,
    *,
    tolerance: float = TOLERANCE,
) -> Certificate:
    """Judge any solver's answer: f(x_i) = Σ_j alpha_j·y_j·K_ij + bias.

    K, y and C are as for `solve`; alpha has shape (n,). `tolerance` is how far y·f(x)
    may be on the wrong side of 1, on top of rounding; a larger one loosens the
    equality constraint in proportion. Raises `SolverError` if K is
    indefinite, since the conditions then prove nothing.

    >>> print(certify([[1, -1], [-1, 1]], [-1, 1], 10, [0.4, 0.4], bias=0))
    NOT optimal (fails: kkt): KKT violation 0.2, duality gap 3.8, worst rows [0, 1]
    """
    gram, signs, bounds = _checked(K, y, C)
    multipliers, offset = as_floats(alpha, "alpha"), as_floats(bias, "bias")
    if multipliers.shape != signs.shape:
        raise ValueError(f"alpha has shape {multipliers.shape}; expected {signs.shape}")
    if offset.size != 1:
        raise ValueError(f"bias must be one number, not shape {offset.shape}")
    check_number("tolerance", tolerance, least=0)
    with np.errstate(all="ignore"):
        return examine(gram, signs, bounds, multipliers, offset.item(), tolerance)[0]


def _checked(
    K: ArrayLike, y: ArrayLike, C: ArrayLike
) -> tuple[DenseGram, Floats, Floats]:
    matrix, signs = as_floats(K, "K"), as_floats(y, "y")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.size == 0:
        raise ValueError(
            f"K must be square and not empty, but has shape {matrix.shape}"
        )
    if signs.shape != matrix.shape[:1]:
        raise ValueError(f"y has shape {signs.shape}, but K has {len(matrix)} rows")
    if (np.abs(signs) != 1).any():
        raise ValueError("y must hold only -1 and +1")
    bounds = as_floats(C, "C", finite=False)
    if bounds.shape not in ((), signs.shape):
        raise ValueError(f"C must be a number or have shape {signs.shape}")
    if not (bounds >= 0).all() or not bounds.any():
        raise ValueError("C must be positive; single rows may have C = 0")
    bounds = np.broadcast_to(bounds, signs.shape)
    if np.ptp(signs[bounds > 0]) == 0:
        raise ValueError("y has only one class: both -1 and +1 need a row with C > 0")
    gram = DenseGram(matrix)
    check_convex(gram)
    return gram, signs, bounds
