"""For speed only: a cheap guess at the solution, for CVXOPT to start from."""

import numpy as np

from refdag.arrays import Floats
from refdag.qp.cache import CachedGram
from refdag.qp.guess import Guess
from refdag.qp.smo import Budget, descend
from refdag.qp.subproblem import Box
from refdag.qp.thin import find_root, solve_thin

_SMALL = 48  # rows that CVXOPT takes at hardly more than its fixed cost
_CLEAR = 12.0  # free rows are clear this many KKT violations' worth from their bounds

# Long enough for most problems; as dear as CVXOPT on the free rows; a mere touch-up.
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
    if first and (gram.root is None or beta.any() or np.inf == C):
        rough, residual, done = descend(gram, y, box, beta, _TRIAL)
        if done:
            return _sorted(box, rough, residual)
        if gram.root is None:
            gram.root = find_root(gram, C)
        if gram.root is None:
            beta = rough
    if first and gram.root is not None:
        if np.inf == C:  # a few rows that cannot be separated settle the matter soonest
            return Guess.blind(y, box, beta)
        beta = solve_thin(gram.root, y, box)
    budget = _THOROUGH if gram.root is None else _BRIEF
    return _sorted(box, *descend(gram, y, box, beta, budget)[:2])


def _sorted(box: Box, beta: Floats, residual: Floats) -> Guess:
    """Sort the rows by how sure their state is, given the violation that is left."""
    at_least, at_most = box.demands(beta, residual)
    violation = max(float(at_least.max() - at_most.min()), 0.0)
    free = box.is_free(beta)
    middle = (at_least.max() + at_most.min()) / 2
    bias = residual[free].mean() if free.any() else middle
    # How far each row is from wanting to move: negative if it does.
    content = np.minimum(bias - at_least, at_most - bias)
    content[free] = np.inf
    most = min(len(beta) - 1, 4 * _SMALL + int(free.sum()) // 2)
    nearest = np.argpartition(content, most)[: most + 1]
    nearest = nearest[np.argsort(content[nearest])]
    doubts = max(4, int(np.sum(content[nearest] < violation)))
    doubtful = free.copy()
    doubtful[nearest[:doubts]] = True

    clear = np.zeros_like(free)
    if free.sum() > _SMALL:
        room = box.room(beta)
        clear = free & (room > _CLEAR * violation * np.median(room[free]))
    rows = np.flatnonzero(doubtful & (box.lower < box.upper) & ~clear)
    error = float(np.clip(10 * violation, 0.01, 1))
    return Guess(beta, np.flatnonzero(clear), rows, error)
