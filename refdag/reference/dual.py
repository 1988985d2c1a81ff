"""The dual of the soft-margin SVM, as a quadratic program for CVXOPT.

The primal minimises ½‖w‖² + Σ C_i·ξ_i subject to y_i·(⟨w, φ(x_i)⟩ + bias) ≥ 1 - ξ_i
and ξ ≥ 0. Its optimum has w = Σ α_i·y_i·φ(x_i), where α solves the dual:

    maximise    Σ α_i - ½·ΣΣ α_i·α_j·y_i·y_j·K_ij
    subject to  0 ≤ α_i ≤ C_i,    Σ α_i·y_i = 0.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lstsq

from refdag._support.arrays import Floats, Ints
from refdag._support.errors import SolverError
from refdag._support.validation import check_kernel_values
from refdag.reference.certificate import Problem, Solution, bias_limits, judge

# CVXOPT is asked for all the digits that float64 has, as the smaller its last duality
# gap, the plainer it is which bounds are active. It needs about 20 iterations.
_OPTIONS = {"abstol": 1e-15, "reltol": 1e-15, "show_progress": False}
_SINGULAR = 1e-12  # a singular value below this share of the largest is rounding


class QP(NamedTuple):
    """Minimise ½·αᵀPα + qᵀα subject to Gα ≤ h and Aα = b, in CVXOPT's matrices."""

    P: Any
    q: Any
    G: Any
    h: Any
    A: Any
    b: Any


def dual_qp(K: Floats, y: Floats, C: Floats) -> QP:
    """The dual, negated. The rows of G say -α ≤ 0, and then α ≤ C where C is finite."""
    from cvxopt import matrix, spmatrix  # it is under the GPL, so only fitting loads it

    n, capped = len(y), np.flatnonzero(np.isfinite(C)).tolist()
    signs = [-1.0] * n + [1.0] * len(capped)
    return QP(
        P=matrix(np.outer(y, y) * K),
        q=matrix(-np.ones(n)),
        G=spmatrix(signs, range(len(signs)), [*range(n), *capped]),
        h=matrix(np.append(np.zeros(n), C[capped])),
        A=matrix(y[None, :]),
        b=matrix(0.0),
    )


@np.errstate(all="ignore")  # whatever overflows fails the certificate
def solve(problem: Problem) -> Solution:
    """CVXOPT's answer, put on its active bounds and certified. C must be positive."""
    from cvxopt import solvers

    kernel, X, y, C = problem
    K, n = check_kernel_values(kernel(X, X)), len(y)
    # CVXOPT's tolerances are absolute, so it gets α in units of a typical multiplier.
    unit = min(C.max(), 1 / K.diagonal().max()) if K.any() else 1.0
    try:
        answer = solvers.qp(*dual_qp(K * unit, y, C / unit), options=_OPTIONS)
    except (ArithmeticError, ValueError) as error:
        raise _failure(problem, f"CVXOPT broke down ({error})") from error
    x, s, z = (np.array(answer[name]).ravel() for name in "xsz")
    if not np.isfinite(x).all():
        raise _failure(problem, "CVXOPT diverged")

    # An interior point never touches a bound. But by complementary slackness, either a
    # bound's slack s or its multiplier z tends to 0: it is active if s is the smaller.
    capped, size = np.isfinite(C), np.minimum(1, C / unit)
    at_zero, at_C = s[:n] < size * z[:n], np.zeros(n, dtype=bool)
    at_C[capped] = s[n:] < size[capped] * z[n:]
    alpha = np.select([at_zero, at_C], [0, C], np.clip(unit * x, 0, C))

    # CVXOPT's last digits are mended on the other rows. In a degenerate problem s and z
    # can both tend to 0, and the correction then shows such a row to be on its bound.
    free = np.flatnonzero(~at_zero & ~at_C)
    while len(free):
        step = correction(K, y, alpha, free)
        bound = np.where(step < 0, 0, C[free])
        reach = np.where(step == 0, np.inf, (bound - alpha[free]) / step)
        alpha[free] = np.clip(alpha[free] + min(1, reach.min()) * step, 0, C[free])
        if not reach.min() < 1:
            break
        first = reach.argmin()
        alpha[free[first]], free = bound[first], np.delete(free, first)

    at_least, at_most = bias_limits(y, C, alpha, K @ (alpha * y))
    solution = judge(problem, alpha, float(at_least.max() + at_most.min()) / 2).solution
    if not solution.certificate.optimal:
        raise _failure(problem, f"CVXOPT's answer is {solution.certificate}")
    return solution


def correction(K: Floats, y: Floats, alpha: Floats, free: Ints) -> Floats:
    """The least change of the free α that gives Σ α·y = 0, and y·f(x) = 1 on them."""
    # In β = α·y, an even `shift` restores the sum. The `step` then sums to 0 and solves
    # K·step + bias = `wanted`: taking out the means removes the bias and that sum.
    block, shift = K[np.ix_(free, free)], -(alpha @ y) / len(free)
    wanted = y[free] - K[free] @ (alpha * y) - shift * block.sum(axis=1)
    block -= block.mean(axis=0)
    block -= block.mean(axis=1, keepdims=True)
    step = lstsq(block, wanted - wanted.mean(), _SINGULAR, lapack_driver="gelsy")[0]
    return np.asarray(y[free] * (shift + step - step.mean()))


def _failure(problem: Problem, what: str) -> SolverError:
    hard = "With C = inf, perhaps the classes are not separable. "
    return SolverError(
        f"{what}. {hard if np.isinf(problem.C).any() else ''}"
        "Use solver='fast', which has safeguards, or scale the features."
    )
