"""Some rows of a problem, with their kernel values and the factor of their basis."""

import numpy as np

from refdag._support.arrays import Floats, Ints
from refdag._support.limits import check_working_rows
from refdag.fast.solving.cholesky import factor, independent
from refdag.fast.solving.gram import Gram
from refdag.fast.solving.undecided import centre

_CANDIDATES = 128  # beside the basis, so that a step's arithmetic equals its calls
_BASIS_PER_CANDIDATE = 4  # a larger basis gets more, as its factor is dearer to renew
_WORST_SHARE = 0.3  # of the candidates; the worst rows tend to be one cluster


class WorkingSet:
    """`rows` in the order [F, anchor, others], where F and the anchor are the basis.

    H is their kernel matrix about the anchor, and H_FF = L·Lᵀ. With `sift`, members
    that depend on the rest are no part of the basis. Without any member, the first of
    the others is the anchor.
    """

    def __init__(self, gram: Gram, members: Ints, others: Ints, sift: bool) -> None:
        check_working_rows(len(members))
        rows, f = np.append(members, others), max(0, len(members) - 1)
        # An anchor far longer than another row would drown that row's digits.
        shortest = gram.diagonal[rows[: f + 1]].argmin()
        rows[[shortest, f]] = rows[[f, shortest]]
        H = np.empty((len(rows), len(rows)))
        gram.fill(H, rows, rows)
        anchor_row, size = H[f].copy(), np.abs(H.diagonal()) + abs(H[f, f])
        centre(H, f)
        if not sift:
            self.L = factor(H[:f, :f], size[:f])
        else:
            kept, self.L = independent(H[:f, :f], size[:f])
            if not np.array_equal(kept, np.arange(f)):
                dependent = np.setdiff1d(np.arange(f), kept)[: candidates_for(f)]
                order = np.concatenate([kept, np.arange(f, len(rows)), dependent])
                rows, anchor_row, size = rows[order], anchor_row[order], size[order]
                H = H[np.ix_(order, order)]
        self.rows, self.H, self.size, self._anchor_row = rows, H, size, anchor_row
        self.anchor = len(self.L)

    def times(self, beta: Floats) -> Floats:
        """K·β, on these rows."""
        a = self._anchor_row
        return np.asarray(self.H @ beta + (a - a[self.anchor]) * beta.sum() + a @ beta)

    def gain(self, g: Floats, step: Floats) -> float:
        """By how much a step that keeps Σβ lowers the objective."""
        return float(step @ (g - self.H @ step / 2))


def candidates_for(basis: int) -> int:
    """How many other rows to work on, beside a basis of this size."""
    return _CANDIDATES + basis // _BASIS_PER_CANDIDATE


def least(values: Floats, count: int) -> Ints:
    """The places of the `count` least values, least first."""
    count = min(count, len(values))
    places = np.argpartition(values, count - 1)[:count]
    return np.asarray(places[np.argsort(values[places], kind="stable")])


def candidates(broken: Floats, recent: Ints, count: int) -> Ints:
    """The rows that break their condition most, a spread of others, and recent ones.

    `broken` has a row for rising and one for falling, with -inf for what is not to be
    chosen. Each gets its share, as no β can rise unless another falls.
    """
    chosen, each = [recent[:_CANDIDATES]], count // 2
    for side in broken:
        wrong = least(-side, max(each, int(np.count_nonzero(side > 0))))
        top = int(each * _WORST_SHARE)
        stride = max(1, (len(wrong) - top) // (each - top))
        chosen += wrong[:top], wrong[top::stride][: each - top]
    rows = np.unique(np.concatenate(chosen))
    return np.asarray(rows[broken[:, rows].max(axis=0) > -np.inf])
