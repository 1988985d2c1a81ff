"""The reference's graph over a user's own classes and binary classifiers."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from refdag._support.arrays import Bools, Floats, Ints, Labels
from refdag._support.labels import label_array
from refdag._support.pages import Part, Shown, Table
from refdag._support.text import listed
from refdag.estimators.foreign import indexable, row_count, rows_at
from refdag.reference.ddag import Walk, walk, wins

_LAYERS_SHOWN = 8  # what fits across a page
_LIFT = 1e-6  # how far a chosen class's score is put above a rival's; survives float32
_SIGN = (
    "A function for the pair (a, b) must be positive or true where it prefers a. Give "
    "the fitted classifier itself, or use DDAGClassifier."
)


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


class DDAG(Shown):
    """A Decision DAG over binary classifiers of any kind.

    Args:
        order: The list of classes.
        classifiers: For each pair (a, b), in either order, a function of rows X that
            is positive or true where it prefers a, the first of the two. One function
            (a, b, X) may stand for them all; it gets a before b in sorted order. A
            value of exactly 0 is a tie, which goes to the class that sorts first.

    scikit-learn's `decision_function` has the other sign: it is positive for the class
    that sorts last. So give a pair its fitted classifier itself, which is then read the
    right way round, or use `DDAGClassifier`. A function that returns labels is refused.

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
        classifiers: Mapping[tuple[Any, Any], Any]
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
            for pair, classifier in classifiers.items():
                _check(classifier, *pair)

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

    def parts(self) -> list[Part]:
        """The layers as a table, with a column for the first class of each test."""
        n, shown = len(self.order), self.layers[:_LAYERS_SHOWN]
        rows = [
            (k + 1, *(f"{a} vs {b}" for a, b in layer), *[""] * (len(shown) - k - 1))
            for k, layer in enumerate(shown)
        ]
        header = ["Layer", *(f"Node {k + 1}" for k in range(len(shown)))]
        more = f"These are the first {len(shown)} of {n - 1} layers."
        return [Table(header, rows, len(header)), *[more] * (n - 1 > len(shown))]

    def __repr__(self) -> str:
        return f"<DDAG of {len(self.order)}: {listed(self.order, _LAYERS_SHOWN)}>"

    def _walk(self, X: Any) -> tuple[Walk, Labels]:
        X, layers, like_labels = self._indexable(X), [], []

        def beats(first: Ints, last: Ints) -> Bools:
            values, won = np.empty(len(first)), np.empty(len(first), dtype=bool)
            for node in np.unique(first):
                rows = np.flatnonzero(first == node)
                a, b = self.order[node], self.order[last[rows[0]]]
                said, sign = self._said(a, b, rows_at(X, rows))
                like_labels.append(self._could_be_labels(said, a, b))
                values[rows] = sign * np.where(said.dtype == bool, 2.0 * said - 1, said)
                won[rows] = wins(a, b, values[rows] if a < b else -values[rows])
            layers.append(values)
            return won

        path = walk(len(self.order), row_count(X), beats)
        if all(like_labels) and np.any(layers):
            raise ValueError(f"every classifier returned its own two labels. {_SIGN}")
        return path, np.column_stack(layers)

    def _indexable(self, X: Any) -> Any:
        """A list becomes an array, unless it holds documents or dictionaries."""
        X = indexable(X)
        if hasattr(X, "shape") or any(isinstance(x, str | dict) for x in X[:1]):
            return X
        array = np.asarray(X)  # which makes text of the numbers beside any text
        return np.array(X, dtype=object) if array.dtype.kind == "U" else array

    def _could_be_labels(self, said: Labels, a: Any, b: Any) -> bool:
        each = self.classifiers
        if isinstance(each, Mapping) and hasattr(
            each.get((a, b), each.get((b, a))), "classes_"
        ):
            return False
        is_alike = (said.dtype.kind == "f") == isinstance(a, float | np.floating)
        return said.dtype != bool and is_alike and set(np.unique(said)) <= {a, b}

    def _said(self, a: Any, b: Any, X: Any) -> tuple[Labels, int]:
        """The a-b classifier on X, and -1 if it speaks in favour of b."""
        each = self.classifiers
        if (a, b) not in each if isinstance(each, Mapping) else b < a:
            return self._said(b, a, X)[0], -1
        if not isinstance(each, Mapping):
            said = np.asarray(each(a, b, X))
        elif hasattr(classifier := each[a, b], "classes_"):
            said = preference(classifier, a, X)
        else:
            said = np.asarray(classifier(X))
        if (
            said.shape != (row_count(X),)
            or said.dtype.kind not in "biuf"
            or np.isnan(said).any()
        ):
            raise ValueError(
                f"the classifier for {(a, b)} must return one boolean or signed number "
                f"for each row: no NaN, and no labels. {_SIGN}"
            )
        return said, 1


class FittedDDAG(DDAG):
    """An estimator's graph. It takes X as `fit` did, and every output is signed."""

    def __init__(
        self, order: Labels, output: Callable[[Any, Any, Any], ArrayLike]
    ) -> None:
        is_time = order.dtype.kind in "mM"  # of which `tolist` may make integers
        super().__init__(order if is_time else order.tolist(), output)

    def _indexable(self, X: Any) -> Any:
        return indexable(X)

    def _could_be_labels(self, said: Labels, a: Any, b: Any) -> bool:  # noqa: ARG002
        return False


def prefers(classifier: Any, label: Any, X: Any) -> Bools:
    """Where a fitted binary classifier predicts this label."""
    return np.asarray(np.ravel(classifier.predict(X)) == label)


def binary_scores(classifier: Any, X: Any) -> Floats:
    """How far a fitted binary classifier leans to the second of its classes."""
    if hasattr(classifier, "decision_function"):
        return np.ravel(classifier.decision_function(X))
    if hasattr(classifier, "predict_proba"):
        return np.ravel(np.diff(classifier.predict_proba(X)))
    return 2.0 * prefers(classifier, classifier.classes_[1], X) - 1


def preference(classifier: Any, label: Any, X: Any) -> Floats:
    """A score that is positive just where the classifier predicts this label.

    It may have a threshold of its own, so its `predict` decides the sign.
    """
    sign = 1 if classifier.classes_[1] == label else -1
    scores, least = sign * binary_scores(classifier, X), np.finfo(float).tiny
    if not hasattr(classifier, "predict"):
        return scores
    return np.where(
        prefers(classifier, label, X),
        np.maximum(scores, least, dtype=float),
        np.minimum(scores, -least, dtype=float),
    )


def with_chosen_highest(scores: Floats, chosen: Ints) -> Floats:
    """Scores of shape (rows, N), with each row's chosen class lifted above the rest."""
    behind = np.flatnonzero(scores.argmax(axis=1) != chosen)
    best = scores[behind].max(axis=1)
    scores[behind, chosen[behind]] = best + _LIFT * (1 + np.abs(best))
    return scores


def _check(classifier: Any, a: Any, b: Any) -> None:
    """Refuse what is plainly not about a and b, or is positive for b."""
    if hasattr(classifier, "classes_") and set(classifier.classes_) != {a, b}:
        raise ValueError(f"the classifier for {(a, b)} has other classes")
    classes = list(getattr(getattr(classifier, "__self__", None), "classes_", ()))
    if classes == [a, b] and classifier.__name__ == "decision_function":
        raise ValueError(
            f"the decision_function for {(a, b)} is positive for {b!r}. {_SIGN}"
        )
