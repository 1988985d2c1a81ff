"""A model applied to the caller's rows, by either route, in bounded memory."""

import math
from collections.abc import Callable

import numpy as np
from scipy import sparse

from refdag._support.arrays import Floats, Ints, Labels, Points, batches, in_parts
from refdag._support.points import dense
from refdag._support.threads import (
    helped_by,
    single_threaded_blas,
    spread,
    thread_count,
)
from refdag.fast.predicting.predictor import FEW_ROWS, Predictor
from refdag.reference.ddag import Walk
from refdag.reference.model import Model
from refdag.reference.voting import Dag, Rule
from refdag.training.scaling import Scaling

# A batch bounds the memory of predicting, and has enough rows for each node of a path.
_BATCH_ROWS = 8192
_BATCH_ENTRIES = 2**22


class Evaluator:
    """Scales the rows, and hands them in batches to the fast predictor or the model."""

    def __init__(self, model: Model, scaling: Scaling | None, route: str) -> None:
        self.model, self.scaling = model, scaling
        self._predictor = Predictor(model) if route == "fast" else None

    def prepared(self, X: Points) -> Points:
        """Rows of features as the kernel sees them."""
        if not isinstance(self.model.vectors, np.ndarray):
            return sparse.csr_array(X, dtype=np.float64)
        points = np.asarray(dense(X), dtype=np.float64)
        return self.scaling.apply(points) if self.scaling else points

    def from_outputs(
        self, X: Points, read: Callable[[Floats], Labels], n_jobs: int | None
    ) -> Labels:
        """`read` applied to every node's float64 output at the rows of X."""
        outputs, width = (self._predictor or self.model).outputs, self.model.width

        def work(points: Points) -> Labels:
            return in_parts(lambda part: read(outputs(part)), points, width)

        return self._in_batches(X, work, n_jobs)

    def classes(self, X: Points, rule: Rule, n_jobs: int | None) -> Ints:
        """The position of each row's class under a rule, or `ABSTAIN`."""
        if fast := self._predictor:
            return self._in_batches(
                X, lambda points: fast.classes(rule, points), n_jobs
            )
        return self.from_outputs(X, lambda f: rule.choose(self.model, f), n_jobs)

    def kernel_evaluations(self, X: Points, rule: Rule, n_jobs: int | None) -> Ints:
        """How many distinct support vectors each row needs."""
        model = self.model
        if not isinstance(rule, Dag):
            return np.full(X.shape[0], len(model.support))

        def count(paths: Ints) -> Ints:
            distinct, which = np.unique(paths, axis=0, return_inverse=True)
            order, path = np.array(rule.order), Walk(distinct)
            visited = model.node_of[order[path.first], order[path.last]]
            return model.kernel_evaluations(visited).astype(np.intp)[which.ravel()]

        if fast := self._predictor:
            return self._in_batches(X, lambda p: count(fast.paths(rule, p)), n_jobs)
        return self.from_outputs(X, lambda f: count(rule.paths(model, f).nodes), n_jobs)

    def _in_batches(
        self, X: Points, work: Callable[[Points], Labels], n_jobs: int | None
    ) -> Labels:
        """With `n_jobs=None`, batches share as many threads as BLAS would have used."""

        @np.errstate(all="ignore")  # overflow is caught in the outputs
        def run(rows: Points) -> Labels:
            return work(self.prepared(rows))

        n, model = X.shape[0], self.model
        if n < FEW_ROWS:
            return run(X)
        width = X.shape[1] if isinstance(model.vectors, np.ndarray) else 1
        size = min(_BATCH_ROWS, _BATCH_ENTRIES // max(width, len(model.classes))) or 1
        with single_threaded_blas() as allowed:
            threads = thread_count(n_jobs, allowed)
            worth = self._predictor.useful_threads(n) if self._predictor else 1
            count = max(math.ceil(n / size), min(threads, worth))
            if count == 1:
                return run(X)
            with helped_by(threads):
                parts = batches(n, 1, math.ceil(n / count))
                return np.concatenate(spread(lambda part: run(X[part]), parts))
