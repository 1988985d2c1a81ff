"""A fitted model, and the plain float64 evaluation that defines its outputs."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from refdag.arrays import Floats, Ints, Labels, Points, freeze
from refdag.expansion import Expandable, Expansion
from refdag.kernels import Kernel, Linear, check_finite
from refdag.model.node import Node
from refdag.model.scaling import Scaling
from refdag.points import dense, inner_products
from refdag.qp.certificate import ROUNDING


class Record(NamedTuple):
    """What the bounds need to know of the training, once its rows are gone."""

    rows: int
    """m: the training rows of positive weight."""
    repeated: int
    """How many of them have a twin."""
    picked: Ints
    """The compression set: rows that alone would give this same model."""
    radius: float
    """Of a ball around the rows in feature space."""
    gamma_from_data: bool = False
    balanced: bool = False
    """Whether the class weights came from the class sizes."""
    weighted: bool = False
    """Whether the rows had unequal sample weights."""
    dropped: int = 0
    """Rows left out for having zero weight."""
    candidates: int = 1
    """How many settings this one was chosen from."""
    validated_elsewhere: bool = False
    """Whether it was chosen on rows other than the training rows."""


class Source(NamedTuple):
    """The layout of the file that a model was fitted on."""

    label_name: str | None = None
    label_position: int | None = None
    first_index: int | None = None
    """For LIBSVM's format: whether features count from 0 or from 1."""


@dataclass(frozen=True, eq=False)
class Model:
    """Binary SVMs over one shared set of support vectors."""

    classes: Labels
    """Sorted, shape (N,)."""
    pairwise: bool
    nodes: tuple[Node, ...]
    """One for each pair, in the order (0,1), (0,2), ...; or one for each class."""
    kernel: Kernel
    scaling: Scaling | None
    features: int
    feature_names: tuple[str, ...] | None
    support: Ints
    """The training rows that any node uses, ascending, shape (S,)."""
    vectors: Points
    """Those rows as the kernel sees them."""
    vector_classes: Ints
    """The position of each one's class, shape (S,)."""
    record: Record
    source: Source | None = None
    """Set by the command line."""

    def __post_init__(self) -> None:
        freeze(self.classes, self.support, self.vectors, self.vector_classes)
        freeze(self.record.picked, *(self.scaling or ()))
        for node in self.nodes:
            freeze(node.support, node.alpha, node.y)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the fields alone, so that using a model leaves no trace in it."""
        return Model, tuple(getattr(self, field.name) for field in fields(self))

    def node(self, a: int, b: int) -> Node:
        """The node of the classes in positions a and b, positive for a."""
        node = self.nodes[int(self.node_of[a, b])]
        return node if a < b else node.flipped()

    def prepared(self, X: Points) -> Points:
        """Rows of features as the kernel sees them."""
        if not isinstance(self.vectors, np.ndarray):
            return sparse.csr_array(X, dtype=np.float64)
        points = np.asarray(dense(X), dtype=np.float64)
        return self.scaling.apply(points) if self.scaling else points

    def outputs(self, points: Points) -> Floats:
        """Every node's f(x) at prepared points, shape (points, nodes)."""
        if isinstance(self.kernel, Linear):
            values = inner_products(points, self._weights)
        elif isinstance(self.kernel, Expandable):
            values = (self.coefficients @ self.expansion.values(points).T).T
        else:
            values = (self.coefficients @ self.kernel(points, self.vectors).T).T
        values += self.biases
        values[np.abs(check_finite(values)) <= self.ties] = 0
        return values

    @cached_property
    def node_of(self) -> Ints:
        """The index in `nodes` of each pair, shape (N, N), symmetric."""
        n = len(self.classes)
        table = np.zeros((n, n), dtype=np.intp)
        table[np.triu_indices(n, 1)] = np.arange(n * (n - 1) // 2)
        return table + table.T

    @cached_property
    def coefficients(self) -> sparse.csr_array:
        """alpha·y, shape (nodes, S)."""
        rows = np.concatenate([node.support for node in self.nodes])
        alpha = np.concatenate([node.alpha for node in self.nodes])
        y = np.concatenate([node.y for node in self.nodes])
        ends = np.cumsum([0] + [len(node.support) for node in self.nodes])
        column = np.zeros(self.support[-1] + 1, dtype=np.intp)
        column[self.support] = np.arange(len(self.support))
        shape = (len(self.nodes), len(self.support))
        return sparse.csr_array((alpha * y, column[rows], ends), shape=shape)

    @cached_property
    def biases(self) -> Floats:
        return np.array([node.bias for node in self.nodes])

    @cached_property
    def ties(self) -> Floats:
        """The size below which each node's output is a rounded zero.

        The outputs' scale is 1, unless the multipliers are too small to reach it.
        """
        alpha = np.abs(self.coefficients.data)
        total = np.add.reduceat(alpha, self.coefficients.indptr[:-1])
        scale = total * self.record.radius**2
        return np.asarray(ROUNDING * np.minimum(1, scale))

    @cached_property
    def expansion(self) -> Expansion:
        assert isinstance(self.kernel, Expandable)
        return Expansion(self.kernel, self.vectors)

    @cached_property
    def _weights(self) -> Points:
        """w itself, for the linear kernel: shape (nodes, d)."""
        return self.coefficients @ self.vectors
