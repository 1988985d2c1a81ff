"""Some machines of a sample: in groups where that is quicker, or else one by one."""

from collections.abc import Iterator, Sequence

import numpy as np

from refdag._support.arrays import Floats, Ints
from refdag._support.errors import naming
from refdag.estimators.solvers import Route, Solver
from refdag.estimators.training.groups import groups_of
from refdag.estimators.training.sample import Sample
from refdag.estimators.training.solved import Solved
from refdag.reference.certificate import Problem, Solution, judge
from refdag.reference.kernels import Kernel
from refdag.reference.train import pose

REST = -1
"""In place of a machine's second class, for 1-v-r."""


def solve_machines(
    kernel: Kernel,
    sample: Sample,
    sides: Ints,
    Cs: Sequence[float],
    route: Route,
    vectors: float = np.inf,
) -> Iterator[tuple[int, Solved]]:
    """The machines `sides`, shape (machines, 2), with the index of each ascending C.

    A pair is expected to have about so many support `vectors`.
    """

    def alone(
        k: int, Cs: Sequence[float], start: Floats | None = None, decided: bool = False
    ) -> list[Solved]:
        a, b = sides[k].tolist()
        side = a, None if b == REST else b
        points, problem = pose(
            kernel, sample.points, sample.codes, sample.weights, *side
        )
        with naming(sample.classes, *side):
            path = _path(problem, Cs, route, start, decided)
            return [Solved.one(k, points, problem.y, *answer) for answer in path]

    ungrouped = np.ones(len(sides), dtype=bool)
    if route == "fast" and REST not in sides:
        for group in groups_of(kernel, sample, sides, vectors):
            ungrouped[group.machines] = False
            for c, C in enumerate(Cs):
                solved, unsolved = group.solve(C)
                if len(solved.machines):
                    yield c, solved
                for k in unsolved:
                    start = group.guess(k), not group.screened
                    yield c, alone(group.machines[k], [C], *start)[0]
    for k in np.flatnonzero(ungrouped).tolist():
        yield from enumerate(alone(k, Cs))


def _path(
    problem: Problem,
    Cs: Sequence[float],
    route: Route,
    start: Floats | None,
    decided: bool,
) -> Iterator[tuple[Floats, Solution]]:
    """One problem at each C. They share kernel values, and each starts the next."""
    solver, C = Solver(problem, route), Cs[0] * problem.C
    solution = solver.solve(C, start, decided=decided)
    yield C, solution
    for multiple in Cs[1:]:
        # Where no multiplier was at its bound, a larger C changes nothing.
        was_bounded, C = (solution.alpha == C).any(), multiple * problem.C
        same = None if was_bounded else judge(problem._replace(C=C), *solution[:2])
        solution = (
            same.solution if same and same.optimal else solver.solve(C, solution.alpha)
        )
        yield C, solution
