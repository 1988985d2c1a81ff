"""A primal active-set method on one working set. No step raises the objective.

The basis moves towards its Newton point until a bound stops it, and that row leaves.
Once it is there, the row that breaks its KKT condition most moves until its residual is
0, and enters, or until some row meets a bound. Other rows stay where they are, even
between their bounds. So the basis never becomes singular, and a sparse β stays sparse.
"""

import numpy as np

from refdag._support.arrays import EPS, Bools, Floats
from refdag.fast.solving.box import Box
from refdag.fast.solving.tableau import Tableau
from refdag.fast.solving.working_set import WorkingSet

_STEPS_PER_ROW = 3  # before rounding in the tableau calls for a fresh factor
_TINY = 1e-200  # in place of no room or curvature; a step over it stays finite
_FLAT = 1e-9  # of a row's size: the curvature lent to a basis of two equal points


def exchange(
    work: WorkingSet,
    g: Floats,
    box: Box,
    beta: Floats,
    tolerance: Floats,
    most: int | None = None,
) -> tuple[Floats, Bools]:
    """A better β after at most `most` steps, and its basis.

    g is each row's residual, less the anchor's.
    """
    method = _Method(work, g, box, beta, tolerance)
    for _ in range(min(most or _STEPS_PER_ROW * len(g), method.tableau.most_sweeps)):
        if not method.step():
            break
    return np.clip(method.beta, box.lower, box.upper), method.basic > 0


class _Method:
    def __init__(
        self, work: WorkingSet, g: Floats, box: Box, beta: Floats, tolerance: Floats
    ) -> None:
        self.tableau, self.beta = Tableau(work.H, work.L), beta.copy()
        self._box, self._size, self._tolerance = box, work.size, tolerance
        self._members = work.anchor + 1
        self.basic = (np.arange(len(g)) < self._members).astype(float)
        newton = self.tableau.response(g, 0)
        # The step that the basis has still to take, and the others' residuals after it.
        self._pending: Floats | None = newton * self.basic
        self._residual = newton * (1 - self.basic)
        # Added to ± a residual, these give how far a row's condition is broken.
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
                self._rising + self._residual, self._falling - self._residual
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
        self._residual += column * force * (1 - self.basic)
        self._residual[i] = force
        self._pending = (pending + column * force) * self.basic
        return bool(column[i] < 0)

    def _move(self, j: int) -> bool:
        column, force = self.tableau.column(j), self._residual.item(j)
        flattest = (EPS if self._members > 1 else _FLAT) * self._size.item(j) + _TINY
        column[j] = max(column.item(j), flattest)
        sign, full = 1.0 if force > 0 else -1.0, abs(force) / column.item(j)
        direction = column * self.basic
        change = column - direction  # of the residuals, for each unit that row j rises
        direction *= -sign
        direction[j] = sign
        if self._members == 1:  # the anchor cannot leave before another row has entered
            self._pending, i, reach = direction * full, j, np.inf
        else:
            i, reach = self._blocker(direction)
            self.beta += direction * min(full, reach)
        self._residual -= change * (sign * min(full, reach))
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
        self.basic[j], self._residual[j], self._moving = 1, 0, None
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
