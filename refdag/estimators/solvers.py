"""One binary problem by either route. The reference has the last word on both."""

from contextlib import suppress
from typing import Any, Literal, TypeAlias

import numpy as np

from refdag._support.arrays import Floats, freeze
from refdag._support.limits import check_textbook_rows
from refdag.fast.solving.search import Search
from refdag.reference import dual
from refdag.reference.certificate import Problem, Solution, judge, unresolved

Route: TypeAlias = Literal["fast", "textbook"]


def check_route(solver: Any) -> Route:
    if not isinstance(solver, str) or solver not in ("fast", "textbook"):
        raise ValueError(f"solver must be 'fast' or 'textbook', not {solver!r}")
    return "fast" if solver == "fast" else "textbook"


class Solver:
    """Solves one problem, at its own C or at others. Those share kernel values."""

    def __init__(self, problem: Problem, route: Route) -> None:
        self._problem = problem
        self._search = Search(_read_only(problem)) if route == "fast" else None

    @np.errstate(all="ignore")  # whatever overflows fails the certificate
    def solve(
        self,
        C: Floats,
        start: Floats | None = None,
        screen: bool = True,
        decided: bool = False,
    ) -> Solution:
        """The certified optimum. The arguments are those of `Search.proposals`."""
        problem = self._problem._replace(C=C)
        if self._search is None:
            return _by_textbook(problem)
        proposals = self._search.proposals(freeze(C.view()), start, screen, decided)
        with suppress(StopIteration):
            found = judge(problem, *next(proposals))
            while not found.optimal:
                found = judge(problem, *proposals.send((found.margins, found.allowed)))
            return found.solution
        raise unresolved(problem)


def _read_only(problem: Problem) -> Problem:
    """The problem for the search, which then cannot change what is judged."""
    kernel, X, y, C = problem
    X = freeze(X.view()) if isinstance(X, np.ndarray) else X.copy()
    return Problem(kernel, X, freeze(y.view()), freeze(C.view()))


def _by_textbook(problem: Problem) -> Solution:
    """Rows with C = 0 are left out of the QP, where they would leave no interior."""
    kernel, X, y, C = problem
    check_textbook_rows(len(y))
    alpha, rows = np.zeros(len(y)), np.flatnonzero(C)
    alpha[rows], bias, *_ = dual.solve(Problem(kernel, X[rows], y[rows], C[rows]))
    return judge(problem, alpha, bias).solution
