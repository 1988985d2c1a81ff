"""A primal active-set method on one working set. No step raises the objective.

The basis moves towards its Newton point until a bound stops it, and that row leaves.
Once it is there, the row that breaks its KKT condition most moves until its gradient is
0, and enters, or until some row meets a bound. Other rows stay where they are, even
between their bounds. So the basis never becomes singular, and a sparse β stays sparse.
"""

import numpy as np

from refdag._support.arrays import EPS, Bools, Floats, Index, Ints, times
from refdag.fast.solving.box import Box
from refdag.fast.solving.tableau import Tableau
from refdag.reference.certificate import LARGEST_VIOLATION

_SAFETY = 4  # the solver aims this many times below what the certificate allows
_STEPS_PER_ROW = 3  # before rounding in the tableau calls for a fresh factor
_TINY = 1e-200  # in place of no room or curvature; a step over it stays finite
_FLAT = 1e-9  # of a row's size: the curvature lent to a basis of two equal points
_CANDIDATES = 128  # beside the basis, so that a step's arithmetic equals its calls
_BASIS_PER_CANDIDATE = 4  # a larger basis gets more, as its factor is dearer to renew
_WORST_SHARE = 0.3  # of the candidates; the worst rows tend to be one cluster


def aim(allowed: Floats) -> Floats:
    """The solver's tolerance for rows that the certificate allows so much."""
    return np.minimum(allowed, LARGEST_VIOLATION) / _SAFETY


def centre(K: Floats, anchor: int) -> Floats:
    """Turn K into H, in place. Returns the scale of each row's rounding errors."""
    size = np.abs(K.diagonal(axis1=-2, axis2=-1))
    K -= K[..., :, anchor, None].copy()
    K -= K[..., anchor, None, :].copy()
    return np.asarray(size + size[..., anchor, None])


def gain(H: Floats, g: Floats, step: Floats) -> Floats:
    """By how much a step that keeps Σβ improves the objective."""
    return np.asarray(np.vecdot(step, g - times(H, step) / 2))


def candidates_for(basis: int) -> int:
    """How many other rows to work on, beside a basis of this size."""
    return _CANDIDATES + basis // _BASIS_PER_CANDIDATE


def least(values: Floats, count: int) -> Ints:
    """The places of the `count` least values on the last axis, least first."""
    count = min(count, values.shape[-1])
    places = np.argpartition(values, count - 1)[..., :count]
    order = np.argsort(np.take_along_axis(values, places, -1), kind="stable")
    return np.take_along_axis(places, order, -1)


def working_set(
    box: Box,
    beta: Floats,
    gradient: Floats,
    tolerance: Floats,
    basis: Ints | None,
    recent: Ints,
) -> tuple[Ints, Ints]:
    """The free rows of the last basis, or else all free rows; and the candidates.

    Those are the rows that break their condition most, a spread of other such rows, and
    rows that moved recently. Rising and falling rows each get half of the places.
    """
    (at_least, at_most), free = box.bias_limits(beta, gradient), box.is_free(beta)
    members = np.flatnonzero(free) if basis is None else basis[free[basis]]
    if not len(members):
        members = np.array([(at_least - tolerance).argmax()])
    bias = gradient[members[tolerance[members].argmin()]]
    broken = np.array([at_least - bias, bias - at_most]) - tolerance
    broken[:, members] = -np.inf
    chosen, each = [recent[:_CANDIDATES]], candidates_for(len(members)) // 2
    for side in broken:
        wrong = least(-side, max(each, int(np.count_nonzero(side > 0))))
        top = int(each * _WORST_SHARE)
        stride = max(1, (len(wrong) - top) // (each - top))
        chosen += wrong[:top], wrong[top::stride][: each - top]
    rows = np.unique(np.concatenate(chosen))
    return members, rows[broken[:, rows].max(axis=0) > -np.inf]


def basis_first(basis: Index, f: int, n: int) -> Ints:
    """An order for n rows, of whose first f only the `basis` stay before the anchor."""
    if isinstance(basis, slice):
        return np.arange(n)
    dependent = np.delete(np.arange(f), basis)[: candidates_for(f)]
    return np.concatenate([basis, np.arange(f, n), dependent])


def reordered(H: Floats, order: Ints) -> Floats:
    is_same = np.array_equal(order, np.arange(len(H)))
    return H if is_same else H.take(order, axis=0).take(order, axis=1)


def improve(
    H: Floats,
    L: Floats,
    size: Floats,
    g: Floats,
    box: Box,
    beta: Floats,
    tolerance: Floats,
    most: int | None = None,
) -> tuple[Floats, Bools]:
    """A better β after at most `most` steps, and its basis.

    The rows are in the order [F, anchor, others], and H_FF = L·Lᵀ. H and g are as in
    `schur.py`, and `size` is what `centre` gave.
    """
    method = _Method(Tableau(H, L), len(L) + 1, size, g, box, beta, tolerance)
    for _ in range(min(most or _STEPS_PER_ROW * len(g), method.tableau.most_sweeps)):
        if not method.step():
            break
    return np.clip(method.beta, box.lower, box.upper), method.basic > 0


class _Method:
    def __init__(
        self,
        tableau: Tableau,
        members: int,
        size: Floats,
        g: Floats,
        box: Box,
        beta: Floats,
        tolerance: Floats,
    ) -> None:
        self.tableau, self.beta = tableau, beta.copy()
        self._box, self._size, self._tolerance = box, size, tolerance
        self._members = members
        self.basic = (np.arange(len(g)) < self._members).astype(float)
        newton = self.tableau.response(g, 0)
        # The step that the basis has still to take, and the others' gradients after it.
        self._pending: Floats | None = newton * self.basic
        self._gradient = newton * (1 - self.basic)
        # Added to ± a gradient, these give how far a row's condition is broken.
        self._rising = np.where(
            (beta < box.upper) & (self.basic == 0), -tolerance, -np.inf
        )
        self._falling = np.where(
            (beta > box.lower) & (self.basic == 0), -tolerance, -np.inf
        )
        self._moving: int | None = None

    def step(self) -> bool:
        """Take one. False if nothing is left to do, or the tableau has broken down."""
        if self._pending is not None:
            return self._towards_newton_point(self._pending)
        if self._moving is None:
            broken = np.maximum(
                self._rising + self._gradient, self._falling - self._gradient
            )
            self._moving = int(broken.argmax())
            if not broken.item(self._moving) > 0:
                return False
        return self._move(self._moving)

    def _towards_newton_point(self, pending: Floats) -> bool:
        i, reach = self._blocker(pending)
        if reach >= 1 or self._members == 1:
            self.beta += pending * (self._members > 1)
            self._pending = None
            return True
        self.beta += reach * pending
        pending *= 1 - reach
        column = self._leave(i, rose=pending[i] > 0)
        force = -pending[i] / column[i]
        self._gradient += column * force * (1 - self.basic)
        self._gradient[i] = force
        self._pending = (pending + column * force) * self.basic
        return bool(column[i] < 0)

    def _move(self, j: int) -> bool:
        column, force = self.tableau.column(j), self._gradient.item(j)
        flattest = (EPS if self._members > 1 else _FLAT) * self._size.item(j) + _TINY
        column[j] = max(column.item(j), flattest)
        sign, full = 1.0 if force > 0 else -1.0, abs(force) / column.item(j)
        direction = column * self.basic
        change = column - direction  # of the gradients, for each unit that row j rises
        direction *= -sign
        direction[j] = sign
        if self._members == 1:  # the anchor cannot leave before another row has entered
            self._pending, i, reach = direction * full, j, np.inf
        else:
            i, reach = self._blocker(direction)
            self.beta += direction * min(full, reach)
        self._gradient -= change * (sign * min(full, reach))
        if full < reach:
            self._enter(j, column)
        elif i == j:
            self._settle(j, rose=force > 0)
            self._moving = None
        else:
            self._rising[j] = self._falling[j] = -self._tolerance[j]
            return bool(self._leave(i, rose=direction[i] > 0)[i] < 0)
        return True

    def _blocker(self, direction: Floats) -> tuple[int, float]:
        """The first row to meet a bound along a direction, and how soon."""
        room = np.where(direction > 0, self._box.upper, self._box.lower)
        room -= self.beta
        speed = np.abs(direction) / np.maximum(np.abs(room), _TINY)
        i = int(speed.argmax())
        return i, 1 / speed.item(i) if speed.item(i) > 0 else np.inf

    def _enter(self, j: int, column: Floats) -> None:
        self.basic[j], self._gradient[j], self._moving = 1, 0, None
        self._rising[j] = self._falling[j] = -np.inf
        self._members += 1
        self.tableau.sweep(j, column)

    def _leave(self, i: int, rose: bool) -> Floats:
        """Take row i out of the basis, and return its column before that."""
        column = self.tableau.column(i)
        self._settle(i, rose)
        self.basic[i] = 0
        self._members -= 1
        self.tableau.sweep(i, column)
        return column

    def _settle(self, k: int, rose: bool) -> None:
        """Put row k on the bound that it has met."""
        self.beta[k] = self._box.upper[k] if rose else self._box.lower[k]
        self._rising[k] = -np.inf if rose else -self._tolerance[k]
        self._falling[k] = -self._tolerance[k] if rose else -np.inf
