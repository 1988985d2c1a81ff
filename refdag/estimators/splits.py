"""Which rows to train on and which to hold out."""

from numbers import Integral
from typing import Any

import numpy as np

from refdag._support.arrays import Ints, Labels, Points
from refdag._support.labels import as_labels, encode
from refdag._support.points import stacked
from refdag._support.validation import as_rows, check_count

_HELD_OUT = 0.3  # as in the paper


def make_splits(
    X: Points, y: Labels, validation: Any, folds: Any, seed: int
) -> tuple[Points, Labels, list[tuple[Ints, Ints]]]:
    """All the rows, and the (train, test) indices into them."""
    n = len(y)
    if validation is not None:
        if folds is not None:
            raise ValueError("give validation or folds, not both")
        extra = as_rows(validation[0])
        if extra.shape[1] != X.shape[1]:
            raise ValueError(
                f"the validation X has {extra.shape[1]} features, not {X.shape[1]}"
            )
        y = np.concatenate([y, as_labels(validation[1], extra.shape[0])])
        return stacked([X, extra]), y, [(np.arange(n), np.arange(n, len(y)))]
    if folds is not None and not isinstance(folds, Integral):
        if given := [(np.asarray(train), np.asarray(test)) for train, test in folds]:
            return X, y, given
        raise ValueError("folds is empty")

    # Deal each class's rows out in a random order, so that every split has its share.
    codes = encode(y)[1]
    dealt = np.lexsort((np.random.default_rng(seed).random(n), codes))
    sizes = np.bincount(codes)
    turn = np.empty(n, dtype=np.intp)
    turn[dealt] = np.arange(n)
    if folds is None:
        rank = turn - (np.cumsum(sizes) - sizes)[codes]
        held = [rank < np.round(_HELD_OUT * sizes)[codes]]
    else:
        count = check_count("folds", folds, least=2)
        held = [turn % count == k for k in range(count)]
    if not all(mask.any() for mask in held):
        raise ValueError(f"{n} rows are too few to hold any out in each split")
    return X, y, [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in held]
