"""The Decision DAG over any binary classifier with scikit-learn's conventions."""

from itertools import combinations
from typing import Any, Self

import numpy as np

from refdag._support.arrays import Floats, Ints, Labels
from refdag._support.labels import as_labels, encode, label_array, positions
from refdag._support.limits import check_classes
from refdag._support.validation import as_weights
from refdag._support.workers import Workers
from refdag.estimators.ddag import DDAG, DecisionPath, FittedDDAG, preference
from refdag.estimators.foreign import (
    indexable,
    row_count,
    rows_at,
    takes_kernel_matrix,
    unfitted,
)
from refdag.estimators.protocol import Estimator, not_fitted, warn_of_column
from refdag.estimators.training.parameters import class_positions


class DDAGClassifier(Estimator):
    """What `OneVsOneClassifier` is to Max Wins: a row takes N-1 tests, not N(N-1)/2.

    Args:
        estimator: A binary classifier or pipeline. A copy is fitted for each pair, with
            the label 1 for the class that sorts later and 0 for the other.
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit each pair on its own rows. On an error, nothing is changed.

        `sample_weight` goes to each copy's `fit`. A row of weight 0 is left out.
        """
        if isinstance(self.estimator, type) or not hasattr(self.estimator, "fit"):
            raise TypeError(
                "estimator must be a classifier such as LogisticRegression(), with its "
                f"brackets; not {self.estimator!r}"
            )
        X = indexable(X)
        warn_of_column(label_array(y))
        labels = as_labels(y, row_count(X))
        weights = (
            None if sample_weight is None else as_weights(sample_weight, len(labels))
        )
        kept = np.full(len(labels), True) if weights is None else weights > 0
        codes = np.full(len(labels), -1)
        classes, codes[kept] = encode(labels[kept])
        if len(classes) < 2:
            count = "only one class" if len(classes) else "no class"
            raise ValueError(f"y has {count}; at least two classes are needed")
        check_classes(len(classes))
        order = class_positions(self.class_order, classes, np.unique(labels))
        is_matrix = self.takes_kernel_matrix()
        tasks = [
            (self.estimator, X, codes, *pair, is_matrix, weights)
            for pair in combinations(range(len(classes)), 2)
        ]
        self.estimators_ = Workers(self.n_jobs).map(_fit_pair, tasks, "pairs")
        self.classes_, self.class_order_ = classes, classes[list(order)]
        self._codes = codes if is_matrix else None
        return self

    @property
    def dag_(self) -> DDAG:
        """The graph, with the fitted copies at its nodes."""
        classes, codes, estimators = self._fitted(), self._codes, self.estimators_
        place = dict(zip(classes, range(len(classes)), strict=True))

        def output(a: Any, b: Any, X: Any) -> Labels:
            i, j = place[a], place[b]
            if codes is not None:
                if (width := np.shape(X)[-1]) != len(codes):
                    raise ValueError(
                        f"X has {width} features, but DDAGClassifier is "
                        f"expecting {len(codes)} features as input"
                    )
                X = np.asarray(X)[:, _rows_of(codes, i, j)]
            before = i * (2 * len(classes) - i - 1) // 2
            return preference(estimators[before + j - i - 1], 0, X)

        return FittedDDAG(self.class_order_.tolist(), output)

    def predict(self, X: Any) -> Labels:
        """The class of each row. A classifier sees only the rows that reach it."""
        chosen = self.dag_.predict(X)
        return self.classes_[positions(self.classes_, chosen)]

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags = self.estimator.__sklearn_tags__().input_tags
        return tags

    def _fitted(self) -> Labels:
        if "classes_" not in vars(self):
            raise not_fitted("this DDAGClassifier is not fitted yet: call fit first")
        return self.classes_


def _rows_of(codes: Ints, a: int, b: int) -> Ints:
    return np.flatnonzero((codes == a) | (codes == b))


def _fit_pair(
    estimator: Any,
    X: Any,
    codes: Ints,
    a: int,
    b: int,
    is_matrix: bool,
    weights: Floats | None,
) -> Any:
    rows, copy = _rows_of(codes, a, b), unfitted(estimator)
    if is_matrix and np.shape(X) != (len(codes),) * 2:
        raise ValueError(
            f"a precomputed kernel must be square, not of shape {np.shape(X)}"
        )
    own = {} if weights is None else {"sample_weight": weights[rows]}
    part = np.asarray(X)[np.ix_(rows, rows)] if is_matrix else rows_at(X, rows)
    copy.fit(part, (codes[rows] == b).astype(int), **own)
    return copy
