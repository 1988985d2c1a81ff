"""The reference's graph over a user's own classes and binary classifiers."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from refdag._support.arrays import Bools, Ints, Labels
from refdag._support.labels import label_array
from refdag.reference.ddag import Walk, walk, wins


class DecisionPath(NamedTuple):
    """What happened to each row at each step. Every field has shape (rows, N-1).

    Attributes:
        first: The class at the front of the list.
        last: The class at its end.
        value: What their node said: positive in favour of `first`.
        struck: The class that lost.

    >>> DDAG("abc", lambda a, b, X: X > 0).decision_path([1]).struck.tolist()
    [['c', 'b']]
    """

    first: Labels
    last: Labels
    value: Labels
    struck: Labels

    @classmethod
    def of(cls, path: Walk, order: Labels, values: Labels) -> "DecisionPath":
        """The path in terms of the classes, which are listed in this order."""
        return cls(order[path.first], order[path.last], values, order[path.struck])


class DDAG:
    """A Decision DAG over binary classifiers of any kind.

    Args:
        order: The list of classes.
        classifiers: For each pair (a, b), in either order, a function of rows X that
            is positive or true where it prefers a. One function (a, b, X) may stand
            for them all; it gets a before b in sorted order. A value of exactly 0 is
            a tie, which goes to the class that sorts first.

    >>> centre = {"low": 0, "mid": 5, "high": 10}
    >>> def nearer(a, b, x):
    ...     return abs(x - centre[a]) < abs(x - centre[b])
    >>> dag = DDAG(["low", "mid", "high"], nearer)
    >>> dag.layers
    [[('low', 'high')], [('low', 'mid'), ('mid', 'high')]]
    >>> dag.predict(np.array([1, 6, 9])).tolist()
    ['low', 'mid', 'high']
    """

    def __init__(
        self,
        order: Iterable[Any],
        classifiers: Mapping[tuple[Any, Any], Callable[[Any], ArrayLike]]
        | Callable[[Any, Any, Any], ArrayLike],
    ) -> None:
        self.order = tuple(order)
        self.classifiers = classifiers
        if len(self.order) < 2 or len(set(self.order)) < len(self.order):
            raise ValueError("order must list two or more classes, each once")
        if isinstance(classifiers, Mapping):
            for a, b in self.nodes:
                if (a, b) not in classifiers and (b, a) not in classifiers:
                    raise ValueError(f"there is no classifier for the pair {(a, b)}")

    @property
    def layers(self) -> list[list[tuple[Any, Any]]]:
        """The pair of each node, from the root down and from left to right."""
        order, n = self.order, len(self.order)
        return [
            [(order[i], order[i + n - layer]) for i in range(layer)]
            for layer in range(1, n)
        ]

    @property
    def nodes(self) -> list[tuple[Any, Any]]:
        """The N(N-1)/2 pairs, layer by layer."""
        return [node for layer in self.layers for node in layer]

    def children(
        self, node: tuple[Any, Any]
    ) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
        """Where the left and the right edge lead. The leaf of class c is (c, c)."""
        order = self.order
        i, j = sorted(map(order.index, node))
        if i == j:
            raise ValueError(f"{node} is a leaf")
        return (order[i], order[j - 1]), (order[i + 1], order[j])

    def predict(self, X: Any) -> Labels:
        """The class of each row. A classifier sees only the rows that reach it."""
        return label_array(self.order)[self._walk(X)[0].winner]

    def decision_path(self, X: Any) -> DecisionPath:
        """Each row's N-1 tests."""
        path, values = self._walk(X)
        return DecisionPath.of(path, label_array(self.order), values)

    def _walk(self, X: Any) -> tuple[Walk, Labels]:
        X = X if hasattr(X, "shape") else np.asarray(X)
        by_position = getattr(X, "iloc", X)
        layers = []

        def beats(first: Ints, last: Ints) -> Bools:
            values, won = np.empty(len(first)), np.empty(len(first), dtype=bool)
            for node in np.unique(first):
                rows = np.flatnonzero(first == node)
                a, b = self.order[node], self.order[last[rows[0]]]
                values[rows] = self._value(a, b, by_position[rows])
                won[rows] = wins(a, b, values[rows] if a < b else -values[rows])
            layers.append(values)
            return won

        return walk(len(self.order), X.shape[0], beats), np.column_stack(layers)

    def _value(self, a: Any, b: Any, X: Any) -> Labels:
        """The a-b classifier on X, as numbers that are positive in favour of a."""
        if isinstance(self.classifiers, Mapping):
            if (a, b) not in self.classifiers:
                return -self._value(b, a, X)
            said = np.asarray(self.classifiers[a, b](X))
        elif b < a:
            return -self._value(b, a, X)
        else:
            said = np.asarray(self.classifiers(a, b, X))
        if (
            said.shape != X.shape[:1]
            or said.dtype.kind not in "bif"
            or np.isnan(said).any()
        ):
            raise ValueError(
                f"the classifier for {(a, b)} must return one boolean or signed number "
                "for each row, and no NaN"
            )
        return np.where(said, 1.0, -1.0) if said.dtype == bool else said.astype(float)
