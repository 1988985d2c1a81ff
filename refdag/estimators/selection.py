"""Choosing the kernel and C on held-out rows, for each decision rule at once."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from refdag._support.arrays import Floats, Ints, Labels, Points
from refdag._support.errors import SolverError
from refdag._support.frames import column_names
from refdag._support.labels import as_labels, encode
from refdag._support.pages import Part, Shown, Table
from refdag._support.points import fingerprints
from refdag._support.text import figure
from refdag._support.validation import as_rows, check_number
from refdag._support.workers import Workers
from refdag.estimators.base import SVM
from refdag.estimators.evaluator import Evaluator
from refdag.estimators.fit import Provenance
from refdag.estimators.one_vs_rest import OneVsRestSVM
from refdag.estimators.pairwise import DAGSVM, MaxWinsSVM
from refdag.estimators.splits import Grouping, make_splits
from refdag.reference.voting import ABSTAIN, AndGate, Dag, Largest, MaxWins, Rule
from refdag.training.data import TrainingData
from refdag.training.parameters import kernel_of
from refdag.training.solvers import check_route
from refdag.training.tasks import Machines, fit_machines, model_of

PAPER_KERNELS: tuple[Mapping[str, Any], ...] = (
    {"kernel": "rbf"},
    *(
        {"kernel": "poly", "degree": d, "coef0": c}
        for d in range(1, 7)
        for c in (0.0, 1.0)
    ),
)
"""The kernels that the paper chose among."""

_RULES = ("dagsvm", "max-wins", "and-gate", "1-v-r")
_ESTIMATORS = {"dagsvm": DAGSVM, "max-wins": MaxWinsSVM, "1-v-r": OneVsRestSVM}
_KERNEL_DEFAULTS = {
    name: SVM.default_params()[name]
    for name in ("kernel", "gamma", "sigma", "degree", "coef0")
}
_DECIMALS = 10  # of a weighted count of errors, so that a tie stays one
_OCTAVES = range(-2, 5)  # the default gammas, as powers of two about gamma="scale"
_POWERS_OF_TWO = 2098  # in float64; the data choose where among them the grid stands


@dataclass(frozen=True, repr=False)
class Selection(Shown):
    """What `select` found: the validation error of every candidate, under every rule.

    Attributes:
        kernels: The kernels that were tried, each as parameters of an estimator.
        C: The values of C, ascending.
        errors: For each rule, the errors of shape (kernels, C), pooled over the
            splits. NaN marks a candidate that has no solution.
        shared: The parameters that all candidates have.
        metric: What `errors` holds: "error" or "balanced".
        provenance: What `fit` tells the model of this choice, for its bounds.

    >>> X, y = np.arange(20.0)[:, None], np.arange(20) >= 10
    >>> selection = select(X, y, C=[1, 10], kernels=["linear"])
    >>> selection.grid_size, selection.fit(X, y)
    (2, DAGSVM(kernel='linear'))
    """

    kernels: tuple[dict[str, Any], ...]
    C: tuple[float, ...]
    errors: dict[str, Floats]
    shared: dict[str, Any]
    provenance: Provenance
    metric: str = "error"

    @property
    def grid_size(self) -> int:
        """What the bounds divide δ by."""
        return self.provenance.candidates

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
        params = _KERNEL_DEFAULTS | self.best_params(rule) | self.shared
        if estimator is None and rule not in _ESTIMATORS:
            raise ValueError(
                f"no estimator predicts by {rule!r}. Pass estimator=DAGSVM(), "
                "and call predict_and_gate on the result."
            )
        estimator = _ESTIMATORS[rule]() if estimator is None else estimator
        return estimator.set_params(**params).fit(X, y, provenance=self.provenance)

    def _errors(self, rule: str) -> Floats:
        if rule not in self.errors:
            raise ValueError(
                f"rule must be one of {', '.join(self.errors)}, not {rule!r}"
            )
        return self.errors[rule]

    def parts(self) -> list[Part]:
        rows = [
            (rule, describe(self.best_params(rule)), f"{self.best_error(rule):.2%}")
            for rule in self.errors
        ]
        error = (
            "Balanced validation error"
            if self.metric == "balanced"
            else "Validation error"
        )
        header = "Rule", f"Best of {len(self.kernels) * len(self.C)}", error
        return [Table(header, rows, 2), *self._edges(next(iter(self.errors)))]

    def _edges(self, rule: str) -> list[str]:
        """A sentence for each parameter whose best value is at an end of the grid."""
        errors, best, said = self.errors[rule].ravel(), self.best_params(rule), []
        grid = [kernel | {"C": C} for kernel in self.kernels for C in self.C]
        for name in ("C", "gamma", "sigma"):
            if not isinstance(best.get(name), Real) or best[name] == math.inf:
                continue
            rivals = [
                (params[name], error)
                for params, error in zip(grid, errors, strict=True)
                if isinstance(params.get(name), Real) and params[name] != best[name]
            ]
            sides = {value < best[name] for value, _ in rivals}
            is_tie = any(error == self.best_error(rule) for _, error in rivals)
            if len(sides) == 1 and not is_tie:
                end = "largest" if sides.pop() else "smallest"
                said.append(
                    f"The best {name} for {rule}, {figure(best[name])}, is at the edge "
                    f"of the grid: the {end} tried. One beyond it may do better."
                )
        return said

    def __repr__(self) -> str:
        rule, count = next(iter(self.errors)), len(self.kernels) * len(self.C)
        best = describe(self.best_params(rule))
        return f"<Selection: of {count}, {rule} is best with {best}>"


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
    groups: Any = None,
    time: Any = None,
    rules: Sequence[str] = ("dagsvm", "max-wins", "and-gate"),
    metric: str = "error",
    class_weight: Any = None,
    scale: bool | str = False,
    seed: int = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
    solver: str = "fast",
) -> Selection:
    """Try every kernel with every C, on held-out rows. Returns a `Selection`.

    Args:
        X: The rows, shape (m, d).
        y: Their labels.
        C: The values of C.
        gamma: The widths for each Gaussian that has none. By default they are seven
            powers of two about gamma="scale".
        sigma: The same, in the paper's form.
        kernels: Each is a name, a kernel, or a dict of an estimator's parameters.
        validation: (X, y) to hold out. The paper's default is 30 % of each class.
        folds: In place of that, a number of folds, or (train, test) indices.
        groups: Each row's group, such as its patient. No split then parts a group.
        time: Each row's date, or any number that orders the rows. The latest rows are
            then held out, and each of several folds is predicted from earlier rows.
        rules: Among "dagsvm", "max-wins", "and-gate" and "1-v-r". The first three read
            the same fits. An abstention counts as an error.
        metric: "error", or "balanced" for the mean of the classes' own errors.
        class_weight: As for an estimator, and so are `scale` and `solver`.
        seed: Of the random split.
        n_jobs: Worker processes; -1 is one for each core.
        verbose: Whether to show progress.

    >>> X, y = np.arange(20.0)[:, None], np.arange(20) >= 10
    >>> select(X, y, C=[1, 10], sigma=[2, 4]).best_params()
    {'kernel': 'rbf', 'sigma': 2, 'C': 1.0}
    """
    Cs = tuple(
        sorted({check_number("C", c, above=0, infinite=True) for c in _listed(C)})
    )
    if not rules or set(rules) - set(_RULES):
        raise ValueError(f"rules must be among {', '.join(_RULES)}, not {rules!r}")
    if metric not in ("error", "balanced"):
        raise ValueError(f"metric must be 'error' or 'balanced', not {metric!r}")
    names = column_names(X), validation and column_names(validation[0])
    if all(names) and names[0] != names[1]:
        raise ValueError("the validation X must have the columns of X, in their order")
    rows = as_rows(X)
    labels = as_labels(y, rows.shape[0])
    shared = {
        "class_weight": class_weight,
        "scale": scale,
        "solver": check_route(solver),
    }
    whole = TrainingData.of(rows, labels, None, shared)
    candidates, grids = _candidates(whole, kernels, gamma, sigma)
    grouping = Grouping.of(len(labels), groups, time)
    rows, labels, splits = make_splits(rows, labels, grouping, validation, folds, seed)

    classes, codes = encode(labels)  # which also checks the validation labels
    tested = np.concatenate([np.arange(len(codes))[test] for _, test in splits])
    weights = np.ones(len(codes))
    if metric == "balanced":
        sizes = np.bincount(codes[tested], minlength=len(classes))
        weights /= np.maximum(sizes, 1)[codes]
    tasks = [
        (rows, labels, weights, *split, _KERNEL_DEFAULTS | params | shared, Cs, rules)
        for params in reversed(candidates)  # narrow kernels take longest, so go first
        for split in splits
    ]
    counts = Workers(n_jobs, verbose).map(_count_errors, tasks, "kernels and splits")
    totals = np.reshape(counts, (-1, len(splits), len(rules), len(Cs))).sum(axis=1)
    errors = totals[::-1].round(_DECIMALS) / weights[tested].sum()
    if np.isnan(errors).all(axis=(0, 2)).any():
        raise SolverError(
            "no candidate could be solved: scale the features, or try a smaller C"
        )
    return Selection(
        kernels=tuple(candidates),
        C=Cs,
        errors={rule: errors[:, k] for k, rule in enumerate(rules)},
        shared=shared | {"n_jobs": n_jobs, "verbose": verbose},
        provenance=Provenance(
            candidates=len(candidates) * len(Cs) * grids,
            chosen_on=fingerprints(rows),
            split_by=grouping.by,
        ),
        metric=metric,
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
    candidates, grids, widths_used = [], 1, gamma is None and sigma is None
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
            continue
        widths_used = True
        if sigma is not None:
            candidates += [params | {"sigma": width} for width in _listed(sigma)]
        elif gamma is not None:
            candidates += [params | {"gamma": width} for width in _listed(gamma)]
        else:
            middle, grids = round(math.log2(data.natural_gamma())), _POWERS_OF_TWO
            candidates += [params | {"gamma": 2.0 ** (middle + k)} for k in _OCTAVES]
    if not widths_used:
        raise ValueError(
            "gamma and sigma are for a Gaussian that has no width, and there is none. "
            "Give a polynomial its own, as in kernels=[{'kernel': 'poly', 'gamma': 1}]."
        )
    for params in candidates:
        kernel_of(_KERNEL_DEFAULTS | params, data)
    return candidates, grids


def _count_errors(
    X: Points,
    y: Labels,
    weights: Floats,
    train: Ints,
    test: Ints,
    params: dict[str, Any],
    Cs: Sequence[float],
    rules: Sequence[str],
) -> Floats:
    """The errors of one kernel on one split, shape (rules, Cs).

    Each pair's kernel values serve all the Cs, each solution starts the next, and all
    the pairwise rules read the same nodes.
    """
    data = TrainingData.of(X[train], y[train], None, params)
    kernel, _ = kernel_of(params, data)
    readers: dict[str, Rule] = {
        "dagsvm": Dag(tuple(range(len(data.classes)))),
        "max-wins": MaxWins(),
        "and-gate": AndGate(),
        "1-v-r": Largest(),
    }
    counts = np.full((len(rules), len(Cs)), np.nan)
    for pairwise in (True, False):
        wanted = [k for k, rule in enumerate(rules) if (rule != "1-v-r") == pairwise]
        path: list[Machines] = []
        solvable = Cs if wanted else ()
        while solvable and not path:
            try:
                route = params["solver"]
                path = fit_machines(kernel, data, solvable, pairwise, route, Workers(1))
            except SolverError:  # the largest C is the one that float64 fails first
                solvable = solvable[:-1]
        for c, fitted in enumerate(path):
            model = model_of(data, kernel, fitted.nodes, pairwise, least_ball=False)
            evaluator = Evaluator(model, data.scaling, params["solver"])
            for k in wanted:
                chosen = evaluator.classes(X[test], readers[rules[k]], 1)
                wrong = (model.classes[chosen] != y[test]) | (chosen == ABSTAIN)
                counts[k, c] = weights[test] @ wrong
    return counts
