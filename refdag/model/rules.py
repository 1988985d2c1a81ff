"""The paper's four ways from the nodes' outputs to a class.

Classes are positions in `model.classes`. An exact tie goes to the one that sorts first.
"""

from dataclasses import dataclass

import numpy as np

from refdag.arrays import Bools, Floats, Ints
from refdag.ddag import Walk, strike_out, walk
from refdag.model.model import Model
from refdag.voting import and_gate, max_wins

SAME_OUTPUT = 1e-11
"""Two 1-v-r outputs this close, relatively, are tied. It happens wherever several
machines have w = 0, and so give -1 but for rounding."""

_LIFT = 1e-6  # how far a chosen class's score is put above a rival's; survives float32


def wins(outputs: Floats, a: Ints | int, b: Ints | int) -> Bools:
    """Whether a beats b, given the outputs of their node."""
    return np.asarray((outputs >= 0) == (a < b))


def tournament(model: Model, outputs: Floats) -> Bools:
    """Who beats whom at each point, shape (points, N, N)."""
    a, b = np.ogrid[: len(model.classes), : len(model.classes)]
    return np.asarray(wins(outputs[:, model.node_of], a, b) & (a != b))


@dataclass(frozen=True)
class Dag:
    """The Decision DAG over a list of the classes."""

    order: tuple[int, ...]

    def paths(self, model: Model, outputs: Floats) -> Walk:
        order, points = np.array(self.order), np.arange(len(outputs))

        def beats(first: Ints, last: Ints) -> Bools:
            a, b = order[first], order[last]
            return wins(outputs[points, model.node_of[a, b]], a, b)

        return walk(len(order), len(outputs), beats)

    def choose(self, model: Model, outputs: Floats) -> Ints:
        if len(outputs) > 1:
            return np.array(self.order)[self.paths(model, outputs).winner]
        value, node = outputs.item, model.node_of.item
        winner = strike_out(
            self.order, lambda a, b: (value(node(a, b)) >= 0) == (a < b)
        )
        return np.array([winner])


@dataclass(frozen=True)
class MaxWins:
    """The class with most wins."""

    def choose(self, model: Model, outputs: Floats) -> Ints:
        return max_wins(tournament(model, outputs))


@dataclass(frozen=True)
class AndGate:
    """The class that wins all its tests, if there is one."""

    def choose(self, model: Model, outputs: Floats) -> Ints:
        return and_gate(tournament(model, outputs))


@dataclass(frozen=True)
class Largest:
    """1-v-r: the class whose machine has the largest output."""

    def choose(self, model: Model, outputs: Floats) -> Ints:  # noqa: ARG002
        best = outputs.max(axis=1, keepdims=True)
        return np.asarray((outputs >= best - SAME_OUTPUT * np.abs(best)).argmax(axis=1))


Rule = Dag | MaxWins | AndGate | Largest


def scores(model: Model, rule: Rule, outputs: Floats) -> Floats:
    """A score for each class whose argmax is the rule's choice, shape (points, N).

    For pairs it is the class's least output over its own nodes, which is positive only
    for a class that wins them all. Where none does, the rule's choice is lifted.
    """
    table = outputs.copy()
    if model.pairwise:
        a, b = np.ogrid[: len(model.classes), : len(model.classes)]
        signed = outputs[:, model.node_of] * np.sign(b - a)
        table = np.where(a == b, np.inf, signed).min(axis=2)
    chosen = rule.choose(model, outputs)
    behind = np.flatnonzero(table.argmax(axis=1) != chosen)
    best = table[behind].max(axis=1)
    table[behind, chosen[behind]] = best + _LIFT * (1 + np.abs(best))
    return table
