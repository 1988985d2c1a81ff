"""Fitting any kind of classifier on a part of the rows."""

from typing import Any

import numpy as np

from refdag._support.arrays import Ints, Labels
from refdag._support.errors import NotCoveredError
from refdag._support.labels import as_labels, encode
from refdag._support.validation import check_count
from refdag.estimators.foreign import (
    indexable,
    row_count,
    rows_at,
    takes_kernel_matrix,
    unfitted,
)
from refdag.estimators.pairwise import DAGSVM

_SECOND_SHARE = 0.2  # of the rows


class _Constant:
    """In place of a model whose rows all have one class."""

    def __init__(self, label: Labels) -> None:
        self._label = label

    def predict(self, X: Any) -> Labels:
        return self._label.repeat(row_count(X))


class Trainer:
    """Fits and applies any kind of classifier on some of the rows."""

    def __init__(self, estimator: Any, X: Any, y: Any) -> None:
        if isinstance(estimator, type) or not (
            hasattr(estimator, "fit") or callable(estimator)
        ):
            raise NotCoveredError(
                "this needs a classifier such as DAGSVM(), with its brackets, or a "
                f"function from (X, y) to a fitted model; not {estimator!r}"
            )
        self._estimator, self._X = estimator, indexable(X)
        self._is_matrix = takes_kernel_matrix(estimator)
        self.y = as_labels(y, row_count(self._X))
        self.classes = encode(self.y)[0]

    def split(self, seed: int) -> tuple[Ints, Ints]:
        """By chance alone: a split by class would depend on the rows' values."""
        n = len(self.y)
        shuffled = np.random.default_rng(check_count("seed", seed, 0)).permutation(n)
        if not (held := round(_SECOND_SHARE * n)):
            raise ValueError(f"{n} rows are too few to hold a fifth of them back")
        return shuffled[held:], shuffled[:held]

    def first_model(self, rows: Ints) -> Any:
        is_constant = len(set(self.y[rows])) == 1
        return _Constant(self.y[rows[:1]]) if is_constant else self.fit(rows)

    def fit(self, rows: Ints) -> Any:
        X, y = self._part(self._X, rows, rows), self.y[rows]
        if not hasattr(self._estimator, "fit"):
            if not hasattr(model := self._estimator(X, y), "predict"):
                raise TypeError(
                    f"the function must return a fitted model, not {model!r}"
                )
            return model
        model = unfitted(self._estimator)
        if isinstance(model, DAGSVM) and model.class_order is not None:
            absent = set(self.classes) - set(y)
            model.class_order = [c for c in model.class_order if c not in absent]
        model.fit(X, y)
        return model

    def predict(self, model: Any, fitted_on: Ints, rows: Ints, X: Any = None) -> Labels:
        part = self._part(self._X if X is None else X, rows, fitted_on)
        return as_labels(model.predict(part), len(rows))

    def _part(self, X: Any, rows: Ints, fitted_on: Ints) -> Any:
        part = rows_at(X, rows)
        return np.asarray(part)[:, fitted_on] if self._is_matrix else part
