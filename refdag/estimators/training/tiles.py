"""Which pairs travel together: those within a band of classes, or between two bands.

A band is one class, unless its pairs are better solved in groups. Nothing here depends
on the workers, and so neither does a result.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from refdag._support.arrays import Ints
from refdag.estimators.training.groups import screening_pays
from refdag.estimators.training.machines import solve_machines
from refdag.estimators.training.sample import Sample
from refdag.fast.solving import batch
from refdag.reference.kernels import Kernel

_BAND_POINTS = 1536  # of small classes: all the values of two such bands take 38 MB
_TILE_VALUES = 2**24  # that the screened pairs of two bands are expected to need
_SEEN_PER_VECTOR = 3  # rows that are in some working set of a screened pair
_FEWEST_PAIRS = 20  # for each one that is solved twice, to count its support vectors
_MOST_TRIALS = 3  # pairs differ, but the choice is not a fine one
_FEWEST_VECTORS = 16  # of two classes that lie well apart
_FEWEST_VALUES = 2**20  # of all the pairs' matrices; fewer cost less than a trial


def typical_vectors(kernel: Kernel, sample: Sample, Cs: Sequence[float]) -> float:
    """The support vectors of some pairs of middling size. Infinite if not worth it."""
    N, rows = len(sample.sizes), 2 * int(np.median(sample.sizes))
    pairs = N * (N - 1) // 2
    trials = min(pairs // _FEWEST_PAIRS, _MOST_TRIALS)
    hopeful = screening_pays(rows, _FEWEST_VECTORS)
    if not (trials and hopeful and pairs * rows**2 >= _FEWEST_VALUES):
        return np.inf
    middling = np.argsort(sample.sizes, kind="stable")[N // 2 - trials :][: 2 * trials]
    counts = [
        np.count_nonzero(solved.alpha)
        for side in np.sort(middling.reshape(trials, 1, 2))
        for _, solved in solve_machines(kernel, sample, side, Cs, "fast")
    ]
    return float(np.mean(counts))


def bands(sizes: Ints, vectors: float = np.inf) -> list[range]:
    """Runs of classes, given the classes' sizes and a pair's support vectors."""
    shares = np.where(
        screening_pays(2 * sizes, vectors),
        np.sqrt(2 * sizes * _SEEN_PER_VECTOR * vectors / _TILE_VALUES),
        np.where(2 * sizes <= batch.MAX_ROWS, 1, 2) * sizes / _BAND_POINTS,
    )
    starts, held = [0], 0.0
    for c, share in enumerate(shares.tolist()):
        if held and held + share > 1:
            starts.append(c)
            held = 0
        held += share
    return [range(*span) for span in pairwise([*starts, len(sizes)])]


def pairs_of(p: range, q: range) -> Ints:
    """Those within a band, or between two: shape (pairs, 2)."""
    a, b = np.triu_indices(len(p), 1) if p == q else np.indices((len(p), len(q)))
    return np.column_stack([a.ravel() + p.start, b.ravel() + q.start])


def by_tile(sizes: Ints, sides: Ints) -> list[Ints]:
    """The places of these pairs, tile by tile."""
    band = np.searchsorted([span.stop for span in bands(sizes)], sides, side="right")
    tile = band[:, 0] * len(sizes) + band[:, 1]
    order = np.argsort(tile, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(tile[order])) + 1)
