"""Exact leave-one-out predictions, without m refits.

Leaving a row out changes only the nodes of its own class, and of those only the ones
that it helps to decide. A DAG needs only those that lie on the row's path.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from refdag._support.arrays import Bools, Floats, Ints, Labels
from refdag._support.errors import NotCoveredError, naming
from refdag._support.threads import single_threaded_blas
from refdag._support.workers import Workers
from refdag.bounds.conditions import covered
from refdag.estimators.base import SVM
from refdag.estimators.counts import TwoStageCounts
from refdag.estimators.fit import Fit
from refdag.estimators.kernels import Lookup
from refdag.estimators.nodes import NUMBERS
from refdag.estimators.pairwise import CompressedDAGSVM, PairwiseSVM
from refdag.estimators.solvers import Solver
from refdag.estimators.training.compression_set import ON_MARGIN, decisive
from refdag.estimators.training.data import TrainingData
from refdag.estimators.training.left_out import MAX_ROWS, LeftOut
from refdag.estimators.training.tasks import fit_machines
from refdag.reference.certificate import Problem, Solution, examine
from refdag.reference.ddag import walk, wins
from refdag.reference.kernels import Kernel
from refdag.reference.train import pose
from refdag.reference.voting import Dag

_MISMATCH = "leave_one_out needs the X, y and sample_weight of the fit"
_NOT_OPTIMAL = f"{_MISMATCH}: the model is not the optimum for these"
_SUM_OF_SHARES = 1e-14  # by which duplicates' multipliers may miss their total C
_TABULATED_ROWS = 4096  # of a pair whose whole kernel matrix is kept: 134 MB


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
    labels, y = model.predict(X), model.labels_of(y, X.shape[0])
    data = TrainingData.of(X, y, sample_weight, fit.params, fit.scaling)
    if len(data.rows) != fit.record.rows or not np.array_equal(
        data.classes, fitted.classes
    ):
        cause = "the rows or classes differ"
        if fit.guarantee:
            cause += ", since a model with a guarantee is not fitted on held-out rows"
        raise ValueError(f"{_MISMATCH}: {cause}")

    rows, rule, n = fit.record.picked, fit.rule, len(fitted.classes)
    outputs = model.pairwise_decision_function(data.given[rows])

    codes = data.sample.codes[data.sample.point_of_row[rows]]
    kernel = fitted.kernel if data.matrix is None else Lookup(data.matrix)

    def correct(a: Ints, b: Ints, places: Ints) -> None:
        """The outputs of these rows at their own class's nodes a < b."""
        nodes = fitted.node_of[a, b]
        # Only the sign matters, and a row that is misclassified stays so when it is
        # left out: adding the two optimality inequalities shows that its slack cannot
        # shrink.
        margins = outputs[places, nodes] * np.where(codes[places] == a, 1, -1)
        kept = ((codes[places] == a) | (codes[places] == b)) & (margins > -ON_MARGIN)
        sides, nodes, places = np.column_stack([a, b])[kept], nodes[kept], places[kept]
        after = in_groups(sides, rows[places])
        for node in np.unique(nodes[np.isnan(after)]):
            own = np.flatnonzero(np.isnan(after) & (nodes == node))
            with naming(fitted.classes, *sides[own[0]]):
                before = outputs[places[own], node]
                after[own] = _refitted(
                    fit, kernel, data, sides[own[0]], rows[places[own]], before
                )
        outputs[places, nodes] = np.where(
            np.abs(after) > fitted.negligible[nodes], after, 0
        )

    with single_threaded_blas():
        in_groups, each = _in_groups(fit, kernel, data), np.arange(len(rows))
        if isinstance(rule, Dag):
            order = np.array(rule.order)

            def beats(first: Ints, last: Ints) -> Bools:
                a, b = order[first], order[last]
                correct(np.minimum(a, b), np.maximum(a, b), each)
                return np.asarray(wins(a, b, outputs[each, fitted.node_of[a, b]]))

            walk(n, len(rows), beats)
        else:
            for rival in range(n):
                own = np.flatnonzero(codes != rival)
                correct(
                    np.minimum(codes[own], rival), np.maximum(codes[own], rival), own
                )
    labels[rows] = fitted.classes[rule.choose(fitted, outputs)]
    return labels


def _in_groups(
    fit: Fit, kernel: Kernel, data: TrainingData
) -> Callable[[Ints, Ints], Floats]:
    """`LeftOut.outputs`, or NaN for every pair where that cannot serve."""
    sample, C = data.sample, float(fit.params["C"])
    if fit.params["solver"] != "fast" or np.sort(sample.sizes)[:2].sum() > MAX_ROWS:
        return lambda _, rows: np.full(len(rows), np.nan)
    again = fit_machines(kernel, data, [C], True, "fast", Workers())[0].nodes
    dual = NUMBERS.index("dual_objective")
    if not np.allclose(again.numbers[dual], fit.nodes.numbers[dual], ON_MARGIN, 0):
        raise ValueError(_NOT_OPTIMAL)
    return LeftOut(kernel, sample, C).outputs


def _refitted(
    fit: Fit, kernel: Kernel, data: TrainingData, side: Ints, rows: Ints, before: Floats
) -> Floats:
    """For each of these rows of a pair, its node's output when it is left out."""
    sample, C, model, (a, b) = data.sample, float(fit.params["C"]), fit.model, side
    members, problem = pose(
        kernel, sample.points, sample.codes, C * sample.weights, a, b
    )
    node, y = model.node(a, b), problem.y
    merged = np.bincount(
        sample.point_of_row[node.support], node.alpha, len(sample.counts)
    )
    solution = _restored(problem, merged[members].astype(float), node.bias)

    after, points = before.copy(), sample.point_of_row[rows]
    matters = members[decisive(y, problem.C, solution.alpha, solution.margins)]
    wanted = np.flatnonzero(np.isin(points, matters))
    if len(wanted) * len(node.support) > len(y) and len(y) <= _TABULATED_ROWS:
        table = Lookup(kernel(problem.X, problem.X))  # each certificate needs these
        problem = problem._replace(kernel=table, X=table.points)
    solver = Solver(problem, fit.params["solver"])
    for k in wanted:
        i = np.searchsorted(members, points[k])
        duplicates = slice(*sample.row_starts[points[k] : points[k] + 2])
        left = sample.row_weights[duplicates][sample.rows[duplicates] != rows[k]]
        smaller = problem.C.copy()
        smaller[i] = C * left.sum() if len(left) else 0
        if smaller[y == y[i]].any():
            refitted = solver.solve(smaller, solution.alpha, decided=True)
            after[k] = y[i] * refitted.margins[i]
        else:  # the class is gone, and so loses every test
            after[k] = -y[i]
    return after


def _restored(problem: Problem, alpha: Floats, bias: float) -> Solution:
    """The stored node as a solution of the problem, which it must be."""
    at_C = np.isclose(alpha, problem.C, rtol=_SUM_OF_SHARES, atol=0)
    solution = examine(
        problem, np.where(at_C, problem.C, alpha), bias, ON_MARGIN
    ).solution
    if not solution.certificate.optimal:
        raise ValueError(_NOT_OPTIMAL)
    return solution
