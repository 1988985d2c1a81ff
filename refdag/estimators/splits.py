"""Which rows to train on and which to hold out."""

from numbers import Integral
from typing import Any

import numpy as np

from refdag._support.arrays import Bools, Ints, Labels, Points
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

    if folds is None:
        return X, y, [held_out(y, seed)]
    turn, count = _turns(encode(y)[1], seed), check_count("folds", folds, least=2)
    return X, y, [_split(turn % count == k) for k in range(count)]


def held_out(y: Labels, seed: int) -> tuple[Ints, Ints]:
    """The rows to train on, and 30 % of each class."""
    sizes = np.bincount(codes := encode(y)[1])
    rank = _turns(codes, seed) - (np.cumsum(sizes) - sizes)[codes]
    return _split(rank < np.round(_HELD_OUT * sizes)[codes])


def _turns(codes: Ints, seed: int) -> Ints:
    """Each row's place, when the classes are dealt out in turn, each at random."""
    return np.lexsort((np.random.default_rng(seed).random(len(codes)), codes)).argsort()


def _split(held: Bools) -> tuple[Ints, Ints]:
    if not held.any():
        raise ValueError(f"{len(held)} rows are too few to hold any out in each split")
    return np.flatnonzero(~held), np.flatnonzero(held)
