"""All the binary problems of a model, as independent tasks for joblib."""

from collections.abc import Iterator, Sequence
from itertools import combinations, combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from refdag.arrays import Ints
from refdag.kernels import Kernel
from refdag.limits import check_classes
from refdag.model.node import Node
from refdag.threads import single_threaded_blas
from refdag.training.problems import Problem, decisive, node_of, solve_problems
from refdag.training.sample import Sample
from refdag.workers import Workers

_BAND_POINTS = 512  # small classes travel together, in bands of up to this many points


class Fitted(NamedTuple):
    """Nodes at one C, and the caller's rows that decide them."""

    nodes: list[Node]
    picked: Ints


def fit_pairs(
    kernel: Kernel, sample: Sample, Cs: Sequence[float], workers: Workers
) -> list[Fitted]:
    """For each C, the nodes (0,1), (0,2), ... in that order.

    A task holds the pairs between two bands of classes: just one pair, unless the
    classes are small. The tasks do not depend on the workers, so neither does the
    result.
    """
    n = len(sample.classes)
    check_classes(n)
    spans = list(_bands(sample.sizes))
    bands = {span: sample.band(span) for span in spans}
    tiles = [
        (p, q)
        for p, q in combinations_with_replacement(spans, 2)
        if p != q or len(p) > 1
    ]
    tiles.sort(key=lambda tile: -sum(len(bands[span].counts) for span in tile))
    tasks = [(kernel, Cs, bands[p], None if p == q else bands[q]) for p, q in tiles]
    done = workers.map(_fit_tile, tasks, "pairs")
    pairs = [pair for p, q in tiles for pair in _pairs(p, q)]
    return _gathered(done, sorted(range(len(pairs)), key=pairs.__getitem__))


def fit_rests(
    kernel: Kernel, sample: Sample, Cs: Sequence[float], workers: Workers
) -> list[Fitted]:
    """For each C, one node for each class against all the others."""
    n = len(sample.classes)
    check_classes(n)
    tasks = [(kernel, Cs, sample, c) for c in range(n)]
    return _gathered(workers.map(_fit_rest, tasks, "classes"), range(n))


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
) -> list[Fitted]:
    sample = one if other is None else one.joined(other)
    p = range(len(one.classes))
    q = p if other is None else range(len(p), len(sample.classes))
    return _fit(kernel, Cs, sample, [Problem.of(sample, a, b) for a, b in _pairs(p, q)])


def _fit_rest(
    kernel: Kernel, Cs: Sequence[float], sample: Sample, c: int
) -> list[Fitted]:
    return _fit(kernel, Cs, sample, [Problem.of(sample, c, None)])


def _fit(
    kernel: Kernel, Cs: Sequence[float], sample: Sample, problems: list[Problem]
) -> list[Fitted]:
    with single_threaded_blas():
        paths = solve_problems(kernel, sample, problems, Cs)
    fitted = []
    for k, C in enumerate(Cs):
        solved = [
            (sample, problem, C, path[k])
            for problem, path in zip(problems, paths, strict=True)
        ]
        points = np.concatenate([decisive(*each) for each in solved])
        fitted.append(
            Fitted([node_of(*each) for each in solved], sample.rows_at(points))
        )
    return fitted


def _gathered(done: list[list[Fitted]], order: Sequence[int]) -> list[Fitted]:
    gathered = []
    for parts in zip(*done, strict=True):
        nodes = [node for part in parts for node in part.nodes]
        picked = np.flatnonzero(
            np.bincount(np.concatenate([part.picked for part in parts]))
        )
        gathered.append(Fitted([nodes[k] for k in order], picked))
    return gathered
