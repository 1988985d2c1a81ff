"""Telling an id from a feature, and the ids that mark groups of rows.

In a table that is sorted by class an id predicts the class perfectly, on those rows
alone. So a column is left out if it is named as an id, or if it counts.
"""

import re
import unicodedata
from typing import NamedTuple

import numpy as np

from refdag._support.arrays import Floats, Ints

# What people, R, pandas and spreadsheets call these columns, in lower case.
_ROW_ID = re.compile(r"|id|row ?(id|names?)|unnamed \d+( \d+)?")
_ID = re.compile(r"(.* )?(id|uuid)")
_ID_IF_TEXT = re.compile(r"(.* )?(no|nr|number|key|index|row)")
_GROUP_IF_IN_RUNS = re.compile(r"(.* )?(no|nr|number|subject|patient|participant)")

_MANY = 20  # values; a column with fewer, such as a store's id, is a useful feature
_SHORTEST_COUNT = 7  # rows; fewer rise by one too easily by chance
_MOSTLY = 0.75
_NEARLY_ALL = 0.97  # of an id's values differ; a row may have been entered twice
_LARGEST_WHOLE = 2.0**53  # every float beyond this is a whole number


class Candidate(NamedTuple):
    """A column that may be an id."""

    name: str | None
    codes: Ints
    """Equal cells have equal codes. They count from 0, and skip none."""
    numbers: Floats
    """NaN where a cell holds no number."""

    @property
    def is_id(self) -> bool:
        return self._is_named_as_id or self._counts

    @property
    def leaks(self) -> bool:
        """Whether it is an id beyond doubt, which as a feature voids the bounds."""
        if self._is_named_as_id or self._rises_by_one:
            return True
        steps = np.diff(np.unique(self.numbers))
        return self._counts and bool(np.mean(steps == 1) >= _NEARLY_ALL)

    @property
    def marks_groups(self) -> bool:
        sizes = np.bincount(self.codes)
        if len(sizes) < _MANY or sizes[sizes > 1].sum() < _MANY or self._has_fractions:
            return False
        if self._is_named(_ROW_ID):  # it may count the rows of several joined files
            return not self._counts
        runs = 1 + np.count_nonzero(np.diff(self.codes))
        is_in_runs = runs == len(sizes) and not self._counts
        return self._is_named_as_id or (
            self._is_named(_GROUP_IF_IN_RUNS) and is_in_runs
        )

    def _is_named(self, form: re.Pattern[str]) -> bool:
        if self.name is None:
            return False
        name = unicodedata.normalize("NFKC", self.name)
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
        return bool(form.fullmatch(" ".join(re.findall(r"[^\W_]+", spaced))))

    @property
    def _has_fractions(self) -> bool:
        return bool((self.numbers % 1 > 0).any())

    @property
    def _is_named_as_id(self) -> bool:
        distinct, rows = int(self.codes.max()) + 1, len(self.codes)
        if self._is_named(_ROW_ID) or self._is_named(_ID):
            return not self._has_fractions and distinct >= min(_MANY, rows)
        is_text = bool(np.isnan(self.numbers).all())
        return (
            self._is_named(_ID_IF_TEXT) and is_text and distinct >= _NEARLY_ALL * rows
        )

    @property
    def _is_whole(self) -> bool:
        is_exact = bool((np.abs(self.numbers) <= _LARGEST_WHOLE).all())
        return is_exact and not self._has_fractions

    @property
    def _rises_by_one(self) -> bool:
        if len(self.numbers) < _SHORTEST_COUNT or not self._is_whole:
            return False
        is_long = self.codes.max() + 1 >= min(_MANY, len(self.codes))
        return bool(is_long and np.mean(np.diff(self.numbers) == 1) > _MOSTLY)

    @property
    def _counts(self) -> bool:
        """Whether the values rise by one, or all differ and fill much of their range.

        Measurements that lay so close together would repeat far more often.
        """
        if self._rises_by_one:
            return True
        distinct = int(self.codes.max()) + 1
        if distinct < max(_MANY, _NEARLY_ALL * len(self.codes)) or not self._is_whole:
            return False
        steps = np.diff(np.unique(self.numbers)).astype(np.int64)
        return bool(np.median(steps) == np.gcd.reduce(steps))


def outermost(columns: dict[int, Ints]) -> int | None:
    """Of these columns of groups, the one in which all the others are nested."""
    k, outer = min(columns.items(), key=lambda item: item[1].max())
    for inner in columns.values():
        if np.unique([inner, outer], axis=1).shape[1] > inner.max() + 1:
            return None
    return k
