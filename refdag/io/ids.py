"""Telling a column that numbers the rows from a feature.

In a table that is sorted by class an id predicts the class perfectly, on those rows
alone. So it is left out, by its name or by its values.
"""

import math
import re
import unicodedata

import numpy as np
from scipy.special import gammaln

from refdag._support.arrays import Floats
from refdag.recipes.cells import Cells

# What people, R, pandas and spreadsheets call an id, with the least share of its values
# that must differ. A subject's id may come back for each of a few visits.
_NAMES = {
    re.compile(r"id|row ?(id|names?)|unnamed \d+( \d+)?"): 0,
    re.compile(r"(.* )?(id|uuid|no|nr)|.* number"): 1 / 3,
    re.compile(r"(.* )?(key|index|row)|"): 0.9,
}

_NEARLY_ALL = 0.9  # of an id's values differ; a row may have been entered twice
_FEW = 10  # distinct values that repeat are a feature, unless the name is beyond doubt
_CHANCE = 1e-3  # that some measurement in a table is taken for an id by its values
_WHOLE = 2.0**53  # every float beyond this is a whole number


def is_named_as_id(name: str | None, cells: Cells, column: int) -> bool:
    """Whether a column's name says so, and its values do not speak against it."""
    if name is None:
        return False
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    words = " ".join(re.findall(r"[^\W_]+", spaced.casefold()))
    shares = [share for form, share in _NAMES.items() if form.fullmatch(words)]
    if not shares or (cells.numbers[:, column] % 1 > 0).any():
        return False
    distinct = len(cells.texts(column)[0])
    is_few = shares[0] and distinct <= _FEW and distinct < len(cells.lines)
    return not is_few and distinct >= shares[0] * len(cells.lines)


def numbering_columns(X: Floats) -> list[int]:
    """The columns of whole numbers that repeat too seldom to be measurements.

    The first column also counts if it only rises or only falls.
    """
    n, d = X.shape
    limit, found = math.log(_CHANCE / d), []
    whole = ((np.round(X) == X) & (np.abs(X) <= _WHOLE)).all(axis=0)
    for k in np.flatnonzero(whole).tolist():
        gaps = np.diff(np.unique(X[:, k])).astype(np.int64)
        if len(gaps) < max(1, _NEARLY_ALL * n - 1):
            continue
        in_order = k == 0 and abs(np.sign(np.diff(X[:, k])).sum()) == n - 1
        in_order &= math.log(2 / _CHANCE) < gammaln(n + 1)  # and not by chance
        if in_order or _log_chance(gaps // np.gcd.reduce(gaps), n) < limit:
            found.append(k)
    return found


def _log_chance(gaps: Floats, n: int) -> float:
    """That n independent draws, as close together as these, repeat as seldom."""
    distinct = len(gaps) + 1
    repeats = n - distinct
    # The values that there are to draw from. Random gaps have a median of ln 2 times
    # their mean, and a median is not misled by the gaps between blocks of ids.
    values = min(float(gaps.sum()) + 1, distinct * float(np.median(gaps)) / math.log(2))
    all_new = np.log1p(-np.arange(distinct) / values).sum()
    which = gammaln(n + 1) - gammaln(distinct + 1) - gammaln(repeats + 1)
    return float(all_new + which + repeats * math.log(distinct / values))
