"""Small pairs solved again in groups, each without one of its rows."""

import numpy as np

from refdag._support.arrays import Floats, Ints, batches
from refdag.estimators.training.blocks import Blocks
from refdag.estimators.training.groups import Group
from refdag.estimators.training.sample import Sample
from refdag.reference.kernels import Kernel

MAX_ROWS = 128
"""Of a pair. A larger one is sooner corrected from its own optimum."""

_MOST_PROBLEMS = 2**12  # in one group
_MOST_STARTS = 2**24  # classes times points, for each of which `Blocks` has a number


class LeftOut:
    """The sample's pairs at one C. They share kernel values from call to call."""

    def __init__(self, kernel: Kernel, sample: Sample, C: float) -> None:
        self._kernel, self._sample, self._C = kernel, sample, C
        self._blocks: Blocks | None = None

    def outputs(self, sides: Ints, rows: Ints) -> Floats:
        """Each pair's f(x) at one of its rows, when it is fitted without that row.

        NaN stands for a pair that has to be solved by itself.
        """
        sample, outputs = self._sample, np.full(len(rows), np.nan)
        points = sample.point_of_row[rows]
        is_last = (sample.sizes[sample.codes] == 1)[points]
        is_small = sample.sizes[sides].sum(axis=1) <= MAX_ROWS
        chosen = np.flatnonzero(is_small & ~is_last & (sample.counts[points] == 1))
        for part in batches(len(chosen), 1, _MOST_PROBLEMS):
            own = chosen[part]
            blocks = self._blocks_for(sides[own])
            group = Group(blocks, sample, own, sides[own], None, points[own])
            solved, _ = group.solve(self._C)
            each = np.arange(len(solved.machines))
            slot = (solved.points == points[solved.machines, None]).argmax(axis=1)
            outputs[solved.machines] = (solved.y * solved.margins)[each, slot]
        return outputs

    def _blocks_for(self, sides: Ints) -> Blocks:
        sample = self._sample
        if len(sample.sizes) * len(sample.codes) > _MOST_STARTS:
            return Blocks(self._kernel, sample, sides, sides[:0])
        if self._blocks is None or self._blocks.is_full:
            every = np.arange(len(sample.sizes))
            self._blocks = Blocks(self._kernel, sample, every, sides[:0])
        return self._blocks
