"""`solve`, `certify` and `dual_qp`: one binary problem, given as a kernel matrix."""

from contextlib import nullcontext

import numpy as np
from numpy.typing import ArrayLike

from refdag._support.arrays import freeze
from refdag._support.convexity import check_convex
from refdag._support.limits import check_textbook_rows
from refdag._support.threads import single_threaded_blas
from refdag._support.validation import as_floats, check_number
from refdag.estimators.approximate import certificate_within
from refdag.reference import dual
from refdag.reference.certificate import (
    TOLERANCE,
    Certificate,
    Problem,
    Problems,
    Solution,
    examine,
)
from refdag.training.kernels import Lookup
from refdag.training.solvers import Batch, Route, check_route


def solve(
    K: ArrayLike,
    y: ArrayLike,
    C: ArrayLike,
    *,
    screen: bool = True,
    solver: str = "fast",
) -> Solution:
    """The certified optimum of the soft-margin SVM, as a `Solution`.

    Args:
        K: The kernel matrix, shape (n, n).
        y: The labels, -1 and +1, shape (n,).
        C: The penalty on slack: a number, infinity for a hard margin, or one such for
            each row.
        screen: False skips the fast route's warm start by SMO, which changes the
            time and not the decision function. The textbook route has none.
        solver: "fast", or "textbook" for CVXOPT on the whole dense QP.

    Raises:
        SolverError: K is indefinite, there is no solution, or none was certified.

    >>> solution = solve([[1, -1], [-1, 1]], [-1, 1], C=10)
    >>> solution.alpha.round(9), solution.certificate.optimal
    (array([0.5, 0.5]), True)
    """
    route, problem = check_route(solver), _problem(K, y, C)
    if route == "textbook":
        check_textbook_rows(len(problem.y))
    with single_threaded_blas():
        check_convex(problem.kernel, problem.X)
        solution = _solved(problem, route, screen)
    freeze(solution.alpha)
    freeze(solution.margins)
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
    """Judge any solver's answer, f(x_i) = Σ_j alpha_j·y_j·K_ij + bias.

    Args:
        K: The kernel matrix, shape (n, n).
        y: The labels, -1 and +1, shape (n,).
        C: The penalty on slack: a number, infinity, or one such for each row.
        alpha: The multipliers, shape (n,).
        bias: The bias.
        tolerance: How far y·f(x) may be on the wrong side of 1, on top of rounding. The
            default is refdag's own definition of exact. At a larger one, α need only be
            near its bounds, as an interior-point or first-order solver leaves it.

    Raises:
        SolverError: K is indefinite, so that the conditions prove nothing.

    >>> print(certify([[1, -1], [-1, 1]], [-1, 1], 10, [0.4, 0.4], bias=0))
    NOT optimal (fails: kkt): KKT violation 0.2, duality gap 3.8, worst rows [0, 1]
    """
    problem = _problem(K, y, C)
    check_convex(problem.kernel, problem.X)
    multipliers, offset = as_floats(alpha, "alpha"), as_floats(bias, "bias")
    if multipliers.shape != problem.y.shape:
        raise ValueError(f"alpha has shape {multipliers.shape}, not {problem.y.shape}")
    if offset.size != 1:
        raise ValueError(f"bias must be one number, not shape {offset.shape}")
    check_number("tolerance", tolerance, least=0)
    if tolerance > TOLERANCE:
        return certificate_within(tolerance, problem, multipliers, offset.item())
    return examine(problem, multipliers, offset.item(), tolerance).solution.certificate


def dual_qp(K: ArrayLike, y: ArrayLike, C: ArrayLike) -> dual.QP:
    """The SVM's dual as (P, q, G, h, A, b), ready for `cvxopt.solvers.qp`.

    Its solution x is α, and the multiplier y of its equality is the bias.

    Args:
        K: The kernel matrix, shape (n, n).
        y: The labels, -1 and +1, shape (n,).
        C: The penalty on slack: a number, infinity, or one such for each row.

    >>> from cvxopt import solvers
    >>> qp = dual_qp([[1, -1], [-1, 1]], [-1, 1], C=10)
    >>> np.ravel(solvers.qp(*qp, options={"show_progress": False})["x"]).round(4)
    array([0.5, 0.5])
    """
    kernel, X, signs, bounds = _problem(K, y, C)
    check_convex(kernel, X)
    return dual.dual_qp(kernel(X, X), signs, bounds)


def _solved(problem: Problem, route: Route, use_smo: bool) -> Solution:
    """As a batch of one."""
    kernel, X, y, C = problem
    rows = np.arange(len(y))
    problems = Problems(kernel, X, np.array([0, len(y)]), rows[None], y[None], C[None])
    batch = Batch(problems, rows, route, lambda _: nullcontext())
    solved = batch.solve(problems.C, use_smo=use_smo)
    optimal, *numbers = solved.certificates[0].tolist()
    certificate = Certificate._make([bool(optimal), *numbers, (), ()])
    return Solution(solved.alpha[0], solved.bias.item(), certificate, solved.margins[0])


def _problem(K: ArrayLike, y: ArrayLike, C: ArrayLike) -> Problem:
    matrix, signs = as_floats(K, "K"), as_floats(y, "y")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.size == 0:
        raise ValueError(f"K must be square and not empty, not of shape {matrix.shape}")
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
    kernel = Lookup(matrix)
    return Problem(kernel, kernel.points, signs, bounds)
