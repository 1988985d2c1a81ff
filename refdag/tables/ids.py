"""Telling an id from a feature, and the ids that mark groups of rows.

In a table that is sorted by class an id predicts the class perfectly, on those rows
alone. So a column is left out if it is named as an id, or if it counts.
"""

import re

import numpy as np

from refdag._support.arrays import Ints, Labels
from refdag.tables.cells import factorized, folded

# What people, R, pandas and spreadsheets call these columns, in lower case.
_ROW_ID = re.compile(r"|id|row ?(id|names?)|unnamed \d+( \d+)?")
_ID = re.compile(rf"{_ROW_ID.pattern}|(.* )?(id|uuid)")
_ID_IF_TEXT = re.compile(r"(.* )?(no|nr|number|key|index|row)")
_GROUP_IF_IN_RUNS = re.compile(r"(.* )?(no|nr|number|subject|patient|participant)")

_MANY = 20  # values; a column with fewer, such as a store's id, is a useful feature
_SHORTEST_COUNT = 7  # rows; fewer rise by one too easily by chance
_MOSTLY = 0.75
_NEARLY_ALL = 0.97  # of an id's values differ; a row may have been entered twice


class Candidate:
    """A column of text or of whole numbers, which may be an id."""

    def __init__(self, name: str | None, values: Labels) -> None:
        spaced = re.sub(
            r"(?<=[a-z])(?=[A-Z])", " ", "unknown" if name is None else name
        )
        self._name = " ".join(re.findall(r"[^\W_]+", folded(spaced)))
        self._values, n, is_text = values, len(values), values.dtype.hasobject
        distinct = np.arange(len(set(values))) if is_text else np.unique(values)
        self._is_many = len(distinct) >= _MANY
        all_differ = len(distinct) >= _NEARLY_ALL * n
        is_long = self._is_many or len(distinct) == n

        self._is_named = is_long and bool(_ID.fullmatch(self._name))
        if is_text:
            self._is_named |= all_differ and bool(_ID_IF_TEXT.fullmatch(self._name))
        rises = fills = is_consecutive = False
        if not is_text and is_long and n >= _SHORTEST_COUNT:
            rises = bool(np.mean(np.diff(values) == 1) > _MOSTLY)
            if self._is_many and all_differ and np.abs(values).max() < 2**53:
                # Measurements that lay so close together would repeat far more often.
                steps = np.diff(distinct).astype(np.int64)
                fills = bool(np.median(steps) == np.gcd.reduce(steps))
                is_consecutive = bool(np.mean(steps == 1) >= _NEARLY_ALL)
        self._counts = rises or fills
        self.is_id = self._is_named or self._counts
        self.is_surely_id = self._is_named or rises or is_consecutive

    def groups(self) -> Ints | None:
        """Each row's group, if this column marks groups."""
        in_runs_only = bool(_GROUP_IF_IN_RUNS.fullmatch(self._name))
        if not self._is_many or not (self._is_named or in_runs_only):
            return None
        # A patient's id may run from 1 to 60 for each visit, and still marks groups.
        if self._counts and (in_runs_only or _ROW_ID.fullmatch(self._name)):
            return None
        sizes = np.bincount(codes := factorized(self._values))
        if in_runs_only and np.count_nonzero(np.diff(codes)) >= len(sizes):
            return None
        return codes if sizes[sizes > 1].sum() >= _MANY else None


def outermost(columns: dict[int, Ints]) -> int | None:
    """Of these columns of groups, the one in which all the others are nested."""
    for k, outer in sorted(columns.items(), key=lambda item: item[1].max()):
        pairs = (len(set(zip(inner, outer, strict=True))) for inner in columns.values())
        if list(pairs) == [inner.max() + 1 for inner in columns.values()]:
            return k
    return None
