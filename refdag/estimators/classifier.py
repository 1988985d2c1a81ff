"""The Decision DAG over any binary classifier with scikit-learn's conventions."""

import sys
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from refdag._support.arrays import Floats, Ints, Labels
from refdag._support.labels import (
    as_labels,
    class_positions,
    encode,
    label_array,
    positions,
)
from refdag._support.limits import check_classes
from refdag._support.text import listed
from refdag._support.validation import as_weights
from refdag._support.workers import Workers
from refdag.estimators.ddag import (
    DDAG,
    DecisionPath,
    FittedDDAG,
    binary_scores,
    preference,
    prefers,
    with_chosen_highest,
)
from refdag.estimators.foreign import (
    indexable,
    row_count,
    rows_at,
    takes_kernel_matrix,
    unfitted,
)
from refdag.estimators.protocol import Estimator, not_fitted, warn_of_column

_SHOWN = 10  # classes, in a message


class DDAGClassifier(Estimator):
    """What `OneVsOneClassifier` is to Max Wins: a row takes N-1 tests, not N(N-1)/2.

    On two classes it behaves as its classifier alone does.

    Args:
        estimator: A binary classifier or pipeline. A copy is fitted for each pair, with
            the label 1 for the class that sorts later and 0 for the other. Its
            `class_weight` and `pos_label` name the classes of y, and are translated.
        class_order: The DAG's list of classes. By default they are sorted.
        n_jobs: Worker processes for fitting; -1 is one for each core.

    Attributes:
        classes_: The sorted classes.
        class_order_: The list in use.
        estimators_: Those of the pairs (0,1), (0,2), ..., (1,2), ... of `classes_`.
        dag_: The graph, as a `DDAG`.

    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = [[0], [1], [4], [5], [8], [9]], list("aabbcc")
    >>> DDAGClassifier(LogisticRegression()).fit(X, y).predict([[4.4], [10]]).tolist()
    ['b', 'c']
    """

    def __init__(
        self, estimator: Any, class_order: Any = None, n_jobs: int | None = None
    ) -> None:
        self.estimator = estimator
        self.class_order = class_order
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Fit each pair on its own rows. On an error, nothing is changed.

        `sample_weight` and `params` go to each copy's `fit`. Those with a value for
        each row are cut to the pair's rows. A row of weight 0 is left out.
        """
        if isinstance(self.estimator, type) or not hasattr(self.estimator, "fit"):
            raise TypeError(
                "estimator must be a classifier such as LogisticRegression(), with its "
                f"brackets; not {self.estimator!r}"
            )
        X = indexable(X)
        warn_of_column(label_array(y))
        labels = as_labels(y, row_count(X))
        kept = np.full(len(labels), True)
        if sample_weight is not None:
            params["sample_weight"] = as_weights(sample_weight, len(labels))
            kept = params["sample_weight"] > 0
        codes = np.full(len(labels), -1)
        classes, codes[kept] = encode(labels[kept])
        if len(classes) < 2:
            count = "only one class" if len(classes) else "no class"
            raise ValueError(f"y has {count}; at least two classes are needed")
        check_classes(len(classes))
        order = class_positions(self.class_order, classes, np.unique(labels))
        is_matrix = self.takes_kernel_matrix()
        if is_matrix and np.shape(X) != (len(codes),) * 2:
            raise ValueError(
                f"a precomputed kernel must be square, not of shape {np.shape(X)}"
            )
        _check_class_weights(self.estimator, set(labels))
        sklearn = sys.modules.get("sklearn")
        config = sklearn.get_config() if sklearn else None
        job = _Job(self.estimator, X, classes, codes, params, config)
        tasks = [(job, *pair) for pair in combinations(range(len(classes)), 2)]
        self.estimators_ = Workers(self.n_jobs).map(_Job.fit_pair, tasks, "pairs")
        self.classes_, self.class_order_ = classes, classes[list(order)]
        self._codes = codes if is_matrix else None
        return self

    @property
    def dag_(self) -> DDAG:
        """The graph, with the fitted copies at its nodes."""
        return self._graph(preference)

    def predict(self, X: Any) -> Labels:
        """The class of each row. A classifier sees only the rows that reach it."""
        read = prefers if hasattr(self.estimator, "predict") else preference
        chosen = self._graph(read).predict(X)
        return self.classes_[positions(self.classes_, chosen)]

    def decision_function(self, X: Any) -> Floats:
        """Each class's least score over its pairs, shape (rows, N).

        This asks every pair, and the argmax is `predict`. With two classes these are
        the classifier's scores, of shape (rows,), and positive means `classes_[1]`.
        """
        n, X = len(self._fitted()), indexable(X)
        table = np.full((row_count(X), n), np.inf)
        pairs = combinations(range(n), 2)
        for (i, j), each in zip(pairs, self.estimators_, strict=True):
            scores = binary_scores(each, _columns_for(X, self._codes, i, j))
            table[:, i] = np.minimum(table[:, i], -scores)
            table[:, j] = np.minimum(table[:, j], scores)
        if n == 2:
            return table[:, 1]
        chosen = np.array(positions(self.classes_, self.predict(X)))
        return with_chosen_highest(table, chosen)

    def decision_path(self, X: Any) -> DecisionPath:
        """For each row and step: the pair, its output and the loser."""
        return self.dag_.decision_path(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that are classified correctly."""
        right = (predicted := self.predict(X)) == as_labels(y, len(predicted))
        return float(np.average(right, weights=as_weights(sample_weight, len(right))))

    @property
    def n_features_in_(self) -> int:
        """The number of columns of the training X."""
        self._fitted()
        return (
            len(self._codes)
            if self._codes is not None
            else int(self.estimators_[0].n_features_in_)
        )

    @property
    def feature_names_in_(self) -> Any:
        """The names of those columns, if they had any."""
        self._fitted()
        return self.estimators_[0].feature_names_in_

    def takes_kernel_matrix(self) -> bool:
        return takes_kernel_matrix(self.estimator)

    def get_metadata_routing(self) -> Any:
        """What the classifier asks for, unless a request was set on this estimator."""
        has_request = hasattr(self, "_metadata_request")
        if has_request or not hasattr(self.estimator, "get_metadata_routing"):
            return super().get_metadata_routing()
        return self.estimator.get_metadata_routing()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags = self.estimator.__sklearn_tags__().input_tags
        return tags

    def _graph(self, read: Callable[[Any, Any, Any], Labels]) -> DDAG:
        classes, codes, estimators = self._fitted(), self._codes, self.estimators_
        place = dict(zip(classes, range(len(classes)), strict=True))

        def output(a: Any, b: Any, X: Any) -> Labels:
            i, j = place[a], place[b]
            before = i * (2 * len(classes) - i - 1) // 2
            return read(estimators[before + j - i - 1], 0, _columns_for(X, codes, i, j))

        return FittedDDAG(self.class_order_, output)

    def _fitted(self) -> Labels:
        if "classes_" not in vars(self):
            raise not_fitted("this DDAGClassifier is not fitted yet: call fit first")
        return self.classes_


class _Job(NamedTuple):
    """All that a worker needs to fit any pair."""

    estimator: Any
    X: Any
    classes: Labels
    codes: Ints
    params: dict[str, Any]
    config: dict[str, Any] | None
    """scikit-learn's settings, which a worker does not inherit."""

    def fit_pair(self, a: int, b: int) -> Any:
        rows = _rows_of(self.codes, a, b)
        X = rows_at(self.X, rows)
        if takes_kernel_matrix(self.estimator):
            X = _columns_for(X, self.codes, a, b)
        params = dict(self.params)
        for name, value in params.items():
            if np.ndim(value) and len(value) == len(self.codes):
                params[name] = rows_at(value, rows)
        settings: Any = nullcontext()
        if self.config:
            from sklearn import config_context

            settings = config_context(**self.config)
        with settings:
            copy = _copy_for(self.estimator, [self.classes[a], self.classes[b]])
            copy.fit(X, (self.codes[rows] == b).astype(int), **params)
        return copy


def _rows_of(codes: Ints, a: int, b: int) -> Ints:
    return np.flatnonzero((codes == a) | (codes == b))


def _columns_for(X: Any, codes: Ints | None, a: int, b: int) -> Any:
    """Of a kernel matrix, whose columns have these classes, those of one pair."""
    if codes is None:
        return X
    if (width := np.shape(X)[-1]) != len(codes):
        raise ValueError(
            f"X has {width} features, but DDAGClassifier is "
            f"expecting {len(codes)} features as input"
        )
    return (X if sparse.issparse(X) else np.asarray(X))[:, _rows_of(codes, a, b)]


def _params_named(estimator: Any, name: str) -> dict[str, Any]:
    """The parameters of this name, in the estimator and in all its steps."""
    params = estimator.get_params() if hasattr(estimator, "get_params") else {}
    return {key: params[key] for key in params if key.split("__")[-1] == name}


def _check_class_weights(estimator: Any, labels: set[Any]) -> None:
    """As in scikit-learn, a weight for no class is a slip if some class has none."""
    for weights in _params_named(estimator, "class_weight").values():
        named = set(weights) if isinstance(weights, Mapping) else set()
        if named - labels and labels - named:
            raise ValueError(
                f"class_weight names {listed(named - labels, _SHOWN)}, but the classes "
                f"of y are {listed(sorted(labels), _SHOWN)}"
            )


def _copy_for(estimator: Any, pair: list[Any]) -> Any:
    """An unfitted copy whose parameters call these two classes 0 and 1."""
    changes: dict[str, Any] = {}
    for key, weights in _params_named(estimator, "class_weight").items():
        if isinstance(weights, Mapping):
            changes[key] = {k: weights.get(label, 1) for k, label in enumerate(pair)}
    for key, label in _params_named(estimator, "pos_label").items():
        changes[key] = pair.index(label) if label in pair else None
    copy = unfitted(estimator)
    return copy.set_params(**changes) if changes else copy
