"""Pairs with few rows or few support vectors, solved together.

Each is solved on a working set of its rows: all of them, or those that screening has
found. The fast route proposes. The kernel values and the conditions that judge it, on
every row, are the reference's, and it can change neither.
"""

from collections.abc import Iterator

import numpy as np

from refdag._support.arrays import ALL, Bools, Floats, Ints, freeze
from refdag.estimators.training.blocks import Blocks
from refdag.estimators.training.sample import Sample
from refdag.estimators.training.solved import Solved
from refdag.fast.solving import batch, screening
from refdag.reference.certificate import Conditions
from refdag.reference.dual import bias_limits
from refdag.reference.kernels import Kernel

_GROWTH = 1.6  # from a stack's smallest matrix to its largest: padding stays cheap
_FEWEST_ENTRIES = 2**18  # of a stack, which cost about what its calls do
_MOST_ENTRIES = 2**20  # 8 MB, which the allocator reuses
_MOST_PROBLEMS = 4096  # CVXOPT steps them all by one length, so more take longer
_MOST_ROWS = 2**17  # of a group, which keeps some twenty numbers for each

# A step of a group costs what ten steps of one problem do, and a problem takes about a
# step for each row. One by itself also pays a fixed cost, like 24 of a group's steps.
_STEP_COST = 10
_FIXED_STEPS = 24

_FEWEST_SCREENED = 60  # rows; fewer cost less than the rounds do
_MOST_VALUES = 2**17  # rows times vectors; past it, a guess in float32 is quicker
_ROUNDS = 8  # of screening; most pairs need two to four
_ATTEMPTS = 3  # at the exact answer; what fails three times is degenerate
_FEWEST_RETRIED = 3  # problems; fewer are finished sooner one by one


def screening_pays(rows: Ints | int, vectors: float) -> Bools:
    """Whether pairs of so many rows, and about so many support vectors, gain by it."""
    is_sparse = rows > 2 * vectors + _FEWEST_SCREENED
    return np.asarray(is_sparse & (rows * vectors <= _MOST_VALUES))


def groups_of(
    kernel: Kernel, sample: Sample, sides: Ints, vectors: float
) -> Iterator["Group"]:
    """The groups worth making, if a pair has about so many support vectors."""
    sizes = sample.sizes[sides].sum(axis=1)
    # A tile that went both ways would pay for both. So it is screened only if the pairs
    # that gain have more rows than the other small ones, which then follow them.
    gaining, small = screening_pays(sizes, vectors), sizes <= batch.MAX_ROWS
    screened = gaining | (small & (sizes * vectors <= _MOST_VALUES))
    screened &= sizes[gaining].sum() > sizes[small & ~gaining].sum()
    screened &= screened.sum() >= _STEP_COST
    whole = np.zeros(len(sides), dtype=bool)
    for own in _stacks(np.where(screened, np.inf, sizes)):
        whole[own] = len(own) >= min(_STEP_COST, sizes[own[-1]] / _FIXED_STEPS)
    if not (grouped := whole | screened).any():
        return
    blocks = Blocks(kernel, sample, sides[grouped], sides[whole])
    ranked = sizes.argsort(kind="stable")[::-1]
    for kind, expected in ((whole, None), (screened, vectors)):
        left = ranked[kind[ranked]]
        while len(left):
            own, left = np.split(left, [_MOST_ROWS // sizes[left[0]]])
            yield Group(blocks, sample, own, sides[own], expected)


def _stacks(sizes: Ints | Floats) -> Iterator[Ints]:
    """The problems that are small enough, in stacks of about one size, ascending."""
    ranked = np.argsort(sizes, kind="stable")[: np.sum(sizes <= batch.MAX_ROWS)]
    ascending = sizes[ranked]
    while end := len(ranked):
        n = int(ascending[end - 1])
        alike = end - int(np.searchsorted(ascending, n / _GROWTH))
        count = max(alike, _FEWEST_ENTRIES // n**2)
        count = min(count, _MOST_ENTRIES // n**2, _MOST_PROBLEMS, end)
        ranked, stack = np.split(ranked, [end - count])
        yield stack


class Group:
    """Pairs padded to one size. Each C starts from the guess at the one before.

    They are screened if they are expected to have only so many support `vectors`.
    `without` has a point for each pair to leave out.
    """

    def __init__(
        self,
        blocks: Blocks,
        sample: Sample,
        machines: Ints,
        sides: Ints,
        vectors: float | None,
        without: Ints | None = None,
    ) -> None:
        self.machines, self.screened = machines, vectors is not None
        self._blocks, self._sides, self._vectors = blocks, sides, vectors or 0
        starts, sizes = np.array(sample.class_starts)[sides], sample.sizes[sides]
        slot, first = np.arange(sizes.sum(axis=1).max()), sizes[:, :1]
        self._real, is_first = slot < first + sizes[:, 1:], slot < first
        second = starts[:, 1:] + (slot - first) * self._real
        self._points = np.where(is_first, starts[:, :1] + slot, second)
        self._y, self._weights = 2.0 * is_first - 1, sample.weights[self._points]
        if without is not None:
            self._weights[self._points == without[:, None]] = 0
        self._guess, self._margins = np.zeros((2, *second.shape))

    def guess(self, k: int) -> Floats:
        """A feasible α of pair k."""
        return np.asarray(self._guess[k, self._real[k]])

    @np.errstate(all="ignore")  # whatever overflows fails the certificate
    def solve(self, multiple: float) -> tuple[Solved, Ints]:
        """The pairs that get a certificate at this C, and the places of the others."""
        y, C = self._y, np.where(self._real, multiple * self._weights, 0)
        answers = (np.zeros(shape) for shape in (y.shape, len(y), y.shape, (len(y), 5)))
        solved = Solved(self.machines, self._points, y, C, *answers)
        if self.screened:
            self._screen(C)
        left, done = np.arange(len(y)), np.zeros(len(y), dtype=bool)
        for attempt in range(_ATTEMPTS):
            for own, rows, K in self._working_sets(left):
                problems = K, y.take(rows), freeze(C.take(rows)), self._guess.take(rows)
                solved.alpha[own] = 0
                solved.alpha.flat[rows], self._guess.flat[rows] = batch.propose(
                    *problems, attempt
                )
                every = own, ALL if self.screened else slice(rows.shape[1])
                answer = signs, _, alpha = y[every], C[every], solved.alpha[every]
                if self.screened:
                    sums = self._sums(own, alpha)
                else:
                    sums = self._blocks.sums_of(K, alpha * signs).swapaxes(0, 1)
                solved.bias[own] = _bias(*answer, sums[0])
                found = Conditions(*answer, solved.bias[own], *sums)
                solved.margins[every] = self._margins[every] = found.margins
                solved.figures[own] = found.figures.T
                done[own] = found.optimal & found.resolved
            if len(left := np.flatnonzero(~done)) < _FEWEST_RETRIED:
                break
        return Solved._make(f[done] for f in solved) if len(left) else solved, left

    def _screen(self, C: Floats) -> None:
        """Guess, on ever better working sets, until few rows outside are wrong."""
        y, left = self._y, np.arange(len(C))
        for _ in range(_ROUNDS):
            unsettled = np.zeros(len(C), dtype=bool)
            for own, rows, K in self._working_sets(left):
                signs = y.take(rows)
                bounds = C.take(rows)
                start = self._guess.take(rows)
                alpha = batch.guess(K, signs, bounds, start, screening.COARSE)
                self._guess.flat[rows] = alpha
                projections = self._sums(own, self._guess[own])[0]
                worked_on = np.take_along_axis(projections, rows % y.shape[1], axis=1)
                bias = _bias(signs, bounds, alpha, worked_on)
                self._margins[own] = y[own] * (projections + bias[:, None])
                unsettled[own] = ~screening.is_settled(*self._state(own))
            if len(left := np.flatnonzero(unsettled)) < _FEWEST_RETRIED:
                break

    def _working_sets(self, left: Ints) -> Iterator[tuple[Ints, Ints, Floats]]:
        """These pairs in stacks: their places, their rows' flat places and matrices."""
        sizes = self._real[left].sum(axis=1)
        if self.screened:
            wanted, ranks = screening.working_sets(*self._state(left), self._vectors)
            sizes = np.minimum(sizes, wanted)
        for stack in _stacks(sizes):
            own, n = left[stack], sizes[stack[-1]]
            if not self.screened:
                rows = np.arange(n)
            elif self._blocks.is_full:
                return
            else:
                rows = np.sort(np.argpartition(ranks[stack], n - 1)[:, :n])
            rows = rows + self._y.shape[1] * own[:, None]
            K = self._blocks.matrices(self._sides[own], self._points.take(rows))
            yield own, rows, freeze(K)

    def _state(self, own: Ints) -> tuple[Floats, Floats]:
        return self._guess[own], np.where(self._real[own], self._margins[own], np.inf)

    def _sums(self, own: Ints, alpha: Floats) -> Floats:
        beta = alpha * self._y[own]
        return self._blocks.sums(self._sides[own], self._points[own], beta)


def _bias(y: Floats, C: Floats, alpha: Floats, projections: Floats) -> Floats:
    """For each pair, the middle of what these rows ask for."""
    at_least, at_most = bias_limits(y, C, alpha, projections)
    return np.asarray((at_least.max(axis=1) + at_most.min(axis=1)) / 2)
