"""The map of each feature's training range onto [-1, 1].

One wrong cell or a heavy tail stretches the range, and flattens all the other values.
Robust scaling keeps them apart, by their rank among the training rows.
"""

from typing import NamedTuple

import numpy as np

from refdag._support.arrays import EPS, Floats, Ints

# A feature whose range is within this share of its size varies only by rounding. The
# first covers a number printed to 15 digits, as spreadsheets do.
_NOISE = 64 * EPS
_FLOAT32_NOISE = 4 * float(np.finfo(np.float32).eps)
_FAR = 100  # times the rows' radius, at which their inner products lose four digits

QUANTILES = 33


class Scaling(NamedTuple):
    """x ↦ (x - centre)/radius or, if it is robust, the mean of that and x's rank.

    A feature that was constant in training has an infinite radius. It is then 0 in
    every row, and plays no part: nothing is known of what its other values mean.
    """

    centre: Floats
    radius: Floats
    quantiles: Floats | None = None
    """Of the training rows, shape (`QUANTILES`, d), if it is robust."""
    ranks: Floats | None = None
    """Of those quantiles, from -1 to 1."""

    @classmethod
    def of(cls, X: Floats, was_float32: bool) -> "Scaling":
        # Halved first, so that a range as wide as float64's does not overflow.
        low, high = X.min(axis=0) / 2, X.max(axis=0) / 2
        noise = (_FLOAT32_NOISE if was_float32 else _NOISE) * np.maximum(-low, high)
        return cls(low + high, np.where(high - low > noise, high - low, np.inf))

    @classmethod
    def centring(cls, X: Floats) -> "Scaling | None":
        """For a linear kernel, a shift of rows that lie far from the origin.

        It changes no decision function, and saves the digits that their inner products
        would lose. Only features far from 0 are shifted, for which that is exact.
        """
        low, high = X.min(axis=0) / 2, X.max(axis=0) / 2
        centre, radius = low + high, high - low
        if not np.abs(centre).max() > _FAR * radius.max() > 0:
            return None
        return cls(
            np.where(np.abs(centre) > _FAR * radius, centre, 0), np.ones(len(low))
        )

    def robust(self, X: Floats, weights: Floats) -> "Scaling":
        """With the quantiles of these rows. A weight of 2 is as a row given twice."""
        levels = np.linspace(0, 1, QUANTILES)
        given = weights if np.ptp(weights) else None
        return self.with_quantiles(
            np.quantile(X, levels, axis=0, method="inverted_cdf", weights=given)
        )

    def with_quantiles(self, quantiles: Floats) -> "Scaling":
        """Equal quantiles share their mean rank."""
        ranks = np.zeros(quantiles.shape)
        for row in quantiles:  # each counts 1 if it is less, and a half if it is equal
            ranks += (row < quantiles) + (row == quantiles) / 2
        ranks = ranks - ranks[0]
        stretched = 2 * ranks / np.maximum(ranks[-1], 1) - 1
        return self._replace(quantiles=quantiles, ranks=stretched)

    def apply(self, X: Floats) -> Floats:
        scaled = (X - self.centre) / self.radius
        if self.quantiles is None or self.ranks is None:
            return scaled
        # With only two values, as an indicator has, the rank says no more.
        has_ranks = (np.abs(self.ranks) < 1).any(axis=0) & np.isfinite(self.radius)
        for j in np.flatnonzero(has_ranks):
            rank = np.interp(X[:, j], self.quantiles[:, j], self.ranks[:, j])
            scaled[:, j] = (scaled[:, j] + rank) / 2
        return scaled

    def invert(self, scaled: Floats) -> Floats:
        """The rows, inside the training range, that `apply` takes to these."""
        if self.quantiles is None:
            return self.centre + scaled * np.nan_to_num(self.radius, posinf=0)
        knots = scaled.T, self.apply(self.quantiles).T, self.quantiles.T
        return np.column_stack(list(map(np.interp, *knots)))

    def ends(self, X: Floats) -> Ints:
        """The first row at each end of each feature that varies: they fix this map.

        A constant feature needs none, as it stays constant on any part of the rows.
        """
        varies = np.isfinite(self.radius)
        return np.append(X.argmin(axis=0)[varies], X.argmax(axis=0)[varies])
