"""Certified answers to some machines of a sample, and their nodes."""

from typing import NamedTuple

import numpy as np

from refdag._support.arrays import Floats, Ints
from refdag.estimators.nodes import Nodes, figures
from refdag.estimators.training.compression_set import decisive
from refdag.estimators.training.sample import Sample
from refdag.reference.certificate import Solution
from refdag.reference.node import measures


class Solved(NamedTuple):
    """Certified answers at one C. Each array has a row for each machine."""

    machines: Ints
    """Their places in the list that was asked for."""
    points: Ints
    """Of the sample. A shorter problem is padded with points of C = 0."""
    y: Floats
    C: Floats
    alpha: Floats
    bias: Floats
    margins: Floats
    figures: Floats
    """The numbers of each certificate."""

    @classmethod
    def one(
        cls, machine: int, points: Ints, y: Floats, C: Floats, solution: Solution
    ) -> "Solved":
        alpha, bias, certificate, margins = solution
        fields = machine, points, y, C, alpha, bias, margins, figures(certificate)
        return cls._make(np.array([field]) for field in fields)

    def nodes(self, sample: Sample, C: float) -> Nodes:
        """In terms of the caller's rows."""
        counts = sample.counts[self.points] * (self.C > 0)
        sizes = measures(self.y, self.alpha, self.bias, self.margins, counts)
        used = self.alpha > 0
        rows, alpha, source = sample.shared_out(self.points[used], self.alpha[used], C)
        starts = np.searchsorted(source, np.append(0, np.cumsum(used.sum(axis=1))))
        numbers = np.vstack([self.bias, sizes, self.figures.T])
        return Nodes(starts, rows, alpha * self.y[used][source], numbers)

    @property
    def picked(self) -> Ints:
        """The points that decide these machines."""
        return self.points[decisive(self.y, self.C, self.alpha, self.margins)]
