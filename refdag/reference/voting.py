"""The paper's four ways from the nodes' outputs, shape (points, nodes), to a class."""

from dataclasses import dataclass

import numpy as np

from refdag._support.arrays import Bools, Floats, Ints
from refdag.reference.ddag import Walk, walk, wins
from refdag.reference.model import Model

ABSTAIN = -1  # in place of a class

SAME_OUTPUT = 1e-11
"""Two 1-v-r outputs this close, relatively, are tied. It happens wherever several
machines have w = 0, and so give -1 but for rounding."""


@dataclass(frozen=True)
class Dag:
    """DAGSVM: the Decision DAG over this list of classes, with SVMs as its nodes."""

    order: tuple[int, ...]

    def paths(self, model: Model, outputs: Floats) -> Walk:
        order, points = np.array(self.order), np.arange(len(outputs))

        def beats(first: Ints, last: Ints) -> Bools:
            a, b = order[first], order[last]
            return np.asarray(wins(a, b, outputs[points, model.node_of[a, b]]))

        return walk(len(order), len(outputs), beats)

    def choose(self, model: Model, outputs: Floats) -> Ints:
        return np.array(self.order)[self.paths(model, outputs).winner]


@dataclass(frozen=True)
class MaxWins:
    """Friedman's rule: every pair votes, and the class with most votes wins."""

    def choose(self, model: Model, outputs: Floats) -> Ints:
        return best(votes(model, outputs))


@dataclass(frozen=True)
class AndGate:
    """Knerr's rule: the class that wins all its N-1 tests, or else `ABSTAIN`."""

    def choose(self, model: Model, outputs: Floats) -> Ints:
        count = votes(model, outputs)
        return np.where(count.max(axis=1) == count.shape[1] - 1, best(count), ABSTAIN)


@dataclass(frozen=True)
class Largest:
    """1-v-r: the class whose machine has the largest output."""

    def choose(self, model: Model, outputs: Floats) -> Ints:  # noqa: ARG002
        top = outputs.max(axis=1, keepdims=True)
        return best(outputs >= top - SAME_OUTPUT * np.abs(top))


Rule = Dag | MaxWins | AndGate | Largest


def votes(model: Model, outputs: Floats) -> Ints:
    """How many of its tests each class wins, shape (points, N)."""
    a, b = np.ogrid[: len(model.classes), : len(model.classes)]
    return np.asarray((wins(a, b, outputs[:, model.node_of]) & (a != b)).sum(axis=2))


def best(scores: Ints | Bools) -> Ints:
    """The class of highest score; of several, the one that sorts first."""
    return np.asarray(scores.argmax(axis=1))
