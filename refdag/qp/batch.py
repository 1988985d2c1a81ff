"""For speed only: many tiny problems of one size in a single call to CVXOPT.

Its fixed cost would otherwise be most of their time. The polish here has no safeguard.
A problem that it leaves uncertified is for `solve_dual`.
"""

import numpy as np

from refdag.arrays import EPS, Bools, Floats
from refdag.qp.certificate import allowance, examine
from refdag.qp.gram import DenseGram
from refdag.qp.guess import first_step
from refdag.qp.interior import BoxQP, DenseHessian, interior_point
from refdag.qp.solver import Solution
from refdag.qp.subproblem import Box

MAX_ROWS = 128
"""Past this size a problem is solved sooner by itself."""

_PRECISION = 1e-5
_NEWTON_STEPS = 4
_MAX_BLUR = 1e-6  # problems with more rounding than this need the careful solver
_NEAR_BOUND = 1e-12  # as a share of Σα


def solve_batch(K: Floats, y: Floats, C: Floats) -> list[Solution | None]:
    """K has shape (problems, n, n); y and C have shape (problems, n)."""
    box = Box.of(y, C)
    diagonal = K.diagonal(axis1=1, axis2=2)
    P = DenseHessian(K, np.abs(diagonal))
    qp = BoxQP(P, -y, box.lower, box.upper, np.ones_like(y), np.zeros(len(y)))
    with np.errstate(all="ignore"):
        try:
            beta = interior_point(qp, first_step(box, diagonal), _PRECISION)
            bias = _polish(K, y, box, beta)
        except np.linalg.LinAlgError:
            return [None] * len(y)
        alpha = np.abs(beta)
        sharp = allowance(diagonal.max(axis=1) * alpha.sum(axis=1)) < _MAX_BLUR
        solutions: list[Solution | None] = []
        for k, b in enumerate(bias.tolist()):
            certificate, margins = examine(DenseGram(K[k]), y[k], C[k], alpha[k], b)
            solution = Solution(alpha[k], b, certificate, margins)
            solutions.append(solution if certificate.optimal and sharp[k] else None)
    return solutions


def _polish(K: Floats, y: Floats, box: Box, beta: Floats) -> Floats:
    """A few primal-dual active-set steps on `beta`, in place. Return the biases."""
    bias = np.zeros(len(y))
    pending, free = np.arange(len(y)), box.is_free(beta)
    for _ in range(_NEWTON_STEPS):
        Kp, part = K[pending], box[pending]
        aim = beta[pending] + _newton_step(Kp, y[pending], beta[pending], free)
        near = _NEAR_BOUND * np.abs(aim).sum(axis=1, keepdims=True)
        moved = np.where(aim < part.lower + near, part.lower, aim)
        moved = np.where(aim > part.upper - near, part.upper, moved)
        residual = y[pending] - np.matmul(Kp, moved[:, :, None])[:, :, 0]
        at_least, at_most = part.demands(moved, residual)
        middle = (at_least.max(axis=1) + at_most.min(axis=1))[:, None] / 2
        beta[pending], bias[pending] = moved, middle[:, 0]

        wrong = np.maximum(at_least - middle, middle - at_most) > allowance(np.zeros(1))
        left = (part.room(aim) < -near).any(axis=1, keepdims=True)
        free = part.is_free(moved) | (wrong & ~left)
        again = left[:, 0] | wrong.any(axis=1)
        pending, free = pending[again], free[again]
        if len(pending) == 0:
            break
    return bias


def _newton_step(K: Floats, y: Floats, beta: Floats, free: Bools) -> Floats:
    """Solve [K_FF 1; 1ᵀ 0]·[Δ_F; bias] = [(y - Kβ)_F; -Σβ], with Δ = 0 off F."""
    # Only as many rows as the largest F has take part: the free ones, then padding.
    n = int(free.sum(axis=1).max())
    rows = np.argsort(~free, axis=1, kind="stable")[:, :n]
    each = np.arange(len(y))[:, None]
    used, own = free[each, rows], np.arange(n)
    system = np.zeros((len(y), n + 1, n + 1))
    block = K[each[:, :, None], rows[:, :, None], rows[:, None, :]]
    system[:, :n, :n] = block * (used[:, :, None] & used[:, None, :])
    system[:, own, own] = np.where(used, block[:, own, own] * (1 + 16 * EPS), 1)
    system[:, n, :n] = system[:, :n, n] = used
    system[:, n, n] = ~used.any(axis=1)
    residual = y - np.matmul(K, beta[:, :, None])[:, :, 0]
    right = np.column_stack([residual[each, rows] * used, -beta.sum(axis=1)])
    step = np.zeros_like(beta)
    step[each, rows] = np.linalg.solve(system, right[:, :, None])[:, :n, 0] * used
    return step
