"""Fitted machines, and their outputs: kernel values times coefficients, plus bias."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from refdag._support.arrays import Floats, Ints, Labels, Points, batches
from refdag._support.validation import check_kernel_values
from refdag.reference.certificate import ROUNDING
from refdag.reference.kernels import Kernel
from refdag.reference.node import Node


class Model:
    """Binary SVMs that share their S distinct support vectors.

    A class is named by its position in the sorted `classes`. `nodes` has one SVM for
    each pair (0,1), (0,2), ..., (1,2), ... if `pairwise`, or else one for each class.
    Row k of `coefficients` holds its α·y, with a column for each support vector.
    `support` lists the training rows that any node uses, ascending; `vectors` and
    `vector_classes` are their features and classes. R is the radius of a ball around
    the training rows in feature space.
    """

    def __init__(
        self,
        kernel: Kernel,
        classes: Labels,
        pairwise: bool,
        nodes: Sequence[Node],
        coefficients: csr_array,
        biases: Floats,
        support: Ints,
        vectors: Points,
        vector_classes: Ints,
        R: float,
    ) -> None:
        self.kernel, self.classes, self.pairwise, self.R = kernel, classes, pairwise, R
        self.nodes, self.support = nodes, support
        self.vectors, self.vector_classes = vectors, vector_classes
        self.coefficients, self.biases = coefficients, biases

        # An output this small is a rounded zero. Its scale is the less of 1 and Σα·R².
        total = np.add.reduceat(np.abs(coefficients.data), coefficients.indptr[:-1])
        self.negligible = ROUNDING * np.minimum(1, total * R**2)

        N = len(classes)
        self.node_of = np.zeros((N, N), dtype=np.intp)  # the index of each pair's node
        self.node_of[np.triu_indices(N, 1)] = np.arange(N * (N - 1) // 2)
        self.node_of += self.node_of.T
        self.width = max(len(support), N * N)  # the numbers that one row's class needs

    def node(self, a: int, b: int) -> Node:
        """The paper's ab-node, with its output positive for a."""
        node = self.nodes[int(self.node_of[a, b])]
        return node if a < b else node.flipped()

    def outputs(self, X: Points) -> Floats:
        """Every node's f(x) at every row of X, shape (rows, nodes)."""
        return self.plus_bias((self.coefficients @ self.kernel(X, self.vectors).T).T)

    def plus_bias(self, projections: Floats) -> Floats:
        """The outputs, from ⟨w, φ(x)⟩. A zero that was rounded is made exact."""
        outputs = check_kernel_values(projections + self.biases)
        outputs[np.abs(outputs) <= self.negligible] = 0
        return outputs

    def kernel_evaluations(self, visited: Ints) -> Ints:
        """Table 1's cost: the distinct support vectors of each row's nodes."""
        rows, steps = visited.shape
        starts = np.arange(rows + 1) * steps
        entries = np.ones(visited.size, dtype=bool), visited.ravel(), starts
        visits = csr_array(entries, shape=(rows, len(self.nodes)))
        uses, parts = self.coefficients.copy() != 0, batches(rows, len(self.support))
        return np.concatenate([np.diff((visits[part] @ uses).indptr) for part in parts])
