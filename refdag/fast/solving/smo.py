"""An approximate solution by sequential minimal optimisation, in float32.

Each round takes a block of the rows that break the KKT conditions most, moves pairs
of them until the block is much improved, and then updates every row's residual with
one matrix product. The pair is chosen as by Fan, Chen and Lin (JMLR 6, 2005).
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import blas

from refdag._support.arrays import Floats, Ints
from refdag._support.limits import check_working_rows
from refdag.fast.solving.cache import CachedGram
from refdag.fast.solving.subproblem import Box

_TARGET = 0.01  # the KKT violation at which the active set is all but known
_BLOCK = 224  # rows whose three float32 tables stay in a core's own cache
_FIRST_ROWS = 32  # a side, in the first round, when all rows are equally wrong
_BLOCK_GAIN = 0.3  # a block is left once its violation has shrunk by this factor
_OVERSHOOT = 1.3  # over-relaxation, as in SOR
_FLOAT32_NOISE = 1e-6  # of a residual, as a share of ‖β‖·max K_ii
_FLATTEST = 1e-5  # curvature below this share of K_ii is rounding

Budget = Callable[[int, int], float]
"""The steps allowed, given the numbers of support vectors and of free ones."""


def descend(
    gram: CachedGram, y: Floats, box: Box, beta: Floats, budget: Budget
) -> tuple[Floats, Floats, bool]:
    """A better feasible β, its residual y - Kβ, and whether it met the target."""
    start, beta = beta, beta.copy()
    longest = float(gram.diagonal.max())
    matrix: CachedGram | None = None
    block: Ints = np.arange(0)
    steps = rounds = 0
    while True:
        precise = _FLOAT32_NOISE * longest * np.sqrt(beta @ beta) > _TARGET
        if matrix is None or (precise and matrix is not gram):
            matrix = gram if precise else gram.single_precision()
            support = np.flatnonzero(beta)
            residual = y - matrix.times(support, beta[support])

        at_least, at_most = box.bias_limits(beta, residual)
        violation = at_least.max() - at_most.min()
        if not np.isfinite(violation):
            return start, y, False
        free = box.is_free(beta)
        margin_rows = int(np.count_nonzero(free))
        check_working_rows(margin_rows)
        if violation < _TARGET or steps > budget(
            int(np.count_nonzero(beta)), margin_rows
        ):
            return beta, residual, bool(violation < _TARGET)

        rounds += 1
        block = _next_block(at_least, at_most, block[free[block]], rounds)
        K = matrix.source.block(block, block)
        goal = max(_TARGET / 2, _BLOCK_GAIN * violation)
        moved, taken = _move_pairs(K, residual[block], box[block], beta[block], goal)
        steps += max(taken, _BLOCK // 4)
        change = moved - beta[block]
        beta[block] = moved
        residual -= matrix.times(block[change != 0], change[change != 0])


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
    K: Floats, residual: Floats, box: Box, start: Floats, goal: float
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

    bias_limits = np.concatenate(box.bias_limits(start, residual), dtype=K.dtype)
    at_least, at_most, gain = bias_limits[:n], bias_limits[n:], np.empty(n, K.dtype)
    cells: Any = bias_limits.data  # reads and writes one entry faster than NumPy does
    scalar = np.empty((), K.dtype)
    twice = np.concatenate([K, K], axis=1)
    beta, lower, upper = start.tolist(), box.lower.tolist(), box.upper.tolist()
    axpy = blas.saxpy if K.dtype == np.float32 else blas.daxpy
    steps = 0
    for steps in range(2 * n):  # noqa: B007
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
        axpy(twice[i], bias_limits, 2 * n, -step)
        axpy(twice[j], bias_limits, 2 * n, step)
    return np.clip(beta, box.lower, box.upper), steps
