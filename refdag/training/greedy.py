"""Pick-to-Learn for the DAGSVM: train on few rows, chosen so that they certify it.

Start with one point of each class. Fit. From each class, pick the unpicked point of
least margin over its own nodes, if that is at most the threshold. Repeat until none is.

The sample's points are sorted by value, and the start and all ties follow that order.
So removing unpicked rows changes no step, which is what the compression bound needs.
"""

from itertools import combinations

import numpy as np

from refdag.expansion import gram_of
from refdag.kernels import Kernel
from refdag.limits import check_classes
from refdag.qp.solver import Solution
from refdag.training.problems import (
    ON_MARGIN,
    Problem,
    measured,
    node_of,
    solve_problems,
)
from refdag.training.sample import Sample
from refdag.training.tasks import Fitted
from refdag.workers import Workers

_DECIMALS = 7


def fit_greedily(
    kernel: Kernel, sample: Sample, C: float, threshold: float, workers: Workers
) -> Fitted:
    """The nodes of the picked rows, with margins measured on all rows."""
    n, codes = len(sample.classes), sample.codes
    check_classes(n)
    gram = gram_of(kernel, sample.points)
    members = [sample.members(c) for c in range(n)]
    picked = np.zeros(len(codes), dtype=bool)
    picked[sample.class_starts[:-1]] = True
    margins = np.full((n, len(codes)), np.inf)  # y·f(x) at the node against each class
    solved: dict[tuple[int, int], tuple[Problem, Solution]] = {}

    def refit(pairs: list[tuple[int, int]]) -> None:
        chosen = [points[picked[points]] for points in members]
        problems = [
            Problem.of(sample, a, b, np.append(chosen[a], chosen[b])) for a, b in pairs
        ]
        paths = solve_problems(kernel, sample, problems, [C], gram)
        for (a, b), problem, (solution,) in zip(pairs, problems, paths, strict=True):
            solved[a, b] = problem, solution
            used = solution.alpha > 0
            support, beta = problem.points[used], (solution.alpha * problem.y)[used]
            for own, other, sign in ((a, b, 1), (b, a, -1)):
                span = slice(*sample.class_starts[own : own + 2])
                margins[other, span] = sign * (
                    beta @ gram.block(support, span) + solution.bias
                )

    def is_pinned(pair: tuple[int, int]) -> bool:
        """Whether a free support vector fixes the node's bias."""
        problem, solution = solved[pair]
        bounds = C * sample.weights[problem.points]
        return bool(((solution.alpha > 0) & (solution.alpha < bounds)).any())

    stale = list(combinations(range(n), 2))
    outdated: set[tuple[int, int]] = set()
    with workers.progress("rows picked") as progress:
        while True:
            refit(stale)
            outdated -= set(stale)
            # Rounded, so that rows which tie in exact arithmetic tie here too.
            least = np.where(picked, np.inf, margins.min(axis=0).round(_DECIMALS))
            worst = [points[least[points].argmin()] for points in members]
            new = [p for p in worst if least[p] <= threshold]
            if not new:
                break
            picked[new] = True
            progress.update(len(new))
            touched = {
                (min(codes[p], c), max(codes[p], c), margins[c, p])
                for p in new
                for c in range(n)
                if c != codes[p]
            }
            outdated |= {(a, b) for a, b, _ in touched}
            stale = sorted(
                {
                    (a, b)
                    for a, b, margin in touched
                    if margin < 1 + ON_MARGIN or not is_pinned((a, b))
                }
            )
    # A node that a new point left unchanged still needs a certificate that covers it.
    refit(sorted(outdated))

    nodes = []
    for (a, b), (problem, solution) in solved.items():
        outputs = np.append(margins[b, members[a]], margins[a, members[b]])
        least_output, slack = measured(
            outputs, sample.counts[np.append(members[a], members[b])]
        )
        node = node_of(sample, problem, C, solution)
        nodes.append(node._replace(least_output=least_output, squared_slack=slack))
    return Fitted(nodes, sample.rows_at(np.flatnonzero(picked)))
