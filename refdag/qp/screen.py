"""For speed only: a cheap guess at the solution, for CVXOPT to start from.

A thin kernel matrix goes to CVXOPT whole, at a cost linear in its rows. Any other gets
a rough solution by sequential minimal optimisation.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from refdag.arrays import Floats
from refdag.qp.cache import CachedGram
from refdag.qp.cholesky import cholesky, solve_factored
from refdag.qp.guess import Guess, first_step
from refdag.qp.interior import BoxQP, interior_point
from refdag.qp.smo import descend
from refdag.qp.subproblem import Box

_SMALL = 48  # rows that CVXOPT takes at hardly more than its fixed cost
_DOUBT = 1.0  # bounded rows within this many KKT violations of the margin are doubtful
_CLEAR = 12.0  # free rows are clear this many KKT violations' worth from their bounds
_THIN_PRECISION = 1e-9


def screen(gram: CachedGram, y: Floats, box: Box, beta: Floats) -> Guess:
    """Improve on the feasible `beta`, and sort the rows by how sure their state is."""
    movable = box.lower < box.upper
    if len(y) <= _SMALL:
        return Guess(beta, np.arange(0), np.flatnonzero(movable))
    if gram.root is not None and movable.all() and not beta.any():
        beta = _solve_thin(gram.root, y, box, first_step(box, gram.diagonal))
    beta, residual = descend(gram, y, box, beta)

    at_least, at_most = box.demands(beta, residual)
    violation = max(float(at_least.max() - at_most.min()), 0.0)
    free = box.is_free(beta)
    middle = (at_least.max() + at_most.min()) / 2
    bias = residual[free].mean() if free.any() else middle
    # How far each row is from wanting to move: negative if it does.
    content = np.minimum(bias - at_least, at_most - bias)
    content[free] = np.inf
    most = min(len(y) - 1, 4 * _SMALL + int(free.sum()) // 2)
    nearest = np.argpartition(content, most)[: most + 1]
    nearest = nearest[np.argsort(content[nearest])]
    doubts = max(4, int(np.sum(content[nearest] < _DOUBT * violation)))
    doubtful = free.copy()
    doubtful[nearest[:doubts]] = True

    clear = np.zeros_like(free)
    if free.sum() > _SMALL:
        room = box.room(beta)
        clear = free & (room > _CLEAR * violation * np.median(room[free]))
    rows = np.flatnonzero(doubtful & movable & ~clear)
    error = float(np.clip(10 * violation, 0.01, 1))
    return Guess(beta, np.flatnonzero(clear), rows, error)


@dataclass(frozen=True)
class _ThinHessian:
    """P = V·Vᵀ for one problem, inverted by the Sherman-Morrison-Woodbury formula."""

    V: Floats

    def times(self, x: Floats) -> Floats:
        return (x @ self.V) @ self.V.T

    def inverse(self, d: Floats) -> Callable[[Floats], Floats]:
        scaled = self.V / np.sqrt(d).T
        small = scaled.T @ scaled
        L = cholesky(small, small.diagonal().copy(), 1.0)
        return lambda v: (v - self.V @ solve_factored(L, (v / d)[0] @ self.V)) / d


def _solve_thin(V: Floats, y: Floats, box: Box, step: float) -> Floats:
    """A feasible β near the optimum for K = V·Vᵀ."""
    if np.isfinite(width := box.upper - box.lower).all():
        step = float(width.mean())
    P = _ThinHessian(V - V.mean(axis=0))  # Σβ = 0, so the origin is ours to choose
    qp = BoxQP(
        P, -y[None], box.lower[None], box.upper[None], np.ones((1, len(y))), np.zeros(1)
    )
    return box.balanced(interior_point(qp, step, _THIN_PRECISION)[0], 0.0)
