"""A guess at which rows are free and which are at a bound, and how to revise it.

A guess changes the time that solving takes, never the answer.
"""

from typing import NamedTuple

import numpy as np

from refdag._support.arrays import Floats, Ints
from refdag.fast.solving.subproblem import Box

_BATCH = 64  # rows that a small working set starts with, and may grow by at once
_NO_ROWS = np.arange(0)


class Guess(NamedTuple):
    """A feasible β. Rows that are neither `free` nor `undecided` do not move."""

    beta: Floats
    free: Ints
    """Rows taken to be strictly inside their box, which algebra can eliminate."""
    undecided: Ints
    """Rows left to CVXOPT."""
    error: float = 1.0
    """Roughly how wrong β is, as a share of a typical multiplier."""

    @classmethod
    def initial(cls, y: Floats, box: Box, beta: Floats) -> "Guess":
        """The rows off their bounds, and the first few of each class."""
        rows = box.is_free(beta)
        for sign in (-1, 1):
            rows[np.flatnonzero((y == sign) & (box.lower < box.upper))[:_BATCH]] = True
        return cls(beta, _NO_ROWS, np.flatnonzero(rows))

    @property
    def working(self) -> Ints:
        return np.concatenate([self.free, self.undecided])

    def distance(self, box: Box, diagonal: Floats) -> float:
        """About how far a multiplier has still to move."""
        alpha = np.abs(self.beta[self.beta != 0])
        if len(alpha):
            return self.error * float(alpha.mean())
        return first_step(box[self.working], diagonal[self.working])

    def anchored(self, diagonal: Floats) -> "Guess":
        """The same guess with the shortest row first, as `Reduction` likes it."""
        rows = self.free if len(self.free) else self.undecided
        rows = np.roll(rows, -diagonal[rows].argmin())
        return (
            self._replace(free=rows)
            if len(self.free)
            else self._replace(undecided=rows)
        )

    def is_far(self, violators: Ints) -> bool:
        """Whether so many rows were missed that guessing afresh is quicker."""
        return len(violators) > max(_BATCH, len(self.undecided))

    def joined_by(self, violators: Ints) -> "Guess":
        """With the first of these rows as undecided: at most double the work."""
        room = max(_BATCH, len(self.free) + len(self.undecided))
        return self._replace(undecided=np.append(self.undecided, violators[:room]))

    def demoted(self, box: Box, estimate: Floats) -> "Guess":
        """After a "free" row left its box: doubt all that went halfway to a bound."""
        box, beta = box[self.free], self.beta[self.free]
        safe = np.abs(estimate[: len(beta)] - beta) < box.room(beta) / 2
        if safe.mean() < 0.5:
            safe[:] = False
        undecided = np.append(self.undecided, self.free[~safe])
        return self._replace(free=self.free[safe], undecided=undecided)


def first_step(box: Box, diagonal: Floats) -> float:
    """The size of a multiplier when nothing is known: 1/K_ii, if the box allows."""
    width = float((box.upper - box.lower).max())
    scale = float(np.abs(diagonal).mean())
    step = min(width, 1 / scale if scale else np.inf)
    return step if np.isfinite(step) else 1.0
