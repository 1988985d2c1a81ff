"""Pick-to-Learn for the DAGSVM: train on few rows, chosen so that they certify it.

Start with one point of each class. Fit. From each class, pick the unpicked point of
least margin over its own nodes, if that is at most the threshold. Repeat until none is.

The sample's points are sorted by value, and the start and all ties follow that order.
So removing unpicked rows changes no step, which is what the compression bound needs.
"""

from itertools import combinations

import numpy as np

from refdag._support.arrays import Floats, Ints
from refdag._support.errors import naming
from refdag._support.limits import check_classes
from refdag._support.workers import Workers
from refdag.estimators.solvers import Route, solve_each
from refdag.estimators.training.compression_set import ON_MARGIN, fixes_bias
from refdag.estimators.training.sample import Sample
from refdag.estimators.training.tasks import Machines, check_kernel
from refdag.reference.certificate import Solution
from refdag.reference.kernels import Kernel
from refdag.reference.train import pose

_DECIMALS = 7  # of a margin: a hundred times the solver's tolerance


def fit_greedily(
    kernel: Kernel,
    sample: Sample,
    C: float,
    threshold: float,
    route: Route,
    workers: Workers,
) -> Machines:
    """The nodes of the picked rows, with margins measured on all rows."""
    n, codes = len(sample.classes), sample.codes
    check_classes(n)
    check_kernel(kernel, sample, pairwise=True)
    members = [sample.members(c) for c in range(n)]
    picked = np.zeros(len(codes), dtype=bool)
    picked[sample.class_starts[:-1]] = True
    margins = np.full((n, len(codes)), np.inf)  # y·f(x) at the node against each class
    solved: dict[tuple[int, int], tuple[Ints, Floats, Solution]] = {}

    def refit(pairs: list[tuple[int, int]]) -> None:
        chosen = np.flatnonzero(picked)
        X, weights = sample.points[chosen], sample.weights[chosen]
        posed = [pose(kernel, X, codes[chosen], weights, a, b) for a, b in pairs]
        paths = solve_each([problem for _, problem in posed], [C], route)
        for (a, b), (rows, problem) in zip(pairs, posed, strict=True):
            with naming(sample.classes, a, b):
                (solution,) = next(paths)
            solved[a, b] = chosen[rows], problem.y, solution
            used = np.flatnonzero(solution.alpha)
            vectors, beta = problem.X[used], (solution.alpha * problem.y)[used]
            for own, other, sign in ((a, b, 1), (b, a, -1)):
                span = slice(*sample.class_starts[own : own + 2])
                outputs = kernel(sample.points[span], vectors) @ beta + solution.bias
                margins[other, span] = sign * outputs

    def has_fixed_bias(pair: tuple[int, int]) -> bool:
        points, _, solution = solved[pair]
        return fixes_bias(C * sample.weights[points], solution.alpha)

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
                    if margin < 1 + ON_MARGIN or not has_fixed_bias((a, b))
                }
            )
    # A node that a new point left unchanged still needs a certificate that covers it.
    refit(sorted(outdated))

    nodes = []
    for (a, b), (points, y, solution) in solved.items():
        outputs = np.append(margins[b, members[a]], margins[a, members[b]])
        counts = sample.counts[np.append(members[a], members[b])]
        slack = float(counts @ np.maximum(1 - outputs, 0) ** 2)
        node = sample.node(points, y, C, solution)
        nodes.append(
            node._replace(least_output=float(outputs.min()), squared_slack=slack)
        )
    return Machines(nodes, sample.rows_at(picked))
