"""The estimators with one SVM for each pair of classes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from refdag._support.arrays import Floats, Ints, Labels
from refdag._support.labels import class_positions, positions
from refdag._support.validation import check_number
from refdag._support.workers import Workers
from refdag.estimators.base import SVM
from refdag.estimators.ddag import DDAG, DecisionPath, FittedDDAG
from refdag.estimators.fitted_node import FittedNode
from refdag.reference.ddag import Walk
from refdag.reference.kernels import Kernel
from refdag.reference.voting import ABSTAIN, AndGate, Dag, MaxWins, Rule
from refdag.training.data import TrainingData
from refdag.training.greedy import fit_greedily
from refdag.training.solvers import Route
from refdag.training.tasks import Machines

Reading = TypeVar("Reading", bound="PairwiseSVM")


class PairwiseSVM(SVM):
    """The fitted pairs, which any pairwise rule can read without solving them again."""

    def node(self, a: Any, b: Any) -> FittedNode:
        """The SVM of classes a and b, whose output is positive for a."""
        i, j = positions(self.classes_, (a, b))
        if i == j:
            raise ValueError(f"a node needs two different classes, not {a!r} twice")
        return self._callable(self.model_.node(i, j))

    def pairwise_decision_function(self, X: Any) -> Floats:
        """Every node's output, shape (rows, N(N-1)/2).

        The pairs of `classes_` come in the order (0,1), (0,2), ..., (1,2), ...; an
        output is positive for the first of the two.
        """
        return self._from_outputs(X, lambda outputs: outputs)

    def predict_and_gate(self, X: Any) -> "np.ma.MaskedArray[Any, Any]":
        """Knerr's rule: the class that wins all its tests; masked where none does."""
        chosen = self.fit_.evaluator.classes(self.rows_of(X), AndGate(), self.n_jobs)
        return np.ma.MaskedArray(self.classes_[chosen], mask=chosen == ABSTAIN)

    def as_max_wins(self) -> "MaxWinsSVM":
        """A fitted `MaxWinsSVM` that shares these pairs."""
        return self._read_as(MaxWinsSVM, MaxWins())

    def as_dagsvm(self, class_order: Any = None) -> "DAGSVM":
        """A fitted `DAGSVM` that shares these pairs, under any order of the classes."""
        class_order = None if class_order is None else list(class_order)
        rule = Dag(class_positions(class_order, self.classes_, self.classes_))
        kind = type(self) if isinstance(self, DAGSVM) else DAGSVM
        return self._read_as(kind, rule, class_order=class_order)

    def _read_as(self, kind: type[Reading], rule: Rule, **changes: Any) -> Reading:
        params = {**self.fit_.params, **changes}
        params |= {"n_jobs": self.n_jobs, "verbose": self.verbose}
        own = {name: params[name] for name in kind.default_params()}
        guarantee = self.fit_.guarantee if rule == self.fit_.rule else None
        fit = replace(self.fit_, params=own, rule=rule, guarantee=guarantee)
        return kind.from_fit(fit)


class MaxWinsSVM(PairwiseSVM):
    """Friedman's Max Wins: an exact SVM for each pair, and every pair votes.

    This is the rule of scikit-learn's `SVC`.

    Args:
        {shared}

    >>> model = MaxWinsSVM(C=10).fit([[0], [2], [6]], ["a", "b", "c"])
    >>> model.predict([[0.5], [5]]).tolist()
    ['a', 'c']
    """

    def _rule_for(self, params: dict[str, Any], data: TrainingData) -> Rule:  # noqa: ARG002
        return MaxWins()


class DAGSVM(PairwiseSVM):
    """The paper's DAGSVM: an exact SVM for each pair, read by a Decision DAG.

    Args:
        class_order: The DAG's list of classes. By default they are sorted.
        {shared}
        class_order_: The list in use.
        dag_: The graph, as a `DDAG`.

    >>> model = DAGSVM(C=10, kernel="linear").fit([[0], [2], [6]], ["a", "b", "c"])
    >>> model.predict([[0.9], [3.9], [4.1]]).tolist()
    ['a', 'b', 'c']
    >>> round(model.node("b", "c").margin, 9)
    2.0
    """

    def __init__(
        self,
        C: float = 1.0,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: Any = None,
        class_order: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        *,
        sigma: float | None = None,
        scale: bool | str = False,
        solver: str = "fast",
    ) -> None:
        super().__init__(
            C,
            kernel,
            gamma,
            degree,
            coef0,
            class_weight,
            n_jobs=n_jobs,
            verbose=verbose,
            sigma=sigma,
            scale=scale,
            solver=solver,
        )
        self.class_order = class_order

    def _rule_for(self, params: dict[str, Any], data: TrainingData) -> Rule:
        return Dag(
            class_positions(params["class_order"], data.classes, data.all_classes)
        )

    @property
    def _dag(self) -> Dag:
        assert isinstance(self.fit_.rule, Dag)
        return self.fit_.rule

    @property
    def class_order_(self) -> Labels:
        """The DAG's list of classes."""
        return self.classes_[list(self._dag.order)]

    @property
    def dag_(self) -> DDAG:
        """The graph, with these SVMs at its nodes."""
        fitted = self.from_fit(self.fit_)  # which a later `fit` leaves as it is

        def output(a: Any, b: Any, X: Any) -> Floats:
            node = fitted.model_.node_of[tuple(positions(fitted.classes_, (a, b)))]
            return fitted._from_outputs(X, lambda outputs: outputs[:, node])

        return FittedDDAG(self.class_order_, output)

    def decision_path(self, X: Any) -> DecisionPath:
        """For each row and step: the pair, its output and the loser."""
        model, rule = self.model_, self._dag
        order = np.array(rule.order)

        def read(outputs: Floats) -> Floats:
            path = rule.paths(model, outputs)
            a, b = order[path.first], order[path.last]
            values = np.take_along_axis(outputs, model.node_of[a, b], axis=1)
            return np.hstack([path.nodes, values * np.sign(b - a)])

        nodes, values = np.hsplit(self._from_outputs(X, read), [len(order)])
        return DecisionPath.of(Walk(nodes.astype(np.intp)), self.class_order_, values)


class CompressedDAGSVM(DAGSVM):
    """A DAGSVM trained on a few of the rows, so that `compression_bound` is tight.

    Rows are picked until every other row has y·f(x) > `threshold` at each node of its
    class. That is done a round at a time, in one process.

    Args:
        threshold: From 0, for the smallest model, to 1, for the ordinary DAGSVM.
        class_order: The DAG's list of classes. By default they are sorted.
        {shared}
        class_order_: The list in use.
        dag_: The graph, as a `DDAG`.
        picked_: The training rows that were picked, ascending.

    >>> X, y = np.arange(100.0)[:, None], np.arange(100) >= 50
    >>> model = CompressedDAGSVM(C=100, kernel="linear").fit(X, y)
    >>> len(model.picked_) < 10, model.score(X, y)
    (True, 1.0)
    """

    def __init__(
        self,
        C: float = 1.0,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        gamma: float | str = "scale",
        threshold: float = 0.0,
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: Any = None,
        class_order: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        *,
        sigma: float | None = None,
        scale: bool | str = False,
        solver: str = "fast",
    ) -> None:
        super().__init__(
            C,
            kernel,
            gamma,
            degree,
            coef0,
            class_weight,
            class_order,
            n_jobs,
            verbose,
            sigma=sigma,
            scale=scale,
            solver=solver,
        )
        self.threshold = threshold

    @property
    def picked_(self) -> Ints:
        """The rows of the training X that were picked, ascending."""
        return self.fit_.record.picked

    def _solve(
        self,
        kernel: Kernel,
        data: TrainingData,
        C: float,
        route: Route,
        workers: Workers,
    ) -> Machines:
        threshold = check_number("threshold", self.threshold, least=0)
        if threshold > 1:
            raise ValueError(f"threshold must lie between 0 and 1, not {threshold}")
        if data.matrix is not None:
            raise ValueError(
                "CompressedDAGSVM orders rows by their values, "
                "which a precomputed kernel hides. "
                "Pass the features, and the kernel as a function."
            )
        if threshold == 1:
            return super()._solve(kernel, data, C, route, workers)
        return fit_greedily(kernel, data.sample, C, threshold, route, workers)
