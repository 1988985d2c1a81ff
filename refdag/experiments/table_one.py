"""Table 1 of the paper: three methods on one data set."""

import sys
from typing import NamedTuple

import numpy as np

from refdag import bounds
from refdag.estimators.pairwise import DAGSVM
from refdag.experiments.comparison import compare
from refdag.experiments.datasets import Dataset
from refdag.experiments.results import METHODS, Comparison, Row

# The grid for choosing afresh: powers of √2 on both sides of the paper's widths.
_CS = (1, 10, 100)
_SIGMAS = {
    "usps": (2.83, 4, 5.66, 8),
    "letter": (0.354, 0.5, 0.707, 1),
    "covertype": (0.707, 1, 1.41, 2),
}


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


class Result(NamedTuple):
    dataset: str
    comparison: Comparison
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
    print(f"{data.name}: fitting and testing", file=sys.stderr, flush=True)
    found = compare(
        data.X,
        data.y,
        data.X_test,
        data.y_test,
        C=_CS,
        sigma=_SIGMAS[data.name],
        validation=data.validation,
        settings=None if choose else {m: PAPER[data.name, m][:2] for m in methods},
        methods=methods,
        scale=False,
        n_jobs=-1,
        verbose=sys.stderr.isatty(),
        solver=solver,
    )
    differing = {}
    for method, model in found.models.items() if solver == "textbook" else ():
        fast = type(model)(C=model.C, sigma=model.sigma, n_jobs=-1).fit(data.X, data.y)
        differing[method] = int(
            np.sum(fast.predict(data.X_test) != found.predictions[method])
        )

    distinct = {id(model.model_): model.model_ for model in found.models.values()}
    certificates = [node.certificate for m in distinct.values() for node in m.nodes]
    dagsvm = found.models["dagsvm"]
    assert isinstance(dagsvm, DAGSVM)
    return Result(
        dataset=data.name,
        comparison=found,
        nodes=len(certificates),
        certified=sum(certificate.optimal for certificate in certificates),
        worst_kkt_violation=max(c.kkt_violation for c in certificates),
        bounds=(bounds.ddag_bound(dagsvm), bounds.compression_bound(dagsvm)),
        differing=differing,
    )
