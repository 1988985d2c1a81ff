"""The DDAG's two rivals among pairwise rules. Both need every test of the tournament.

`beats[p, a, b]` says whether class a beats class b at point p; its diagonal is false.
"""

import numpy as np

from refdag.arrays import Bools, Ints

ABSTAIN = -1


def max_wins(beats: Bools) -> Ints:
    """Friedman's rule: the class with most wins, and of several the first."""
    return np.asarray(beats.sum(axis=2).argmax(axis=1))


def and_gate(beats: Bools) -> Ints:
    """Knerr's rule: the class that wins all its tests, or `ABSTAIN` if none does."""
    undefeated = beats.sum(axis=2) == beats.shape[1] - 1
    return np.where(undefeated.any(axis=1), undefeated.argmax(axis=1), ABSTAIN)
