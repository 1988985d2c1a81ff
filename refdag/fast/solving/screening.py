"""Finding the few rows that matter in each of many problems: Vapnik's chunking.

Every array has a row for each problem. `margins` is y·f(x), and infinite for padding.
"""

import numpy as np

from refdag._support.arrays import Bools, Floats, Ints

COARSE = 0.1
"""The KKT violation at which a guess is good enough to choose rows by."""

_SETTLED = 0.3  # wrong rows for each support vector: one more working set holds them
_FEWEST_NEW = 12  # rows that a working set may gain, beside a share of its vectors
_NEW_SHARE = 0.8  # of the support vectors that are expected, plus those that it has


def working_sets(alpha: Floats, margins: Floats, vectors: float) -> tuple[Ints, Floats]:
    """How many rows each problem should work on next: those of the least rank."""
    support = np.count_nonzero(alpha, axis=1)
    near = np.count_nonzero((alpha == 0) & (margins < 1 + COARSE / 2), axis=1)
    most = _FEWEST_NEW + (_NEW_SHARE * (vectors + support)).astype(int)
    # The worst rows tend to be one cluster, so each one's fault gets a fixed discount.
    discount = np.random.default_rng(0).random(alpha.shape[1]) ** 3
    ranks = np.maximum(margins, 1 - (1 - margins) * discount)
    return support + np.minimum(near + 2, most), np.where(alpha > 0, -np.inf, ranks)


def is_settled(alpha: Floats, margins: Floats) -> Bools:
    wrong = np.count_nonzero((alpha == 0) & (margins < 1 - COARSE), axis=1)
    return np.asarray(wrong <= 1 + _SETTLED * np.count_nonzero(alpha, axis=1))
