"""Binary problems over a sample: posing them, solving them, reading off their nodes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from refdag.arrays import Floats, Ints, batches
from refdag.errors import SolverError, TooLargeError
from refdag.expansion import gram_of
from refdag.kernels import Kernel, is_surely_convex
from refdag.model.node import Node
from refdag.qp import batch
from refdag.qp.cache import CachedGram
from refdag.qp.certificate import examine
from refdag.qp.convexity import check_convex
from refdag.qp.gram import DenseGram, Gram
from refdag.qp.solver import Solution, solve_dual
from refdag.qp.subproblem import Box
from refdag.training.sample import Sample

ON_MARGIN = 1e-6
"""A row counts as on the margin if y·f(x) is within this of 1, far above the solver's
error. A wider band would only make the compression set larger."""

_BATCH_ENTRIES = 2**19
_WORTH_BATCHING = 4


class Problem(NamedTuple):
    """Class `a` of a sample against class `b`, or against the rest if `b` is None."""

    a: int
    b: int | None
    points: Ints
    y: Floats

    @classmethod
    def of(
        cls, sample: Sample, a: int, b: int | None, points: Ints | None = None
    ) -> "Problem":
        if points is None and b is None:
            points = np.arange(len(sample.counts))
        elif points is None and b is not None:
            points = np.concatenate([sample.members(a), sample.members(b)])
        assert points is not None
        return cls(a, b, points, np.where(sample.codes[points] == a, 1.0, -1.0))


@contextmanager
def naming(sample: Sample, problem: Problem) -> Iterator[None]:
    """Put the problem's classes into the message of an error from the solver."""
    try:
        yield
    except (SolverError, TooLargeError) as error:
        other = "the rest" if problem.b is None else sample.classes[problem.b]
        raise type(error)(
            f"{sample.classes[problem.a]} against {other}: {error}"
        ) from None


def solve_problems(
    kernel: Kernel,
    sample: Sample,
    problems: Sequence[Problem],
    Cs: Sequence[float],
    whole: Gram | None = None,
) -> list[list[Solution]]:
    """Each problem's certified solution at each C. The Cs must ascend.

    `whole` is the kernel matrix of all the sample's points, if the caller has it.
    """
    quick = _solve_tiny(kernel, sample, problems, Cs, whole)
    solved = []
    for k, problem in enumerate(problems):
        path = [quick.get((k, C)) for C in Cs]
        if not all(path):
            with naming(sample, problem):
                path = list(_solve_path(kernel, sample, problem, Cs))
        solved.append([solution for solution in path if solution])
    return solved


def _solve_path(
    kernel: Kernel, sample: Sample, problem: Problem, Cs: Sequence[float]
) -> Iterator[Solution]:
    """One problem at each C. They share kernel rows, and each starts from the last."""
    every = len(problem.points) == len(sample.counts)
    gram = CachedGram(
        gram_of(kernel, sample.points if every else sample.points[problem.points])
    )
    # The 1-v-r problems all have one matrix, which the first of them tests.
    if not is_surely_convex(kernel) and (problem.b is not None or problem.a == 0):
        check_convex(gram)
    y, weights = problem.y, sample.weights[problem.points]
    solution = solve_dual(gram, y, Cs[0] * weights)
    yield solution
    for C in Cs[1:]:
        # Where no multiplier was at its bound, a larger C changes nothing.
        certificate, _ = examine(gram, y, C * weights, solution.alpha, solution.bias)
        if certificate.optimal:
            solution = solution._replace(certificate=certificate)
        else:
            solution = solve_dual(gram, y, C * weights, solution.alpha)
        yield solution


def _solve_tiny(
    kernel: Kernel,
    sample: Sample,
    problems: Sequence[Problem],
    Cs: Sequence[float],
    whole: Gram | None,
) -> dict[tuple[int, float], Solution]:
    """The solutions that come quicker many at a time, by problem number and C."""
    by_size = defaultdict(list)
    for k, problem in enumerate(problems):
        if len(problem.points) <= batch.MAX_ROWS:
            by_size[len(problem.points)].append(k)
    groups = {n: group for n, group in by_size.items() if len(group) >= _WORTH_BATCHING}
    if not groups:
        return {}
    gram = whole or gram_of(kernel, sample.points)
    solved: dict[tuple[int, float], Solution] = {}
    for n, group in groups.items():
        for part in batches(len(group), n * n, _BATCH_ENTRIES):
            chosen = [problems[k] for k in group[part]]
            K = np.array([gram.block(p.points, p.points) for p in chosen])
            if not is_surely_convex(kernel):
                for problem, matrix in zip(chosen, K, strict=True):
                    with naming(sample, problem):
                        check_convex(DenseGram(matrix))
            y = np.array([p.y for p in chosen])
            weights = sample.weights[np.array([p.points for p in chosen])]
            for C in Cs:
                answers = zip(
                    group[part], batch.solve_batch(K, y, C * weights), strict=True
                )
                solved |= {
                    (k, C): answer for k, answer in answers if answer is not None
                }
    return solved


def node_of(sample: Sample, problem: Problem, C: float, solution: Solution) -> Node:
    """The solution in terms of the caller's rows."""
    used = solution.alpha.nonzero()[0]
    rows, alpha, source = sample.shared_out(
        problem.points[used], solution.alpha[used], C
    )
    ascending = rows.argsort()
    return Node(
        rows[ascending],
        alpha[ascending],
        problem.y[used[source[ascending]]],
        solution.bias,
        solution.certificate,
        # ‖w‖² = Σ α·y·(f - bias), and Σ α·y = 0.
        max(
            0.0, float(solution.alpha @ (solution.margins - problem.y * solution.bias))
        ),
        *measured(solution.margins, sample.counts[problem.points]),
    )


def measured(margins: Floats, counts: Ints) -> tuple[float, float]:
    """A node's `least_output` and `squared_slack`, from y·f(x) at its points."""
    slack = np.maximum(1 - margins, 0)
    return float(margins.min()), float(counts @ (slack * slack))


def decisive(sample: Sample, problem: Problem, C: float, solution: Solution) -> Ints:
    """The points without which the solution might differ.

    Those are the points on or inside the margin and, where the bias is the middle of
    an interval, the points that fix its ends.
    """
    matters = (solution.margins <= 1 + ON_MARGIN) | (solution.alpha > 0)
    bounds = C * sample.weights[problem.points]
    if not (matters.all() or ((solution.alpha > 0) & (solution.alpha < bounds)).any()):
        y = problem.y
        box = Box.of(y, bounds)
        at_least, at_most = box.demands(y * solution.alpha, y * (1 - solution.margins))
        matters |= at_least >= at_least.max() - ON_MARGIN
        matters |= at_most <= at_most.min() + ON_MARGIN
    return problem.points[matters]
