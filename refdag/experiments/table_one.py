"""Table 1 of the paper: three methods on one data set."""

import sys
import time
from typing import NamedTuple

import numpy as np
from scipy.stats import binomtest
from tqdm import tqdm

from refdag import bounds
from refdag._support.arrays import Labels, batches
from refdag.estimators.base import SVM
from refdag.estimators.one_vs_rest import OneVsRestSVM
from refdag.estimators.pairwise import DAGSVM, PairwiseSVM
from refdag.estimators.selection import select
from refdag.experiments.datasets import Dataset

METHODS = ("1-v-r", "max-wins", "dagsvm")
_ROWS_PER_TICK = 2**16  # of the progress bar: about a second

# The grid for choosing afresh: powers of √2 on both sides of the paper's widths.
_CS = (1, 10, 100)
_SIGMAS = {
    "usps": (2.83, 4, 5.66, 8),
    "letter": (0.354, 0.5, 0.707, 1),
    "covertype": (0.707, 1, 1.41, 2),
}


class Row(NamedTuple):
    """One line of the table."""

    sigma: float
    C: float
    error_percent: float
    kernel_evaluations: float
    size_thousands: float
    training_seconds: float


PAPER = {
    ("usps", "1-v-r"): Row(3.58, 100, 4.7, 2936, 760, 3532),
    ("usps", "max-wins"): Row(5.06, 100, 4.5, 1877, 487, 307),
    ("usps", "dagsvm"): Row(5.06, 100, 4.4, 819, 487, 307),
    ("letter", "1-v-r"): Row(0.447, 100, 2.2, 8183, 148, 1764),
    ("letter", "max-wins"): Row(0.632, 100, 2.4, 7357, 160, 441),
    ("letter", "dagsvm"): Row(0.447, 10, 2.2, 3834, 223, 792),
    ("covertype", "1-v-r"): Row(1, 10, 30.2, 7366, 105, 4210),
    ("covertype", "max-wins"): Row(1, 10, 29.0, 7238, 107, 1305),
    ("covertype", "dagsvm"): Row(1, 10, 29.2, 4390, 107, 1305),
}
"""What the paper prints. It is shown for comparison, and gives σ and C."""


class McNemar(NamedTuple):
    """The test rows on which just one of a rival and DAGSVM is right."""

    only_rival_right: int
    only_dagsvm_right: int

    @property
    def p_value(self) -> float:
        """Exact and two-sided."""
        return float(binomtest(self[0], sum(self)).pvalue) if sum(self) else 1.0


class Result(NamedTuple):
    dataset: str
    test_rows: int
    rows: dict[str, Row]
    tests: dict[str, McNemar]
    nodes: int
    certified: int
    worst_kkt_violation: float
    bounds: tuple[bounds.Bound, ...]
    differing: dict[str, int]
    """On the textbook route: the test rows that the fast one labels otherwise."""


def paper_dagsvm(dataset: str) -> DAGSVM:
    """An unfitted DAGSVM with the paper's settings for that set."""
    row = PAPER[dataset, "dagsvm"]
    return DAGSVM(C=row.C, sigma=row.sigma, n_jobs=-1)


def run(data: Dataset, choose: bool = False, solver: str = "fast") -> Result:
    """Fit and test each method, with the paper's σ and C or with ones chosen afresh.

    The textbook route leaves out 1-v-r, whose QPs have all the rows. Its labels are
    compared with those of the fast route.
    """
    methods = METHODS[1:] if solver == "textbook" else METHODS
    settings = {method: PAPER[data.name, method][:2] for method in methods}
    grid_size = 1
    if choose:
        _say(f"{data.name}: choosing sigma and C")
        selection = select(
            data.X,
            data.y,
            C=_CS,
            sigma=_SIGMAS[data.name],
            validation=data.validation,
            rules=methods,
            solver=solver,
            n_jobs=-1,
            verbose=sys.stderr.isatty(),
        )
        best = {method: selection.best_params(method) for method in methods}
        settings = {m: (p["sigma"], p["C"]) for m, p in best.items()}
        grid_size = selection.grid_size

    fits: dict[tuple[bool, float, float], tuple[SVM, float]] = {}
    rows, right, differing = {}, {}, {}
    for method, (sigma, C) in settings.items():
        key = method == "1-v-r", sigma, C
        if key not in fits:  # Max Wins and DAGSVM share their pairs where they can
            _say(f"{data.name}: fitting {method}")
            unfitted = (OneVsRestSVM if key[0] else DAGSVM)(
                C=C, sigma=sigma, n_jobs=-1, verbose=sys.stderr.isatty(), solver=solver
            )
            start = time.perf_counter()
            fits[key] = unfitted.fit(data.X, data.y), time.perf_counter() - start
        model, seconds = fits[key]
        if method == "max-wins" and isinstance(model, PairwiseSVM):
            model = model.as_max_wins()
        labels, evaluations = _test(model, data, f"{data.name}: testing {method}")
        right[method] = labels == data.y_test
        if solver == "textbook":
            fast = type(model)(C=C, sigma=sigma, n_jobs=-1).fit(data.X, data.y)
            differing[method] = int(np.sum(fast.predict(data.X_test) != labels))
        error = 100 * float(np.mean(~right[method]))
        rows[method] = Row(sigma, C, error, evaluations, _size(model) / 1000, seconds)

    assert isinstance(model, DAGSVM)
    ours = right.pop("dagsvm")
    certificates = [
        node.certificate for fit, _ in fits.values() for node in fit.model_.nodes
    ]
    return Result(
        dataset=data.name,
        test_rows=len(ours),
        rows=rows,
        tests={
            m: McNemar(int(np.sum(r & ~ours)), int(np.sum(ours & ~r)))
            for m, r in right.items()
        },
        nodes=len(certificates),
        certified=sum(certificate.optimal for certificate in certificates),
        worst_kkt_violation=max(
            certificate.kkt_violation for certificate in certificates
        ),
        bounds=(
            bounds.ddag_bound(model, grid_size=grid_size),
            bounds.compression_bound(model, grid_size=grid_size),
        ),
        differing=differing,
    )


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _test(model: SVM, data: Dataset, title: str) -> tuple[Labels, float]:
    """The test rows' labels, and their mean kernel evaluations."""
    labels, evaluations = [], 0
    parts = list(batches(len(data.y_test), 1, _ROWS_PER_TICK))
    for part in tqdm(parts, title, leave=False, disable=None):
        labels.append(model.predict(data.X_test[part]))
        evaluations += int(model.kernel_evaluations(data.X_test[part]).sum())
    return np.concatenate(labels), evaluations / len(data.y_test)


def _size(model: SVM) -> int:
    """Non-zero entries of the distinct support vectors, plus non-zero multipliers."""
    multipliers = sum(len(node.alpha) for node in model.model_.nodes)
    return int(np.count_nonzero(model.support_vectors_)) + multipliers
