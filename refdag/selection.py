"""Choosing the kernel and C on held-out rows, for each decision rule at once."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from refdag.arrays import Floats, Ints, Labels, Points
from refdag.errors import SolverError
from refdag.estimators.base import SVM
from refdag.estimators.one_vs_rest import OneVsRestSVM
from refdag.estimators.pairwise import DAGSVM, MaxWinsSVM
from refdag.labels import as_labels
from refdag.model.prediction import classify
from refdag.model.rules import AndGate, Dag, Largest, MaxWins, Rule
from refdag.text import figure, table
from refdag.training.assembly import assemble
from refdag.training.settings import TrainingData
from refdag.training.splits import make_splits
from refdag.training.tasks import Fitted, fit_pairs, fit_rests
from refdag.validation import as_rows, check_number, column_names
from refdag.voting import ABSTAIN
from refdag.workers import Workers

PAPER_KERNELS: tuple[Mapping[str, Any], ...] = (
    {"kernel": "rbf"},
    *(
        {"kernel": "poly", "degree": d, "coef0": c}
        for d in range(1, 7)
        for c in (0.0, 1.0)
    ),
)
"""The kernels that the paper chose among."""

_ESTIMATORS: dict[str, type[SVM]] = {
    "dagsvm": DAGSVM,
    "max-wins": MaxWinsSVM,
    "and-gate": DAGSVM,
    "1-v-r": OneVsRestSVM,
}
_KERNEL_DEFAULTS = {
    "kernel": "rbf",
    "gamma": "scale",
    "sigma": None,
    "degree": 3,
    "coef0": 0.0,
}
_OCTAVES = range(-2, 5)  # the default gammas, as powers of two about gamma="scale"
_POWERS_OF_TWO = 2098  # in float64; the data choose where among them the ladder stands


@dataclass(frozen=True, repr=False)
class Selection:
    """The validation error of every candidate, under every rule."""

    kernels: tuple[dict[str, Any], ...]
    """Each as parameters of an estimator."""
    C: tuple[float, ...]
    errors: dict[str, Floats]
    """For each rule, shape (kernels, C), pooled over the splits. NaN: no solution."""
    grid_size: int
    """What the bounds divide δ by."""
    shared: dict[str, Any]
    """The parameters that all candidates have."""
    validated_elsewhere: bool
    """Whether a validation set was given."""

    def best_params(self, rule: str = "dagsvm") -> dict[str, Any]:
        """The candidate of least error: of several, the first kernel and least C."""
        errors = self._errors(rule)
        k, c = np.unravel_index(np.nanargmin(errors), errors.shape)
        return self.kernels[k] | {"C": self.C[c]}

    def best_error(self, rule: str = "dagsvm") -> float:
        """Its validation error, which flatters it, as it was chosen for that."""
        return float(np.nanmin(self._errors(rule)))

    def fit(
        self, X: Any, y: Any, rule: str = "dagsvm", estimator: SVM | None = None
    ) -> Any:
        """The best candidate, fitted. Its bounds allow for the size of the grid.

        `estimator`, such as a `CompressedDAGSVM`, is given the parameters and fitted in
        place of the rule's own.
        """
        params = self.best_params(rule) | self.shared
        fitted = (estimator or _ESTIMATORS[rule]()).set_params(**params).fit(X, y)
        record = fitted.model_.record._replace(
            candidates=self.grid_size, validated_elsewhere=self.validated_elsewhere
        )
        return fitted._amended(record=record)

    def _errors(self, rule: str) -> Floats:
        if rule not in self.errors:
            raise ValueError(
                f"rule must be one of {', '.join(self.errors)}, not {rule!r}"
            )
        return self.errors[rule]

    def __repr__(self) -> str:
        rows = [
            (rule, describe(self.best_params(rule)), f"{self.best_error(rule):.2%}")
            for rule in self.errors
        ]
        return table(
            ("Rule", f"Best of {len(self.kernels) * len(self.C)}", "Validation error"),
            rows,
            2,
        )


def describe(params: Mapping[str, Any]) -> str:
    """A candidate's parameters, briefly."""
    numbers = (
        f"{k}={v if isinstance(v, str) else figure(v)}"
        for k, v in params.items()
        if k != "kernel"
    )
    return " ".join(
        [getattr(params["kernel"], "__name__", str(params["kernel"])), *numbers]
    )


def select(
    X: Any,
    y: Any,
    *,
    C: Iterable[float] = (1, 10, 100, 1000),
    gamma: Iterable[float] | None = None,
    sigma: Iterable[float] | None = None,
    kernels: Iterable[str | Mapping[str, Any]] = ("rbf",),
    validation: tuple[Any, Any] | None = None,
    folds: int | Iterable[tuple[Ints, Ints]] | None = None,
    rules: Sequence[str] = ("dagsvm", "max-wins", "and-gate"),
    class_weight: Any = None,
    scale: bool = False,
    seed: int = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Selection:
    """Try every kernel with every C.

    By default 30 % of each class is held out, as in the paper. `validation=(X, y)`
    gives the rows to hold out instead; `folds` is a number of folds, or (train, test)
    indices. A kernel is a name or a dict of parameters. A Gaussian without a width is
    tried with each `gamma` or `sigma`: by default, seven powers of two about
    gamma="scale". `rules` may include "1-v-r". An abstention counts as an error.
    """
    Cs = tuple(
        sorted({check_number("C", c, above=0, infinite=True) for c in _listed(C)})
    )
    if not rules or set(rules) - set(_ESTIMATORS):
        raise ValueError(f"rules must be among {', '.join(_ESTIMATORS)}, not {rules!r}")
    names = column_names(X), validation and column_names(validation[0])
    if all(names) and names[0] != names[1]:
        raise ValueError("the validation X must have the columns of X, in their order")
    rows = as_rows(X)
    labels = as_labels(y, rows.shape[0])
    whole = TrainingData.of(rows, labels, None, None, class_weight, scale)
    candidates, ladders = _candidates(whole, kernels, gamma, sigma)
    rows, labels, splits = make_splits(rows, labels, validation, folds, seed)

    tasks = [
        (rows, labels, train, test, params, Cs, rules, class_weight, scale)
        for params in reversed(candidates)  # narrow kernels take longest, so go first
        for train, test in splits
    ]
    counts = np.array(
        Workers(n_jobs, verbose).map(_count_errors, tasks, "kernels and splits")
    )
    totals = counts.reshape(len(candidates), len(splits), len(rules), len(Cs)).sum(
        axis=1
    )
    errors = totals[::-1] / sum(len(test) for _, test in splits)
    if np.isnan(errors).all(axis=(0, 2)).any():
        raise SolverError(
            "no candidate could be solved: scale the features, or try a smaller C"
        )
    shared = {
        "class_weight": class_weight,
        "scale": scale,
        "n_jobs": n_jobs,
        "verbose": verbose,
    }
    by_rule = {rule: errors[:, k] for k, rule in enumerate(rules)}
    return Selection(
        tuple(candidates),
        Cs,
        by_rule,
        len(candidates) * len(Cs) * ladders,
        shared,
        validation is not None,
    )


def _listed(values: Any) -> list[Any]:
    listed = (
        [values] if np.isscalar(values) or isinstance(values, Mapping) else list(values)
    )
    if not listed:
        raise ValueError("the grid is empty")
    return listed


def _candidates(
    data: TrainingData, kernels: Any, gamma: Any, sigma: Any
) -> tuple[list[dict[str, Any]], int]:
    """Each kernel's parameters, and how many grids the data could have led to."""
    if gamma is not None and sigma is not None:
        raise ValueError("give gamma or sigma, not both")
    candidates, ladders = [], 1
    for kernel in _listed(kernels):
        params = (
            {"kernel": "rbf", **kernel}
            if isinstance(kernel, Mapping)
            else {"kernel": kernel}
        )
        if params.keys() - _KERNEL_DEFAULTS.keys() or params["kernel"] == "precomputed":
            raise ValueError(
                f"{kernel!r} is not a kernel on features, with parameters among "
                f"{', '.join(_KERNEL_DEFAULTS)}"
            )
        if params["kernel"] != "rbf" or params.keys() & {"gamma", "sigma"}:
            candidates.append(params)
        elif sigma is not None:
            candidates += [params | {"sigma": width} for width in _listed(sigma)]
        elif gamma is not None:
            candidates += [params | {"gamma": width} for width in _listed(gamma)]
        else:
            middle, ladders = round(math.log2(data.natural_gamma())), _POWERS_OF_TWO
            candidates += [params | {"gamma": 2.0 ** (middle + k)} for k in _OCTAVES]
    for params in candidates:
        data.kernel(**_KERNEL_DEFAULTS | params)
    return candidates, ladders


def _count_errors(
    X: Points,
    y: Labels,
    train: Ints,
    test: Ints,
    params: dict[str, Any],
    Cs: Sequence[float],
    rules: Sequence[str],
    class_weight: Any,
    scale: bool,
) -> Floats:
    """The errors of one kernel on one split, shape (rules, Cs).

    Each pair's kernel values serve all the Cs, each solution starts the next, and all
    the pairwise rules read the same nodes.
    """
    data = TrainingData.of(
        X[train], y[train], None, params["kernel"], class_weight, scale
    )
    kernel, _ = data.kernel(**_KERNEL_DEFAULTS | params)
    readers: dict[str, Rule] = {
        "dagsvm": Dag(data.order(None)),
        "max-wins": MaxWins(),
        "and-gate": AndGate(),
        "1-v-r": Largest(),
    }
    counts = np.full((len(rules), len(Cs)), np.nan)
    for pairwise, fit in ((True, fit_pairs), (False, fit_rests)):
        wanted = [k for k, rule in enumerate(rules) if (rule != "1-v-r") == pairwise]
        path: list[Fitted] = []
        solvable = len(Cs) if wanted else 0
        while solvable and not path:
            try:
                path = fit(kernel, data.sample, Cs[:solvable], Workers(1))
            except SolverError:  # the largest C is the one that float64 fails first
                solvable -= 1
        for c, fitted in enumerate(path):
            model = assemble(data, kernel, fitted, pairwise, measure=False)
            for k in wanted:
                chosen = classify(model, readers[rules[k]], X[test], 1)
                counts[k, c] = np.sum(
                    (model.classes[chosen] != y[test]) | (chosen == ABSTAIN)
                )
    return counts
