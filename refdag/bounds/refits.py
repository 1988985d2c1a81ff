"""Exact leave-one-out predictions, without m refits.

Leaving a row out changes only the nodes of its own class, and of those only the ones
that it helps to decide. A DAG needs only those that lie on the row's path.
"""

from typing import Any

import numpy as np

from refdag._support import arrays
from refdag._support.arrays import Bools, Floats, Ints, Labels, Points
from refdag._support.errors import NotCoveredError
from refdag._support.threads import single_threaded_blas
from refdag.bounds.conditions import covered
from refdag.estimators.base import SVM
from refdag.estimators.counts import TwoStageCounts
from refdag.estimators.fit import Fit
from refdag.estimators.pairwise import CompressedDAGSVM, PairwiseSVM
from refdag.reference.certificate import examine_all
from refdag.reference.ddag import walk, wins
from refdag.reference.voting import Dag
from refdag.training.compression_set import ON_MARGIN, decisive
from refdag.training.data import TrainingData
from refdag.training.kernels import Lookup
from refdag.training.solvers import Batch, batches, penalties

_MISMATCH = "leave_one_out needs the X, y and sample_weight of the fit"
_NOT_OPTIMAL = f"{_MISMATCH}: the model is not the optimum for these"
_OUTPUT_ENTRIES = 2**24  # for the rows that are left out together: 134 MB
_SUM_OF_SHARES = 1e-14  # by which duplicates' multipliers may miss their total C


def leave_one_out(model: SVM, X: Any, y: Any, sample_weight: Any = None) -> Labels:
    """The label that each training row gets from the model fitted without it.

    The kernel, the scaling and the class weights are held as they were fitted.

    Args:
        model: A fitted `DAGSVM` or `MaxWinsSVM`.
        X: The rows that it was fitted on.
        y: Their labels.
        sample_weight: Their weights in that fit.

    >>> X, y = [[0], [1], [3], [4], [9]], ["a", "a", "a", "b", "b"]
    >>> leave_one_out(refdag.DAGSVM(C=100, kernel="linear").fit(X, y), X, y).tolist()
    ['a', 'a', 'b', 'a', 'b']
    """
    model = covered(model, PairwiseSVM, "leave_one_out", "a pairwise model")
    if isinstance(model, CompressedDAGSVM):
        raise NotCoveredError(
            "leave_one_out does not cover CompressedDAGSVM, "
            "where one row can change every later pick: use compression_bound"
        )
    if isinstance(model.fit_.guarantee, TwoStageCounts):
        raise NotCoveredError(
            "leave_one_out does not cover a model with a two-stage guarantee, whose "
            "rows are no fair sample. Its report has the errors on held-out rows."
        )
    fit, fitted, X = model.fit_, model.model_, model.rows_of(X)
    y = model.labels_of(y, X.shape[0])
    data = TrainingData.of(X, y, sample_weight, fit.params, fit.scaling)
    if len(data.rows) != fit.record.rows or not np.array_equal(
        data.classes, fitted.classes
    ):
        cause = "the rows or classes differ"
        if fit.guarantee:
            cause += ", since a model with a guarantee is not fitted on held-out rows"
        raise ValueError(f"{_MISMATCH}: {cause}")

    labels, rows = np.empty(X.shape[0], fitted.classes.dtype), fit.record.picked
    if len(others := np.delete(np.arange(X.shape[0]), rows)):
        labels[others] = model.predict(X[others])
    with single_threaded_blas():
        refits = _Refits(fit, data)
        width = len(fitted.support) if isinstance(fit.rule, Dag) else fitted.width
        for part in arrays.batches(len(rows), width, _OUTPUT_ENTRIES):
            own = rows[part]
            points = fit.evaluator.prepared(data.given[own])
            labels[own] = fitted.classes[_chosen(fit, refits, own, points)]
    return labels


def _chosen(fit: Fit, refits: "_Refits", rows: Ints, points: Points) -> Ints:
    """The class that each of these rows gets when it is left out."""
    model, n = fit.model, len(fit.model.classes)
    if not isinstance(fit.rule, Dag):
        outputs, codes = model.outputs(points), refits.codes(rows)
        each, rival = np.nonzero(codes[:, None] != np.arange(n))
        nodes = model.node_of[codes[each], rival]
        outputs[each, nodes] = refits.outputs(nodes, rows[each], outputs[each, nodes])
        return fit.rule.choose(model, outputs)

    order, K = np.array(fit.rule.order), model.kernel(points, model.vectors)

    def beats(first: Ints, last: Ints) -> Bools:
        a, b = order[first], order[last]
        nodes = model.node_of[a, b]
        before = model.coefficients[nodes].multiply(K).sum(axis=1) + model.biases[nodes]
        return np.asarray(wins(a, b, refits.outputs(nodes, rows, before)))

    return order[walk(n, len(rows), beats).winner]


class _Refits:
    """A model's pairs, solved again without one of their rows."""

    def __init__(self, fit: Fit, data: TrainingData) -> None:
        self._kernel = fit.model.kernel if data.matrix is None else Lookup(data.matrix)
        self._C, self._route = float(fit.params["C"]), fit.params["solver"]
        self._sample = sample = data.sample
        self._negligible = fit.model.negligible
        nodes, n = fit.nodes, len(sample.sizes)
        self._sides = np.column_stack(np.triu_indices(n, 1))
        owner = np.repeat(np.arange(len(nodes)), np.diff(nodes.starts))
        points = sample.point_of_row[nodes.support]
        rivals = self._sides[owner].sum(axis=1) - sample.codes[points]
        if not ((rivals >= 0) & (rivals < n)).all():
            raise ValueError(_NOT_OPTIMAL)
        # Each point's multiplier at its node against each class, and whether it counts.
        self._alpha = np.zeros((n, len(sample.counts)))
        np.add.at(self._alpha, (rivals, points), np.abs(nodes.beta))
        self._is_decisive = np.zeros(self._alpha.shape, dtype=bool)
        for own in batches(sample, self._sides, self._route):
            self._check(self._sides[own])

    def codes(self, rows: Ints) -> Ints:
        """The class of each row."""
        return self._sample.codes[self._sample.point_of_row[rows]]

    def outputs(self, nodes: Ints, rows: Ints, before: Floats) -> Floats:
        """Each node's f(x) at a row, when it is fitted without that row.

        Only the sign is to be trusted. A row that is misclassified stays so, and needs
        no refit: adding the two optimality inequalities shows that its slack cannot
        shrink.
        """
        sample, sides, after = self._sample, self._sides[nodes], before.copy()
        points, codes = sample.point_of_row[rows], self.codes(rows)
        signs = (codes == sides[:, 0]) * 1 - (codes == sides[:, 1])
        own = np.flatnonzero((signs != 0) & (signs * before > -ON_MARGIN))
        left = self._weight_left(rows[own])
        is_last = (sample.sizes[codes[own]] == 1) & (left == 0)
        after[own[is_last]] = -signs[own[is_last]]  # its class is gone, and so loses
        rivals = sides[own].sum(axis=1) - codes[own]
        matters = self._is_decisive[rivals, points[own]] & ~is_last
        own, left = own[matters], left[matters]
        for part in batches(sample, sides[own], self._route):
            k = own[part]
            after[k] = signs[k] * self._margins(sides[k], points[k], left[part])
        return np.where(np.abs(after) > self._negligible[nodes], after, 0)

    def _margins(self, sides: Ints, points: Ints, left: Floats) -> Floats:
        """Each pair's y·f(x) at one of its points, whose weight falls to `left`."""
        batch = Batch.of(self._kernel, self._sample, sides, self._route)
        is_out = (batch.points == points[:, None]) & (batch.weights > 0)
        weights = np.where(is_out, left[:, None], batch.weights)
        C = penalties(self._C, weights)
        start = self._alpha[self._places(sides, batch.points)]
        return np.asarray(batch.solve(C, start).margins[is_out])

    def _check(self, sides: Ints) -> None:
        """The stored nodes must be the optima for these rows."""
        points, problems = self._sample.problems(self._kernel, sides)
        C = penalties(self._C, problems.C)
        places = self._places(sides, points[problems.rows])
        alpha = self._alpha[places] * (C > 0)
        alpha = np.where(np.isclose(alpha, C, rtol=_SUM_OF_SHARES, atol=0), C, alpha)
        found = examine_all(problems._replace(C=C), alpha, ON_MARGIN)
        if not found.optimal.all():
            raise ValueError(_NOT_OPTIMAL)
        counts = decisive(problems.y, C, alpha, found.margins)
        self._is_decisive[places[0][counts], places[1][counts]] = True

    def _places(self, sides: Ints, points: Ints) -> tuple[Ints, Ints]:
        """Each point's rival in its pair, and the point. Padding gets any rival."""
        a, b = sides.T[:, :, None]
        return np.where(self._sample.codes[points] == a, b, a), points

    def _weight_left(self, rows: Ints) -> Floats:
        """The weight of each row's duplicates."""
        sample, left = self._sample, np.zeros(len(rows))
        points = sample.point_of_row[rows]
        for k in np.flatnonzero(sample.counts[points] > 1):
            same = slice(*sample.row_starts[points[k] : points[k] + 2])
            left[k] = sample.row_weights[same][sample.rows[same] != rows[k]].sum()
        return left
