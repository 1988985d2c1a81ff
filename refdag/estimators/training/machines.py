"""Some machines of a sample: in groups where that is quicker, or else one by one."""

from collections.abc import Iterator, Sequence

import numpy as np

from refdag._support.arrays import Floats, Ints
from refdag._support.errors import naming
from refdag.estimators.solvers import Route, Solver
from refdag.estimators.training.groups import Group, PairMatrices, grouped
from refdag.estimators.training.sample import Sample
from refdag.estimators.training.solved import Solved
from refdag.reference.certificate import Problem, Solution, judge
from refdag.reference.kernels import Kernel
from refdag.reference.train import pose

REST = -1
"""In place of a machine's second class, for 1-v-r."""


def solve_machines(
    kernel: Kernel, sample: Sample, sides: Ints, Cs: Sequence[float], route: Route
) -> Iterator[tuple[int, Solved]]:
    """The machines `sides`, shape (machines, 2), with the index of each ascending C."""
    alone = np.ones(len(sides), dtype=bool)
    if route == "fast" and REST not in sides and (groups := grouped(sample, sides)):
        alone[np.concatenate(groups)] = False
        matrices = PairMatrices(kernel, sample, sides[~alone])
        for machines in groups:
            group = Group(matrices, sample, machines, sides[machines])
            yield from enumerate(map(group.solve, Cs))
    X, codes, weights = sample.points, sample.codes, sample.weights
    for k in np.flatnonzero(alone):
        a, b = sides[k].tolist()
        side = a, None if b == REST else b
        points, problem = pose(kernel, X, codes, weights, *side)
        with naming(sample.classes, *side):
            for c, (C, solution) in enumerate(_path(problem, Cs, route)):
                alpha, bias, certificate, margins = solution
                fields = k, points, problem.y, C, alpha, bias, margins, certificate[1:6]
                yield c, Solved._make(np.array([field]) for field in fields)


def _path(
    problem: Problem, Cs: Sequence[float], route: Route
) -> Iterator[tuple[Floats, Solution]]:
    """One problem at each C. They share kernel values, and each starts the next."""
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
