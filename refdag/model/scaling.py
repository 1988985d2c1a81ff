"""The map of each feature's training range onto [-1, 1]."""

from typing import NamedTuple

import numpy as np

from refdag.arrays import Floats


class Scaling(NamedTuple):
    """x ↦ (x - centre)/radius. A constant feature is only shifted."""

    centre: Floats
    radius: Floats

    @classmethod
    def of(cls, X: Floats) -> "Scaling":
        # Halved first, so that a range as wide as float64's does not overflow.
        low, high = X.min(axis=0) / 2, X.max(axis=0) / 2
        return cls(low + high, np.where(high > low, high - low, 1.0))

    def apply(self, X: Floats) -> Floats:
        return (X - self.centre) / self.radius
