"""The estimator with one SVM for each class."""

from typing import Any

from refdag._support.labels import positions
from refdag.estimators.base import SVM
from refdag.estimators.fitted_node import FittedNode
from refdag.reference.voting import Largest, Rule
from refdag.training.data import TrainingData


class OneVsRestSVM(SVM):
    """The paper's 1-v-r: each class against all others, and the largest output wins.

    Args:
        {shared}

    >>> model = OneVsRestSVM(C=10).fit([[0], [2], [6]], ["a", "b", "c"])
    >>> model.predict([[0.5], [5]]).tolist()
    ['a', 'c']
    """

    _pairwise = False

    def _rule_for(self, params: dict[str, Any], data: TrainingData) -> Rule:  # noqa: ARG002
        return Largest()

    def node(self, label: Any) -> FittedNode:
        """The SVM of this class, whose output is positive for it."""
        return self._callable(self.model_.nodes[positions(self.classes_, [label])[0]])
