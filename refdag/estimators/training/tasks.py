"""All the binary problems of a model, as independent tasks for joblib."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from refdag._support.arrays import Floats, Ints, batches, in_parts
from refdag._support.convexity import check_convex
from refdag._support.errors import naming
from refdag._support.limits import check_classes, check_textbook_rows
from refdag._support.workers import Workers
from refdag.estimators.kernels import is_surely_convex
from refdag.estimators.solvers import Route, solve_each
from refdag.estimators.training.compression_set import decisive
from refdag.estimators.training.data import TrainingData
from refdag.estimators.training.sample import Sample
from refdag.reference.kernels import Kernel
from refdag.reference.node import Node
from refdag.reference.train import machines, pose, train

_BAND_POINTS = 512  # small classes travel together, in bands of up to this many points


class Machines(NamedTuple):
    """Nodes at one C, in the model's order, and the caller's rows that decide them."""

    nodes: list[Node]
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
    if route == "textbook":
        return [_by_textbook(kernel, data, C, pairwise, workers) for C in Cs]
    if pairwise:
        return _fit_pairs(kernel, data.sample, Cs, workers)
    sides = machines(len(data.classes), pairwise)
    tasks = [(kernel, Cs, data.sample, [side]) for side in sides]
    return _gathered(workers.map(_fit, tasks, "classes"), range(len(sides)))


def check_kernel(kernel: Kernel, sample: Sample, pairwise: bool) -> None:
    """Refuse a kernel under which some machine's problem is not convex."""
    if is_surely_convex(kernel):
        return
    sides = machines(len(sample.classes), pairwise)
    for a, b in sides if pairwise else sides[:1]:  # 1-v-r has only one matrix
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
    return Machines(nodes, data.rows[picked])


def _fit_pairs(
    kernel: Kernel, sample: Sample, Cs: Sequence[float], workers: Workers
) -> list[Machines]:
    """A task holds the pairs between two bands of classes.

    That is just one pair, unless the classes are small. The tasks do not depend on the
    workers, so neither does the result.
    """
    spans = list(_bands(sample.sizes))
    bands = {span: sample.band(span) for span in spans}
    tiles = [(p, q) for p, q in combinations_with_replacement(spans, 2) if _pairs(p, q)]
    tiles.sort(key=lambda tile: -sum(len(bands[span].counts) for span in tile))
    tasks = [(kernel, Cs, bands[p], None if p == q else bands[q]) for p, q in tiles]
    done = workers.map(_fit_tile, tasks, "pairs")
    pairs = [pair for p, q in tiles for pair in _pairs(p, q)]
    return _gathered(done, sorted(range(len(pairs)), key=pairs.__getitem__))


def _bands(sizes: Ints) -> Iterator[range]:
    start = held = 0
    for c, size in enumerate(sizes):
        if c > start and held + size > _BAND_POINTS:
            yield range(start, c)
            start, held = c, 0
        held += size
    yield range(start, len(sizes))


def _pairs(p: range, q: range) -> list[tuple[int, int]]:
    return list(combinations(p, 2) if p == q else product(p, q))


def _fit_tile(
    kernel: Kernel, Cs: Sequence[float], one: Sample, other: Sample | None
) -> list[Machines]:
    sample = one if other is None else one.joined(other)
    p = range(len(one.classes))
    pairs = _pairs(p, p if other is None else range(len(p), len(sample.classes)))
    copied = 2 * sample.points.size // len(sample.classes)  # entries, for each pair
    done = [
        _fit(kernel, Cs, sample, pairs[part]) for part in batches(len(pairs), copied)
    ]
    return _gathered(done, range(len(pairs)))


def _fit(
    kernel: Kernel,
    Cs: Sequence[float],
    sample: Sample,
    sides: Sequence[tuple[int, int | None]],
) -> list[Machines]:
    posed = [
        pose(kernel, sample.points, sample.codes, sample.weights, *s) for s in sides
    ]
    paths = solve_each([problem for _, problem in posed], Cs, "fast")
    nodes: list[list[Node]] = [[] for _ in Cs]
    picked = np.zeros((len(Cs), len(sample.counts)), dtype=bool)
    for side, (points, (_, _, y, weights)) in zip(sides, posed, strict=True):
        with naming(sample.classes, *side):
            path = next(paths)
        for k, (C, solution) in enumerate(zip(Cs, path, strict=True)):
            nodes[k].append(sample.node(points, y, C, solution))
            picked[k, points] |= decisive(
                y, C * weights, solution.alpha, solution.margins
            )
    return list(map(Machines, nodes, map(sample.rows_at, picked)))


def _gathered(done: list[list[Machines]], order: Sequence[int]) -> list[Machines]:
    gathered = []
    for parts in zip(*done, strict=True):
        nodes = [node for part in parts for node in part.nodes]
        picked = np.bincount(np.concatenate([part.picked for part in parts]))
        gathered.append(Machines([nodes[k] for k in order], np.flatnonzero(picked)))
    return gathered
