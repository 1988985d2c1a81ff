"""The dual restricted to a working set, with every other multiplier held fixed."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from refdag._support.arrays import EPS, Bools, Floats, Ints
from refdag.fast.solving.gram import Gram
from refdag.reference.certificate import allowance

_SUM_ROUNDING = 8 * EPS  # an eighth of what the certificate grants Σ α·y
_SAFETY = 4  # the solver aims this many times below what the certificate allows


def sum_rounding(beta: Floats, total: float) -> float:
    """What rounding alone can leave of Σβ - total."""
    return _SUM_ROUNDING * (float(np.abs(beta).sum()) + abs(total))


@dataclass(frozen=True)
class Box:
    """lower ≤ β ≤ upper. For an SVM, β = y·α and one of the two bounds is zero."""

    lower: Floats
    upper: Floats

    @classmethod
    def of(cls, y: Floats, C: Floats) -> "Box":
        return cls(np.minimum(y * C, 0), np.maximum(y * C, 0))

    def __getitem__(self, rows: Ints) -> "Box":
        return Box(self.lower[rows], self.upper[rows])

    def room(self, beta: Floats) -> Floats:
        """The distance to the nearer bound; negative outside the box."""
        return np.minimum(beta - self.lower, self.upper - beta)

    def is_free(self, beta: Floats) -> Bools:
        return (self.lower < beta) & (beta < self.upper)

    def bias_limits(self, beta: Floats, residual: Floats) -> tuple[Floats, Floats]:
        """What each row asks of the bias: to be at least this, and at most that.

        The residual y_i - (Kβ)_i is the bias that would put row i on its margin. The
        KKT conditions ask for at least that much if β_i can rise, and for at most
        that much if it can fall.
        """
        at_least = np.where(beta < self.upper, residual, -np.inf)
        at_most = np.where(beta > self.lower, residual, np.inf)
        return at_least, at_most

    def balanced(self, beta: Floats, total: float) -> Floats:
        """Restore Σβ = total, moving as few rows as possible, and free ones first."""
        missing, negligible = (
            total - math.fsum(beta.tolist()),
            sum_rounding(beta, total),
        )
        if not abs(missing) > negligible:
            return beta
        beta = beta.copy()
        wall = self.upper if missing > 0 else self.lower
        for row in np.argsort(-self.room(beta), kind="stable"):
            if abs(wall[row] - beta[row]) > abs(missing):
                beta[row] += missing
                break
            missing -= wall[row] - beta[row]
            beta[row] = wall[row]
            if abs(missing) <= negligible:
                break
        return beta


@dataclass(frozen=True)
class Subproblem:
    """Minimise ½·βᵀKβ - targetᵀβ over the box, subject to Σβ = total."""

    K: Floats
    target: Floats
    box: Box
    total: float
    magnitude: Floats
    """Σ_j |K_ij·β_j| over the rows that are held fixed."""

    @classmethod
    def of(
        cls, gram: Gram, target: Floats, box: Box, beta: Floats, working: Ints
    ) -> "Subproblem":
        """The part of a problem with Σβ = 0 in which only `working` rows may move."""
        outside = beta.copy()
        outside[working] = 0
        fixed = np.flatnonzero(outside)
        offset, magnitude = gram.sums(fixed, beta[fixed], working)
        K = gram.block(working, working)
        total = -float(outside.sum())
        return cls(K, target[working] - offset, box[working], total, magnitude)

    @cached_property
    def _absolute(self) -> Floats:
        return self.K if self.K.min() >= 0 else np.abs(self.K)

    def residual(self, beta: Floats) -> Floats:
        return self.target - beta @ self.K

    def allowance(self, beta: Floats) -> Floats:
        """The KKT violation that the certificate will grant each row."""
        return allowance(self.magnitude + np.abs(beta) @ self._absolute)

    def tolerance(self, beta: Floats) -> Floats:
        """The KKT violation that the solver grants itself."""
        return self.allowance(beta) / _SAFETY
