"""The bound from held-out rows."""

import math
from typing import Any

import numpy as np

from refdag.arrays import Points, batches
from refdag.bounds.conditions import IID, covered
from refdag.bounds.formulas import clopper_pearson
from refdag.bounds.result import HoldoutBound
from refdag.estimators.base import SVM
from refdag.kernels import Precomputed
from refdag.labels import as_labels
from refdag.model.model import Model
from refdag.points import row_keys
from refdag.validation import as_rows, check_count

_TOO_UNLIKELY = 1e-3


def holdout_bound(
    model: SVM, X: Any, y: Any, delta: float = 0.05, *, grid_size: int = 1
) -> HoldoutBound:
    """The exact binomial bound on the error, from rows that the model has not seen.

    `grid_size` is the number of models that you compared on these same rows.
    """
    fitted = covered(model, SVM, "the holdout bound", "a refdag estimator").model_
    predicted = model.predict(X)
    n = len(predicted)
    errors = int(np.count_nonzero(predicted != as_labels(y, n)))
    # If `select` was given a validation set, these rows may be it.
    tried = fitted.record.candidates if fitted.record.validated_elsewhere else 1
    bits = math.log2(check_count("grid_size", grid_size) * tried)
    seen = _were_seen(fitted, as_rows(X))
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


def _were_seen(model: Model, X: Points) -> bool:
    """Whether more rows equal a support vector than the data's own twins explain."""
    from scipy.special import bdtrc

    n, record = X.shape[0], model.record
    if isinstance(model.kernel, Precomputed):
        return bool(n == model.features and abs(X - X.T).max() <= 1e-6 * abs(X).max())
    vectors = set(row_keys(model.vectors))
    parts = batches(n, model.features)
    matches = sum(
        key in vectors for p in parts for key in row_keys(model.prepared(X[p]))
    )
    # A fresh row equals some training row about as often as a training row has a twin.
    twin_rate = min(1, (record.repeated + 0.1) / record.rows)
    return bool(matches and bdtrc(matches - 1, n, twin_rate) < _TOO_UNLIKELY)
