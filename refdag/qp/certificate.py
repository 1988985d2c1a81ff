"""The definition of "exact": the optimality conditions of the SVM's dual.

With f(x_i) = Σ_j α_j·y_j·K_ij + bias, the multipliers α are optimal if and only if

    0 ≤ α_i ≤ C_i,    Σ α_i·y_i = 0,
    y_i·f(x_i) ≥ 1 wherever α_i < C_i,    y_i·f(x_i) ≤ 1 wherever α_i > 0.

This module checks those conditions and uses nothing of the solver.
"""

from typing import NamedTuple

import numpy as np

from refdag.arrays import EPS, Floats
from refdag.qp.gram import Gram

TOLERANCE = 1e-9
"""How far y·f(x) may be on the wrong side of 1, on top of rounding."""

ROUNDING = 64 * EPS
"""The error granted to a float64 sum, as a share of its terms' absolute sum."""


class Certificate(NamedTuple):
    """The verdict on one answer to one binary problem."""

    optimal: bool
    """Whether every condition holds within its allowance."""
    kkt_violation: float
    """The furthest that any y·f(x) lies on the wrong side of 1."""
    box_violation: float
    """The furthest that any α lies outside [0, C]."""
    equality_violation: float
    """|Σ α·y|."""
    primal_objective: float
    """½‖w‖² + Σ C·ξ, where ξ = max(0, 1 - y·f). Rows with C = inf add nothing."""
    dual_objective: float
    """Σ α - ½‖w‖²."""
    worst_rows: tuple[int, ...]
    """The rows that break a condition, worst first."""
    failures: tuple[str, ...]
    """The conditions that fail, among "box", "equality" and "kkt"."""

    @property
    def duality_gap(self) -> float:
        """Primal minus dual objective: zero at the optimum, up to rounding."""
        return self.primal_objective - self.dual_objective

    def __str__(self) -> str:
        verdict = "optimal" if self.optimal else "NOT optimal"
        if self.failures:
            verdict += f" (fails: {', '.join(self.failures)})"
        text = (
            f"{verdict}: KKT violation {self.kkt_violation:.2g}, "
            f"duality gap {self.duality_gap:.2g}"
        )
        if self.worst_rows:
            text += f", worst rows {list(self.worst_rows[:5])}"
        return text


def allowance(magnitude: Floats, tolerance: float = TOLERANCE) -> Floats:
    """The KKT violation granted to rows whose Σ_j |K_ij|·α_j is `magnitude`."""
    return tolerance + ROUNDING * magnitude


def examine(
    gram: Gram,
    y: Floats,
    C: Floats,
    alpha: Floats,
    bias: float,
    tolerance: float = TOLERANCE,
) -> tuple[Certificate, Floats]:
    """Check every row. Return the verdict, and y·f(x) for each row, shape (n,)."""
    support = alpha.nonzero()[0]
    beta = (alpha * y)[support]
    projections = gram.times(support, beta)
    margins = y * (projections + bias)

    slack = np.maximum(1 - margins, 0)
    kkt = slack * (alpha < C) + np.maximum(margins - 1, 0) * (alpha > 0)
    box = np.maximum(np.maximum(-alpha, alpha - C), 0)
    equality = abs(float(beta.sum()))

    # Written as "not within", so that a sum which overflowed to NaN is a violation.
    broken = ~(kkt <= tolerance)
    if broken.any():
        suspects = broken.nonzero()[0]
        _, magnitude = gram.sums(support, beta, suspects)
        within = kkt[suspects] <= allowance(magnitude, tolerance)
        broken[suspects] = ~(within & np.isfinite(magnitude))
    looser = max(1.0, tolerance / TOLERANCE)
    fails = {
        "box": box.any(),
        "equality": equality > looser * ROUNDING * np.abs(beta).sum(),
        "kkt": broken.any(),
    }
    failures = tuple(condition for condition in fails if fails[condition])
    worst = np.flatnonzero(broken | (box > 0))
    worst = worst[np.argsort(-(kkt + box)[worst], kind="stable")]

    half_norm = float(beta @ projections[support]) / 2
    certificate = Certificate(
        optimal=not failures,
        kkt_violation=float(kkt.max()),
        box_violation=float(box.max()),
        equality_violation=equality,
        primal_objective=half_norm + float(np.where(np.isinf(C), 0, C) @ slack),
        dual_objective=float(alpha.sum()) - half_norm,
        worst_rows=tuple(worst.tolist()),
        failures=failures,
    )
    return certificate, margins
