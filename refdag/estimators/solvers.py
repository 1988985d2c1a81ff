"""One binary problem by either route. The reference has the last word on both."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal, TypeAlias

import numpy as np

from refdag._support.arrays import Floats
from refdag._support.errors import SolverError
from refdag._support.limits import check_textbook_rows
from refdag.fast.solving.batch import propose_all
from refdag.fast.solving.cache import CachedGram
from refdag.fast.solving.gram import gram_of
from refdag.fast.solving.search import proposals
from refdag.reference import dual
from refdag.reference.certificate import Problem, Solution, judge, unresolved

Route: TypeAlias = Literal["fast", "textbook"]


def check_route(solver: Any) -> Route:
    if not isinstance(solver, str) or solver not in ("fast", "textbook"):
        raise ValueError(f"solver must be 'fast' or 'textbook', not {solver!r}")
    return "fast" if solver == "fast" else "textbook"


class Solver:
    """Solves one problem, at its own C or at others. Those share kernel values."""

    def __init__(self, problem: Problem, route: Route, screen: bool = True) -> None:
        self._problem, self._screen, self._gram = problem, screen, None
        if route == "fast":
            self._gram = CachedGram(gram_of(problem.kernel, problem.X))

    @np.errstate(all="ignore")  # whatever overflows fails the certificate
    def solve(self, C: Floats, start: Floats | None = None) -> Solution:
        """The certified optimum. `start` is any α near it."""
        problem = self._problem._replace(C=C)
        if self._gram is None:
            return _by_textbook(problem)
        search = proposals(self._gram, problem.y, C, start, self._screen)
        with suppress(StopIteration):
            solution = judge(problem, *next(search))
            while not solution.certificate.optimal:
                solution = judge(problem, *search.send(solution.certificate.worst_rows))
            return solution
        raise unresolved(problem)


def _by_textbook(problem: Problem) -> Solution:
    """Rows with C = 0 are left out of the QP, where they would leave no interior."""
    kernel, X, y, C = problem
    check_textbook_rows(len(y))
    alpha, rows = np.zeros(len(y)), np.flatnonzero(C)
    alpha[rows], bias, *_ = dual.solve(Problem(kernel, X[rows], y[rows], C[rows]))
    return judge(problem, alpha, bias)


def solve_each(
    problems: Sequence[Problem], multiples: Sequence[float], route: Route
) -> Iterator[list[Solution]]:
    """Each problem's solutions, with its C times each of the ascending `multiples`."""
    quick = propose_all(problems, multiples) if route == "fast" else {}
    for k, problem in enumerate(problems):
        path: list[Solution] = []
        solver = None
        for multiple in multiples:
            C, last = multiple * problem.C, path[-1] if path else None
            proposal, solution = quick.get((k, multiple)), None
            if last and (last.alpha < multiples[len(path) - 1] * problem.C).all():
                proposal = last.alpha, last.bias  # a larger C changes nothing
            if proposal:
                with suppress(SolverError):
                    solution = judge(problem._replace(C=C), *proposal)
            if not solution or not solution.certificate.optimal:
                solver = solver or Solver(problem, route)
                solution = solver.solve(C, last.alpha if last else None)
            path.append(solution)
        yield path
