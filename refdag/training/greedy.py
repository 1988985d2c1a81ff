"""Pick-to-Learn for the DAGSVM: train on few rows, chosen so that they certify it.

Start with one point of each class. Fit. From each class, pick the unpicked point of
least margin over its own nodes, if that is at most the threshold. Repeat until none is.

The sample's points are sorted by value, and the start and all ties follow that order.
So removing unpicked rows changes no step, which is what the compression bound needs.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from refdag._support.arrays import Bools, Floats, Ints, Points, in_parts
from refdag._support.limits import check_classes
from refdag._support.workers import Workers
from refdag.reference.kernels import Kernel
from refdag.training.compression_set import ON_MARGIN, fixes_bias
from refdag.training.nodes import NUMBERS, Nodes
from refdag.training.sample import Sample
from refdag.training.solvers import Batch, Route, Solved, batches, penalties
from refdag.training.tasks import Machines, check_kernel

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
    check_classes(n := len(sample.classes))
    check_kernel(kernel, sample, pairwise=True)
    rounds = _Rounds(kernel, sample, C, route)
    every = np.column_stack(np.triu_indices(n, 1))
    stale, spans = every, [slice(*sample.class_starts[c : c + 2]) for c in range(n)]
    with workers.progress("rows picked") as progress:
        while True:
            rounds.refit(stale)
            # Rounded, so that rows which tie in exact arithmetic tie here too.
            least = rounds.margins.min(axis=0).round(_DECIMALS)
            least[rounds.picked] = np.inf
            worst = np.array([span.start + least[span].argmin() for span in spans])
            if not len(new := worst[least[worst] <= threshold]):
                break
            rounds.picked[new] = True
            progress.update(len(new))
            # A new point changes a node by being within its margin, or by its bias.
            touched, own = np.zeros((n, n), dtype=bool), sample.codes[new]
            touched[own] = (
                rounds.margins[:, new].T < 1 + ON_MARGIN
            ) | rounds.bias_open[own]
            stale = np.argwhere(np.triu(touched | touched.T, 1))

    # A node that a new point left unchanged still needs a certificate that covers it.
    solved, part = rounds.refit(every), sample.part(rounds.picked)
    order = np.argsort(np.concatenate([own for own, _ in solved]))
    nodes = Nodes.joined((answers.nodes(part, C) for _, answers in solved), order)
    starts, (a, b), numbers = sample.class_starts[:-1], every.T, nodes.numbers.copy()
    least = np.minimum.reduceat(rounds.margins, starts, axis=1)
    slack = np.add.reduceat(
        sample.counts * np.maximum(1 - rounds.margins, 0) ** 2, starts, axis=1
    )
    numbers[NUMBERS.index("least_output")] = np.minimum(least[a, b], least[b, a])
    numbers[NUMBERS.index("squared_slack")] = slack[a, b] + slack[b, a]
    return Machines(replace(nodes, numbers=numbers), sample.rows_at(rounds.picked))


class _Rounds:
    """The points picked so far, and what their nodes say of every point."""

    def __init__(self, kernel: Kernel, sample: Sample, C: float, route: Route) -> None:
        self._kernel, self._sample, self._C, self._route = kernel, sample, C, route
        n, m = len(sample.classes), len(sample.counts)
        self.picked: Bools = np.isin(np.arange(m), sample.class_starts)
        self.margins: Floats = np.full((n, m), np.inf)
        """y·f(x) of each point at its node against each class."""
        self._alpha: Floats = np.zeros((n, m))
        """Each point's multiplier at that node, from which the next round starts."""
        self.bias_open: Bools = np.zeros((n, n), dtype=bool)
        """Whether no free support vector fixes each node's bias."""

    def refit(self, sides: Ints) -> list[tuple[Ints, Solved]]:
        """Solve these pairs on the picked points, and measure all their points."""
        sample, part = self._sample, self._sample.part(self.picked)
        picked, solved = np.flatnonzero(self.picked), []
        for own in batches(part, sides, self._route):
            batch = Batch.of(self._kernel, part, sides[own], self._route)
            (a, b), is_real = sides[own].T, batch.weights > 0
            rivals = (a + b)[:, None] - part.codes[batch.points]
            places = rivals[is_real], picked[batch.points][is_real]
            start = np.zeros(is_real.shape)
            start[is_real] = self._alpha[places]
            answers = batch.solve(penalties(self._C, batch.weights), start)
            self._alpha[places] = answers.alpha[is_real]
            is_open = ~fixes_bias(answers.C, answers.alpha)
            self.bias_open[a, b] = self.bias_open[b, a] = is_open
            solved.append((own, answers))

        # A class's points meet each vector once, however many of its nodes use it.
        machines = np.concatenate([own for own, _ in solved])
        owner = np.concatenate([own[s.alpha.nonzero()[0]] for own, s in solved])
        points = np.concatenate([s.points[s.alpha > 0] for _, s in solved])
        beta = np.concatenate([(s.alpha * s.y)[s.alpha > 0] for _, s in solved])
        bias = np.concatenate([s.bias for _, s in solved])[np.argsort(machines)]
        coefficients = csr_array((beta, (owner, points)))
        by_class = np.argsort(sides.ravel(), kind="stable") // 2
        classes, starts = np.unique(np.sort(sides.ravel()), return_index=True)
        for c, own in zip(classes, np.split(by_class, starts[1:]), strict=True):
            weights = coefficients[own]
            used = np.flatnonzero(np.bincount(weights.indices))
            span, vectors = slice(*sample.class_starts[c : c + 2]), part.points[used]

            def project(
                X: Points, Z: Points = vectors, W: csr_array = weights[:, used]
            ) -> Floats:
                return np.asarray(W @ self._kernel(X, Z).T).T

            outputs = in_parts(project, sample.points[span], len(used)) + bias[own]
            signs = np.where(sides[own, 0] == c, 1, -1)
            self.margins[sides[own].sum(axis=1) - c, span] = (outputs * signs).T
        return solved
