"""Training (Section 4): one SVM for each pair of classes, or one for each class."""

import math
from collections.abc import Callable, Iterable
from itertools import combinations, starmap
from typing import Any

import numpy as np
from scipy.sparse import lil_array

from refdag._support.arrays import Floats, Ints, Labels, Points
from refdag._support.errors import naming
from refdag._support.points import kernel_diagonal
from refdag.reference import dual
from refdag.reference.certificate import Problem
from refdag.reference.kernels import Kernel
from refdag.reference.model import Model
from refdag.reference.node import Node


def machines(N: int, pairwise: bool) -> list[tuple[int, int | None]]:
    """Each SVM's two sides: (0,1), (0,2), ..., (1,2), ...; or (0, the rest), ..."""
    return [*combinations(range(N), 2)] if pairwise else [(a, None) for a in range(N)]


def pose(
    kernel: Kernel, X: Points, codes: Ints, C: Floats, a: int, b: int | None
) -> tuple[Ints, Problem]:
    """Class a against class b, or against the rest: its rows, and their problem."""
    rows = (
        np.arange(len(C)) if b is None else np.flatnonzero((codes == a) | (codes == b))
    )
    return rows, Problem(
        kernel, X[rows], np.where(codes[rows] == a, 1.0, -1.0), C[rows]
    )


def train(
    kernel: Kernel,
    X: Points,
    classes: Labels,
    codes: Ints,
    C: Floats,
    pairwise: bool = True,
    each: Callable[[Callable[..., Node], list[Any]], Iterable[Node]] = starmap,
) -> Model:
    """Solve every machine. Row i has the class `classes[codes[i]]` and penalty `C[i]`.

    The machines are independent of each other, so `each` may run them in parallel.
    """

    def fit_node(a: int, b: int | None) -> Node:
        rows, problem = pose(kernel, X, codes, C, a, b)
        with naming(classes, a, b):
            return Node.of(rows, problem.y, dual.solve(problem))

    nodes = list(each(fit_node, machines(len(classes), pairwise)))
    coefficients = lil_array((len(nodes), len(codes)))
    for k, node in enumerate(nodes):
        coefficients[k, node.support] = node.alpha * node.y
    support = np.unique(np.concatenate([node.support for node in nodes]))
    outputs = coefficients.tocsr()[:, support], np.array([node.bias for node in nodes])
    vectors = support, X[support], codes[support]
    R = math.sqrt(kernel_diagonal(kernel, X).max())  # of a ball about the origin
    return Model(kernel, classes, pairwise, nodes, *outputs, *vectors, R)
