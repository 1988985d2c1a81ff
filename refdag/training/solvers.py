"""Binary problems by either route. The reference has the last word on both."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from refdag._support.arrays import Floats, Ints, freeze
from refdag._support.errors import naming
from refdag._support.limits import check_textbook_rows
from refdag.fast.solving.batches import batches_of
from refdag.fast.solving.solver import Solver
from refdag.reference import dual
from refdag.reference.certificate import Problems, examine_all, unresolved
from refdag.reference.kernels import Kernel
from refdag.reference.node import measures
from refdag.training.compression_set import decisive
from refdag.training.nodes import Nodes
from refdag.training.sample import REST, Sample

Route: TypeAlias = Literal["fast", "textbook"]

_PROPOSALS = 8  # the third is nearly always right, if any is


def check_route(solver: Any) -> Route:
    if not isinstance(solver, str) or solver not in ("fast", "textbook"):
        raise ValueError(f"solver must be 'fast' or 'textbook', not {solver!r}")
    return "fast" if solver == "fast" else "textbook"


class Solved(NamedTuple):
    """Certified answers. Each array has a row for each problem."""

    points: Ints
    """Of the training set. A shorter problem is padded with points of C = 0."""
    y: Floats
    C: Floats
    alpha: Floats
    bias: Floats
    margins: Floats
    certificates: Floats
    """The first six fields of each."""

    def nodes(self, sample: Sample, C: float) -> Nodes:
        """In terms of the caller's rows."""
        counts = sample.counts[self.points] * (self.C > 0)
        sizes = measures(self.y, self.alpha, self.bias, self.margins, counts)
        used = self.alpha > 0
        rows, alpha, source = sample.shared_out(self.points[used], self.alpha[used], C)
        starts = np.searchsorted(source, np.append(0, np.cumsum(used.sum(axis=1))))
        numbers = np.vstack([self.bias, sizes, self.certificates.T])
        return Nodes(starts, rows, alpha * self.y[used][source], numbers)

    @property
    def picked(self) -> Ints:
        """The points that decide these machines."""
        return self.points[decisive(self.y, self.C, self.alpha, self.margins)]


class Batch:
    """Problems that are solved together, at one C after another.

    `named` gives a context in which an error is said to be that of problem k.
    """

    def __init__(
        self,
        problems: Problems,
        points: Ints,
        route: Route,
        named: Callable[[int], AbstractContextManager[None]],
    ) -> None:
        self._problems, self._named = problems, named
        self.points, self.weights = points[problems.rows], problems.C
        with np.errstate(all="ignore"):
            self._solver = Solver(_read_only(problems)) if route == "fast" else None

    @classmethod
    def of(cls, kernel: Kernel, sample: Sample, sides: Ints, route: Route) -> "Batch":
        """The machines that have these two sides each."""

        def named(k: int) -> AbstractContextManager[None]:
            a, b = sides[k].tolist()
            return naming(sample.classes, a, None if b == REST else b)

        points, problems = sample.problems(kernel, sides)
        return cls(problems, points, route, named)

    def path(self, Cs: Sequence[float]) -> Iterator[Solved]:
        """The answers at each of the ascending Cs, each a warm start for the next."""
        solved = None
        for multiple in Cs:
            C = penalties(multiple, self.weights)
            if solved is None:
                solved = self.solve(C)
            else:  # where no multiplier was at its bound, a larger C changes nothing
                was_bounded = ((solved.alpha == solved.C) & (C > 0)).any(axis=1)
                solved = self.solve(C, solved.alpha, np.flatnonzero(was_bounded))
            yield solved

    @np.errstate(all="ignore")  # whatever overflows fails the certificate
    def solve(
        self,
        C: Floats,
        start: Floats | None = None,
        changed: Ints | None = None,
        use_smo: bool = True,
    ) -> Solved:
        """The certified optima, from α near them. Only the `changed` may need work."""
        problems, left = self._problems._replace(C=C), np.arange(len(C))
        alpha = np.zeros(C.shape) if start is None else start.copy()
        changed = left if changed is None else changed
        if self._solver is None:
            alpha[changed] = self._by_textbook(problems, changed)
        elif len(changed):
            with self._named(0) if len(C) == 1 else nullcontext():
                given = changed.copy(), C[changed], alpha[changed]
                alpha[changed] = self._solver.solve(*given, use_smo)

        bias, margins = np.empty(len(C)), np.empty(C.shape)
        numbers = np.empty((len(C), 6))
        for attempts_left in reversed(range(_PROPOSALS)):
            found = examine_all(problems.only(left), alpha[left])
            bias[left], margins[left] = found.bias, found.margins
            numbers[left] = np.vstack([found.optimal, found.figures]).T
            failed = np.flatnonzero(~(found.optimal & found.resolved))
            for j, k in zip(failed, left[failed].tolist(), strict=True):
                with self._named(k):
                    if not (self._solver and attempts_left and found.resolved[j]):
                        raise unresolved(problems.problem(k))
                    gradient = problems.y[k] - found.projections[j]
                    state = C[k].copy(), alpha[k].copy(), gradient, found.allowed[j]
                    try:
                        alpha[k] = self._solver.correct(k, *state)
                    except ArithmeticError:
                        raise unresolved(problems.problem(k)) from None
            if not len(left := left[failed]):
                break
        return Solved(self.points, problems.y, C, alpha, bias, margins, numbers)

    def _by_textbook(self, problems: Problems, which: Ints) -> Floats:
        """Rows with C = 0 are left out, as they would leave the QP no interior."""
        alpha = np.zeros(problems.C.shape)
        for k in which.tolist():
            with self._named(k):
                check_textbook_rows(len((problem := problems.problem(k)).y))
                alpha[k, problems.C[k] > 0] = dual.solve(problem).alpha
        return np.asarray(alpha[which])


def penalties(C: float, weights: Floats) -> Floats:
    """Each row's C. A weight of 0 gives 0, even if C is infinite."""
    return np.where(weights > 0, C, 0) * weights


def batches(sample: Sample, sides: Ints, route: Route) -> list[Ints]:
    """Which of these machines are solved together."""
    if route == "textbook":
        return list(np.arange(len(sides))[:, None])
    if REST in sides:
        sizes, classes = np.full(len(sides), len(sample.counts)), np.zeros_like(sides)
    else:
        rank = np.argsort(np.argsort(sample.sizes, kind="stable"))
        sizes, classes = sample.sizes[sides].sum(axis=1), np.sort(rank[sides])
    each = batches_of(sizes, classes)
    counts = np.bincount(np.concatenate([np.arange(0), *each]), minlength=len(sides))
    assert (counts == 1).all(), "each machine must be in one batch"
    return each


def _read_only(problems: Problems) -> Problems:
    """The problems for the solver, which then cannot change what is certified."""
    kernel, X, starts, rows, y, C = problems
    X = freeze(X.view()) if isinstance(X, np.ndarray) else X.copy()
    starts, rows = freeze(starts.view()), freeze(rows.view())
    return Problems(kernel, X, starts, rows, freeze(y.view()), freeze(C.view()))
