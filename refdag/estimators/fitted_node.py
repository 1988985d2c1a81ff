"""A node that knows its model, and so can be evaluated on the caller's rows."""

from typing import Any

import numpy as np

from refdag._support.arrays import Floats, Points, in_parts
from refdag.reference.node import Node


class FittedNode(Node):
    """A `Node` from an estimator. Calling it on rows X gives f(x), shape (rows,)."""

    _estimator: Any

    @classmethod
    def of_model(cls, node: Node, estimator: Any) -> "FittedNode":
        own = cls(*node)
        own._estimator = estimator
        return own

    def flipped(self) -> "FittedNode":
        return self.of_model(super().flipped(), self._estimator)

    def __call__(self, X: Any) -> Floats:
        model, evaluator = self._estimator.model_, self._estimator.fit_.evaluator
        vectors = model.vectors[np.searchsorted(model.support, self.support)]

        def output(rows: Points) -> Floats:
            K: Floats = model.kernel(evaluator.prepared(rows), vectors)
            return K @ (self.alpha * self.y)

        return (
            in_parts(output, self._estimator.rows_of(X), len(self.support)) + self.bias
        )
