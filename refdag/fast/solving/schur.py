"""From a warm start to the optimum on the rows that are in any doubt.

Every array has a leading axis over problems. A step Δ must keep Σβ, so one row, the
*anchor*, takes minus the sum of the others' steps. Substituting that moves the origin
of feature space to the anchor a. The objective then gains gᵀΔ - ½·ΔᵀHΔ, where

    H_ij = K_ij - K_ia - K_aj + K_aa,    g_i = gradient_i - gradient_a.

The rows F that are clearly free are eliminated by a Schur complement. A step Δ_T of the
undecided rows is best met by Δ_F = z - Z·Δ_T, with H_FF·[Z, z] = [H_FT, g_F]. That
leaves a small QP for CVXOPT: minimise

    ½·Δ_Tᵀ·(H_TT - H_TF·Z)·Δ_T - (g_T - H_TF·z)ᵀ·Δ_T,    subject to ΣΔ_F + ΣΔ_T = 0.

If a row was misjudged, active-set steps go on from the same factor of H_FF.
"""

from collections.abc import Iterator
from contextlib import nullcontext, suppress

import numpy as np

from refdag._support.arrays import EPS, Bools, Floats, Index, Ints, times
from refdag._support.limits import check_working_rows, has_room_for_systems
from refdag._support.threads import helped_by, spread
from refdag.fast.solving import active_set, reduced_qp
from refdag.fast.solving.box import Box
from refdag.fast.solving.cholesky import independent, solve_factored
from refdag.fast.solving.interior import BoxQP
from refdag.fast.solving.kernel_matrix import KernelMatrix
from refdag.reference.certificate import ROUNDING

_CLEAR = 12.0  # a free row's share of a typical α that one unit of violation may cost
_COVERED = 0.7  # the share of problems whose undecided rows all go to CVXOPT
_FEWEST_UNDECIDED, _MOST_UNDECIDED = 1, 10  # beside the anchor; the cost is cubic
_NEARLY_UNDECIDED = 2  # times the violation: rows at a bound that may yet have to move
_MOST_STACKED = 32  # free rows, whose solution costs less than a call from Python
_RIDGE = 16 * EPS  # keeps a singular system solvable, within the allowance
_STACK_ENTRIES = 2**20  # of all the matrices for one call to CVXOPT


def optimise(
    matrix: KernelMatrix,
    rows: Ints,
    y: Floats,
    box: Box,
    beta: Floats,
    gradient: Floats,
    tolerance: Floats,
) -> Floats:
    """Each problem's optimum, unless a row far from the margin was misjudged."""
    certainty, violation = _certainty(box, beta, gradient)
    better, free = beta.copy(), box.is_free(beta)
    sizes = free.sum(axis=1) + min(y.shape[1], _MOST_UNDECIDED)

    def solve_stack(own: Ints) -> None:
        slots, used, f, t = _layout(certainty[own], violation[own], free[own])
        places = own[:, None] * y.shape[1] + slots
        start, points = beta.take(places) * used, rows.take(places)
        part = Box(*np.where(used, [box.lower.take(places), box.upper.take(places)], 0))
        check_working_rows(f)

        held = beta[own]
        held[np.arange(len(own))[:, None], slots] = 0
        H = matrix.squares(points)
        g = y.take(places) - matrix.sums_at(points, rows[own], held) - times(H, start)
        g -= g[:, f, None].copy()
        size = active_set.centre(H, f)

        length = np.sqrt(np.abs(matrix.diagonal[rows[own]]))
        total = np.vecdot(length, np.abs(beta[own]))[:, None]
        rounding = ROUNDING * total * np.take_along_axis(length, slots, 1)
        stack = _Stack(H, size, g, part, start, f - used[:, :f].sum(axis=1), f)
        moved = stack.by_cvxopt(t, violation[own])
        moved = stack.corrected(moved, active_set.aim(tolerance[own] + rounding))
        better.put(places[used], moved[used])

    # Threads would hold several stacks' matrices at once.
    with nullcontext() if has_room_for_systems(sizes) else helped_by(1):
        spread(solve_stack, _stacks(sizes))
    return box.balanced(box.snapped(better))


def _certainty(box: Box, beta: Floats, gradient: Floats) -> tuple[Floats, Floats]:
    """The error in y·f(x) that would change each row's state; and β's own violation."""
    at_least, at_most = box.bias_limits(beta, gradient)
    floor, ceiling = at_least.max(-1, keepdims=True), at_most.min(-1, keepdims=True)
    free, room = box.is_free(beta), box.room(beta)
    typical = room.sum(-1, keepdims=True) / free.sum(-1, keepdims=True)
    bias = (floor + ceiling) / 2
    slack = np.minimum(bias - at_least, at_most - bias)
    violation = np.maximum(floor - ceiling, 0)
    return np.where(free, room / (_CLEAR * typical), slack), violation


def _stacks(sizes: Ints) -> Iterator[Ints]:
    """The problems, in runs whose matrices have about one size."""
    left = np.argsort(-sizes, kind="stable")
    while len(left):
        own, left = np.split(left, [1 + _STACK_ENTRIES // sizes[left[0]] ** 2])
        yield own


def _layout(
    certainty: Floats, violation: Floats, free: Bools
) -> tuple[Ints, Bools, int, int]:
    """Each problem's rows as [padding, F, anchor, undecided, nearly undecided].

    Also which of those are used, the anchor's place, and where the undecided end. One
    that is not used repeats the anchor, whose row of H is zero.
    """
    (count, n), each = free.shape, np.arange(len(free))[:, None]
    needed = np.sort((certainty <= violation).sum(axis=1))[int(_COVERED * count)]
    u = min(n - 1, int(np.clip(needed, _FEWEST_UNDECIDED, _MOST_UNDECIDED)))
    near = (certainty <= _NEARLY_UNDECIDED * violation).sum(axis=1).max()
    near = min(near, active_set.candidates_for(int(free.sum(axis=1).max())))
    # The anchor is the most surely free row, or else the least certain of all.
    anchor = np.where(free, certainty, -1 / _CLEAR - np.abs(certainty)).argmax(axis=1)[
        :, None
    ]
    certainty[each, anchor] = -np.inf
    doubtful = active_set.least(certainty, 1 + max(u, near))
    free[each, doubtful[:, : u + 1]] = False
    f = int(free.sum(axis=1).max())
    clear = np.argsort(free, axis=1, kind="stable")[:, n - f :]
    can_move = certainty[each, doubtful] < np.inf
    used = np.hstack([free[each, clear], ~free[each, doubtful] & can_move])
    return np.where(used, np.hstack([clear, doubtful]), anchor), used, f, f + u + 1


class _Stack:
    """The problems on those rows, each with the factor of its H_FF."""

    def __init__(
        self,
        H: Floats,
        size: Floats,
        g: Floats,
        box: Box,
        beta: Floats,
        padding: Ints,
        f: int,
    ) -> None:
        self._H, self._size, self._g, self._box, self._beta = H, size, g, box, beta
        self._padding, self._f = padding.tolist(), f
        self._bases: dict[int, tuple[Index, Floats]] = {}

    def _basis(self, k: int) -> tuple[Index, Floats]:
        """The rows of F that are independent, and their factor."""
        if k not in self._bases:
            F = slice(self._padding[k], self._f)
            self._bases[k] = independent(self._H[k, F, F], self._size[k, F])
        return self._bases[k]

    def _solve_free(self, right: Floats) -> Floats:
        """H_FF⁻¹·right. A free row that depends on the others is held where it is."""
        f, solved = self._f, np.zeros(right.shape)
        if f <= _MOST_STACKED < len(right):  # a ridge serves, and saves a call for each
            ridge = _RIDGE * self._size[:, :f, None] + np.finfo(float).tiny
            return np.linalg.solve(self._H[:, :f, :f] + ridge * np.eye(f), right)
        for k, first in enumerate(self._padding):
            basis, L = self._basis(k)
            solved[k, first:][basis] = solve_factored(L, right[k, first:][basis])
        return solved

    def by_cvxopt(self, t: int, violation: Floats) -> Floats:
        """β, moved as far as it may towards CVXOPT's answer on the first t rows."""
        H, g, box, beta = self._H, self._g, self._box, self._beta
        F, T = slice(self._f), slice(self._f, t)
        solved = self._solve_free(np.concatenate([H[:, F, T], g[:, F, None]], axis=2))
        reduced, sums = H[:, T, F] @ solved, solved.sum(axis=1)
        lower, upper = box.lower[:, T] - beta[:, T], box.upper[:, T] - beta[:, T]
        P, q = H[:, T, T] - reduced[..., :-1], reduced[..., -1] - g[:, T]
        qp = BoxQP(P, q, lower, upper, 1 - sums[:, :-1], -sums[:, -1])
        aim = beta.copy()
        with suppress(np.linalg.LinAlgError):  # a singular face has no one Newton point
            step = reduced_qp.solve(qp, violation)
            aim[:, F] += solved[..., -1] - times(solved[..., :-1], step)
            aim[:, T] = np.where(step == lower, box.lower[:, T], beta[:, T] + step)
            aim[:, T] = np.where(step == upper, box.upper[:, T], aim[:, T])

        step = aim - beta
        reach = (np.where(step > 0, box.upper, box.lower) - beta) / step
        length = reach.min(axis=1, where=step != 0, initial=1, keepdims=True)
        moved = np.where(length < 1, beta + length * step, aim)
        keeps_sum = np.abs(step.sum(axis=1)) <= ROUNDING * np.abs(aim).sum(axis=1)
        is_better = keeps_sum & (active_set.gain(H, g, length * step) >= 0)
        return np.where(is_better[:, None], np.clip(moved, box.lower, box.upper), beta)

    def corrected(self, beta: Floats, tolerance: Floats) -> Floats:
        """β after active-set steps, in the problems where these rows call for them."""
        g = self._g - times(self._H, beta - self._beta)
        for k in np.flatnonzero(self._box.conflict(beta, g, tolerance) > 0).tolist():
            (basis, L), first = self._basis(k), self._padding[k]
            order = active_set.basis_first(basis, self._f - first, g.shape[1] - first)
            own = k, first + order
            H = active_set.reordered(self._H[k, first:, first:], order)
            work = H, L, self._size[own], g[own], self._box[own], beta[own]
            moved, _ = active_set.improve(*work, tolerance[own])
            if active_set.gain(H, g[own], moved - beta[own]) >= 0:
                beta[own] = moved
        return beta
