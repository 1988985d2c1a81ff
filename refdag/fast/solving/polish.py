"""From CVXOPT's active set to the exact optimum of a subproblem.

If the active set is right, one Newton step on the free rows lands on the optimum. The
rest of this module is the safeguard, a primal active-set method: a step stops at the
first bound in its way and fixes that row; once the free rows agree on the bias, the
bounded row that disagrees most is freed. No step raises the objective.

A singular system needs no case of its own. The ridge of `cholesky` makes the step
along a flat, descending direction very long, and so it ends at a bound.
"""

import numpy as np

from refdag._support.arrays import Bools, Floats
from refdag.fast.solving.reduction import Reduction
from refdag.fast.solving.subproblem import Box, Subproblem, sum_rounding

_STEPS_PER_ROW = 10  # a row seldom changes state twice, so more means cycling
_REFINEMENTS = 30  # unblocked steps on one face before its residual counts as noise
_ANCHOR_RATIO = 16  # an anchor far longer than a free row would drown that row's digits


def polish(problem: Subproblem, beta: Floats, reduction: Reduction) -> Floats:
    """The optimum of `problem`, from the estimate `beta`. Its bounds hold exactly."""
    box, diagonal = problem.box, np.abs(problem.K.diagonal())
    beta = box.balanced(np.clip(beta, box.lower, box.upper), problem.total)
    free = box.is_free(beta)
    order = np.arange(len(beta))
    full_steps = 0

    for steps in range(_STEPS_PER_ROW * (len(beta) + _REFINEMENTS)):
        residual = problem.residual(beta)
        if steps % _STEPS_PER_ROW == 1 and _is_unresolvable(problem, beta, residual):
            break
        if full_steps or free.sum() < 2:
            tolerance = problem.tolerance(beta)
            floor = (residual - tolerance)[free].max(initial=-np.inf)
            ceiling = (residual + tolerance)[free].min(initial=np.inf)
            if floor <= ceiling or full_steps > _REFINEMENTS:
                row = _entering_row(box, beta, free, residual, tolerance)
                if row is None:
                    break
                free[row], full_steps = True, 0
        if free.sum() < 2:
            continue

        eliminated = order[: reduction.eliminated]
        shortest = np.where(free, diagonal, np.inf).argmin()
        if (
            not free[eliminated].all()
            or diagonal[order[0]] > _ANCHOR_RATIO * diagonal[shortest]
        ):
            rank = np.full(len(beta), 2)
            rank[eliminated[free[eliminated]]] = 1
            rank[shortest] = 0
            order = np.argsort(rank, kind="stable")
            reduction = Reduction(problem.K[np.ix_(order, order)], int(sum(rank < 2)))

        step = np.empty_like(beta)
        step[order] = reduction.newton_step(residual[order], free[order])
        beta, blocked = _advance(box, beta, step)
        beta = box.balanced(beta, problem.total)
        free = (free & ~blocked) | box.is_free(beta)
        full_steps = 0 if blocked.any() else full_steps + 1
    return _snapped_to_bounds(problem, beta)


def _is_unresolvable(problem: Subproblem, beta: Floats, residual: Floats) -> bool:
    """Whether the multipliers have rightly grown until rounding hides every margin.

    At the optimum, Σα is at least the dual objective of any feasible β.
    """
    # Near the optimum the objective is at least Σα/2, so half of that is well short.
    objective = beta @ (problem.target + residual) / 2
    if not objective > np.abs(beta).sum() / 4:
        return False
    return bool(problem.tolerance(beta)[beta != 0].min() > 1)


def _entering_row(
    box: Box, beta: Floats, free: Bools, residual: Floats, tolerance: Floats
) -> int | None:
    """The bounded row whose demand on the bias is furthest from being met, if any."""
    at_least, at_most = box.bias_limits(beta, residual)
    at_least, at_most = at_least - tolerance, at_most + tolerance
    if at_least.max() <= at_most.min():
        return None
    if not free.any():
        return int(at_least.argmax())
    bias = residual[np.where(free, tolerance, np.inf).argmin()]
    violation = np.where(free, 0, np.maximum(at_least - bias, bias - at_most))
    return int(violation.argmax()) if violation.max() > 0 else None


def _advance(box: Box, beta: Floats, step: Floats) -> tuple[Floats, Bools]:
    """Take as much of `step` as the box allows, and say which rows stopped it."""
    wall = np.where(step > 0, box.upper, box.lower)
    reach = np.full(len(beta), np.inf)
    np.divide(wall - beta, step, out=reach, where=step != 0)
    length = min(1.0, reach.min())
    blocked = reach <= length
    moved = np.clip(beta + length * step, box.lower, box.upper)
    return np.where(blocked, wall, moved), blocked


def _snapped_to_bounds(problem: Subproblem, beta: Floats) -> Floats:
    """Put on its bound each row that only rounding keeps off it.

    Two rows that reach their bounds together would otherwise leave one that looks
    free, and fixes a bias which is in truth an interval.
    """
    box = problem.box
    room = box.room(beta)
    close = np.flatnonzero((room > 0) & (room <= sum_rounding(beta, problem.total)))
    if len(close) == 0:
        return beta
    effect = room[close, None] * np.abs(problem.K[close])
    close = close[(len(close) * effect <= problem.tolerance(beta)).all(axis=1)]
    nearest = np.where(beta - box.lower <= box.upper - beta, box.lower, box.upper)
    snapped = beta.copy()
    snapped[close] = nearest[close]
    return box.balanced(snapped, problem.total)
