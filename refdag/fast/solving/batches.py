"""Which problems are solved together.

That depends on the problems alone, and never on the workers or the memory. So results
agree to the bit for every `n_jobs`.
"""

import math

import numpy as np

from refdag._support.arrays import Ints

_MOST_ROWS = 2**18  # of a batch, which keeps some twenty numbers for each
_MOST_ENTRIES = 2**28  # of its matrices: about a second's work, to share among workers
_FEWEST_ENTRIES = 2**19  # which cost about what a batch's calls do
_MOST_PROBLEMS = 4096  # CVXOPT steps them all by one length, so more take longer
_GROWTH = 2.5  # from the smallest problem to the largest, so that padding stays cheap
_NEIGHBOURS = 64  # classes of about one size, whose pairs share their kernel values


def batches_of(sizes: Ints, classes: Ints) -> list[Ints]:
    """The problems of each batch, given their sizes and a row of classes for each.

    The classes are numbered in order of size.
    """
    is_many = len(sizes) > _MOST_PROBLEMS
    bands = classes // _NEIGHBOURS if is_many else np.zeros_like(classes)
    order = np.lexsort((-sizes, *bands.T))
    starts = 1 + np.flatnonzero(np.diff(bands[order], axis=0).any(axis=1))
    batches: list[Ints] = []
    for left in np.split(order, starts):
        while len(left):
            n = int(sizes[left[0]])
            alike = int(np.count_nonzero(sizes[left] * _GROWTH >= n))
            own, left = np.split(left, [max(alike, _FEWEST_ENTRIES // n**2)])
            most = min(_MOST_PROBLEMS, _MOST_ROWS / n, _MOST_ENTRIES / n**2)
            batches += np.array_split(own, min(len(own), math.ceil(len(own) / most)))
    return batches
