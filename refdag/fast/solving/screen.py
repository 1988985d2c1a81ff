"""A cheap guess at the solution, for CVXOPT to start from."""

import numpy as np

from refdag._support.arrays import Floats
from refdag.fast.solving.cache import CachedGram
from refdag.fast.solving.guess import Guess
from refdag.fast.solving.low_rank import low_rank_factor, solve_low_rank
from refdag.fast.solving.smo import Budget, descend
from refdag.fast.solving.subproblem import Box

_SMALL = 48  # rows that CVXOPT takes at hardly more than its fixed cost
_CLEAR = 12.0  # free rows are clear this many KKT violations' worth from their bounds

_FEWEST_UNDECIDED = (
    4  # bounded rows, so that CVXOPT has some on each side to choose from
)
_ERROR_PER_VIOLATION = 10  # a multiplier's relative error, for a unit of KKT violation
_LEAST_ERROR = 0.01  # an interior point that starts nearer its bounds only stalls

# Steps of SMO. Long enough for most problems; as dear as CVXOPT on the free rows; and
# enough to undo what reading the bounds off an interior point disturbed.
_TRIAL: Budget = lambda support, _: 1500 + 4 * support  # noqa: E731
_THOROUGH: Budget = lambda support, free: 500 + 4 * support + free**2 / 25  # noqa: E731
_BRIEF: Budget = lambda *_: 400  # noqa: E731


def screen(
    gram: CachedGram, y: Floats, box: Box, beta: Floats, first: bool = True
) -> Guess:
    """Improve on the feasible `beta`, by pairwise steps or through a low rank.

    The low-rank route ignores `beta`, so it is for the `first` guess only.
    """
    if len(y) <= _SMALL:
        return Guess(beta, np.arange(0), np.flatnonzero(box.lower < box.upper))
    C = float((box.upper - box.lower).max())
    if first and (gram.factor is None or beta.any() or np.inf == C):
        moved, residual, done = descend(gram, y, box, beta, _TRIAL)
        if done:
            return _sorted(box, moved, residual)
        if gram.factor is None:
            gram.factor = low_rank_factor(gram, C)
        if gram.factor is None:
            beta = moved
    if first and gram.factor is not None:
        if np.inf == C:  # a few rows that cannot be separated settle the matter soonest
            return Guess.initial(y, box, beta)
        beta = solve_low_rank(gram.factor, y, box)
    budget = _THOROUGH if gram.factor is None else _BRIEF
    return _sorted(box, *descend(gram, y, box, beta, budget)[:2])


def _sorted(box: Box, beta: Floats, residual: Floats) -> Guess:
    """Sort the rows by how sure their state is, given the violation that is left."""
    at_least, at_most = box.bias_limits(beta, residual)
    violation = max(float(at_least.max() - at_most.min()), 0.0)
    free = box.is_free(beta)
    middle = (at_least.max() + at_most.min()) / 2
    bias = residual[free].mean() if free.any() else middle
    # How far each row is from wanting to move: negative if it does.
    slack = np.minimum(bias - at_least, at_most - bias)
    slack[free] = np.inf
    most = min(len(beta) - 1, 4 * _SMALL + int(free.sum()) // 2)
    nearest = np.argpartition(slack, most)[: most + 1]
    nearest = nearest[np.argsort(slack[nearest])]
    doubts = max(_FEWEST_UNDECIDED, int(np.sum(slack[nearest] < violation)))
    undecided = free.copy()
    undecided[nearest[:doubts]] = True

    clear = np.zeros_like(free)
    if free.sum() > _SMALL:
        room = box.room(beta)
        clear = free & (room > _CLEAR * violation * np.median(room[free]))
    rows = np.flatnonzero(undecided & (box.lower < box.upper) & ~clear)
    error = float(np.clip(_ERROR_PER_VIOLATION * violation, _LEAST_ERROR, 1))
    return Guess(beta, np.flatnonzero(clear), rows, error)
