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
from refdag._support.threads import spread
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


class Conditions:
    """The KKT conditions of one answer, row by row; or of many, along a leading axis.

    `projections` is f(x) without the bias, and `magnitude` is Σ_j |K_ij|·α_j.
    """

    @np.errstate(all="ignore")  # whatever overflows fails a condition
    def __init__(
        self,
        y: Floats,
        C: Floats,
        alpha: Floats,
        bias: Floats | float,
        projections: Floats,
        magnitude: Floats,
        tolerance: float = TOLERANCE,
    ) -> None:
        self.alpha, self.bias = alpha, bias
        self.margins = y * (projections + np.asarray(bias)[..., None])
        self.allowed = tolerance + ROUNDING * magnitude
        slack, excess = np.maximum(1 - self.margins, 0), np.maximum(self.margins - 1, 0)
        self.kkt = slack * (alpha < C) + excess * (alpha > 0)
        self.box = np.maximum(np.maximum(-alpha, alpha - C), 0)
        self.broken = ~((self.kkt <= self.allowed) & np.isfinite(self.allowed))

        equality = np.abs(np.vecdot(alpha, y))
        granted = max(1, tolerance / TOLERANCE) * ROUNDING * np.abs(alpha).sum(axis=-1)
        self.fails = {
            "box": self.box.any(axis=-1),
            "equality": equality > granted,
            "kkt": self.broken.any(axis=-1),
        }
        self.optimal = ~np.any(list(self.fails.values()), axis=0)
        # Where rounding is as wide as the margin, any answer would pass.
        self.resolved = (self.allowed < np.maximum(1, slack + excess)).all(axis=-1)

        half_norm = np.vecdot(alpha * y, projections) / 2  # ½‖w‖²
        primal = half_norm + np.vecdot(np.where(np.isinf(C), 0, C), slack)
        violations = self.kkt.max(axis=-1), self.box.max(axis=-1), equality
        self.figures = np.array([*violations, primal, alpha.sum(axis=-1) - half_norm])

    @property
    def solution(self) -> Solution:
        """The one answer, with its certificate."""
        worst = np.flatnonzero(self.broken | (self.box > 0))
        worst = worst[np.argsort(-(self.kkt + self.box)[worst], kind="stable")]
        failures = tuple(name for name, fails in self.fails.items() if fails)
        fields = not failures, *self.figures.tolist(), tuple(worst.tolist()), failures
        certificate = Certificate._make(fields)
        return Solution(self.alpha, float(self.bias), certificate, self.margins)


@np.errstate(all="ignore")
def examine(
    problem: Problem, alpha: Floats, bias: float, tolerance: float = TOLERANCE
) -> Conditions:
    """Check every row of a problem, with kernel values straight from the kernel."""
    kernel, X, y, C = problem
    support = np.flatnonzero(alpha)
    vectors, beta = X[support], (alpha * y)[support]
    projections, magnitude = np.zeros((2, len(y)))

    def add_up(rows: slice) -> None:
        K = kernel(X[rows], vectors)
        projections[rows] = K @ beta
        magnitude[rows] = np.abs(K, out=K) @ np.abs(beta)

    spread(add_up, batches(len(y) if len(support) else 0, len(support)))
    return Conditions(y, C, alpha, bias, projections, magnitude, tolerance)


def judge(problem: Problem, alpha: Floats, bias: float) -> Conditions:
    """`examine`, but refuse an answer whose rounding hides the margin."""
    conditions = examine(problem, alpha, bias)
    if not conditions.resolved:
        raise unresolved(problem)
    return conditions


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
