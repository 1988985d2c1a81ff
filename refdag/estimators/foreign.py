"""Rows and classifiers of any library that follows scikit-learn's conventions."""

import copy
from typing import Any

import numpy as np
from scipy import sparse

from refdag._support.arrays import Ints
from refdag.estimators.protocol import Estimator


def indexable(X: Any) -> Any:
    """X in a form that `rows_at` takes: a data frame stays one, and so does a list."""
    if sparse.issparse(X):
        return X.tocsr()
    return X if hasattr(X, "shape") or isinstance(X, list | tuple) else np.asarray(X)


def row_count(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def rows_at(X: Any, rows: Ints) -> Any:
    if isinstance(X, list | tuple):
        return [X[k] for k in rows.tolist()]
    if hasattr(type(X), "column_names"):  # pyarrow
        return X.take(rows)
    return getattr(X, "iloc", X)[rows]


def unfitted(estimator: Any) -> Any:
    """A copy that has the estimator's parameters, and nothing that it has learnt."""
    if isinstance(estimator, Estimator):
        return type(estimator)(**estimator.get_params(deep=False))
    if not hasattr(estimator, "get_params"):
        return copy.deepcopy(estimator)
    from sklearn.base import clone

    return clone(estimator)


def takes_kernel_matrix(estimator: Any) -> bool:
    """Whether X has a column for each training row."""
    if isinstance(estimator, Estimator):
        return estimator.takes_kernel_matrix()
    if not hasattr(estimator, "__sklearn_tags__"):
        return False
    return bool(estimator.__sklearn_tags__().input_tags.pairwise)


def part_for(estimator: Any, X: Any, rows: Ints, training_rows: Ints) -> Any:
    """These rows of X. A kernel matrix keeps only the training rows' columns."""
    part = rows_at(X, rows)
    if takes_kernel_matrix(estimator):
        return np.asarray(part)[:, training_rows]
    return part


def advice_for(model: Any) -> str:
    """What to do with a pipeline or an `SVC` where only a refdag estimator will do."""
    if isinstance(model, Estimator) and not hasattr(model, "estimator"):
        return ""
    general = " bounds.guarantee and bounds.holdout_bound take any classifier."
    if hasattr(model, "steps"):
        return (
            f"{general} If the other steps only scale the features, fit a refdag "
            "estimator with scale=True in the pipeline's place."
        )
    if hasattr(model, "support_vectors_") or hasattr(model, "decision_function_shape"):
        return (
            f"{general} Or fit refdag.DAGSVM with the same C, kernel and gamma: its "
            "pairs are an SVC's, solved exactly."
        )
    return general * hasattr(model, "fit")
