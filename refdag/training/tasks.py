"""The machines of a model as independent tasks for joblib, and then the model."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from refdag._support.arrays import Floats, Ints, in_parts
from refdag._support.convexity import MAX_TESTED_ROWS, check_convex, is_convex
from refdag._support.errors import naming
from refdag._support.limits import check_classes, check_textbook_rows, has_room
from refdag._support.points import kernel_diagonal
from refdag._support.validation import check_kernel_values
from refdag._support.workers import Workers
from refdag.reference.kernels import Gaussian, Kernel
from refdag.reference.model import Model
from refdag.reference.node import Node
from refdag.reference.train import machines, pose, train
from refdag.training.ball import enclosing_radius
from refdag.training.compression_set import decisive
from refdag.training.data import TrainingData
from refdag.training.kernels import Custom, Lookup, Precomputed, is_surely_convex
from refdag.training.nodes import Nodes
from refdag.training.sample import REST, Sample
from refdag.training.solvers import Batch, Route, batches

_MATRIX_COPIES = 4  # the function's result, our own, a pair's part and its factor
_CALL_FLOPS = 1e7  # n³ of a matrix whose test costs what the calls for one pair do


class Machines(NamedTuple):
    """Nodes at one C, in the model's order, and the caller's rows that decide them."""

    nodes: Nodes
    picked: Ints


def fit_machines(
    kernel: Kernel,
    data: TrainingData,
    Cs: Sequence[float],
    pairwise: bool,
    route: Route,
    workers: Workers,
) -> list[Machines]:
    """The machines at each of the ascending Cs."""
    check_classes(len(data.classes))
    if route == "textbook":
        sizes = np.sort(np.bincount(data.codes))
        check_textbook_rows(int(sizes[-2:].sum() if pairwise else sizes.sum()))
        check_kernel(kernel, data.sample, pairwise)
        return [_by_textbook(kernel, data, C, pairwise, workers) for C in Cs]
    kernel, sample = _tabulated(kernel, data.sample)
    check_kernel(kernel, sample, pairwise)
    N = len(data.classes)
    sides = np.column_stack(
        np.triu_indices(N, 1) if pairwise else (np.arange(N), np.full(N, REST))
    )
    sizes = sample.sizes[sides].sum(axis=1) if pairwise else np.ones(N, dtype=int)

    def cost(own: Ints) -> float:
        return float(np.sum(sizes[own] ** 2))

    each = sorted(batches(sample, sides, route), key=cost, reverse=True)
    tasks = [(kernel, sample, sides[own], Cs) for own in each]
    done = workers.map(_fit_batch, tasks, "batches of machines", list(map(cost, each)))
    order, gathered = np.argsort(np.concatenate(each)), []
    for parts in zip(*done, strict=True):
        picked = np.zeros(len(sample.counts), dtype=bool)
        picked[np.concatenate([points for _, points in parts])] = True
        nodes = Nodes.joined((nodes for nodes, _ in parts), order)
        gathered.append(Machines(nodes, sample.rows_at(picked)))
    return gathered


def _fit_batch(
    kernel: Kernel, sample: Sample, sides: Ints, Cs: Sequence[float]
) -> list[tuple[Nodes, Ints]]:
    """At each C, these machines' nodes and the points that decide them."""
    path = Batch.of(kernel, sample, sides, "fast").path(Cs)
    return [
        (solved.nodes(sample, C), np.flatnonzero(np.bincount(solved.picked)))
        for C, solved in zip(Cs, path, strict=True)
    ]


def model_of(
    data: TrainingData, kernel: Kernel, nodes: Nodes, pairwise: bool, least_ball: bool
) -> Model:
    """The model. Without `least_ball`, its R is that of a ball about the origin."""
    if isinstance(kernel, Gaussian):
        R = 1.0
    elif least_ball:
        R = enclosing_radius(kernel, data.sample.points)
    else:
        R = math.sqrt(kernel_diagonal(kernel, data.sample.points).max())
    kept = np.searchsorted(data.rows, nodes.used_rows)
    kernel = Precomputed() if isinstance(kernel, Lookup) else kernel
    return nodes.model(
        kernel, data.classes, pairwise, data.points[kept], data.codes[kept], R
    )


def _tabulated(kernel: Kernel, sample: Sample) -> tuple[Kernel, Sample]:
    """A user's function as its matrix, if that fits: testing it needs every value."""
    n = len(sample.counts)
    if (
        not isinstance(kernel, Custom)
        or n > MAX_TESTED_ROWS
        or not has_room(_MATRIX_COPIES * 8 * n * n)
    ):
        return kernel, sample
    with np.errstate(all="ignore"):
        table = Lookup(check_kernel_values(kernel(sample.points, sample.points)))
    return table, replace(sample, points=table.points)


def check_kernel(kernel: Kernel, sample: Sample, pairwise: bool) -> None:
    """Refuse a kernel under which some machine's problem is not convex."""
    if is_surely_convex(kernel):
        return
    # If the whole matrix passes, so does each pair's. For many classes it is quicker.
    N, n = len(sample.sizes), len(sample.counts)
    many = pairwise and n <= MAX_TESTED_ROWS and n**3 < _CALL_FLOPS * N * (N - 1) / 2
    if many and is_convex(kernel, sample.points):
        return
    sides = machines(N, pairwise)
    for a, b in sides if pairwise else sides[:1]:  # 1-v-r has one matrix
        _, problem = pose(kernel, sample.points, sample.codes, sample.weights, a, b)
        with naming(sample.classes, a, b):
            check_convex(kernel, problem.X, whole=sample.points)


def _by_textbook(
    kernel: Kernel, data: TrainingData, C: float, pairwise: bool, workers: Workers
) -> Machines:
    """The reference's own training, on the caller's rows as they come."""
    X, codes, bounds = data.points, data.codes, C * data.weights
    each = partial(workers.map, what="machines")
    model = train(kernel, X, data.classes, codes, bounds, pairwise, each)
    picked = np.zeros(len(codes), dtype=bool)
    for side, node in zip(
        machines(len(data.classes), pairwise), model.nodes, strict=True
    ):
        rows, problem = pose(kernel, X, codes, bounds, *side)
        alpha = np.zeros(len(rows))
        alpha[np.searchsorted(rows, node.support)] = node.alpha

        def output(part: Floats, node: Node = node) -> Floats:
            return kernel(part, X[node.support]) @ (node.alpha * node.y) + node.bias

        margins = problem.y * in_parts(output, problem.X, len(node.support))
        picked[rows] |= decisive(problem.y, problem.C, alpha, margins)
    nodes = [node._replace(support=data.rows[node.support]) for node in model.nodes]
    return Machines(Nodes.of(nodes), data.rows[picked])
