"""Counting a model's errors on held-out rows, with the rules for groups and copies.

`bounds/README.md` has the rules, and why each count is binomial.
"""

from collections import Counter
from typing import Any

import numpy as np
from scipy import sparse

from refdag._support.arrays import Bools, Floats, Ints, Labels
from refdag._support.frames import columns_of, is_frame
from refdag._support.points import fingerprints
from refdag._support.validation import as_rows
from refdag.estimators.counts import Errors

COVERAGES = (0.99, 0.95, 0.9, 0.8, 0.5)

# A threshold is raised by so much, lest rounding move a tied row across it.
_RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE = 1e-6, 1e-9


def row_hashes(X: Any) -> Labels:
    """A number for each row of any kind of X. Equal rows get the same one."""
    if is_frame(X):
        return row_hashes(np.column_stack(columns_of(X)))
    if sparse.issparse(X):
        return fingerprints(as_rows(X))
    try:
        numbers = np.asarray(X, dtype=np.float64)
    except (TypeError, ValueError):  # text, or other objects
        rows = X if isinstance(X, list | tuple) else np.asarray(X, object).tolist()
        return np.array([hash(repr(row)) for row in rows]).view(np.uint64)
    return fingerprints(numbers.reshape(len(numbers), -1))


def without_copies(hashes: Labels, training_hashes: Labels, groups: Ints) -> Bools:
    """The rows that training never saw, each in only the first group that has it."""
    _, first, which = np.unique(hashes, return_index=True, return_inverse=True)
    return np.asarray(
        ~np.isin(hashes, training_hashes) & (groups == groups[first][which])
    )


def contains_all(hashes: Labels, training_hashes: Labels) -> bool:
    """Whether every training row is among these, as often as training had it."""
    return len(hashes) >= len(training_hashes) > 0 and (
        Counter(training_hashes.tolist()) <= Counter(hashes.tolist())
    )


class HeldOutRows:
    """Rows that a model was tried on. Without groups, each is a group of its own."""

    def __init__(self, wrong: Bools, unseen: Bools, groups: Ints, seed: int) -> None:
        self._wrong, self._unseen, self._groups = wrong, unseen, groups
        self._shuffled = np.random.default_rng([seed, 1]).permutation(len(wrong))

    def errors(self, among: Bools | None = None) -> Errors:
        """On one row of each group, drawn from those that are `among` these."""
        return self._count(*self._drawn(among))

    def by_coverage(self, margins: Floats) -> list[tuple[float, float, Errors]]:
        """For each coverage: its threshold, and the errors on rows above that."""
        drawn, found = self._drawn(None), []
        descending = np.sort(margins[drawn[0]])[::-1].tolist()
        for coverage in COVERAGES:
            t = descending[round(100 * coverage) * len(descending) // 100]
            t += _RELATIVE_TOLERANCE * abs(t) + _ABSOLUTE_TOLERANCE
            threshold = float(np.nan_to_num(t))  # a margin is infinite where w = 0
            above = (rows[margins[rows] > threshold] for rows in drawn)
            found.append((coverage, threshold, self._count(*above)))
        return found

    def _drawn(self, among: Bools | None) -> tuple[Ints, Ints]:
        """A random row of each group: from all its rows, and from its unseen ones."""

        def first_of_each_group(rows: Ints) -> Ints:
            return rows[np.unique(self._groups[rows], return_index=True)[1]]

        rows = self._shuffled
        if among is not None:
            rows = rows[among[rows]]
        return first_of_each_group(rows), first_of_each_group(rows[self._unseen[rows]])

    def _count(self, rows: Ints, unseen: Ints) -> Errors:
        errors = int(self._wrong[rows].sum()), int(self._wrong[unseen].sum())
        return Errors(errors[0], len(rows), errors[1], len(unseen))


def effective_rows(groups: Ints) -> float:
    """What rows in these groups are worth, if a group's rows tell no more than one.

    This is Kish's effective sample size. For groups of equal size it is their number.
    """
    sizes = np.unique(groups, return_counts=True)[1]
    return float(sizes.sum() ** 2 / max(1, sizes @ sizes))
