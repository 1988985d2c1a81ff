"""The estimators with one SVM for each pair of classes."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from refdag.arrays import Floats, Ints, Labels
from refdag.ddag import DDAG, DecisionPath, Walk
from refdag.estimators.base import SVM
from refdag.kernels import Kernel
from refdag.labels import positions
from refdag.model.node import Node
from refdag.model.prediction import classify, path_lengths
from refdag.model.rules import AndGate, Dag, MaxWins, Rule
from refdag.training.greedy import fit_greedily
from refdag.training.settings import TrainingData, class_positions
from refdag.training.tasks import Fitted, fit_pairs
from refdag.validation import check_number
from refdag.voting import ABSTAIN

Reading = TypeVar("Reading", bound="PairwiseSVM")


class PairwiseSVM(SVM):
    """The fitted pairs, which any pairwise rule can read without solving them again."""

    def _solve(self, kernel: Kernel, data: TrainingData, C: float) -> Fitted:
        return fit_pairs(kernel, data.sample, [C], self._workers)[0]

    def node(self, a: Any, b: Any) -> Node:
        """The SVM of classes a and b, whose output is positive for a."""
        i, j = positions(self.classes_, (a, b))
        if i == j:
            raise ValueError(f"a node needs two different classes, not {a!r} twice")
        return self.model_.node(i, j)

    def pairwise_decision_function(self, X: Any) -> Floats:
        """Every node's output, shape (rows, N(N-1)/2).

        The pairs of `classes_` come in the order (0,1), (0,2), ..., (1,2), ...; an
        output is positive for the first of the two.
        """
        return self._from_outputs(X, lambda outputs: outputs)

    def predict_and_gate(self, X: Any) -> "np.ma.MaskedArray[Any, Any]":
        """Knerr's rule: the class that wins all its tests; masked where none does."""
        chosen = classify(self.model_, AndGate(), self._rows(X), self.n_jobs)
        return np.ma.MaskedArray(self.classes_[chosen], mask=chosen == ABSTAIN)

    def as_max_wins(self) -> "MaxWinsSVM":
        """A fitted `MaxWinsSVM` that shares these pairs."""
        return self._read_as(MaxWinsSVM, MaxWins())

    def as_dagsvm(self, class_order: Any = None) -> "DAGSVM":
        """A fitted `DAGSVM` that shares these pairs, under any order of the classes."""
        rule = Dag(class_positions(class_order, self.classes_, self.classes_))
        kind = type(self) if isinstance(self, DAGSVM) else DAGSVM
        return self._read_as(kind, rule, class_order=class_order)

    def _read_as(self, kind: type[Reading], rule: Rule, **changes: Any) -> Reading:
        params = self.get_params() | changes
        reading = kind(**{name: params[name] for name in kind._defaults()})
        return reading._holding(self.model_, rule)


class MaxWinsSVM(PairwiseSVM):
    """Friedman's Max Wins: every pair votes. The parameters are those of `DAGSVM`."""

    def _rule_for(self, data: TrainingData) -> Rule:  # noqa: ARG002
        return MaxWins()


class DAGSVM(PairwiseSVM):
    """The paper's DAGSVM: an exact SVM for each pair, read by a Decision DAG.

    Parameters mean what they do in `sklearn.svm.SVC`, and these are further:

    - `C` may be infinite, for hard margins.
    - `class_order` is the DAG's list of classes. By default they are sorted.
    - `sigma` gives the Gaussian kernel as the paper does, in place of `gamma`.
    - `scale=True` maps each feature's training range onto [-1, 1], inside the model.
    - `n_jobs` is the number of joblib workers that solve pairs.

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
        scale: bool = False,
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
        )
        self.class_order = class_order

    def _rule_for(self, data: TrainingData) -> Rule:
        return Dag(data.order(self.class_order))

    @property
    def rule_(self) -> Dag:
        rule = super().rule_
        assert isinstance(rule, Dag)
        return rule

    @property
    def class_order_(self) -> Labels:
        """The DAG's list of classes."""
        return self.classes_[list(self.rule_.order)]

    @property
    def dag_(self) -> DDAG:
        """The graph, with these SVMs at its nodes."""

        def output(a: Any, b: Any, X: Any) -> Floats:
            node = self.model_.node_of[tuple(positions(self.classes_, (a, b)))]
            return self._from_outputs(X, lambda outputs: outputs[:, node])

        return DDAG(self.class_order_.tolist(), output)

    def decision_path(self, X: Any) -> DecisionPath:
        """For each row and step: the pair, its output and the loser."""
        model, rule = self.model_, self.rule_
        order = np.array(rule.order)

        def read(outputs: Floats) -> Floats:
            path = rule.paths(model, outputs)
            a, b = order[path.first], order[path.last]
            values = np.take_along_axis(outputs, model.node_of[a, b], axis=1)
            return np.hstack([path.nodes, values * np.sign(b - a)])

        nodes, values = np.hsplit(self._from_outputs(X, read), [len(order)])
        path, names = Walk(nodes.astype(np.intp)), self.class_order_
        return DecisionPath(
            names[path.first], names[path.last], values, names[path.struck]
        )

    def kernel_evaluations(self, X: Any) -> Ints:
        """The paper's cost of each row: the distinct support vectors on its path."""
        return path_lengths(self.model_, self.rule_, self._rows(X), self.n_jobs)


class CompressedDAGSVM(DAGSVM):
    """A DAGSVM trained on a few of the rows, so that `compression_bound` is tight.

    Rows are picked until every other row has y·f(x) > `threshold` at each node of its
    class. At 0 the model is smallest; at 1 it is the ordinary DAGSVM. The other
    parameters are those of `DAGSVM`.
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
        scale: bool = False,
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
        )
        self.threshold = threshold

    @property
    def picked_(self) -> Ints:
        """The rows of the training X that were picked, ascending."""
        return self.model_.record.picked

    def _solve(self, kernel: Kernel, data: TrainingData, C: float) -> Fitted:
        threshold = check_number("threshold", self.threshold, least=0)
        if threshold > 1:
            raise ValueError(f"threshold must lie between 0 and 1, not {threshold}")
        if data.matrix is not None:
            raise ValueError(
                "CompressedDAGSVM orders rows by their values, which a precomputed "
                "kernel "
                "hides. Pass the features, and the kernel as a function."
            )
        if threshold == 1:
            return super()._solve(kernel, data, C)
        return fit_greedily(kernel, data.sample, C, threshold, self._workers)
