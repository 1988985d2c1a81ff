"""The paper's experiment on any data: 1-v-r, Max Wins and DAGSVM side by side."""

import math
from collections.abc import Iterable, Mapping
from time import perf_counter
from typing import Any

import numpy as np

from refdag._support.arrays import Ints, Labels, Points, batches
from refdag._support.frames import column_names
from refdag._support.labels import as_labels
from refdag._support.validation import as_rows
from refdag._support.workers import Workers
from refdag.estimators.base import SVM
from refdag.estimators.fit import Provenance
from refdag.estimators.foreign import indexable, rows_at
from refdag.estimators.one_vs_rest import OneVsRestSVM
from refdag.estimators.pairwise import DAGSVM, PairwiseSVM
from refdag.estimators.selection import select
from refdag.estimators.splits import Grouping, held_out
from refdag.experiments.results import METHODS, Comparison, Row

_ROWS_PER_TICK = 2**16  # of the progress bar: about a second


def compare(
    X: Any,
    y: Any,
    X_test: Any = None,
    y_test: Any = None,
    *,
    C: Iterable[float] = (1, 10, 100, 1000),
    sigma: Iterable[float] | None = None,
    validation: tuple[Any, Any] | None = None,
    groups: Any = None,
    groups_test: Any = None,
    time: Any = None,
    settings: Mapping[str, tuple[float, float]] | None = None,
    methods: Iterable[str] = METHODS,
    scale: bool | str = True,
    seed: int = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
    solver: str = "fast",
) -> Comparison:
    """The paper's Table 1 for your rows, as a `Comparison`.

    Each method gets the Gaussian's σ and the C that do best for it on 30 % of the
    training rows. It is then fitted on them all, and tried on the test rows.

    Args:
        X: The training rows, shape (m, d).
        y: Their labels.
        X_test: The test rows. Without them, 30 % of each class is held out.
        y_test: Their labels.
        C: The values of C to choose from.
        sigma: The widths to choose from. By default they are those of `select`.
        validation: (X, y) to choose on, in place of a part of the training rows.
        groups: Each row's group, such as its patient. No split then parts a group, and
            the intervals and tests count groups.
        groups_test: The same for the rows of `X_test`.
        time: Each row's date, or any number that orders the rows. Each split then
            holds out the latest rows.
        settings: Each method's (σ, C), in place of any choice.
        methods: "dagsvm", with one or both of "1-v-r" and "max-wins".
        scale: True maps each feature's training range onto [-1, 1]. "robust" and False
            are as for an estimator.
        seed: Of the random splits.
        n_jobs: Worker processes; -1 is one for each core.
        verbose: Whether to show progress.
        solver: As for an estimator.

    >>> X, y = np.arange(60.0)[:, None], np.arange(60) // 20
    >>> list(compare(X, y, C=[100], sigma=[1]).rows)
    ['1-v-r', 'max-wins', 'dagsvm']
    """
    if not {"dagsvm"} <= (asked := set(methods)) <= set(METHODS):
        raise ValueError(f"methods must be among {METHODS} and include 'dagsvm'")
    methods = [method for method in METHODS if method in asked]
    if settings is not None and not asked <= settings.keys():
        raise ValueError(f"settings needs a (sigma, C) for each of {methods}")
    y = as_labels(y, as_rows(X).shape[0])
    grouping = Grouping.of(len(y), groups, time)
    train: Ints = np.arange(len(y))
    if X_test is None and y_test is None and groups_test is None:
        train, test = held_out(y, grouping, seed)
        X = indexable(X)
        X, y, X_test, y_test = rows_at(X, train), y[train], rows_at(X, test), y[test]
        groups_test = grouping.keywords(test).get("groups")
    X_test, y_test = _test_rows(X, y, X_test, y_test)
    test_grouping = Grouping.of(len(y_test), groups_test)
    shared: dict[str, Any] = {
        "scale": scale,
        "n_jobs": n_jobs,
        "verbose": verbose,
        "solver": solver,
    }
    provenance = Provenance(split_by=grouping.by)
    if settings is None:
        grid: dict[str, Any] = {
            "C": C,
            "sigma": sigma,
            "validation": validation,
            "seed": seed,
        }
        if validation is None:
            grid |= grouping.keywords(train)
        selection = select(X, y, rules=methods, **grid, **shared)
        best = {m: selection.best_params(m) for m in methods}
        provenance = selection.provenance
        settings = {
            m: (p.get("sigma") or 1 / math.sqrt(2 * p["gamma"]), p["C"])
            for m, p in best.items()
        }

    fits: dict[tuple[bool, float, float], tuple[SVM, float]] = {}
    rows, models, predictions = {}, {}, {}
    for method in methods:
        width, penalty = settings[method]
        key = method == "1-v-r", width, penalty
        if key not in fits:  # Max Wins and DAGSVM share their pairs where they can
            kind = OneVsRestSVM if key[0] else DAGSVM
            model: SVM = kind(penalty, sigma=width, **shared)
            start = perf_counter()
            fits[key] = (
                model.fit(X, y, provenance=provenance),
                perf_counter() - start,
            )
        model, seconds = fits[key]
        if method == "max-wins" and isinstance(model, PairwiseSVM):
            model = model.as_max_wins()
        labels, evaluations = _tried(model, X_test, f"testing {method}")
        error = 100 * float(np.mean(labels != y_test))
        rows[method] = Row(
            width, penalty, error, evaluations, _size(model) / 1000, seconds
        )
        models[method], predictions[method] = model, labels
    return Comparison(rows, models, predictions, y_test, test_grouping.codes)


def _test_rows(X: Any, y: Labels, X_test: Any, y_test: Any) -> tuple[Points, Labels]:
    """The test rows, checked before any work."""
    if X_test is None or y_test is None:
        raise ValueError("give both X_test and y_test, or neither")
    names, test_rows = (column_names(X), column_names(X_test)), as_rows(X_test)
    if test_rows.shape[1] != np.shape(X)[1] or (all(names) and names[0] != names[1]):
        raise ValueError("X_test must have the columns of X, in their order")
    y_test = as_labels(y_test, test_rows.shape[0])
    if not set(y.tolist()) & set(y_test.tolist()):
        raise ValueError(
            f"y_test has no class of y: {y_test[0]!r} is not like {y[0]!r}"
        )
    return test_rows, y_test


def _tried(model: SVM, X: Points, title: str) -> tuple[Labels, float]:
    """The test rows' labels, and their mean kernel evaluations."""
    labels, evaluations = [], 0
    parts = list(batches(X.shape[0], 1, _ROWS_PER_TICK))
    with Workers(verbose=model.verbose).progress(title, len(parts)) as progress:
        for part in parts:
            labels.append(model.predict(X[part]))
            evaluations += int(model.kernel_evaluations(X[part]).sum())
            progress.update()
    return np.concatenate(labels), evaluations / X.shape[0]


def _size(model: SVM) -> int:
    """Non-zero entries of the distinct support vectors, plus non-zero multipliers."""
    return int((model.support_vectors_ != 0).sum() + model.model_.coefficients.nnz)
