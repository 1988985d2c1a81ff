"""Exact leave-one-out predictions, without m refits.

Leaving a row out changes only the nodes of its own class, and of those only the ones
that it helps to decide. A DAG needs only those that lie on the row's path.
"""

from itertools import combinations
from typing import Any

import numpy as np

from refdag.arrays import Bools, Floats, Ints, Labels
from refdag.bounds.conditions import covered
from refdag.ddag import walk
from refdag.errors import NotCoveredError
from refdag.estimators.pairwise import CompressedDAGSVM, PairwiseSVM
from refdag.expansion import gram_of
from refdag.kernels import Lookup
from refdag.model.model import Model
from refdag.model.rules import Dag, wins
from refdag.qp.cache import CachedGram
from refdag.qp.certificate import examine
from refdag.qp.solver import Solution, solve_dual
from refdag.qp.subproblem import Box
from refdag.threads import single_threaded_blas
from refdag.training.problems import ON_MARGIN, Problem, decisive, naming
from refdag.training.settings import TrainingData
from refdag.validation import as_rows

_MISMATCH = "leave_one_out needs the X, y, sample_weight and parameters of the fit"


def leave_one_out(
    model: PairwiseSVM, X: Any, y: Any, sample_weight: Any = None
) -> Labels:
    """The label that each training row gets from the model fitted without it.

    X, y and sample_weight are those of the fit. The kernel, the scaling and the class
    weights are held as they are.
    """
    fitted = covered(model, PairwiseSVM, "leave_one_out", "a pairwise model").model_
    if isinstance(model, CompressedDAGSVM):
        raise NotCoveredError(
            "leave_one_out does not cover CompressedDAGSVM, where one row can change "
            "every later pick: use compression_bound"
        )
    labels = model.predict(X)
    data = TrainingData.of(
        X, y, sample_weight, model.kernel, model.class_weight, model.scale
    )
    if len(data.sample.rows) != fitted.record.rows or not np.array_equal(
        data.sample.classes, fitted.classes
    ):
        raise ValueError(f"{_MISMATCH}: the rows or classes differ")

    rows, rule, n = fitted.record.picked, model.rule_, len(fitted.classes)
    refits = _Refits(fitted, data, model.C)
    outputs = model.pairwise_decision_function(as_rows(X)[rows])

    def correct(a: int, b: int, arrived: Ints) -> None:
        node = fitted.node_of[a, b]
        outputs[arrived, node] = refits.outputs(
            a, b, rows[arrived], outputs[arrived, node]
        )

    with single_threaded_blas():
        if isinstance(rule, Dag):
            order = np.array(rule.order)

            def beats(first: Ints, last: Ints) -> Bools:
                a, b = order[first], order[last]
                for node in np.unique(first):
                    arrived = np.flatnonzero(first == node)
                    low, high = sorted((a[arrived[0]], b[arrived[0]]))
                    correct(low, high, arrived)
                return wins(outputs[np.arange(len(rows)), fitted.node_of[a, b]], a, b)

            walk(n, len(rows), beats)
        else:
            for a, b in combinations(range(n), 2):
                correct(a, b, np.arange(len(rows)))
    labels[rows] = fitted.classes[rule.choose(fitted, outputs)]
    return labels


class _Refits:
    """A model's nodes, solved again without single rows."""

    def __init__(self, model: Model, data: TrainingData, C: float) -> None:
        self.model, self.sample, self.C = model, data.sample, C
        self.kernel = model.kernel if data.matrix is None else Lookup(data.matrix)

    def outputs(self, a: int, b: int, rows: Ints, before: Floats) -> Floats:
        """The a-b node's output at each of these rows, when that row is left out."""
        sample, problem = self.sample, Problem.of(self.sample, a, b)
        gram = CachedGram(gram_of(self.kernel, sample.points[problem.points]))
        C = self.C * sample.weights[problem.points]
        solution = self._restored(problem, gram, C)
        points = sample.point_of_row[rows]
        tie = self.model.ties[self.model.node_of[a, b]]

        after = before.copy()
        for k in np.flatnonzero(
            np.isin(points, decisive(sample, problem, self.C, solution))
        ):
            point, y = points[k], problem.y
            i = np.searchsorted(problem.points, point)
            twins = slice(*sample.row_starts[point : point + 2])
            left = sample.row_weights[twins][sample.rows[twins] != rows[k]]
            smaller = C.copy()
            smaller[i] = self.C * left.sum() if len(left) else 0
            if not smaller[
                y == y[i]
            ].any():  # the class is gone, and so loses every test
                after[k] = -y[i]
                continue
            start = Box.of(y, smaller).balanced(
                y * np.minimum(solution.alpha, smaller), 0
            )
            with naming(sample, problem):
                output = y[i] * solve_dual(gram, y, smaller, np.abs(start)).margins[i]
            after[k] = output if abs(output) > tie else 0
        return after

    def _restored(self, problem: Problem, gram: CachedGram, C: Floats) -> Solution:
        """The stored node as a solution of the problem, which it must be."""
        assert problem.b is not None
        node = self.model.node(problem.a, problem.b)
        points = self.sample.point_of_row[node.support]
        merged = np.zeros(len(self.sample.counts))
        np.add.at(merged, points, node.alpha)
        alpha = merged[problem.points]
        alpha = np.where(np.isclose(alpha, C, rtol=1e-14, atol=0), C, alpha)
        certificate, margins = examine(gram, problem.y, C, alpha, node.bias, ON_MARGIN)
        if not certificate.optimal:
            raise ValueError(f"{_MISMATCH}: the model is not the optimum for these")
        return Solution(alpha, node.bias, certificate, margins)
