"""A warm start by sequential minimal optimisation (SMO), for many problems at once.

Each round picks a working set in every problem, improves β on it in float32, and
updates every row's gradient. A step raises one β and lowers another, chosen as by Fan,
Chen and Lin (JMLR 6, 2005). The result is sparse even where the optimum is not unique.

Steps see the kernel as D_ij = ½·‖φ(x_i) - φ(x_j)‖², which is half their curvature.
Using -D for K shifts all the gradients alike, and only their differences matter.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy.linalg import blas

from refdag._support.arrays import CACHE_ENTRIES, Bools, Floats, Ints, batches, times
from refdag._support.limits import check_working_rows
from refdag._support.threads import spread
from refdag.fast.solving.box import Box
from refdag.fast.solving.cache import KernelCache
from refdag.fast.solving.kernel_matrix import KernelMatrix

_TARGET = 0.01  # the KKT violation at which the active set is all but known
_FINEST = 1e-5  # the least violation that float32 can be asked for
_FLOAT32_NOISE = 1e-6  # of a gradient, as a share of ‖β‖·max K_ii
_FEW_FREE = 800  # rows; with more, a misjudged one is worth a lower target
_FAR = np.float32(1e30)  # in place of infinity, which may not be multiplied by 0

# A working set has some rows to start with, and more for each support vector.
_FIRST_ROWS, _ROWS_PER_VECTOR = 48, 0.8
_MOST_TOGETHER, _MOST_ALONE = 160, 256
_WHOLE = 2  # times a working set's size, up to which a problem is taken whole
_GAIN = 0.05  # a working set is left once its violation has shrunk by this factor
_OVERSHOOT = 1.3  # over-relaxation, as in SOR
_FLATTEST = 1e-5  # curvature below this share of K_ii is rounding
_FEWEST_TOGETHER = 12  # problems; fewer are finished sooner one by one
_STILL_GOING = 0.7  # of the problems, below which the finished ones are dropped
_STRAGGLERS = 0.15  # of the problems, which go on in the next round

# SMO stops once it has cost what the active-set method would need from there, in steps:
_FIRST_STEPS = 1000  # its fixed cost,
_STEPS_PER_VECTOR = 8  # that of bringing one row to a bound,
_ENTRIES_PER_STEP = 25  # and that of its factor.
_RECHECK = 1.25  # the growth of the free rows at which the memory is checked again


def warm_start(
    cache: KernelCache, problems: Ints, rows: Ints, y: Floats, box: Box, start: Floats
) -> tuple[Floats, Floats]:
    """A better feasible β for each problem, and its gradient plus a constant."""
    beta, gradient = start.copy(), y.astype(np.float32)
    if beta.any():
        gradient -= cache.times(problems, rows, beta)
    longest = cache.matrix.diagonal[rows].max(axis=1)
    live, steps, checked = np.arange(len(y)), np.zeros(len(y)), 0
    no_rise, no_fall = _barriers(box, beta)
    recent: Ints = np.zeros((len(y), 0), dtype=np.intp)
    while True:
        own = live if len(live) < len(y) else slice(None)
        high, low = gradient[own] - no_rise[own], gradient[own] + no_fall[own]
        violation, free = high.max(axis=1) - low.min(axis=1), high == low
        on_margin, vectors = free.sum(axis=1), (beta[own] != 0).sum(axis=1)
        if on_margin.max() > checked * _RECHECK:
            check_working_rows(checked := int(on_margin.max()))
        finer = (_FEW_FREE / np.maximum(_FEW_FREE, on_margin)) ** 2
        target = np.maximum(_FINEST, _TARGET * finer)
        noise = _FLOAT32_NOISE * longest[own] * np.sqrt(np.vecdot(beta[own], beta[own]))
        budget = _FIRST_STEPS + _STEPS_PER_VECTOR * vectors
        going = steps[own] < budget + on_margin**2 / _ENTRIES_PER_STEP
        going &= violation > np.maximum(target, noise)
        if not len(live := live[going]):
            break

        is_together = len(live) >= _FEWEST_TOGETHER
        size = _FIRST_ROWS + int(_ROWS_PER_VECTOR * vectors[going].mean())
        size = min(size, _MOST_TOGETHER) if is_together else min(2 * size, _MOST_ALONE)
        size = size if _WHOLE * size < y.shape[1] else y.shape[1]
        kept = _newest_free(recent[going], free[going], size // 2)
        recent = _working_sets(high[going], low[going], kept, size)
        places = live[:, None] * y.shape[1] + recent
        points, before = rows.take(places), beta.take(places)
        part = Box(box.lower.take(places), box.upper.take(places))
        is_whole = size == y.shape[1]
        goal = np.maximum(target / 2, 0 if is_whole else _GAIN * violation)[going]
        D = _distances(cache.matrix, points)
        method = _together if is_together else _one_by_one
        after, taken = method(D, gradient.take(places), part, before, goal)
        steps[live] += np.maximum(taken, recent.shape[1] / 4)
        beta.put(places, after)
        for barriers, new in zip(
            (no_rise, no_fall), _barriers(part, after), strict=True
        ):
            barriers.put(places, new)
        if is_whole:
            gradient[live] += times(D, (after - before).astype(np.float32))
        else:
            gradient[live] -= cache.times(problems[live], points, after - before)

    overflowed = ~np.isfinite(gradient.sum(axis=1) + beta.sum(axis=1))
    beta[overflowed], gradient[overflowed] = 0, y[overflowed]
    return beta, gradient.astype(np.float64)


def _barriers(box: Box, beta: Floats) -> tuple[Floats, Floats]:
    """A vast number for each row that cannot rise; and for each that cannot fall."""
    return (beta >= box.upper) * _FAR, (beta <= box.lower) * _FAR


def _newest_free(recent: Ints, free: Bools, most: int) -> Ints:
    """Of each last working set, which has its newest rows first, those to keep."""
    each = np.arange(len(free))[:, None]
    is_free = free[each, recent]
    count = min(most, np.count_nonzero(is_free) // len(free))
    return recent[each, np.argsort(~is_free, axis=1, kind="stable")[:, :count]]


def _working_sets(high: Floats, low: Floats, kept: Ints, size: int) -> Ints:
    """The rows that break the KKT conditions most, on each side; and the kept ones."""
    (count, n), new = high.shape, (size - kept.shape[1]) // 2
    if size == n:
        return np.broadcast_to(np.arange(n), high.shape)
    # Ties are broken at random, since neighbouring rows are alike.
    chosen, each, noise = kept, np.arange(count)[:, None], _noise(n)
    for scores in (noise - high, low + noise):
        scores[each, chosen] = np.inf
        chosen = np.hstack([np.argpartition(scores, new, axis=1)[:, :new], chosen])
    return chosen


@lru_cache(maxsize=1)
def _noise(n: int) -> Floats:
    return np.random.default_rng(0).random(n, dtype=np.float32) * np.float32(_FINEST)


def _distances(matrix: KernelMatrix, points: Ints) -> Floats:
    """D on each working set. Its diagonal is a little above 0."""
    count, n = points.shape
    half = matrix.diagonal[points] * (0.5 + _FLATTEST) + np.finfo(np.float32).tiny
    D = np.empty((count, n, n), np.float32)

    def fill(part: slice) -> None:
        K = matrix.blocks(points[part], points[part])
        K -= half[part, None]
        K -= half[part, :, None]
        np.abs(K, out=D[part])

    spread(fill, batches(count, n * n, CACHE_ENTRIES))
    return D


def _together(
    D: Floats, gradient: Floats, box: Box, beta: Floats, goal: Floats
) -> tuple[Floats, Ints]:
    """Steps in all the problems at once. Returns β, and how many each took."""
    count, n = beta.shape
    D, live, taken = D.reshape(-1, n), np.arange(count), np.zeros(count, dtype=int)
    # The room of each row to rise, and then to fall.
    rooms, steps = np.array([box.upper - beta, beta - box.lower]), 0
    signs = np.array([[-1.0], [-1], [1], [1]])
    while len(live) > _STRAGGLERS * count and steps < 3 * n:
        room = rooms.take(live, axis=1)
        no_rise, no_fall = barriers = (room <= 0) * _FAR
        first, here = n * live, n * np.arange(len(live))
        # Where row i rises and j falls, and where each could go back.
        ends = here + no_rise.size * np.array([[0], [1], [1], [0]])
        chosen, gap = np.empty(ends.shape, np.intp), np.empty_like(gradient)
        going = np.ones(len(live), dtype=bool)
        while np.count_nonzero(going) >= _STILL_GOING * len(live) and steps < 3 * n:
            i = np.subtract(gradient, no_rise, out=gap).argmax(axis=1)
            top = gap.take(here + i)[:, None]
            np.subtract(top, np.add(gradient, no_fall, out=gap), out=gap)
            D_i = D.take(first + i, axis=0)
            gain = np.sqrt(D_i)
            j = np.divide(gap, gain, out=gain).argmax(axis=1)
            widest = gap.take(here + j)
            going = widest > goal

            chosen[::2], chosen[1::2] = i, j
            chosen += ends
            left = room.take(chosen)
            step = np.fmax(widest, 0) * (_OVERSHOOT / 2) / D_i.take(here + j)
            step = np.minimum(step, np.minimum(left[0], left[1]))
            left += signs * step
            room.put(chosen, left)
            barriers.put(chosen, (left <= 0) * _FAR)
            D_i -= D.take(first + j, axis=0)
            D_i *= step.astype(np.float32)[:, None]
            gradient += D_i
            steps += 1
        rooms[:, live], taken[live] = room, steps
        live, gradient, goal = live[going], gradient[going], goal[going]
    rise, fall = rooms
    return np.where(rise < fall, box.upper - rise, box.lower + fall), taken


def _one_by_one(
    D: Floats, gradient: Floats, box: Box, beta: Floats, goal: Floats
) -> tuple[Floats, Ints]:
    """The same steps, in one problem after another."""
    after, taken = zip(
        *map(_steps, D, gradient, box.lower, box.upper, beta, goal.tolist()),
        strict=True,
    )
    return np.clip(after, box.lower, box.upper), np.array(taken)


def _steps(
    D: Floats, gradient: Floats, least: Floats, most: Floats, start: Floats, goal: float
) -> tuple[list[float], int]:
    """This is the innermost loop of a fit, so it is written for few NumPy calls."""
    n, nearness = len(D), np.reciprocal(np.sqrt(D))
    no_rise, no_fall = _barriers(Box(least, most), start)
    both = np.concatenate([gradient - no_rise, gradient + no_fall])
    high, low, gain = both[:n], both[n:], np.empty(n, np.float32)
    cells: Any = both.data  # reads and writes one entry faster than NumPy does
    scalar, twice = np.empty((), np.float32), np.concatenate([D, D], axis=1)
    beta, lower, upper = start.tolist(), least.tolist(), most.tolist()
    for steps in range(3 * n):
        i = int(high.argmax())
        top = scalar[()] = cells[i]
        near = nearness[i]
        np.multiply(np.subtract(scalar, low, gain), near, gain)
        j = int(gain.argmax())
        bottom = cells[n + j]
        if not top - bottom > goal and not top - low.item(low.argmin()) > goal:
            return beta, steps
        rise, fall = upper[i] - beta[i], beta[j] - lower[j]
        step = gain.item(j) * near.item(j) * (_OVERSHOOT / 2)
        if step >= rise or step >= fall:
            step = min(rise, fall)
        beta[i] = beta[i] + step if step < rise else upper[i]
        beta[j] = beta[j] - step if step < fall else lower[j]
        # A row that has moved can move back; one that has met its bound cannot go on.
        cells[n + i], cells[j] = top, bottom
        if step == rise:
            cells[i] = -np.inf
        if step == fall:
            cells[n + j] = np.inf
        blas.saxpy(twice[i], both, 2 * n, step)
        blas.saxpy(twice[j], both, 2 * n, -step)
    return beta, 3 * n
