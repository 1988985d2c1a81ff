"""The map of each feature's training range onto [-1, 1]."""

from typing import NamedTuple

import numpy as np

from refdag._support.arrays import EPS, Floats, Ints

# A feature whose range is within this share of its size varies only by rounding. The
# first covers a number printed to 15 digits, as spreadsheets do.
_NOISE = 64 * EPS
_FLOAT32_NOISE = 4 * float(np.finfo(np.float32).eps)


class Scaling(NamedTuple):
    """x ↦ (x - centre)/radius.

    A feature that was constant in training has an infinite radius. It is then 0 in
    every row, and plays no part: nothing is known of what its other values mean.
    """

    centre: Floats
    radius: Floats

    @classmethod
    def of(cls, X: Floats, was_float32: bool) -> "Scaling":
        # Halved first, so that a range as wide as float64's does not overflow.
        low, high = X.min(axis=0) / 2, X.max(axis=0) / 2
        noise = (_FLOAT32_NOISE if was_float32 else _NOISE) * np.maximum(-low, high)
        return cls(low + high, np.where(high - low > noise, high - low, np.inf))

    def apply(self, X: Floats) -> Floats:
        return (X - self.centre) / self.radius

    def ends(self, X: Floats) -> Ints:
        """The first row at each end of each feature that varies: they fix this map.

        A constant feature needs none, as it stays constant on any part of the rows.
        """
        varies = np.isfinite(self.radius)
        return np.append(X.argmin(axis=0)[varies], X.argmax(axis=0)[varies])
