"""Exact leave-one-out predictions, without m refits.

Leaving a row out changes only the nodes of its own class, and of those only the ones
that it helps to decide. A DAG needs only those that lie on the row's path.
"""

from itertools import combinations
from typing import Any

import numpy as np

from refdag._support.arrays import Bools, Floats, Ints, Labels
from refdag._support.errors import NotCoveredError, naming
from refdag._support.threads import single_threaded_blas
from refdag.bounds.conditions import covered
from refdag.estimators.base import SVM
from refdag.estimators.fit import Fit
from refdag.estimators.kernels import Lookup
from refdag.estimators.pairwise import CompressedDAGSVM, PairwiseSVM
from refdag.estimators.solvers import Solver
from refdag.estimators.training.compression_set import ON_MARGIN, decisive
from refdag.estimators.training.data import TrainingData
from refdag.reference.certificate import Problem, Solution, examine
from refdag.reference.ddag import walk, wins
from refdag.reference.train import pose
from refdag.reference.voting import Dag

_MISMATCH = "leave_one_out needs the X, y and sample_weight of the fit"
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
    fit, fitted, labels = model.fit_, model.model_, model.predict(X)
    data = TrainingData.of(X, y, sample_weight, fit.params, fit.scaling)
    if len(data.rows) != fit.record.rows or not np.array_equal(
        data.classes, fitted.classes
    ):
        raise ValueError(f"{_MISMATCH}: the rows or classes differ")

    rows, rule, n = fit.record.picked, fit.rule, len(fitted.classes)
    outputs = model.pairwise_decision_function(data.given[rows])

    def correct(a: int, b: int, arrived: Ints) -> None:
        node = fitted.node_of[a, b]
        with naming(fitted.classes, a, b):
            before = outputs[arrived, node]
            outputs[arrived, node] = _refitted(fit, data, a, b, rows[arrived], before)

    with single_threaded_blas():
        if isinstance(rule, Dag):
            order = np.array(rule.order)

            def beats(first: Ints, last: Ints) -> Bools:
                a, b = order[first], order[last]
                for node in np.unique(first):
                    arrived = np.flatnonzero(first == node)
                    low, high = sorted((a[arrived[0]], b[arrived[0]]))
                    correct(low, high, arrived)
                visited = outputs[np.arange(len(rows)), fitted.node_of[a, b]]
                return np.asarray(wins(a, b, visited))

            walk(n, len(rows), beats)
        else:
            for a, b in combinations(range(n), 2):
                correct(a, b, np.arange(len(rows)))
    labels[rows] = fitted.classes[rule.choose(fitted, outputs)]
    return labels


def _refitted(
    fit: Fit, data: TrainingData, a: int, b: int, rows: Ints, before: Floats
) -> Floats:
    """For each of these rows, a number with the a-b node's sign when it is left out."""
    sample, C, model = data.sample, float(fit.params["C"]), fit.model
    kernel = model.kernel if data.matrix is None else Lookup(data.matrix)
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
    # Only the sign matters, and a row that is misclassified stays so when it is left
    # out: adding the two optimality inequalities shows that its slack cannot shrink.
    is_right = np.where(sample.codes[points] == a, before, -before) > -ON_MARGIN
    wanted = np.flatnonzero(np.isin(points, matters) & is_right)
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
    return np.where(np.abs(after) > model.negligible[model.node_of[a, b]], after, 0)


def _restored(problem: Problem, alpha: Floats, bias: float) -> Solution:
    """The stored node as a solution of the problem, which it must be."""
    at_C = np.isclose(alpha, problem.C, rtol=_SUM_OF_SHARES, atol=0)
    solution = examine(
        problem, np.where(at_C, problem.C, alpha), bias, ON_MARGIN
    ).solution
    if not solution.certificate.optimal:
        raise ValueError(f"{_MISMATCH}: the model is not the optimum for these")
    return solution
