"""The estimator with one SVM for each class."""

from typing import Any

from refdag.estimators.base import SVM
from refdag.kernels import Kernel
from refdag.labels import positions
from refdag.model.node import Node
from refdag.model.rules import Largest, Rule
from refdag.training.settings import TrainingData
from refdag.training.tasks import Fitted, fit_rests


class OneVsRestSVM(SVM):
    """The paper's 1-v-r: each class against all others, and the largest output wins.

    The parameters are those of `DAGSVM`.
    """

    _pairwise = False

    def _rule_for(self, data: TrainingData) -> Rule:  # noqa: ARG002
        return Largest()

    def _solve(self, kernel: Kernel, data: TrainingData, C: float) -> Fitted:
        return fit_rests(kernel, data.sample, [C], self._workers)[0]

    def node(self, label: Any) -> Node:
        """The SVM of this class, whose output is positive for it."""
        return self.model_.nodes[positions(self.classes_, [label])[0]]
