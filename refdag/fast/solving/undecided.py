"""The rows whose state a guess leaves open, and the QP that CVXOPT decides them by.

Every array has a leading axis over independent problems. A step Δ must keep Σβ, so one
row, the *anchor*, takes minus the sum of the others' steps. Substituting that moves the
origin of feature space to the anchor a. With r the residual, the objective changes by
½·ΔᵀHΔ - gᵀΔ, where

    H_ij = K_ij - K_ia - K_aj + K_aa,    g_i = r_i - r_a.

The rows F that are clearly free can be minimised out. A step Δ_T of the undecided rows
is best met by Δ_F = z - Z·Δ_T, with H_FF·[Z, z] = [H_FT, g_F]. That leaves

    ½·Δ_Tᵀ·(H_TT - H_TF·Z)·Δ_T - (g_T - H_TF·z)ᵀ·Δ_T,    subject to ΣΔ_F + ΣΔ_T = 0.
"""

from collections.abc import Callable

import numpy as np

from refdag._support.arrays import Bools, Floats, times
from refdag.fast.solving.box import Box
from refdag.fast.solving.interior import BoxQP, interior_point

_CLEAR = 12.0  # a free row's share of a typical α that one unit of violation may cost
_RIDGE = 1e-14  # of the largest curvature: keeps a singular system solvable
_LEAST_FORCE = 1e-3  # an interior point that starts nearer its bounds only stalls
_NEARBY = 100  # units from the start; CVXOPT needs an iteration for each tenfold
_ROUNDED = 1e-6  # of the mean curvature: how negative a sound problem's may come out


def certainty(box: Box, beta: Floats, residual: Floats) -> tuple[Floats, Floats]:
    """The error in y·f(x) that would change each row's state; and the guess's own."""
    at_least, at_most = box.bias_limits(beta, residual)
    floor, ceiling = at_least.max(-1, keepdims=True), at_most.min(-1, keepdims=True)
    free, room = box.is_free(beta), box.room(beta)
    typical = room.sum(-1, keepdims=True) / free.sum(-1, keepdims=True)
    bias = (floor + ceiling) / 2
    slack = np.minimum(bias - at_least, at_most - bias)
    violation = np.maximum(floor - ceiling, 0)
    return np.where(free, room / (_CLEAR * typical), slack), violation


def centre(K: Floats, anchor: int) -> Floats:
    """Turn K into H, in place."""
    K -= K[..., :, anchor, None].copy()
    K -= K[..., anchor, None, :].copy()
    return K


def decide(
    H: Floats,
    g: Floats,
    box: Box,
    beta: Floats,
    f: int,
    solve_free: Callable[[Floats], Floats],
    violation: Floats,
) -> Floats:
    """The optimum of rows [F, anchor, undecided], if the first f are indeed free.

    `solve_free` applies the inverse of H_FF. The result may leave the box.
    """
    F, T = slice(f), slice(f, None)
    solved = solve_free(np.concatenate([H[:, F, T], g[:, F, None]], axis=2))
    reduced, sums = H[:, T, F] @ solved, solved.sum(axis=1)
    S, pull = H[:, T, T] - reduced[..., :-1], g[:, T] - reduced[..., -1]
    own, start = box[:, T], beta[:, T]
    lower, upper = own.lower - start, own.upper - start
    qp = BoxQP(S, -pull, lower, upper, 1 - sums[:, :-1], -sums[:, -1])
    at_lower, at_upper = _active_bounds(qp, violation)
    step, push = _newton_point(qp, at_lower, at_upper)
    # A row that is barely active, or barely free, may have been misread. It then leaves
    # its box, or is pushed away from its bound.
    down = (step < lower) | (at_lower & ((push <= 0) | (lower == upper)))
    up = (step > upper) | (at_upper & ((push >= 0) | (lower == upper)))
    if (down != at_lower).any() or (up != at_upper).any():
        step, _ = _newton_point(qp, at_lower := down, at_upper := up)
    followed = beta[:, F] + solved[..., -1] - times(solved[..., :-1], step)
    decided = np.where(at_lower, own.lower, np.where(at_upper, own.upper, start + step))
    return np.concatenate([followed, decided], axis=1)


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
    stays = qp.lower == 0, qp.upper == 0  # an idle row is left as it was guessed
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
