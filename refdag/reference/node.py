"""One fitted binary SVM: a node of the graph, and its margin."""

from typing import NamedTuple

import numpy as np

from refdag._support.arrays import Floats, Ints, freeze
from refdag.reference.certificate import Certificate, Solution


class Node(NamedTuple):
    """f(x) = Σ alpha·y·k(X[support], x) + bias, positive for the node's first class.

    One from an estimator's `node` can be called on rows, and gives f(x).

    Attributes:
        support: The support vectors: the rows of the training X that have alpha > 0.
        alpha: Their multipliers.
        y: Their signs: +1 for the first class, and -1 for the other side.
        bias: The paper's -θ.
        certificate: The proof that this is the optimum.
        squared_norm: ‖w‖².
        least_output: The least y·f(x) over all training rows of the node's classes.
        squared_slack: ‖ξ‖² over those rows, where ξ = max(0, 1 - y·f(x)).

    >>> model = refdag.DAGSVM(kernel="linear").fit([[0], [4], [5]], ["a", "b", "b"])
    >>> model.node("a", "b").support, round(model.node("a", "b").margin, 9)
    (array([0, 1]), 2.0)
    """

    support: Ints
    alpha: Floats
    y: Floats
    bias: float
    certificate: Certificate
    squared_norm: float
    least_output: float
    squared_slack: float

    @classmethod
    def of(cls, rows: Ints, y: Floats, solution: Solution) -> "Node":
        """The node that solves the problem of these training rows, with signs y."""
        alpha, bias, certificate, margins = solution
        used, sizes = alpha > 0, measures(y, alpha, bias, margins).tolist()
        return cls(rows[used], alpha[used], y[used], bias, certificate, *sizes)

    @property
    def margin(self) -> float:
        """The paper's γ = min y·f(x)/‖w‖: negative if a row is misclassified.

        The least is over all rows of the two classes, whether or not they reach the
        node. It equals 1/‖w‖ only where no slack is used.
        """
        return float(margin_of(self.least_output, self.squared_norm))

    @property
    def separates(self) -> bool:
        """Whether every training row of the node's classes is on its own side."""
        return self.margin > 0

    def __repr__(self) -> str:
        return f"<Node: {len(self.support)} support vectors, margin {self.margin:.3g}>"

    def flipped(self) -> "Node":
        """The same machine, seen from its other class."""
        return self._replace(y=freeze(-self.y), bias=-self.bias)


@np.errstate(all="ignore")
def margin_of(least_output: Floats | float, squared_norm: Floats | float) -> Floats:
    """γ, of one node or of many. With w = 0 it is -∞ if a row is misclassified."""
    without_w = np.where(least_output < 0, -np.inf, 0)
    return np.where(squared_norm > 0, least_output / np.sqrt(squared_norm), without_w)


def measures(
    y: Floats,
    alpha: Floats,
    bias: Floats | float,
    margins: Floats,
    counts: Ints | int = 1,
) -> Floats:
    """‖w‖², the least y·f(x) and ‖ξ‖², for rows that each occur `counts` times."""
    squared_norm = np.vecdot(alpha, margins) - bias * np.vecdot(alpha, y)
    least = np.where(counts, margins, np.inf).min(axis=-1)
    slack = np.maximum(1 - margins, 0)
    return np.array(
        [np.maximum(squared_norm, 0), least, np.vecdot(counts * slack, slack)]
    )
