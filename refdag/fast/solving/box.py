"""The bounds on β = y·α. Any leading axis runs over independent problems."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from refdag._support.arrays import EPS, Bools, Floats

_SUM_ROUNDING = 8 * EPS  # an eighth of what the certificate grants Σ α·y


@dataclass(frozen=True)
class Box:
    """lower ≤ β ≤ upper. For an SVM, β = y·α and one of the two bounds is zero."""

    lower: Floats
    upper: Floats

    @classmethod
    def of(cls, y: Floats, C: Floats) -> "Box":
        return cls(np.minimum(y * C, 0), np.maximum(y * C, 0))

    def __getitem__(self, rows: Any) -> "Box":
        return Box(self.lower[rows], self.upper[rows])

    def room(self, beta: Floats) -> Floats:
        """The distance to the nearer bound; negative outside the box."""
        return np.minimum(beta - self.lower, self.upper - beta)

    def is_free(self, beta: Floats) -> Bools:
        return (self.lower < beta) & (beta < self.upper)

    def bias_limits(self, beta: Floats, gradient: Floats) -> tuple[Floats, Floats]:
        """What each row asks of the bias: to be at least this, and at most that.

        The gradient y_i - (Kβ)_i is the bias that would put row i on its margin. The
        KKT conditions ask for at least that much if β_i can rise, and for at most
        that much if it can fall.
        """
        at_least = np.where(beta < self.upper, gradient, -np.inf)
        at_most = np.where(beta > self.lower, gradient, np.inf)
        return at_least, at_most

    def conflict(self, beta: Floats, gradient: Floats, tolerance: Floats) -> Floats:
        """Positive if no bias suits every row to within its tolerance."""
        at_least, at_most = self.bias_limits(beta, gradient)
        floor, ceiling = (at_least - tolerance).max(-1), (at_most + tolerance).min(-1)
        return np.asarray(floor - ceiling)

    def snapped(self, beta: Floats) -> Floats:
        """β, with each row on its bound that only rounding keeps off it.

        Two rows that reach their bounds together would otherwise leave one that looks
        free, and fixes a bias which is in truth an interval.
        """
        near = _SUM_ROUNDING * np.abs(beta).sum(axis=-1, keepdims=True)
        near = np.minimum(near, (self.upper - self.lower) * math.sqrt(EPS))
        beta = np.where(np.abs(beta - self.lower) <= near, self.lower, beta)
        return np.where(np.abs(beta - self.upper) <= near, self.upper, beta)

    def balanced(self, beta: Floats) -> Floats:
        """Restore Σβ = 0, moving as few rows as possible, and free ones first."""
        missing = -beta.sum(axis=-1, keepdims=True)
        negligible = _SUM_ROUNDING * np.abs(beta).sum(axis=-1, keepdims=True)
        if not (np.abs(missing) > negligible).any():
            return beta
        wall = np.where(missing > 0, self.upper, self.lower)
        room = np.minimum(np.abs(wall - beta), np.abs(missing))
        order = np.argsort(-self.room(beta), axis=-1, kind="stable")
        ranked, before = np.take_along_axis(room, order, -1), np.empty(beta.shape)
        np.put_along_axis(before, order, ranked.cumsum(axis=-1) - ranked, -1)
        left = np.abs(missing) - before
        arrives = left + negligible >= np.abs(wall - beta)
        moved = np.where(arrives, wall, beta + np.sign(missing) * left)
        return np.where(left > negligible, moved, beta)
