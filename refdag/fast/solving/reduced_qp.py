"""The small QP of the undecided rows, solved exactly.

CVXOPT decides which bounds are active, and a Newton step gives the last digits. Every
array has a leading axis over independent problems.
"""

import numpy as np

from refdag._support.arrays import Bools, Floats, times
from refdag.fast.solving.interior import BoxQP, interior_point

_RIDGE = 1e-14  # of the largest curvature: keeps a singular system solvable
_LEAST_FORCE = 1e-3  # an interior point that starts nearer its bounds only stalls
_NEARBY = 100  # units from the start; CVXOPT needs an iteration for each tenfold
_ROUNDED = 1e-6  # of the mean curvature: how negative a sound problem's may come out


def solve(qp: BoxQP, violation: Floats) -> Floats:
    """The optimum. `violation` is that of the KKT conditions at x = 0."""
    at_lower, at_upper = _active_bounds(qp, violation)
    x, push = _newton_point(qp, at_lower, at_upper)
    # A row that is barely active, or barely free, may have been misread. It then leaves
    # its box, or is pushed away from its bound.
    is_fixed = qp.lower == qp.upper
    down = (x < qp.lower) | (at_lower & ((push <= 0) | is_fixed))
    up = (x > qp.upper) | (at_upper & ((push >= 0) | is_fixed))
    if (down != at_lower).any() or (up != at_upper).any():
        x, _ = _newton_point(qp, down, up)
    return x


def _active_bounds(qp: BoxQP, violation: Floats) -> tuple[Bools, Bools]:
    """Which variables CVXOPT puts on their lower bound, and which on their upper."""
    P, q, lower, upper, a, b = qp
    moves = lower < upper
    P, q, a = P * (moves[:, :, None] & moves[:, None, :]), q * moves, a * moves
    # Each problem gets units in which its gradients and its step are about 1.
    force = np.maximum(violation, np.abs(q).max(axis=1, keepdims=True)) + _LEAST_FORCE
    curvature = np.abs(P.diagonal(axis1=1, axis2=2)).mean(axis=1, keepdims=True)
    unit = np.fmin(force / curvature, (upper - lower).max(axis=1, keepdims=True))
    P, q = P * (unit / force)[..., None], q / force
    lower, upper, b = lower / unit, upper / unit, b / unit[:, 0]

    # CVXOPT steps all problems by one length, so one that has no optimum nearby would
    # stall them all. It gets an idle box instead, and so does a row that cannot move.
    ends = a * np.maximum(lower, -_NEARBY), a * np.minimum(upper, _NEARBY)
    sound = (np.minimum(*ends).sum(axis=1) < b) & (b < np.maximum(*ends).sum(axis=1))
    sound &= P.diagonal(axis1=1, axis2=2).min(axis=1) > -_ROUNDED
    sound &= np.isfinite(P.sum(axis=(1, 2)) + q.sum(axis=1))
    P[~sound], q[~sound], a[~sound], b[~sound] = 0, 0, 1, 0
    idle = ~moves | ~sound[:, None]
    lower[idle], upper[idle] = -1, 1
    x = interior_point(BoxQP(P, q, lower, upper, a, b))
    stays = qp.lower == 0, qp.upper == 0  # an idle row is left where it is
    return np.where(idle, stays[0], x == lower), np.where(idle, stays[1], x == upper)


def _newton_point(qp: BoxQP, at_lower: Bools, at_upper: Bools) -> tuple[Floats, Floats]:
    """The optimum with only these bounds, and the force left on each variable."""
    x = np.where(at_lower, qp.lower, np.where(at_upper, qp.upper, 0))
    free, (count, n) = ~at_lower & ~at_upper, x.shape
    system = np.zeros((count, n + 1, n + 1))  # [P a; aᵀ 0], on the free variables
    system[:, :n, :n] = np.where(free[:, :, None] & free[:, None, :], qp.P, 0)
    system[:, n, :n] = system[:, :n, n] = a = qp.a * free
    ridge = _RIDGE * np.abs(qp.P).max(axis=(1, 2))[:, None] + np.finfo(float).tiny
    diagonal = np.column_stack([np.where(free, ridge, 1), ~a.any(axis=1)])
    system.reshape(count, -1)[:, :: n + 2] += diagonal
    wanted = -(qp.q + times(qp.P, x)) * free, qp.b - np.vecdot(qp.a, x)
    step = np.linalg.solve(system, np.column_stack(wanted)[..., None])[..., 0]
    x = np.where(free, step[:, :n], x)
    push = -(qp.q + times(qp.P, x) + qp.a * step[:, n:])
    return x, push * a.any(axis=1, keepdims=True)  # only a free row fixes the bias
