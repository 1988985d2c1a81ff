"""One binary SVM, and what it means to have solved it exactly.

With f(x) = Σ_j α_j·y_j·k(x_j, x) + bias, the multipliers α are optimal if and only if

    0 ≤ α_i ≤ C_i,    Σ α_i·y_i = 0,
    y_i·f(x_i) ≥ 1 wherever α_i < C_i,    y_i·f(x_i) ≤ 1 wherever α_i > 0.

These are the KKT conditions. `examine` and `examine_all` take no more than α and the
bias from a solver. They compute every kernel value for themselves, so no solver's fault
can pass them.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from refdag._support.arrays import EPS, Floats, Ints, Points, batches
from refdag._support.errors import SolverError
from refdag._support.threads import spread
from refdag.reference.kernels import Kernel

TOLERANCE = 1e-9
"""How far y·f(x) may be on the wrong side of 1, on top of rounding."""

ROUNDING = 64 * EPS
"""The error granted to a float64 sum, as a share of its terms' absolute sum."""

LARGEST_VIOLATION = 1e-3
"""However large the rounding is, no more than this is granted."""

_USUAL_ROUNDING = 2 * EPS  # by which two orders of adding up such a sum may differ
_ENTRIES, _FEWEST_ROWS = 2**18, 256  # of a block of kernel values
_DENSE = 0.05  # the share of non-zeros from which a dense product is the quicker
_FEWEST_POINTS = 80  # for one call to the kernel; smaller classes share one


class Problem(NamedTuple):
    """Rows X with labels y = ±1, and each row's penalty C on slack."""

    kernel: Kernel
    X: Points
    y: Floats
    C: Floats


class Problems(NamedTuple):
    """Many problems on the rows of one X. The last three have shape (problems, n)."""

    kernel: Kernel
    X: Points
    class_starts: Ints
    """Where each class begins in X, and X's end. A problem has whole classes."""
    rows: Ints
    """Each problem's rows of X, ascending, and padded with -1 where C is 0."""
    y: Floats
    C: Floats

    def only(self, which: Ints) -> "Problems":
        return self._replace(rows=self.rows[which], y=self.y[which], C=self.C[which])

    def problem(self, k: int) -> Problem:
        """Problem k by itself, without the rows whose C is 0."""
        own = self.C[k] > 0
        return Problem(
            self.kernel, self.X[self.rows[k, own]], self.y[k, own], self.C[k, own]
        )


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
        self.alpha, self.bias, self.projections = alpha, bias, projections
        self.margins = y * (projections + np.asarray(bias)[..., None])
        rounded = tolerance + ROUNDING * magnitude
        is_capped = tolerance <= TOLERANCE  # a user's larger tolerance is theirs
        self.allowed = np.minimum(rounded, LARGEST_VIOLATION) if is_capped else rounded
        slack, excess = np.maximum(1 - self.margins, 0), np.maximum(self.margins - 1, 0)
        self.kkt = slack * (alpha < C) + excess * (alpha > 0)
        self.box = np.maximum(np.maximum(-alpha, alpha - C), 0)
        self.broken = ~((self.kkt <= self.allowed) & np.isfinite(rounded))

        equality = np.abs(np.vecdot(alpha, y))
        granted = max(1, tolerance / TOLERANCE) * ROUNDING * np.abs(alpha).sum(axis=-1)
        self.fails = {
            "box": self.box.any(axis=-1),
            "equality": equality > granted,
            "kkt": self.broken.any(axis=-1),
        }
        self.optimal = ~np.any(list(self.fails.values()), axis=0)
        # A row must not pass by the luck of its rounding.
        hidden = _USUAL_ROUNDING * magnitude + np.where(self.broken, 0, self.kkt)
        is_plain = hidden < np.maximum(LARGEST_VIOLATION, slack + excess)
        self.resolved = is_plain.all(axis=-1)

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
    beta = (alpha * y)[None, support]
    projections, magnitude = _kernel_sums(kernel, X, X[support], beta)[:, 0]
    return Conditions(y, C, alpha, bias, projections, magnitude, tolerance)


@np.errstate(all="ignore")
def examine_all(
    problems: Problems, alpha: Floats, tolerance: float = TOLERANCE
) -> Conditions:
    """The same for many problems, each with the bias that suits its α best.

    It goes class by class, as a class's problems share most of their support vectors.
    """
    kernel, X, starts, rows, y, C = problems
    beta, sums = alpha * y, np.zeros((2, *y.shape))
    _, first = np.unique(starts[:-1] // _FEWEST_POINTS, return_index=True)
    edges = np.append(starts[first], X.shape[0])
    part_of = np.append(np.repeat(np.arange(len(first)), np.diff(edges)), len(first))
    has_part = np.zeros((len(first) + 1, len(rows)), dtype=bool)
    has_part[part_of[rows], np.arange(len(rows))[:, None]] = True

    def add_up(c: int) -> None:
        start, stop = edges[c], edges[c + 1]
        own = np.flatnonzero(has_part[c])
        own_rows = rows[own]
        support, weights = _by_support_vector(own_rows, beta[own])
        part = _kernel_sums(kernel, X[start:stop], X[support], weights)
        k, i = np.nonzero((own_rows >= start) & (own_rows < stop))
        found = k * (stop - start) + own_rows[k, i] - start
        sums.reshape(2, -1)[:, own[k] * y.shape[1] + i] = part.reshape(2, -1).take(
            found, 1
        )

    spread(add_up, range(len(first)))
    # Rounding hits some rows harder than others. The bias must suit the precise ones.
    projections, magnitude = sums
    at_least, at_most = bias_limits(y, C, alpha, projections)
    rounding = np.minimum(ROUNDING * magnitude, LARGEST_VIOLATION - TOLERANCE)
    bias = ((at_least - rounding).max(axis=1) + (at_most + rounding).min(axis=1)) / 2
    return Conditions(y, C, alpha, bias, projections, magnitude, tolerance)


def _by_support_vector(rows: Ints, beta: Floats) -> tuple[Ints, Points]:
    """The rows that any of these problems uses, and β with a column for each."""
    k, j = np.nonzero(beta)
    is_used = np.bincount(rows[k, j]) > 0
    support, column = np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[rows[k, j]]
    shape = len(beta), len(support)
    if len(k) < _DENSE * shape[0] * shape[1]:
        ends = np.searchsorted(k, np.arange(len(beta) + 1))
        return support, csr_array((beta[k, j], column, ends), shape)
    weights = np.zeros(shape)
    weights[k, column] = beta[k, j]
    return support, weights


def _kernel_sums(kernel: Kernel, X: Points, vectors: Points, beta: Points) -> Floats:
    """Σ β·k(x, vector) and Σ |β·k(x, vector)|, for each row of β and each x in X."""
    sums = np.zeros((2, beta.shape[0], X.shape[0]))

    def add_up(rows: slice) -> None:
        K = kernel(vectors, X[rows])
        sums[0, :, rows] = beta @ K
        sums[1, :, rows] = abs(beta) @ np.abs(K, out=K)

    if count := beta.shape[1]:
        spread(add_up, batches(X.shape[0], count, max(_ENTRIES, _FEWEST_ROWS * count)))
    return sums


def bias_limits(
    y: Floats, C: Floats, alpha: Floats, projections: Floats
) -> tuple[Floats, Floats]:
    """What each row's KKT condition asks of the bias: at least this, and at most that.

    `projections` is f(x) without the bias. A free row asks for one value exactly.
    """
    on_margin = y - projections
    needs_margin, within_margin = alpha < C, alpha > 0
    return (
        np.where(np.where(y > 0, needs_margin, within_margin), on_margin, -np.inf),
        np.where(np.where(y > 0, within_margin, needs_margin), on_margin, np.inf),
    )


def judge(problem: Problem, alpha: Floats, bias: float) -> Conditions:
    """`examine`, but refuse an answer whose rounding could hide a large violation."""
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
