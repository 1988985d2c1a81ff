"""The one route, for a batch of problems: SMO, CVXOPT, and the active-set method.

The code works in β = y·α, which keeps the labels out of the matrix: maximise
yᵀβ - ½·βᵀKβ over a box, subject to Σβ = 0. The gradient is y - Kβ.
"""

from functools import cached_property
from itertools import count

import numpy as np

from refdag._support.arrays import Floats, Ints
from refdag._support.limits import check_working_rows
from refdag.fast.solving import active_set, schur, smo
from refdag.fast.solving.box import Box
from refdag.fast.solving.cache import KernelCache
from refdag.fast.solving.cholesky import factor, independent
from refdag.fast.solving.kernel_matrix import kernel_matrices
from refdag.reference.certificate import ROUNDING, TOLERANCE, Problems

_SMO_CACHE_BYTES = 300_000_000  # 1.5 times LIBSVM's default
_EXACT_CACHE_BYTES = 100_000_000  # for the last resort, which moves far fewer rows
_SAMPLED = 32  # points, for the variance in feature space
_TYPICAL_SUM = 3  # of an output's terms, in units of C times that variance
_LEAST_UNIT = TOLERANCE  # outputs that differ by less need not be told apart
_IDLE_ROUNDS = 20  # that gain only rounding, before the certificate is asked anyway
_ROWS_PER_ROUND = 4  # a round settles dozens, so with more rounds α is unbounded


class Solver:
    """Proposes α for these problems at any C, from one cache of kernel values."""

    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self._matrix, rough = kernel_matrices(problems)
        self._rough_cache = KernelCache(rough, problems, _SMO_CACHE_BYTES)
        points = np.linspace(0, problems.X.shape[0] - 1, _SAMPLED, dtype=int)
        K = self._matrix.block(points, points)
        self._variance = K.diagonal().mean() - K.mean()

    @cached_property
    def _cache(self) -> KernelCache:
        return KernelCache(self._matrix, self._problems, _EXACT_CACHE_BYTES)

    def solve(self, which: Ints, C: Floats, start: Floats, use_smo: bool) -> Floats:
        """α for these problems, from any α near it. It is nearly always optimal."""
        rows, y = self._problems.rows[which], self._problems.y[which]
        # With a small C or a flat kernel, all outputs lie near the label of the larger
        # class. They are measured from there, in a unit that tells them apart. It is a
        # power of 2, so that no α leaves its bound by rounding.
        reach = _TYPICAL_SUM * self._variance * C.max(axis=1, keepdims=True)
        unit = np.exp2(np.log2(np.fmax(np.fmin(reach, 1), _LEAST_UNIT)).round())
        label = np.sign(np.vecdot(y, np.where(np.isinf(C), 0, C)))[:, None]
        linear, box = (y - label) / unit, Box.of(y, C / unit)
        beta = box.balanced(y * np.minimum(start, C) / unit)
        if use_smo:
            cache = self._rough_cache
            beta, gradient = smo.warm_start(cache, which, rows, linear, box, beta)
        else:
            gradient = linear - self._cache.times(which, rows, beta)
        state = box, beta, gradient, TOLERANCE / unit
        beta = schur.optimise(self._matrix, rows, linear, *state)
        return np.asarray(np.abs(beta) * unit)

    def correct(
        self, k: int, C: Floats, alpha: Floats, gradient: Floats, allowed: Floats
    ) -> Floats:
        """The last resort: the active-set method on all the rows of problem k.

        It takes a working set at a time, from the exact gradient at α, until each row
        is well within what the certificate has `allowed` it.
        """
        rows, y = self._problems.rows[k], self._problems.y[k]
        box, length = Box.of(y, C), np.sqrt(np.abs(self._matrix.diagonal[rows]))
        beta = start = y * alpha
        basis: Ints | None = None
        recent: Ints = np.arange(0)
        idle, most = 0, None
        for rounds in count():
            rounding = ROUNDING * (length @ np.abs(beta - start)) * length
            tolerance = active_set.aim(allowed + rounding)
            is_spent = max(idle, rounds - len(y) // _ROWS_PER_ROUND) > _IDLE_ROUNDS
            if is_spent or not box.conflict(beta, gradient, tolerance) > 0:
                break

            members, others = active_set.working_set(
                box, beta, gradient, tolerance, basis, recent
            )
            own, H, L, size = self._factored(rows, members, others, basis is None)
            g, new = gradient[own] - gradient[own[len(L)]], beta.copy()
            new[own], basic = active_set.improve(
                H, L, size, g, box[own], beta[own], tolerance[own], most
            )
            step = new[own] - beta[own]
            is_rounding = bool(np.abs(step).sum() <= ROUNDING * np.abs(beta).sum())
            if is_rounding or active_set.gain(H, g, step) > 0:
                new = box.balanced(box.snapped(new))
                change = np.array([k]), rows[None], (new - beta)[None]
                gradient = gradient - self._cache.times(*change)[0]
                recent = np.append(own[step != 0], recent)[: len(own)]
                idle += is_rounding
                beta, basis, most = new, own[basic], most and 2 * most
            else:  # the tableau lost its digits: trust it for fewer steps
                idle, basis, most = idle + 1, None, max(2, (most or len(own)) // 4)
            del H, L
        return np.asarray(np.abs(beta))

    def _factored(
        self, rows: Ints, members: Ints, others: Ints, may_depend: bool
    ) -> tuple[Ints, Floats, Floats, Floats]:
        """The working set as [F, anchor, others], its H, H_FF's factor and sizes."""
        check_working_rows(len(members))
        own, f = np.append(members, others), len(members) - 1
        # An anchor far longer than another row would drown that row's digits.
        shortest = int(self._matrix.diagonal[rows[members]].argmin())
        own[[shortest, f]] = own[[f, shortest]]
        (H,) = self._matrix.squares(rows[None, own])
        size = active_set.centre(H, f)
        if not may_depend:
            return own, H, factor(H[:f, :f], size[:f]), size
        basis, L = independent(H[:f, :f], size[:f])
        order = active_set.basis_first(basis, f, len(own))
        return own[order], active_set.reordered(H, order), L, size[order]
