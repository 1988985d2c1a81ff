"""The search for one problem's optimum, a working set at a time.

The code works in β = y·α, which keeps the labels out of the matrix: minimise
½·βᵀKβ - yᵀβ over a box, subject to Σβ = 0. The residual is y - Kβ.
"""

from collections.abc import Generator
from contextlib import suppress
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from refdag._support.arrays import Floats, Ints
from refdag.fast.solving.active_set import exchange
from refdag.fast.solving.box import Box
from refdag.fast.solving.cache import CachedRows
from refdag.fast.solving.cholesky import solve_factored
from refdag.fast.solving.gram import Gram
from refdag.fast.solving.smo import descend
from refdag.fast.solving.undecided import certainty, decide
from refdag.fast.solving.working_set import (
    WorkingSet,
    candidates,
    candidates_for,
    least,
)
from refdag.reference.certificate import ROUNDING, TOLERANCE, Problem

Proposals = Generator[tuple[Floats, float], tuple[Floats, Floats], None]
"""Yields (α, bias). For one that fails, it is sent each row's y·f(x) and allowance."""

_SAFETY = 4  # the search aims this many times below what the certificate allows
_FEWEST_UNDECIDED = 4  # so that CVXOPT has some on each side to choose from
_MOST_UNDECIDED = 24  # rows that CVXOPT takes at hardly more than its fixed cost
_NEARLY_UNDECIDED = 2  # times the guess's violation: rows that may yet have to move
_PROPOSALS = 8  # the third is nearly always right, if any is
_IDLE_ROUNDS = 20  # that gain only rounding, before the certificate is asked anyway
_ROWS_PER_ROUND = 4  # a round settles dozens, so with more rounds α is unbounded


class _State(NamedTuple):
    beta: Floats
    basis: Ints | None
    """Free rows that are known to be independent."""
    bias: float


class Search:
    """One problem's kernel values, and the search for its optimum at any C."""

    def __init__(self, problem: Problem) -> None:
        self._y, self._gram = problem.y, Gram(problem.kernel, problem.X)
        self._length = np.sqrt(np.abs(self._gram.diagonal))

    @cached_property
    def _rows_for_guessing(self) -> CachedRows:
        return CachedRows(self._gram.in_float32())

    @cached_property
    def _exact_rows(self) -> CachedRows:
        return CachedRows(self._gram)

    def proposals(
        self, C: Floats, start: Floats | None, screen: bool, decided: bool
    ) -> Proposals:
        """`start` is any α near the optimum; `decided` says that CVXOPT has seen it."""
        y, box = self._y, Box.of(self._y, C)
        beta = box.balanced(y * np.minimum(0 if start is None else start, C))
        try:
            if decided:
                state = self._finished(box, _State(beta, None, 0))
            elif screen:
                guess, residual = descend(self._rows_for_guessing, y, box, beta)
                state = self._first_round(box, box.balanced(guess), residual)
            else:
                state = self._first_round(box, beta, y - self._times(beta))
            for _ in range(_PROPOSALS):
                margins, allowed = yield np.abs(state.beta), state.bias
                residual = y * (1 - margins) + state.bias
                state = self._rounds(box, state, residual, allowed)
        except ArithmeticError:
            return

    def _first_round(self, box: Box, beta: Floats, approximate: Floats) -> _State:
        """From a guess and its approximate residual: CVXOPT, then exchanges."""
        sure, violation = certainty(box, beta, approximate)
        clear = box.is_free(beta)
        nearest = least(sure, candidates_for(int(clear.sum())))
        nearest = nearest[(box.lower < box.upper)[nearest]]
        size = np.clip(np.sum(sure <= violation), _FEWEST_UNDECIDED, _MOST_UNDECIDED)
        undecided, rest = nearest[:size], nearest[size:]
        rest = rest[~clear[rest] & (sure[rest] <= _NEARLY_UNDECIDED * violation)]
        clear[undecided] = False
        others = np.append(undecided, rest)
        work = WorkingSet(self._gram, np.flatnonzero(clear), others, sift=True)

        rows, f, held = work.rows, work.anchor, beta.copy()
        held[rows], own, start = 0, box[rows], beta[rows]
        support = np.flatnonzero(held)
        target = self._y[rows] - self._gram.times(support, held[support], rows)
        g = target - work.times(start)
        g -= g[f]
        decided = f + int(clear.any()) + len(undecided)
        moved = _by_cvxopt(work, g, own, start, decided, violation)
        tolerance = self._tolerance(TOLERANCE, beta)[rows]
        moved, basic = exchange(
            work, g - work.H @ (moved - start), own, moved, tolerance
        )

        beta = beta.copy()
        if work.gain(g, moved - start) >= 0:
            beta[rows] = moved
            beta = box.balanced(box.snapped(beta))
        # Rows that CVXOPT left free belong to the next basis, if they can.
        is_whole = not (own.is_free(moved) & ~basic).any()
        state = _State(beta, rows[basic] if is_whole else None, 0)
        if not own.is_free(beta[rows]).any():  # every row has a say in the bias
            return self._finished(box, state)
        residual = target - work.times(beta[rows])
        return state._replace(bias=_bias(own, beta[rows], residual, tolerance))

    def _finished(self, box: Box, state: _State) -> _State:
        allowed = _SAFETY * self._tolerance(TOLERANCE, state.beta)
        return self._rounds(box, state, self._y - self._times(state.beta), allowed)

    def _rounds(
        self, box: Box, state: _State, residual: Floats, allowed: Floats
    ) -> _State:
        """Exchange rows until none breaks its condition, from an exact residual."""
        beta, basis, _ = state
        recent: Ints = np.arange(0)
        idle, most = 0, None
        for rounds in count():
            tolerance = self._tolerance(allowed, beta - state.beta)
            at_least, at_most = box.bias_limits(beta, residual)
            conflict = (at_least - tolerance).max() - (at_most + tolerance).min()
            spent = (
                idle > _IDLE_ROUNDS
                or rounds > _IDLE_ROUNDS + len(beta) // _ROWS_PER_ROUND
            )
            if spent or not conflict > 0:
                break

            free = box.is_free(beta)
            members = np.flatnonzero(free) if basis is None else basis[free[basis]]
            if not len(members):
                members = np.array([(at_least - tolerance).argmax()])
            bias = residual[members[tolerance[members].argmin()]]
            broken = np.array([at_least - bias, bias - at_most]) - tolerance
            broken[:, members] = -np.inf
            others = candidates(broken, recent, candidates_for(len(members)))
            work = WorkingSet(self._gram, members, others, sift=basis is None)

            rows, new = work.rows, beta.copy()
            g = residual[rows] - residual[rows[work.anchor]]
            new[rows], basic = exchange(
                work, g, box[rows], beta[rows], tolerance[rows], most
            )
            step = new[rows] - beta[rows]
            is_rounding = bool(np.abs(step).sum() <= ROUNDING * np.abs(beta).sum())
            if is_rounding or work.gain(g, step) > 0:
                new = box.balanced(box.snapped(new))
                residual = residual - self._times(new - beta)
                recent = np.append(rows[step != 0], recent)[: len(rows)]
                idle += is_rounding
                beta, basis, most = new, rows[basic], most and 2 * most
            else:  # the tableau lost its digits: trust it for fewer steps
                idle, basis, most = idle + 1, None, max(2, (most or len(rows)) // 4)
            del work
        return _State(beta, basis, _bias(box, beta, residual, tolerance))

    def _times(self, beta: Floats) -> Floats:
        support = np.flatnonzero(beta)
        return self._exact_rows.times(support, beta[support])

    def _tolerance(self, allowed: Floats | float, moved: Floats) -> Floats:
        """What each row is granted, with a bound on the rounding of later moves."""
        rounding = ROUNDING * (self._length @ np.abs(moved)) * self._length
        return np.asarray((allowed + rounding) / _SAFETY)


def _by_cvxopt(
    work: WorkingSet, g: Floats, box: Box, beta: Floats, size: int, violation: Floats
) -> Floats:
    """β, moved as far as it may towards CVXOPT's answer on the first `size` rows."""
    part, aim = slice(size), beta.copy()
    with suppress(np.linalg.LinAlgError):  # a singular face has no one Newton point
        aim[part] = decide(
            work.H[None, part, part],
            g[None, part],
            box[None, part],
            beta[None, part],
            work.anchor,
            lambda right: solve_factored(work.L, right[0])[None],
            violation[None],
        )[0]
    step = aim - beta
    reach = (np.where(step > 0, box.upper, box.lower) - beta) / step
    length = reach[step != 0].min(initial=1)
    keeps_sum = abs(step.sum()) <= ROUNDING * np.abs(aim).sum()
    if not (keeps_sum and work.gain(g, length * step) >= 0):
        return beta
    return aim if length == 1 else np.clip(beta + length * step, box.lower, box.upper)


def _bias(box: Box, beta: Floats, residual: Floats, tolerance: Floats) -> float:
    """The bias that the free rows fix, or else the middle of the interval left open."""
    at_least, at_most = box.bias_limits(beta, residual)
    if (free := box.is_free(beta)).any():
        bias = np.average(residual[free], weights=tolerance[free] ** -2.0)
    else:
        bias = (at_least.max() + at_most.min()) / 2
    # Rounding hits some rows harder than others: the bias must suit the precise ones.
    return float(
        np.clip(bias, (at_least - tolerance).max(), (at_most + tolerance).min())
    )
