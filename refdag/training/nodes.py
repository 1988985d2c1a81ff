"""Nodes as slices of shared arrays: a million of them would be too many objects."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from refdag._support.arrays import Floats, Ints, Labels, Points, freeze
from refdag.reference.certificate import Certificate
from refdag.reference.kernels import Kernel
from refdag.reference.model import Model
from refdag.reference.node import Node, margin_of

NUMBERS = ("bias", *Node._fields[5:], *Certificate._fields[:6])
"""The rows of `Nodes.numbers`: a node's own, and then its certificate's."""


@dataclass(frozen=True, eq=False, repr=False)
class Nodes(Sequence[Node]):
    """Certified nodes. Node k has the entries from `starts[k]` to `starts[k + 1]`."""

    starts: Ints
    support: Ints
    beta: Floats
    """α·y."""
    numbers: Floats
    """Shape (`NUMBERS`, nodes)."""

    @classmethod
    def of(cls, nodes: Sequence[Node]) -> "Nodes":
        return cls(
            np.cumsum([0] + [len(node.support) for node in nodes]),
            np.concatenate([node.support for node in nodes]),
            np.concatenate([node.alpha * node.y for node in nodes]),
            np.array([(n.bias, *n[5:], *n.certificate[:6]) for n in nodes]).T,
        )

    @classmethod
    def joined(cls, parts: Iterable["Nodes"], order: Ints) -> "Nodes":
        """All the parts' nodes in this order, each with its support ascending."""
        starts, support, beta, numbers = zip(
            *(vars(p).values() for p in parts), strict=True
        )
        ends = np.append(0, np.cumsum(np.concatenate(list(map(np.diff, starts)))))
        entries = np.concatenate(beta), np.concatenate(support), ends
        table = sparse.csr_array(entries)[order]
        table.sort_indices()
        return cls(
            table.indptr, table.indices, table.data, np.hstack(numbers)[:, order]
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, k: Any) -> Any:
        if isinstance(k := range(len(self))[k], range):
            return [self[index] for index in k]
        own = slice(self.starts[k], self.starts[k + 1])
        arrays = (
            self.support[own].astype(np.intp),
            np.abs(self.beta[own]),
            np.sign(self.beta[own]),
        )
        bias, *numbers = self.numbers[:, k].tolist()
        certificate = Certificate._make([bool(numbers[3]), *numbers[4:], (), ()])
        return Node._make([*map(freeze, arrays), bias, certificate, *numbers[:3]])

    def each(self, name: str) -> Floats:
        """One of the `NUMBERS`, for every node."""
        return np.asarray(self.numbers[NUMBERS.index(name)])

    @property
    def margins(self) -> Floats:
        """Every node's γ."""
        return margin_of(self.each("least_output"), self.each("squared_norm"))

    @property
    def used_rows(self) -> Ints:
        """The training rows that any node uses, ascending."""
        return np.flatnonzero(np.bincount(self.support))

    def model(
        self,
        kernel: Kernel,
        classes: Labels,
        pairwise: bool,
        vectors: Points,
        vector_classes: Ints,
        R: float,
    ) -> Model:
        """The model, given the features and classes of `used_rows`."""
        support = self.used_rows
        column = np.zeros(support[-1] + 1, dtype=self.support.dtype)
        column[support] = np.arange(len(support))
        outputs = (
            sparse.csr_array((self.beta, column[self.support], self.starts)),
            self.numbers[0].copy(),
        )
        return Model(
            kernel,
            classes,
            pairwise,
            self,
            *outputs,
            support,
            vectors,
            vector_classes,
            R,
        )
