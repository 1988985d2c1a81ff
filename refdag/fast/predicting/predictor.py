"""A model applied to many rows.

Each batch is tried in float32, what stays in doubt in float64, and the last few rows
from all their outputs. The labels are those that `Model.outputs` would give.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from refdag._support.arrays import Bools, Floats, Ints, Points, in_parts
from refdag._support.points import inner_products
from refdag.fast.expansion import Expansion
from refdag.fast.predicting import low_precision
from refdag.fast.predicting.class_sums import ClassSums
from refdag.reference.ddag import Walk, strike_out, wins
from refdag.reference.kernels import Gaussian, Linear, Polynomial
from refdag.reference.model import Model
from refdag.reference.voting import ABSTAIN, AndGate, Dag, Largest, Rule, best

FEW_ROWS = 16
"""For fewer, computing all the outputs in float64 is quicker."""

_VALUES_FOR_PATHS = 60_000  # for each node; with fewer, calls outweigh the arithmetic
_VALUES_PER_THREAD = 300_000  # for each node; with fewer, threads wait on each other
_FEATURES_PER_EXP = 64  # the product over so many features costs as much as one exp
_MAX_PLANS = 4  # two precisions, for a DAG's order and for the sorted one

_Plan = tuple[ClassSums, low_precision.Paths]


class Predictor:
    """One model's outputs, classes and paths, at points as its kernel sees them."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._plans: dict[object, _Plan] = {}

    def outputs(self, points: Points) -> Floats:
        """As `Model.outputs`, without preparing the support vectors at each call."""
        model = self.model
        if isinstance(model.kernel, Linear) and points.shape[1] <= model.vectors.size:
            return model.plus_bias(inner_products(points, self._weights))
        if isinstance(model.kernel, Gaussian | Polynomial):
            values = self._expansion.values(points)
            return model.plus_bias((model.coefficients @ values.T).T)
        return model.outputs(points)

    def classes(self, rule: Rule, points: Points) -> Ints:
        """As `rule.choose`."""
        model = self.model
        if isinstance(rule, Dag) and points.shape[0] == 1:
            value, node = self.outputs(points).item, model.node_of.item
            winner = strike_out(rule.order, lambda a, b: wins(a, b, value(node(a, b))))
            return np.array([winner])
        if isinstance(rule, Dag):
            return np.array(rule.order)[Walk(self.paths(rule, points)).winner]

        def attempt(plan: _Plan, points: Points) -> tuple[Ints, Bools]:
            if isinstance(rule, Largest):
                return low_precision.largest(plan[0], points)
            fewest, most = low_precision.votes(plan[0], points)
            chosen, each, tests = best(fewest), np.arange(len(most)), most.shape[1] - 1
            if isinstance(rule, AndGate):
                won = fewest[each, chosen] == tests
                return np.where(won, chosen, ABSTAIN), won | (most.max(axis=1) < tests)
            most[each, chosen] = fewest[each, chosen]  # its worst case
            return chosen, best(most) == chosen

        order = tuple(range(len(model.classes)))
        return self._refined(order, points, attempt, lambda f: rule.choose(model, f))

    def paths(self, rule: Dag, points: Points) -> Ints:
        """As `rule.paths(...).nodes`."""

        def attempt(plan: _Plan, points: Points) -> tuple[Ints, Bools]:
            if self._values_per_node(points.shape[0]) > _VALUES_FOR_PATHS:
                path, sure = plan[1](points)
            else:
                path, sure = low_precision.dag_from_all(plan[0], points)
            return path.nodes, sure

        def read(outputs: Floats) -> Ints:
            return rule.paths(self.model, outputs).nodes

        return self._refined(rule.order, points, attempt, read)

    def useful_threads(self, rows: int) -> int:
        """How many threads so many rows can keep busy."""
        return int(self._values_per_node(rows) / _VALUES_PER_THREAD)

    def _values_per_node(self, rows: int) -> float:
        """The work on so many rows, in kernel values of few features."""
        model = self.model
        cost = 1 + model.vectors.shape[1] / _FEATURES_PER_EXP
        return float(rows * len(model.support) * cost / len(model.nodes))

    def _refined(
        self,
        order: tuple[int, ...],
        points: Points,
        attempt: Callable[[_Plan, Points], tuple[Ints, Bools]],
        read: Callable[[Floats], Ints],
        level: int = 0,
    ) -> Ints:
        """`attempt` at one precision, and the rows left in doubt at the next."""
        if (
            points.shape[0] < FEW_ROWS
            or not isinstance(points, np.ndarray)
            or level == len(self._precisions)
        ):
            return in_parts(lambda x: read(self.outputs(x)), points, self.model.width)
        key = order, self._precisions[level]
        if (plan := self._plans.get(key)) is None:
            if len(self._plans) >= _MAX_PLANS:
                self._plans.clear()
            sums = ClassSums(self.model, self._expansion, *key)
            plan = self._plans[key] = sums, low_precision.Paths(sums)
        result, sure = attempt(plan, points)
        if not sure.all():
            rest = points[~sure]
            result[~sure] = self._refined(order, rest, attempt, read, level + 1)
        return result

    @cached_property
    def _precisions(self) -> list[type[np.floating[Any]]]:
        """Those that the error bound holds in: each α must be a normal number."""
        if not isinstance(self.model.kernel, Gaussian | Polynomial):
            return []
        least = np.abs(self.model.coefficients.data).min()
        kinds: list[type[np.floating[Any]]] = [np.float32, np.float64]
        return [kind for kind in kinds if least >= float(np.finfo(kind).tiny)]

    @cached_property
    def _expansion(self) -> Expansion:
        assert isinstance(self.model.kernel, Gaussian | Polynomial)
        return Expansion(self.model.kernel, self.model.vectors)

    @cached_property
    def _weights(self) -> Points:
        """w itself, for the linear kernel: shape (nodes, d)."""
        return self.model.coefficients @ self.model.vectors
