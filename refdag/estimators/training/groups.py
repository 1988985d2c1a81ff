"""Some machines of a sample, solved in groups of about one size, and certified.

All that the fast route proposes is judged here, by the reference's kernel and conditions.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from refdag._support.arrays import Floats, Ints, freeze, times
from refdag._support.errors import naming
from refdag._support.validation import check_kernel_values
from refdag.estimators.kernels import Lookup
from refdag.estimators.nodes import Nodes
from refdag.estimators.solvers import Route, Solver
from refdag.estimators.training.compression_set import decisive
from refdag.estimators.training.sample import Sample
from refdag.fast.solving import batch
from refdag.reference.certificate import Conditions, Problem, Solution, judge
from refdag.reference.kernels import Kernel
from refdag.reference.node import measures
from refdag.reference.train import pose

REST = -1
"""In place of a machine's second class, for 1-v-r."""

_GROWTH = (
    1.3  # of a group's largest problem over its smallest, so that padding is cheap
)
_GROUP_ENTRIES = 2**22  # of a group's matrices: 16 MB, which the shared cache holds
_WORTH_GROUPING = 2**15  # entries whose arithmetic outweighs a group's fixed cost
_ROWS_PER_PROBLEM = (
    24  # a step in a group costs what it does alone for so many problems
)
_MOST_PROBLEMS = 4096
_ATTEMPTS = 3  # in a group; what fails three times is degenerate
_FEWEST_RETRIED = 8  # problems; fewer are finished sooner one by one


class Solved(NamedTuple):
    """Certified answers at one C. Each array has a row for each machine."""

    machines: Ints
    """Their places in the list that was asked for."""
    points: Ints
    """Of the sample. A shorter problem is padded with points of C = 0."""
    y: Floats
    C: Floats
    alpha: Floats
    bias: Floats
    margins: Floats
    figures: Floats
    """The numbers of each certificate."""

    def nodes(self, sample: Sample, C: float) -> Nodes:
        """In terms of the caller's rows."""
        counts = sample.counts[self.points] * (self.C > 0)
        sizes = measures(self.y, self.alpha, self.bias, self.margins, counts)
        used = self.alpha > 0
        rows, alpha, source = sample.shared_out(self.points[used], self.alpha[used], C)
        starts = np.searchsorted(source, np.append(0, np.cumsum(used.sum(axis=1))))
        numbers = np.vstack([self.bias, sizes, self.figures.T])
        return Nodes(starts, rows, alpha * self.y[used][source], numbers)

    @property
    def picked(self) -> Ints:
        """The points that decide these machines."""
        return self.points[decisive(self.y, self.C, self.alpha, self.margins)]


def solve_machines(
    kernel: Kernel, sample: Sample, sides: Ints, Cs: Sequence[float], route: Route
) -> Iterator[tuple[int, Solved]]:
    """The machines `sides`, shape (machines, 2), at each of the ascending Cs, by its index."""
    sizes = np.where(
        sides[:, 1] == REST, sample.sizes.sum(), sample.sizes[sides].sum(axis=1)
    )
    small = (sizes <= batch.MAX_ROWS) & (sides[:, 1] != REST) & (route == "fast")
    groups = [
        g
        for g in _groups(sizes, small)
        if len(g) >= min(10, sizes[g].max() / _ROWS_PER_PROBLEM)
    ]
    alone = np.ones(len(sides), dtype=bool)
    if groups:
        alone[np.concatenate(groups)] = False
        matrix, place = _kernel_matrix(kernel, sample, sides[~alone])
    for group in groups:
        yield from _together(matrix, place, sample, sides, group, Cs)
    for k in np.flatnonzero(alone):
        a, b = sides[k].tolist()
        side = a, None if b == REST else b
        points, problem = pose(
            kernel, sample.points, sample.codes, sample.weights, *side
        )
        with naming(sample.classes, *side):
            for c, (C, solution) in enumerate(_path(problem, Cs, route)):
                alpha, bias, certificate, margins = solution
                fields = k, points, problem.y, C, alpha, bias, margins, certificate[1:6]
                yield c, Solved._make(np.array([field]) for field in fields)


def _path(
    problem: Problem, Cs: Sequence[float], route: Route
) -> Iterator[tuple[Floats, Solution]]:
    """One problem at each C. They share kernel values, and each starts from the last."""
    solver, C = Solver(problem, route), Cs[0] * problem.C
    solution = solver.solve(C)
    yield C, solution
    for multiple in Cs[1:]:
        # Where no multiplier was at its bound, a larger C changes nothing.
        was_bounded, C = (solution.alpha == C).any(), multiple * problem.C
        same = None if was_bounded else judge(problem._replace(C=C), *solution[:2])
        solution = (
            same.solution if same and same.optimal else solver.solve(C, solution.alpha)
        )
        yield C, solution


def _groups(sizes: Ints, small: Ints) -> Iterator[Ints]:
    ranked = np.flatnonzero(small)
    ranked = ranked[np.argsort(sizes[ranked], kind="stable")]
    while len(ranked):
        n = sizes[ranked[-1]]
        like = len(ranked) - np.searchsorted(sizes[ranked], n / _GROWTH)
        count = min(
            max(like, 8 * _WORTH_GROUPING // n**2),
            _GROUP_ENTRIES // n**2,
            _MOST_PROBLEMS,
        )
        yield ranked[-count:]
        ranked = ranked[:-count]


@np.errstate(all="ignore")
def _kernel_matrix(kernel: Kernel, sample: Sample, sides: Ints) -> tuple[Floats, Ints]:
    """The kernel values that these pairs need, and each point's place among them."""
    first, second = (np.isin(sample.codes, sides[:, k]) for k in (0, 1))
    needed = first | second
    X, split = sample.points[np.flatnonzero(needed)], int(first.sum())
    if (first & second).any() or not first[needed][:split].all():
        return check_kernel_values(kernel(X, X)), np.cumsum(needed) - 1
    # Two bands of classes: within each, only a class's own block is needed.
    matrix = np.zeros((X.shape[0],) * 2)
    ends = np.cumsum(sample.sizes[np.unique(sides)]).tolist()
    blocks = [(slice(*span),) * 2 for span in zip([0, *ends], ends, strict=False)]
    for i, j in [
        *blocks,
        (slice(split), slice(split, None)),
        (slice(split, None), slice(split)),
    ]:
        matrix[i, j] = check_kernel_values(kernel(X[i], X[j]))
    return matrix, np.cumsum(needed) - 1


def _matrices(matrix: Floats, index: Ints, sizes: Ints) -> Floats:
    """Each problem's own kernel matrix, from its points' places in `matrix`."""
    count, n = index.shape
    if n < 64:
        return matrix.take((index * len(matrix))[:, :, None] + index[:, None, :])
    K = np.zeros((count, n, n))
    for own, places, (a, b) in zip(K, index, sizes.tolist(), strict=True):
        spans = (
            (slice(a), slice(places[0], places[0] + a)),
            (slice(a, a + b), slice(places[a], places[a] + b)),
        )
        for (i, p), (j, q) in product(spans, repeat=2):
            own[i, j] = matrix[p, q]
    return K


def _together(
    matrix: Floats,
    place: Ints,
    sample: Sample,
    sides: Ints,
    group: Ints,
    Cs: Sequence[float],
) -> Iterator[tuple[int, Solved]]:
    starts, sizes = (
        np.array(sample.class_starts)[sides[group]],
        sample.sizes[sides[group]],
    )
    slot, first = np.arange(sizes.sum(axis=1).max()), sizes[:, :1]
    real = slot < first + sizes[:, 1:]
    points = np.where(
        slot < first, starts[:, :1] + slot, starts[:, 1:] + (slot - first) * real
    )
    y, weights = freeze(np.where(slot < first, 1.0, -1.0)), sample.weights[points]
    K = freeze(_matrices(matrix, place[points], sizes))
    absolute = K if matrix.min() >= 0 else np.abs(K)

    start = np.zeros(y.shape)
    for c, multiple in enumerate(Cs):
        C = freeze(np.where(real, multiple * weights, 0))
        solved = Solved(
            group,
            points,
            y,
            C,
            start.copy(),
            np.zeros(len(y)),
            y.copy(),
            np.zeros((len(y), 5)),
        )
        left = np.arange(len(y))
        for attempt in range(_ATTEMPTS):
            own = left if attempt else slice(None)
            alpha, bias, start[own] = batch.propose(
                K[own], y[own], C[own], start[own], attempt
            )
            with np.errstate(all="ignore"):
                sums = (
                    times(K[own], alpha * y[own]),
                    times(absolute[own], np.abs(alpha)),
                )
            found = Conditions(y[own], C[own], alpha, bias, *sums)
            solved.alpha[own], solved.bias[own] = alpha, bias
            solved.margins[own], solved.figures[own] = found.margins, found.figures.T
            left = left[~(found.optimal & found.resolved)]
            if len(left) < _FEWEST_RETRIED:
                break
        for k in left:
            kernel, rows = Lookup(K[k]), real[k]
            problem = Problem(kernel, kernel.points[rows], y[k, rows], C[k, rows])
            with naming(sample.classes, *sides[group[k]]):
                solution = Solver(problem, "fast").solve(
                    problem.C, start[k, rows], decided=True
                )
            solved.alpha[k], solved.margins[k] = 0, 1
            solved.alpha[k, rows], solved.margins[k, rows] = (
                solution.alpha,
                solution.margins,
            )
            solved.bias[k], solved.figures[k] = solution.bias, solution.certificate[1:6]
        yield c, solved
