"""One binary SVM, and what it means to have solved it exactly.

With f(x) = Σ_j α_j·y_j·k(x_j, x) + bias, the multipliers α are optimal if and only if

    0 ≤ α_i ≤ C_i,    Σ α_i·y_i = 0,
    y_i·f(x_i) ≥ 1 wherever α_i < C_i,    y_i·f(x_i) ≤ 1 wherever α_i > 0.

These are the KKT conditions. `examine` takes only α and the bias from a solver. It
computes every kernel value for itself, so no solver's fault can pass it.
"""

from typing import NamedTuple

import numpy as np

from refdag._support.arrays import EPS, Floats, Points, batches
from refdag._support.errors import SolverError
from refdag.reference.kernels import Kernel

TOLERANCE = 1e-9
"""How far y·f(x) may be on the wrong side of 1, on top of rounding."""

ROUNDING = 64 * EPS
"""The error granted to a float64 sum, as a share of its terms' absolute sum."""


class Problem(NamedTuple):
    """Rows X with labels y = ±1, and each row's penalty C on slack."""

    kernel: Kernel
    X: Points
    y: Floats
    C: Floats


class Certificate(NamedTuple):
    """The verdict on one answer to one binary problem.

    Attributes:
        optimal: Whether every condition holds within its allowance.
        kkt_violation: The furthest that any y·f(x) lies on the wrong side of 1.
        box_violation: The furthest that any α lies outside [0, C].
        equality_violation: |Σ α·y|.
        primal_objective: ½‖w‖² + Σ C·max(0, 1 - y·f(x)), over the rows of finite C.
        dual_objective: Σ α - ½‖w‖².
        worst_rows: The rows that break a condition, worst first.
        failures: The conditions that fail, among "box", "equality" and "kkt".

    >>> print(refdag.certify([[1, -1], [-1, 1]], [-1, 1], 10, [0.5, 0.5], bias=0))
    optimal: KKT violation 0, duality gap 0
    """

    optimal: bool
    kkt_violation: float
    box_violation: float
    equality_violation: float
    primal_objective: float
    dual_objective: float
    worst_rows: tuple[int, ...]
    failures: tuple[str, ...]

    @property
    def duality_gap(self) -> float:
        """Primal minus dual objective: zero at the optimum, up to rounding."""
        return self.primal_objective - self.dual_objective

    def __str__(self) -> str:
        fails = ", ".join(self.failures)
        verdict = "optimal" if self.optimal else f"NOT optimal (fails: {fails})"
        worst = f", worst rows {list(self.worst_rows[:5])}" if self.worst_rows else ""
        kkt, gap = self.kkt_violation, self.duality_gap
        return f"{verdict}: KKT violation {kkt:.2g}, duality gap {gap:.2g}{worst}"


class Solution(NamedTuple):
    """An answer to one binary problem of n rows, with its verdict.

    Attributes:
        alpha: Shape (n,). Exactly 0 or exactly C wherever a bound is active.
        bias: If no free support vector fixes it, the middle of its optimal interval.
        certificate: The `Certificate` of that α and bias.
        margins: y·f(x) for each row, shape (n,).

    >>> refdag.solve([[1, -1], [-1, 1]], [-1, 1], C=10).margins.round(9)
    array([1., 1.])
    """

    alpha: Floats
    bias: float
    certificate: Certificate
    margins: Floats


def allowance(magnitude: Floats, tolerance: float = TOLERANCE) -> Floats:
    """The KKT violation granted to rows whose Σ_j |K_ij|·α_j is `magnitude`."""
    return tolerance + ROUNDING * magnitude


@np.errstate(all="ignore")  # whatever overflows fails a condition
def examine(
    problem: Problem, alpha: Floats, bias: float, tolerance: float = TOLERANCE
) -> tuple[Solution, Floats]:
    """Check every row. Return the verdict, and the allowance that each row had."""
    kernel, X, y, C = problem
    support, beta = alpha.nonzero()[0], alpha * y
    projections, magnitude = np.zeros((2, len(y)))  # ⟨w, φ(x)⟩ and Σ |K|·α
    for rows in batches(len(y) if len(support) else 0, len(support)):
        K = kernel(X[rows], X[support])
        projections[rows] = K @ beta[support]
        magnitude[rows] = np.abs(K, out=K) @ np.abs(beta[support])
    margins, allowed = y * (projections + bias), allowance(magnitude, tolerance)

    slack = np.maximum(1 - margins, 0)
    kkt = slack * (alpha < C) + np.maximum(margins - 1, 0) * (alpha > 0)
    box = np.maximum(np.maximum(-alpha, alpha - C), 0)
    equality = abs(float(beta.sum()))
    broken = ~((kkt <= allowed) & np.isfinite(allowed))  # so that NaN is a violation
    fails = {
        "box": box.any(),
        "equality": equality
        > max(1, tolerance / TOLERANCE) * ROUNDING * np.abs(beta).sum(),
        "kkt": broken.any(),
    }
    worst = (broken | (box > 0)).nonzero()[0]
    half_norm = float(beta @ projections) / 2  # ½‖w‖²
    certificate = Certificate(
        optimal=not any(fails.values()),
        kkt_violation=float(kkt.max()),
        box_violation=float(box.max()),
        equality_violation=equality,
        primal_objective=half_norm + float(np.where(np.isinf(C), 0, C) @ slack),
        dual_objective=float(alpha.sum()) - half_norm,
        worst_rows=tuple(
            worst[np.argsort(-(kkt + box)[worst], kind="stable")].tolist()
        ),
        failures=tuple(condition for condition in fails if fails[condition]),
    )
    return Solution(alpha, bias, certificate, margins), allowed


def judge(problem: Problem, alpha: Floats, bias: float) -> Solution:
    """`examine`, but refuse where rounding is so wide that any answer would pass."""
    solution, allowed = examine(problem, alpha, bias)
    if not np.all(allowed < np.maximum(1, np.abs(solution.margins - 1))):
        raise unresolved(problem)
    return solution


def unresolved(problem: Problem) -> SolverError:
    """The error for a problem that has no optimum, or none that float64 can show."""
    if np.isinf(problem.C).any():
        return SolverError(
            "the classes are not separable with this kernel, or only by a margin that "
            "float64 cannot resolve, so C = inf has no solution. Use a finite C, and "
            "scale the features to [-1, 1]."
        )
    return SolverError(
        f"float64 cannot resolve this problem: with C up to {problem.C.max():.3g}, the "
        "rounding of its kernel values hides the margin. Centre and scale the features "
        "to [-1, 1], or use a smaller C."
    )
