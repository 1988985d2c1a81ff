"""Which rows to train on and which to hold out: at random, by group or by time."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from refdag._support.arrays import Bools, Ints, Labels, Points
from refdag._support.labels import as_labels, encode, label_array, missing_among
from refdag._support.points import stacked
from refdag._support.times import as_times
from refdag._support.validation import as_rows, check_count

ROWS, GROUPS, TIME = "rows", "groups", "time"

_HELD_OUT = 0.3  # as in the paper


class Grouping(NamedTuple):
    """The rows that a split must keep together."""

    by: str
    """`GROUPS`, `TIME`, or `ROWS` where each row stands alone."""
    codes: Ints
    """Each row's group, or the rank of its time. They count from 0, and skip none."""

    @classmethod
    def of(cls, rows: int, groups: Any = None, time: Any = None) -> "Grouping":
        if groups is not None and time is not None:
            raise ValueError("give groups or time, not both")
        if groups is not None:
            # Numbered as they appear, so that renaming the groups changes no split.
            codes: dict[Any, int] = {}
            names = _one_for_each_row(GROUPS, groups, rows).tolist()
            return cls(
                GROUPS, np.array([codes.setdefault(n, len(codes)) for n in names])
            )
        if time is None:
            return cls(ROWS, np.arange(rows))
        times = _one_for_each_row(TIME, time, rows)
        if isinstance(times[0], str):
            times = as_times(times.tolist())
        return cls(TIME, np.unique(times, return_inverse=True)[1])

    @property
    def size(self) -> int:
        """How many groups, times or rows there are."""
        return int(self.codes.max()) + 1

    def keywords(self, rows: Ints) -> dict[str, Any]:
        """The argument `groups` or `time` for these rows, if there is one."""
        return {} if self.by == ROWS else {self.by: self.codes[rows]}

    def latest(self, rows: float) -> Bools:
        """The latest rows: as nearly so many as keeping equal times together allows."""
        if self.size == 1:
            raise ValueError("every row has the same time, so none is the latest")
        later = len(self.codes) - np.cumsum(np.bincount(self.codes))[:-1]
        return np.asarray(self.codes > np.abs(later - rows).argmin())


def _one_for_each_row(name: str, values: Any, rows: int) -> Labels:
    array = label_array(values)
    if array.shape != (rows,):
        raise ValueError(
            f"{name} must have a value for each of the {rows} rows, "
            f"but has shape {array.shape}"
        )
    if (missing := missing_among(array)).any():
        raise ValueError(f"{name} has a missing value at row {missing.argmax()}")
    return array


def make_splits(
    X: Points, y: Labels, grouping: Grouping, validation: Any, folds: Any, seed: int
) -> tuple[Points, Labels, list[tuple[Ints, Ints]]]:
    """All the rows, and the (train, test) indices into them."""
    if validation is None and folds is None:
        return X, y, [held_out(y, grouping, seed)]
    if validation is not None and folds is not None:
        raise ValueError("give validation or folds, not both")
    if isinstance(folds, Integral):
        count = check_count("folds", folds, least=2)
        return X, y, _cross_validation(y, grouping, count, seed)
    if grouping.by != ROWS:
        raise ValueError(f"{grouping.by} would have no effect on a split that you give")
    if folds is not None:
        if given := [(np.asarray(train), np.asarray(test)) for train, test in folds]:
            return X, y, given
        raise ValueError("folds is empty")

    n, extra = len(y), as_rows(validation[0])
    if extra.shape[1] != X.shape[1]:
        raise ValueError(
            f"the validation X has {extra.shape[1]} features, not {X.shape[1]}"
        )
    y = np.concatenate([y, as_labels(validation[1], extra.shape[0])])
    return stacked([X, extra]), y, [(np.arange(n), np.arange(n, len(y)))]


def held_out(y: Labels, grouping: Grouping, seed: int) -> tuple[Ints, Ints]:
    """The rows to train on, and 30 %: of each class, of the groups, or the latest."""
    if grouping.by == TIME:
        return _split(grouping.latest(_HELD_OUT * len(y)), grouping)
    codes = encode(y)[1]
    turn = _turns(codes, grouping, seed)
    if grouping.by == GROUPS:  # evenly spaced turns, as a class may have few groups
        held = np.round(_HELD_OUT * (turn + 1)) > np.round(_HELD_OUT * turn)
        return _split(held, grouping)
    sizes = np.bincount(codes)
    rank = turn - (np.cumsum(sizes) - sizes)[codes]
    return _split(rank < np.round(_HELD_OUT * sizes)[codes], grouping)


def _cross_validation(
    y: Labels, grouping: Grouping, folds: int, seed: int
) -> list[tuple[Ints, Ints]]:
    """Stratified folds. In time, each stretch of rows is predicted from all before."""
    if grouping.by != TIME:
        turn = _turns(encode(y)[1], grouping, seed)
        return [_split(turn % folds == k, grouping) for k in range(folds)]
    stretch = sum(
        grouping.latest(len(y) * k / (folds + 1)) for k in range(1, folds + 1)
    )
    return [
        (np.flatnonzero(stretch < k), np.flatnonzero(stretch == k))
        for k in np.unique(stretch)[1:]
    ]


def _turns(classes: Ints, grouping: Grouping, seed: int) -> Ints:
    """The place of each row's group, when the groups are dealt out class by class.

    The order within a class is random. A group counts for the class of its first row.
    """
    first_rows = np.unique(grouping.codes, return_index=True)[1]
    chance = np.random.default_rng(seed).random(grouping.size)
    return np.lexsort((chance, classes[first_rows])).argsort()[grouping.codes]


def _split(held: Bools, grouping: Grouping) -> tuple[Ints, Ints]:
    if held.all() or not held.any():
        raise ValueError(
            f"{grouping.size} {grouping.by} are too few to hold any out in each split"
        )
    return np.flatnonzero(~held), np.flatnonzero(held)
