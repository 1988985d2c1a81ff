"""A model applied to many rows, in bounded memory.

Each batch is tried in float32, what stays in doubt in float64, and the last few rows by
`Model.outputs`. The result is what `Model.outputs` alone would give.
"""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from refdag.arrays import Bools, Floats, Ints, Labels, Points, batches
from refdag.ddag import Walk
from refdag.kernels import Gaussian, Polynomial
from refdag.model import rough
from refdag.model.halves import Halves
from refdag.model.model import Model
from refdag.model.rules import AndGate, Dag, Largest, Rule
from refdag.threads import single_threaded_blas, thread_count
from refdag.voting import ABSTAIN

_BATCH_ROWS = 8192
_BATCH_ENTRIES = 2**22
_FEW_ROWS = 16  # for fewer, the plain evaluation is quicker

# Both in kernel values for each node, below which the calls outweigh the arithmetic.
_VALUES_FOR_PATHS = 60_000
_VALUES_PER_THREAD = 300_000

_Plan = tuple[Halves, rough.Paths]
_plans: WeakKeyDictionary[Model, dict[object, _Plan]] = WeakKeyDictionary()
_MAX_PLANS = 4


def from_outputs(
    model: Model,
    X: Points,
    read: Callable[[Floats], Labels],
    n_jobs: int | None,
) -> Labels:
    """`read` applied to the plain outputs of the rows of X."""
    return _in_batches(model, X, lambda points: _plain(model, points, read), n_jobs)


def classify(model: Model, rule: Rule, X: Points, n_jobs: int | None) -> Ints:
    """The position of each row's class, or `ABSTAIN`."""
    return _in_batches(model, X, lambda points: _classes(model, rule, points), n_jobs)


def path_lengths(model: Model, rule: Dag, X: Points, n_jobs: int | None) -> Ints:
    """How many distinct support vectors each row's path uses."""
    order = np.array(rule.order)
    uses = model.coefficients.copy().astype(bool)

    def count(points: Points) -> Ints:
        distinct, which = np.unique(
            _paths(model, rule, points), axis=0, return_inverse=True
        )
        nodes = model.node_of[order[Walk(distinct).first], order[Walk(distinct).last]]
        starts = np.arange(len(nodes) + 1) * nodes.shape[1]
        entries = (np.ones(nodes.size, dtype=bool), nodes.ravel(), starts)
        visits = sparse.csr_array(entries, shape=(len(nodes), len(model.nodes)))
        parts = batches(len(nodes), len(model.support))
        counts = np.concatenate([np.diff((visits[p] @ uses).indptr) for p in parts])
        return np.asarray(counts[which.ravel()], dtype=np.intp)

    return _in_batches(model, X, count, n_jobs)


def _in_batches(
    model: Model, X: Points, work: Callable[[Points], Labels], n_jobs: int | None
) -> Labels:
    """With `n_jobs=None`, batches share as many threads as BLAS would have used."""

    def run(rows: Points) -> Labels:
        with np.errstate(all="ignore"):  # overflow is caught in the outputs
            return work(model.prepared(rows))

    if X.shape[0] < _FEW_ROWS:
        return run(X)
    width = model.features if isinstance(model.vectors, np.ndarray) else 1
    size = min(_BATCH_ROWS, _BATCH_ENTRIES // max(width, len(model.classes)))
    with single_threaded_blas() as allowed:
        threads = thread_count(n_jobs, allowed)
        worth = int(_values_per_node(model, X.shape[0]) / _VALUES_PER_THREAD)
        count = max(math.ceil(X.shape[0] / size), min(threads, worth))
        if count == 1:
            return run(X)
        parts = batches(X.shape[0], 1, math.ceil(X.shape[0] / count))
        with ThreadPoolExecutor(threads) as pool:
            return np.concatenate(list(pool.map(lambda part: run(X[part]), parts)))


def _values_per_node(model: Model, rows: int) -> float:
    """The work on so many rows. A value of 64 features costs twice one of a few."""
    return rows * len(model.support) * (1 + model.features / 64) / len(model.nodes)


def _plain(model: Model, points: Points, read: Callable[[Floats], Labels]) -> Labels:
    if points.shape[0] == 1:
        return read(model.outputs(points))
    width = max(len(model.support), len(model.classes) ** 2)
    parts = batches(points.shape[0], width)
    return np.concatenate([read(model.outputs(points[part])) for part in parts])


def _classes(model: Model, rule: Rule, points: Points) -> Ints:
    if isinstance(rule, Dag) and points.shape[0] >= _FEW_ROWS:
        return np.array(rule.order)[Walk(_paths(model, rule, points)).winner]

    def attempt(plan: _Plan, points: Points) -> tuple[Ints, Bools]:
        if isinstance(rule, Largest):
            return rough.largest(plan[0], points)
        fewest, most = rough.votes(plan[0], points)
        chosen, each, n = fewest.argmax(axis=1), np.arange(len(most)), most.shape[1]
        least = fewest[each, chosen]
        if isinstance(rule, AndGate):
            won = least == n - 1
            return np.where(won, chosen, ABSTAIN), won | (most.max(axis=1) < n - 1)
        most += np.arange(n) < chosen[:, None]  # these classes would win a tie
        most[each, chosen] = 0
        return chosen, least >= most.max(axis=1)

    order = tuple(range(len(model.classes)))
    return _refined(model, order, points, attempt, lambda f: rule.choose(model, f))


def _paths(model: Model, rule: Dag, points: Points) -> Ints:
    def attempt(plan: _Plan, points: Points) -> tuple[Ints, Bools]:
        if _values_per_node(model, points.shape[0]) > _VALUES_FOR_PATHS:
            path, sure = plan[1](points)
        else:
            path, sure = rough.dag_from_all(plan[0], points)
        return path.nodes, sure

    return _refined(
        model, rule.order, points, attempt, lambda f: rule.paths(model, f).nodes
    )


def _refined(
    model: Model,
    order: tuple[int, ...],
    points: Points,
    attempt: Callable[[_Plan, Points], tuple[Ints, Bools]],
    read: Callable[[Floats], Ints],
    precisions: tuple[type[np.floating[Any]], ...] = (np.float32, np.float64),
) -> Ints:
    """`attempt` at the first precision, and the rows left in doubt at the next."""
    if (
        points.shape[0] < _FEW_ROWS
        or not precisions
        or not isinstance(points, np.ndarray)
        or not isinstance(model.kernel, Gaussian | Polynomial)
    ):
        return _plain(model, points, read)
    plans = _plans.setdefault(model, {})
    plan = plans.get((order, precisions[0]))
    if plan is None:
        if len(plans) >= _MAX_PLANS:
            plans.clear()
        halves = Halves(model, order, precisions[0])
        plan = plans[order, precisions[0]] = halves, rough.Paths(halves)
    result, sure = attempt(plan, points)
    if not sure.all():
        result[~sure] = _refined(
            model, order, points[~sure], attempt, read, precisions[1:]
        )
    return result
