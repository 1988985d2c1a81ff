"""A first guess by sequential minimal optimisation, in float32.

A step raises one β and lowers another, chosen as by Fan, Chen and Lin (JMLR 6, 2005).
Its guesses are sparse even where the optimum is far from unique.
"""

from typing import Any

import numpy as np
from scipy.linalg import blas

from refdag._support.arrays import Floats, Ints, times
from refdag._support.limits import check_working_rows
from refdag.fast.solving.box import Box
from refdag.fast.solving.cache import CachedRows

TARGET = 0.01
"""The KKT violation at which the active set is all but known."""

_FINEST = 1e-5  # the least violation that float32 can be asked for
_TYPICAL_SUM = 10  # of an output's terms, in units of the largest
_BLOCK = 224  # rows whose three float32 tables stay in a core's own cache
_FIRST_ROWS = 32  # a side, in the first round, when all rows are equally wrong
_BLOCK_GAIN = 0.3  # a block is left once its violation has shrunk by this factor
_OVERSHOOT = 1.3  # over-relaxation, as in SOR
_FLATTEST = 1e-5  # curvature below this share of K_ii is rounding
_FLOAT32_NOISE = 1e-6  # of a residual, as a share of ‖β‖·max K_ii
_FIRST_STEPS = 1000  # about the fixed cost of a round of the active-set method
_STEPS_PER_VECTOR = 8  # about the cost of its bringing one row to a bound
_ENTRIES_PER_STEP = 25  # of its factor and tableau, that cost as much as a step here
_CHEAP_BASIS = 400  # rows; with more, a misjudged one is worth a finer guess
_STILL_GOING = 2 / 3  # of the problems, below which the finished ones are dropped
_RECHECK = 1.25  # the growth of the free rows at which the memory is checked again
_FEWEST_IN_STEP = 10  # problems; fewer are finished sooner one by one


def _target(box: Box, diagonal: Floats, target: float) -> Floats:
    """A small C makes all outputs nearly equal, and they must still be told apart."""
    reach = _TYPICAL_SUM * (box.upper - box.lower).max(axis=-1) * diagonal.max(axis=-1)
    return np.asarray(np.fmax(_FINEST, target * np.fmin(1, reach)))


def _budget(support: int, free: int) -> float:
    """The steps that cost about what the active-set method would need from here."""
    return _FIRST_STEPS + _STEPS_PER_VECTOR * support + free**2 / _ENTRIES_PER_STEP


def descend(
    rows: CachedRows, y: Floats, box: Box, beta: Floats
) -> tuple[Floats, Floats]:
    """A better feasible β for one problem, and its residual y - Kβ.

    Each round takes a block of the rows that break the KKT conditions most, moves pairs
    of them until the block is much improved, and then updates every row's residual.
    """
    gram, start, beta = rows.source, beta, beta.copy()
    coarsest = float(_target(box, gram.diagonal, TARGET))
    longest = float(gram.diagonal.max())
    support = np.flatnonzero(beta)
    residual = y - rows.times(support, beta[support])
    block: Ints = np.arange(0)
    steps = rounds = checked = 0
    while True:
        at_least, at_most = box.bias_limits(beta, residual)
        violation = at_least.max() - at_most.min()
        if not np.isfinite(violation):
            return start, y
        free = box.is_free(beta)
        if (margin_rows := int(np.count_nonzero(free))) > checked * _RECHECK:
            check_working_rows(checked := margin_rows)
        noise = _FLOAT32_NOISE * longest * np.sqrt(beta @ beta)
        spent = steps > _budget(int(np.count_nonzero(beta)), margin_rows)
        finer = min(1, _CHEAP_BASIS / max(1, margin_rows)) ** 2
        target = max(_FINEST, coarsest * finer)
        if spent or violation < max(target, noise):
            return beta, residual

        rounds += 1
        block = _next_block(at_least, at_most, block[free[block]], rounds)
        K = gram.block(block, block)
        goal = max(target / 2, _BLOCK_GAIN * violation)
        problem = K, residual[block], box[block], beta[block]
        moved, taken = _move_pairs(*problem, goal, 2 * len(K))
        steps += max(taken, _BLOCK // 4)
        change = moved - beta[block]
        beta[block] = moved
        residual -= rows.times(block[change != 0], change[change != 0])


def _next_block(at_least: Floats, at_most: Floats, free: Ints, rounds: int) -> Ints:
    """The worst rows on each side, then the newest free rows of the last block."""
    if len(at_least) <= _BLOCK:
        return np.arange(len(at_least))
    kept = free[: _BLOCK // 2]
    at_least[kept], at_most[kept] = -np.inf, np.inf
    each = min((_BLOCK - len(kept)) // 2, _FIRST_ROWS * rounds)
    chosen = np.zeros(len(at_least), dtype=bool)
    chosen[np.argpartition(-at_least, each)[:each]] = True
    chosen[np.argpartition(at_most, each)[:each]] = True
    chosen[kept] = False
    return np.concatenate([chosen.nonzero()[0], kept])


def _move_pairs(
    K: Floats, residual: Floats, box: Box, start: Floats, goal: float, most: int
) -> tuple[Floats, int]:
    """Raise one β and lower another, repeatedly. Return β and the number of steps.

    This is the innermost loop of a fit, so it is written for few NumPy calls a step.
    """
    n = len(start)
    half = K.diagonal() * (0.5 + _FLATTEST) + np.finfo(K.dtype).tiny
    # nearness[i, j] = √2/‖x_i - x_j‖ in feature space
    nearness = half[:, None] - K
    nearness += half
    np.abs(nearness, out=nearness)
    np.divide(1, np.sqrt(nearness, out=nearness), out=nearness)

    limits = np.concatenate(box.bias_limits(start, residual), dtype=K.dtype)
    at_least, at_most, gain = limits[:n], limits[n:], np.empty(n, K.dtype)
    cells: Any = limits.data  # reads and writes one entry faster than NumPy does
    scalar = np.empty((), K.dtype)
    twice = np.concatenate([K, K], axis=1)
    beta, lower, upper = start.tolist(), box.lower.tolist(), box.upper.tolist()
    axpy = blas.saxpy if K.dtype == np.float32 else blas.daxpy
    steps = 0
    for steps in range(most):  # noqa: B007
        i = int(at_least.argmax())
        high = scalar[()] = cells[i]
        near = nearness[i]
        np.multiply(np.subtract(scalar, at_most, gain), near, gain)
        j = int(gain.argmax())
        low = cells[n + j]
        if not high - low > goal and not high - at_most.item(at_most.argmin()) > goal:
            break
        rise, fall = upper[i] - beta[i], beta[j] - lower[j]
        step = gain.item(j) * near.item(j) * (_OVERSHOOT / 2)
        if step >= rise or step >= fall:
            step = min(rise, fall)
        beta[i] = beta[i] + step if step < rise else upper[i]
        beta[j] = beta[j] - step if step < fall else lower[j]
        # A row that has moved can move back; one that has met its bound cannot go on.
        cells[n + i], cells[j] = high, low
        if step == rise:
            cells[i] = -np.inf
        if step == fall:
            cells[n + j] = np.inf
        axpy(twice[i], limits, 2 * n, -step)
        axpy(twice[j], limits, 2 * n, step)
    return np.clip(beta, box.lower, box.upper), steps


def descend_together(
    K: Floats, y: Floats, box: Box, start: Floats, target: float, steps: int
) -> Floats:
    """The same for many small problems, a step of each at once while that pays."""
    n, beta = y.shape[1], start.copy()
    diagonal = K.diagonal(axis1=1, axis2=2)
    goal = _target(box, diagonal, target) / 2
    residual = (y - times(K, beta) if beta.any() else y).astype(np.float32)
    half = (diagonal * (0.5 + _FLATTEST)).astype(np.float32) + np.finfo(np.float32).tiny
    # Added to the residual, these give each row's limits on the bias.
    no_rise, no_fall = np.array(box.bias_limits(beta, np.zeros(1)), np.float32)
    rows, flat = K.astype(np.float32).reshape(-1, n), beta.ravel()
    lower, upper = box.lower.ravel(), box.upper.ravel()
    first = here = n * np.arange(len(y))  # of each problem: in K, and among those going
    while steps and len(first) >= _FEWEST_IN_STEP:
        steps -= 1
        gain = residual + no_rise
        i = gain.argmax(axis=1)
        gain = gain.take(here + i)[:, None] - residual
        gain -= no_fall
        K_i = rows.take(first + i, axis=0)
        curvature = half - K_i
        curvature += half.take(here + i)[:, None]
        np.abs(curvature, out=curvature)
        j = (gain / np.sqrt(curvature)).argmax(axis=1)
        gap = gain.take(here + j)
        going = gap > goal

        up, down = first + i, first + j
        rise, fall = upper[up] - flat[up], flat[down] - lower[down]
        step = gap / curvature.take(here + j) * (_OVERSHOOT / 2)
        step = np.where(going, np.minimum(step, np.minimum(rise, fall)), 0)
        flat[up] = raised = np.where(step < rise, flat[up] + step, upper[up])
        flat[down] = lowered = np.where(step < fall, flat[down] - step, lower[down])
        for own, row, value in ((here + i, up, raised), (here + j, down, lowered)):
            no_rise.put(own, np.where(value < upper[row], 0, -np.inf))
            no_fall.put(own, np.where(value > lower[row], 0, np.inf))
        K_i -= rows.take(down, axis=0)
        K_i *= step.astype(np.float32)[:, None]
        residual -= K_i

        if (count := np.count_nonzero(going)) < _STILL_GOING * len(going):
            kept = (a[going] for a in (residual, half, no_rise, no_fall, first, goal))
            residual, half, no_rise, no_fall, first, goal = kept
            here = here[:count]
    for k, own, aim in zip(first // n, residual, goal, strict=True) if steps else ():
        beta[k], _ = _move_pairs(rows[k * n :][:n], own, box[k], beta[k], aim, steps)
    return np.clip(beta, box.lower, box.upper)
