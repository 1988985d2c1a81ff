"""All the binary problems of a model, as independent tasks for joblib."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from refdag._support.arrays import Floats, Ints, in_parts
from refdag._support.convexity import MAX_TESTED_ROWS, check_convex, is_convex
from refdag._support.errors import naming
from refdag._support.limits import check_classes, check_textbook_rows, has_room
from refdag._support.validation import check_kernel_values
from refdag._support.workers import Workers
from refdag.estimators.kernels import Custom, Lookup, is_surely_convex
from refdag.estimators.nodes import Nodes
from refdag.estimators.solvers import Route
from refdag.estimators.training.compression_set import decisive
from refdag.estimators.training.data import TrainingData
from refdag.estimators.training.machines import REST, solve_machines
from refdag.estimators.training.sample import Sample
from refdag.estimators.training.tiles import bands, pairs_of, typical_vectors
from refdag.reference.kernels import Kernel
from refdag.reference.node import Node
from refdag.reference.train import machines, pose, train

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
    if pairwise:
        return _fit_pairs(kernel, sample, Cs, workers)
    each = np.arange(len(data.classes))
    tasks = [(kernel, Cs, sample, np.array([[a, REST]])) for a in each]
    return _gathered(workers.map(_fit, tasks, "classes"), each)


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


def _fit_pairs(
    kernel: Kernel, sample: Sample, Cs: Sequence[float], workers: Workers
) -> list[Machines]:
    """A task holds the pairs of one tile."""
    vectors = typical_vectors(kernel, sample, Cs)
    spans = bands(sample.sizes, vectors)
    parts = {span: sample.band(span) for span in spans}
    tiles = [
        (p, q)
        for p, q in combinations_with_replacement(spans, 2)
        if p != q or len(p) > 1
    ]
    cost = {(p, q): len(parts[p].counts) * len(parts[q].counts) for p, q in tiles}
    tiles.sort(key=cost.__getitem__, reverse=True)
    tasks = [
        (kernel, Cs, vectors, parts[p], None if p == q else parts[q]) for p, q in tiles
    ]
    done = workers.map(_fit_tile, tasks, "pairs", [cost[tile] for tile in tiles])
    pairs = np.concatenate([pairs_of(p, q) for p, q in tiles])
    return _gathered(done, np.argsort(pairs[:, 0] * len(sample.sizes) + pairs[:, 1]))


def _fit_tile(
    kernel: Kernel,
    Cs: Sequence[float],
    vectors: float,
    one: Sample,
    other: Sample | None,
) -> list[Machines]:
    sample = one if other is None else one.joined(other)
    p = range(len(one.classes))
    q = p if other is None else range(len(p), len(sample.classes))
    return _fit(kernel, Cs, sample, pairs_of(p, q), vectors)


def _fit(
    kernel: Kernel,
    Cs: Sequence[float],
    sample: Sample,
    sides: Ints,
    vectors: float = np.inf,
) -> list[Machines]:
    parts: list[list[Nodes]] = [[] for _ in Cs]
    places: list[list[Ints]] = [[] for _ in Cs]
    picked = np.zeros((len(Cs), len(sample.counts)), dtype=bool)
    for c, solved in solve_machines(kernel, sample, sides, Cs, "fast", vectors):
        parts[c].append(solved.nodes(sample, Cs[c]))
        places[c].append(solved.machines)
        picked[c, solved.picked] = True
    if len(sides) > 1:
        orders = (np.argsort(np.concatenate(own)) for own in places)
        parts = [[nodes] for nodes in map(Nodes.joined, parts, orders)]
    return [
        Machines(nodes, sample.rows_at(points))
        for (nodes,), points in zip(parts, picked, strict=True)
    ]


def _gathered(done: list[list[Machines]], order: Ints) -> list[Machines]:
    gathered = []
    for parts in zip(*done, strict=True):
        nodes = Nodes.joined((part.nodes for part in parts), order)
        picked = np.bincount(np.concatenate([part.picked for part in parts]))
        gathered.append(Machines(nodes, np.flatnonzero(picked)))
    return gathered
