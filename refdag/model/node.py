"""One fitted binary SVM."""

import math
from typing import NamedTuple

from refdag.arrays import Floats, Ints, freeze
from refdag.qp.certificate import Certificate


class Node(NamedTuple):
    """f(x) = Σ alpha·y·k(X[support], x) + bias, positive for the node's first class."""

    support: Ints
    """The rows of the training X that have alpha > 0."""
    alpha: Floats
    """Their multipliers."""
    y: Floats
    """+1 for rows of the first class, -1 for the others."""
    bias: float
    certificate: Certificate
    squared_norm: float
    """‖w‖²."""
    least_output: float
    """The least y·f(x) over all training rows of the node's classes."""
    squared_slack: float
    """‖ξ‖² over those rows, where ξ = max(0, 1 - y·f(x))."""

    @property
    def margin(self) -> float:
        """The paper's γ = min y·f(x)/‖w‖: negative if a row is misclassified."""
        if self.squared_norm > 0:
            return self.least_output / math.sqrt(self.squared_norm)
        return -math.inf if self.least_output < 0 else 0.0

    @property
    def separates(self) -> bool:
        """Whether every training row of the node's classes is on its own side."""
        return self.margin > 0

    def flipped(self) -> "Node":
        """The same machine, seen from its other class."""
        y = -self.y
        freeze(y)
        return self._replace(y=y, bias=-self.bias)
