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
    return np.where(free, room / (_CLEAR * typical), slack), np.maximum(
        floor - ceiling, 0
    )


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
    a, b = 1 - sums[:, :-1], -sums[:, -1]
    own, start = box[:, T], beta[:, T]
    steps = Box(own.lower - start, own.upper - start)

    at_lower, at_upper = _active_bounds(
        BoxQP(S, -pull, steps.lower, steps.upper, a, b), violation
    )
    step = np.where(at_lower, steps.lower, np.where(at_upper, steps.upper, 0))
    step += _newton_step(
        S, pull - times(S, step), a, b - np.vecdot(a, step), ~at_lower & ~at_upper
    )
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
    P, q, lower, upper, b = (
        P * (unit / force)[..., None],
        q / force,
        lower / unit,
        upper / unit,
        b / unit[:, 0],
    )

    # CVXOPT steps all problems by one length, so one that has no optimum nearby would
    # stall them all. It gets an idle box instead, and so does a row that cannot move.
    ends = a * np.maximum(lower, -_NEARBY), a * np.minimum(upper, _NEARBY)
    reachable = (np.minimum(*ends).sum(axis=1) < b) & (
        b < np.maximum(*ends).sum(axis=1)
    )
    sound = (
        reachable
        & (P.diagonal(axis1=1, axis2=2).min(axis=1) > -_ROUNDED)
        & np.isfinite(P.sum(axis=(1, 2)) + q.sum(axis=1))
    )
    live = moves & sound[:, None]
    P, q = np.where(sound[:, None, None], P, 0), np.where(live, q, 0)
    lower, upper = np.where(live, lower, -1), np.where(live, upper, 1)
    x = interior_point(
        BoxQP(P, q, lower, upper, np.where(sound[:, None], a, 1), np.where(sound, b, 0))
    )
    return (x == lower) | ~moves, x == upper


def _newton_step(S: Floats, pull: Floats, a: Floats, b: Floats, free: Bools) -> Floats:
    """Solve [S a; aᵀ 0]·[Δ; bias] = [pull; b] on the free variables, with Δ = 0 elsewhere."""
    n, a = a.shape[1], a * free
    system = np.zeros((len(a), n + 1, n + 1))
    system[:, :n, :n] = np.where(free[:, :, None] & free[:, None, :], S, 0)
    system[:, n, :n] = system[:, :n, n] = a
    ridge = _RIDGE * np.abs(S).max(axis=(1, 2))[:, None] + np.finfo(float).tiny
    diagonal = np.column_stack([np.where(free, ridge, 1), ~a.any(axis=1)])
    system.reshape(len(a), -1)[:, :: n + 2] += diagonal
    right = np.column_stack([pull * free, b])
    return np.asarray(np.linalg.solve(system, right[..., None])[:, :n, 0] * free)
