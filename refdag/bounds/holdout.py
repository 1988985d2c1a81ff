"""The bound from held-out rows."""

import math
from typing import Any

import numpy as np

from refdag._support.arrays import Points, in_parts
from refdag._support.errors import NotCoveredError
from refdag._support.labels import as_labels
from refdag._support.points import fingerprints
from refdag._support.validation import check_count
from refdag.bounds.conditions import IID
from refdag.bounds.formulas import clopper_pearson
from refdag.bounds.result import HoldoutBound
from refdag.estimators.base import SVM
from refdag.estimators.fit import Fit
from refdag.estimators.kernels import Precomputed

_TOO_UNLIKELY = 1e-3  # how often fresh rows may be taken for training rows
_DEVIATIONS = 3  # by which the training rows may understate how often rows repeat
_UNSEEN_REPEATS = 0.1  # where none repeats, so that a single match is not damning
_SYMMETRIC = 1e-6  # a kernel matrix in float32 is, to within this


def holdout_bound(
    model: Any, X: Any, y: Any, delta: float = 0.05, *, grid_size: int = 1
) -> HoldoutBound:
    """The exact binomial bound on the error, from rows that the model has not seen.

    Returns a `HoldoutBound`, which is no guarantee if the rows include training rows.
    Only a refdag estimator can tell that they do.

    Args:
        model: Any fitted classifier or pipeline.
        X: The held-out rows.
        y: Their labels.
        delta: The chance, over those rows, that the bound is wrong.
        grid_size: The number of models that you compared on these same rows.

    >>> X, y = np.arange(200.0)[:, None], np.arange(200) > 100
    >>> model = refdag.DAGSVM(C=100).fit(X[::2], y[::2])
    >>> holdout_bound(model, X[1::2], y[1::2]).guaranteed
    True
    >>> holdout_bound(model, X, y).guaranteed
    False
    """
    if not hasattr(model, "predict"):
        raise NotCoveredError(
            f"the holdout bound needs a fitted classifier, not {model!r}"
        )
    tried, seen = check_count("grid_size", grid_size), False
    if isinstance(model, SVM):
        X, record = model.rows_of(X), model.fit_.record
        y, seen = model.labels_of(y, X.shape[0]), were_seen(model.fit_, X)
        # If the choice of settings saw other rows too, these may be them.
        tried *= record.candidates if record.validated_elsewhere else 1
    predicted = model.predict(X)
    n, bits = len(predicted), math.log2(tried)
    errors = int(np.count_nonzero(as_labels(predicted, n) != as_labels(y, n)))
    return HoldoutBound(
        value=clopper_pearson(errors, n, delta, bits=bits),
        method="holdout",
        delta=delta,
        m=n,
        bits=bits,
        assumptions=(IID, "these rows played no part in fitting the model"),
        caveats=("these rows appear to include training rows",) if seen else (),
        errors=errors,
    )


def were_seen(fit: Fit, X: Points) -> bool:
    """Whether more rows equal a training row than the data's own duplicates explain."""
    from scipy.special import bdtrc

    n, record = X.shape[0], fit.record
    is_square = isinstance(fit.model.kernel, Precomputed) and n == fit.features
    if is_square and abs(X - X.T).max() <= _SYMMETRIC * abs(X).max():
        return True
    width = fit.features if isinstance(fit.model.vectors, np.ndarray) else 1
    prints = in_parts(lambda part: fingerprints(fit.evaluator.prepared(part)), X, width)
    matches = int(np.isin(prints, record.fingerprints).sum())
    if np.array_equal(np.sort(prints), record.fingerprints):
        return True
    # A fresh row equals some training row about as often as a training row equals
    # another. Those come in pairs, which doubles the variance of their count.
    repeated = record.repeated + _DEVIATIONS * math.sqrt(2 * record.repeated)
    rate = min(1, (repeated + _UNSEEN_REPEATS) / record.rows)
    return bool(matches and bdtrc(matches - 1, n, rate) < _TOO_UNLIKELY)
