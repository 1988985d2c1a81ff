"""Many tiny problems of one size in a single call to CVXOPT.

Its fixed cost would otherwise be most of their time. The polish here has no safeguard.
A problem whose proposal fails the certificate is for `search`.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from refdag._support.arrays import EPS, Bools, Floats, batches
from refdag._support.validation import check_kernel_values
from refdag.fast.solving.guess import first_step
from refdag.fast.solving.interior import BoxQP, DenseHessian, interior_point
from refdag.fast.solving.subproblem import Box
from refdag.reference.certificate import Problem, allowance

MAX_ROWS = 128
"""Past this size a problem is solved sooner by itself."""

_WORTH_BATCHING = 4  # problems, for the saving to outweigh a failed polish
_BATCH_ENTRIES = 2**19  # of all the matrices: 4 MB, which the shared cache holds
_PRECISION = 1e-5  # of CVXOPT's gap: enough to tell nearly all the active bounds
_NEWTON_STEPS = 4  # a problem that needs more is likely to be cycling
_MOST_ROUNDING = 1e-6  # problems whose outputs have more need the careful solver
_NEAR_BOUND = 1e-12  # as a share of Σα: what a Newton step's rounding can leave
_RIDGE = 16 * EPS  # keeps a singular system solvable, within the allowance


def propose_all(
    problems: Sequence[Problem], multiples: Sequence[float]
) -> dict[tuple[int, float], tuple[Floats, float]]:
    """(α, bias) where batches are quicker, by problem number and multiple of its C."""
    by_size = defaultdict(list)
    for k, problem in enumerate(problems):
        by_size[len(problem.y)].append(k)
    proposals: dict[tuple[int, float], tuple[Floats, float]] = {}
    for n, group in by_size.items():
        if n > MAX_ROWS or len(group) < _WORTH_BATCHING:
            continue
        for part in batches(len(group), n * n, _BATCH_ENTRIES):
            chosen = [problems[k] for k in group[part]]
            with np.errstate(all="ignore"):
                K = check_kernel_values(np.array([p.kernel(p.X, p.X) for p in chosen]))
            y, C = np.array([p.y for p in chosen]), np.array([p.C for p in chosen])
            for multiple in multiples:
                answers = zip(
                    group[part], propose_batch(K, y, multiple * C), strict=True
                )
                proposals |= {(k, multiple): found for k, found in answers if found}
    return proposals


def propose_batch(K: Floats, y: Floats, C: Floats) -> list[tuple[Floats, float] | None]:
    """Each (α, bias), for K of shape (problems, n, n), and y and C to match."""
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
        rounding = allowance(diagonal.max(axis=1) * alpha.sum(axis=1))
    return [
        (alpha[k], b) if rounding[k] < _MOST_ROUNDING else None
        for k, b in enumerate(bias.tolist())
    ]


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
        at_least, at_most = part.bias_limits(moved, residual)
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
    system[:, own, own] = np.where(used, block[:, own, own] * (1 + _RIDGE), 1)
    system[:, n, :n] = system[:, :n, n] = used
    system[:, n, n] = ~used.any(axis=1)
    residual = y - np.matmul(K, beta[:, :, None])[:, :, 0]
    right = np.column_stack([residual[each, rows] * used, -beta.sum(axis=1)])
    step = np.zeros_like(beta)
    step[each, rows] = np.linalg.solve(system, right[:, :, None])[:, :n, 0] * used
    return step
