"""The bounds that hold some rows back, and fit a model on the others."""

import inspect
import math
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from refdag._support.arrays import Ints, Labels
from refdag._support.errors import NotCoveredError
from refdag._support.labels import as_labels, encode
from refdag._support.validation import check_count, check_number
from refdag.bounds.conditions import (
    FIXED,
    IID,
    IN_TIME_ORDER,
    dependence_ignored,
    new_rows,
    sample_caveats,
    schema_terms,
)
from refdag.bounds.counting import HeldOutRows, contains_all, row_hashes, without_copies
from refdag.bounds.formulas import two_stage_bound
from refdag.bounds.holdout import BY_CHANCE, bound_from, count_errors, upper_limits
from refdag.bounds.result import Bound, DisagreementBound, Guarantee
from refdag.estimators.base import SVM
from refdag.estimators.counts import Errors, HoldoutCounts, TwoStageCounts
from refdag.estimators.fit import Record
from refdag.estimators.foreign import (
    indexable,
    part_for,
    row_count,
    rows_at,
    unfitted,
)
from refdag.estimators.splits import GROUPS, ROWS, TIME, Grouping

_ONE_RUN = "no setting or seed was changed after seeing a result on these rows"
_PREFITTED = "{} was fitted beforehand, perhaps on the rows that were held back"


def guarantee(
    estimator: Any,
    X: Any,
    y: Any,
    delta: float = 0.05,
    seed: int = 0,
    *,
    groups: Any = None,
    time: Any = None,
    holdout: float | None = None,
    independent: bool = False,
) -> Guarantee:
    """Hold some rows back at random, fit a model on the others, and bound its error.

    Returns a `Guarantee`, with that `.model`, a bound for each class, and bounds on the
    rows that the model is surest of.

    Args:
        estimator: A refdag estimator, any scikit-learn classifier or pipeline, or a
            function from (X, y) to a fitted model. It is left as it is. Whatever it
            does inside, such as tuning or imputing, costs the bound nothing. A function
            with a parameter `groups` or `time` gets those of the training rows.
        X: The rows, in any form that it takes.
        y: Their labels.
        delta: The chance, over the rows, that the bound is wrong.
        seed: Of the split. Trying several and keeping the best voids the bound.
        groups: Each row's group, such as its patient. Whole groups are held back, and
            the bound is about a random row of a new group.
        time: Each row's date, or any number that orders the rows. The latest are held
            back, and the result is an estimate.
        holdout: The share or the number of rows to hold back, or of groups. By default
            a fifth, up to 2,000; and a tenth of more than 20,000.
        independent: Your word that rows are equal only by chance. Otherwise the bound
            also allows for rows that were copied.

    >>> X, y = np.arange(500.0)[:, None], np.arange(500) >= 250
    >>> bound = guarantee(refdag.DAGSVM(C=100, kernel="linear"), X, y)
    >>> bound.value < 0.1, bound.model.predict([[400]]).tolist()
    (True, [True])
    """
    check_number("delta", delta, above=0, below=1)
    X = indexable(X)
    y = as_labels(y, row_count(X))
    grouping = Grouping.of(len(y), groups, time)
    train, held = _split(grouping, holdout, seed)
    caveats = _prefitted(estimator, X)
    model = _fitted(estimator, X, y, train, {GROUPS: groups, TIME: time})

    records = _earlier_fits(estimator)
    candidates = math.prod(record.candidates for record in records)
    if not independent:
        caveats += [c for r in records for c in dependence_ignored(r, grouping.by)]
    if isinstance(model, SVM):
        record = model.fit_.record._replace(split_by=grouping.by)
        if candidates > 1:
            record = record._replace(candidates=candidates, validated_elsewhere=True)
        model = model.from_fit(replace(model.fit_, record=record))
        caveats += record.caveats
    if grouping.by == TIME:
        caveats.append(IN_TIME_ORDER)

    # Rows of one time are kept together in the split, but each of them is counted.
    tested = Grouping(grouping.by, grouping.codes[held] if groups is not None else held)
    unseen = None
    if not independent:
        hashes = row_hashes(X)
        unseen = without_copies(hashes[held], hashes[train], tested.codes)
    X_held = part_for(estimator, X, held, train)
    counts = count_errors(
        model, X_held, y[held], tested, unseen, delta, [_ONE_RUN], caveats, seed
    )
    counts = counts._replace(candidates=max(candidates, counts.candidates))
    if isinstance(model, SVM):
        model = model.from_fit(replace(model.fit_, guarantee=counts))
    return replace(guarantee_from(counts, model), rows=train)


def guarantee_from(
    counts: HoldoutCounts | TwoStageCounts, model: Any, grid_size: int = 1
) -> Guarantee:
    """The guarantee that a model's stored counts give."""
    if isinstance(counts, HoldoutCounts):
        return Guarantee(**vars(bound_from(counts, grid_size)), model=model)

    tried = check_count("grid_size", grid_size)

    def terms(early: int, late: int, n: int, sharing_delta: int) -> dict[str, Any]:
        bits = math.log2(tried * sharing_delta)
        value = two_stage_bound(early, late, n, counts.delta, bits=bits) if n else 1.0
        return {
            "value": value,
            "method": "two-stage",
            "delta": counts.delta,
            "m": n,
            "bits": bits,
            "assumptions": (IID, _ONE_RUN),
            "caveats": tuple(counts.caveats),
        }

    each = zip(model.classes_.tolist(), counts.by_class.tolist(), strict=False)
    by_class = {
        label: Bound(
            quantity=f"the error on class {label}",
            **terms(early, late, n, counts.first_classes),
        )
        for label, (early, late, n) in each
    }
    early, late, n = counts.by_class.sum(axis=0).tolist()
    return Guarantee(
        model=model,
        by_class=by_class,
        errors=early + late,
        counts=Errors(early + late, n, early + late, n),
        **terms(early, late, n, 1),
    )


def disagreement_bound(
    model: Any,
    X: Any,
    y: Any,
    X_unlabelled: Any,
    delta: float = 0.05,
    seed: int = 0,
    *,
    grid_size: int = 1,
    independent: bool = False,
) -> DisagreementBound:
    """A bound for a model that was fitted on all the rows, from unlabelled new ones.

    A twin is fitted with some rows held back. The model errs no more often than the
    twin does, plus as often as the two differ. Returns a `DisagreementBound`.

    Args:
        model: A fitted refdag estimator, or scikit-learn classifier or pipeline.
        X: The rows that it was fitted on.
        y: Their labels.
        X_unlabelled: New rows, such as those that you are about to predict.
        delta: The chance, over all these rows, that the bound is wrong.
        seed: Of the split. Trying several and keeping the best voids the bound.
        grid_size: The number of settings that you chose among by hand.
        independent: Your word that rows are equal only by chance. Otherwise the bound
            also allows for rows that were copied.

    >>> X, y = np.arange(500.0)[:, None], np.arange(500) >= 250
    >>> model = refdag.DAGSVM(C=100, kernel="linear").fit(X, y)
    >>> disagreement_bound(model, X, y, X + 0.25).value < 0.1
    True
    """
    check_number("delta", delta, above=0, below=1)
    candidates = math.prod(record.candidates for record in _earlier_fits(model))
    bits = math.log2(check_count("grid_size", grid_size) * candidates)
    predicted = np.asarray(model.predict(X_unlabelled))
    estimator, caveats, labelled_only = model, [], False
    if isinstance(model, SVM):
        fit = model.fit_
        estimator = model.from_fit(fit).set_params(n_jobs=model.n_jobs)
        X, X_unlabelled = model.rows_of(X), model.rows_of(X_unlabelled)
        y, labelled_only = model.labels_of(y, X.shape[0]), fit.record.labelled_only
        caveats += sample_caveats(fit.record)
        caveats += schema_terms(fit, categories_are_free=False)[1]
    X, X_unlabelled = indexable(X), indexable(X_unlabelled)
    y = as_labels(y, row_count(X))
    caveats += _prefitted(estimator, X)
    hashes, new_hashes = row_hashes(X), row_hashes(X_unlabelled)
    if contains_all(new_hashes, hashes):
        caveats.append("the unlabelled rows include the training rows")

    train, held = _split(Grouping.of(len(y)), None, seed)
    twin = _fitted(estimator, X, y, train, {})

    def count(rows: Any, truth: Labels, own: Labels, seen: Labels) -> Errors:
        each = np.arange(len(truth))
        wrong = twin.predict(part_for(estimator, rows, each, train)) != truth
        unseen = without_copies(own, seen, each) | independent
        return HeldOutRows(wrong, unseen, each, seed).errors()

    errors = count(rows_at(X, held), y[held], hashes[held], hashes[train])
    differing = count(X_unlabelled, predicted, new_hashes, hashes)
    terms = upper_limits(errors, delta / 2, bits), upper_limits(differing, delta / 2, 0)
    assumptions = [IID, FIXED, "the unlabelled rows are new, and are drawn likewise"]
    if independent:
        assumptions.append(BY_CHANCE)
    return DisagreementBound(
        value=max(terms[0]) + max(terms[1]),
        method="disagreement",
        population=new_rows(ROWS, labelled_only),
        delta=delta,
        m=errors.rows,
        bits=bits,
        assumptions=tuple(assumptions),
        caveats=tuple(caveats),
        errors=errors.errors,
        differing=differing.errors,
        unlabelled=differing.rows,
        if_independent=terms[0][0] + terms[1][0],
    )


def _split(grouping: Grouping, holdout: float | None, seed: int) -> tuple[Ints, Ints]:
    """By chance alone, or by time: a split by class would depend on the labels."""
    unit = GROUPS if grouping.by == GROUPS else ROWS
    m = grouping.size if unit == GROUPS else len(grouping.codes)
    if holdout is None:
        n = max(min(round(m / 5), 2000), round(m / 10))
    elif isinstance(holdout, Integral):
        n = check_count("holdout", holdout)
    else:
        n = round(m * check_number("holdout, as a share,", holdout, above=0, below=1))
    if not 0 < n < m:
        raise ValueError(f"{m} {unit} are too few to hold back {n or 'any'} of them")
    shuffled = np.random.default_rng(check_count("seed", seed, 0)).permutation(m)
    if grouping.by == TIME:
        held = grouping.latest(n)
    else:
        held = np.isin(grouping.codes, shuffled[:n])
    return np.flatnonzero(~held), np.flatnonzero(held)


def _fitted(
    estimator: Any, X: Any, y: Labels, rows: Ints, extra: dict[str, Any]
) -> Any:
    """A model fitted on these rows. A function gets those of `extra` that it names."""
    if isinstance(estimator, type) or not (
        hasattr(estimator, "fit") or callable(estimator)
    ):
        raise NotCoveredError(
            "this needs a classifier such as DAGSVM(), with its brackets, or a "
            f"function from (X, y) to a fitted model; not {estimator!r}"
        )
    absent = set(encode(y)[0]) - set(y[rows])
    if absent and len(set(y[rows])) == 1:
        raise ValueError(
            f"every row of the class {min(absent)} was held back, which leaves only "
            "one class to train on. It needs more rows, groups or times."
        )
    training = part_for(estimator, X, rows, rows), y[rows]
    if hasattr(estimator, "fit"):
        model = unfitted(estimator)
        if getattr(model, "class_order", None) is not None:
            model.class_order = [c for c in model.class_order if c not in absent]
        model.fit(*training)
        return model
    named = inspect.signature(estimator).parameters
    keywords = {
        name: rows_at(indexable(values), rows)
        for name, values in extra.items()
        if values is not None and name in named
    }
    if not hasattr(model := estimator(*training, **keywords), "predict"):
        raise TypeError(f"the function must return a fitted model, not {model!r}")
    return model


def _steps(estimator: Any) -> list[Any]:
    """The estimator, and those inside it. A function has none that can be seen."""
    if isinstance(estimator, type):
        return []
    inner = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    return [
        step
        for step in (estimator, *inner)
        if hasattr(step, "fit") and not isinstance(step, type)
    ]


def _earlier_fits(estimator: Any) -> list[Record]:
    """What fitted refdag steps remember, such as the grid of their tuning."""
    return [
        step.fit_.record
        for step in _steps(estimator)
        if isinstance(step, SVM) and step.__sklearn_is_fitted__()
    ]


def _prefitted(estimator: Any, X: Any) -> list[str]:
    """A caveat for each step that keeps, when it is copied, what it has learnt."""

    def remembers(step: Any) -> bool:
        copy = unfitted(step)
        attributes = getattr(copy, "__dict__", ())
        if copy is step or any(a.endswith("_") and a[0] != "_" for a in attributes):
            return True
        if step is estimator and not hasattr(step, "get_params"):
            # It follows no convention. Does it tell classes apart before any fit?
            with suppress(Exception):
                return len(set(copy.predict(X))) > 1
        return False

    kinds = {type(step).__name__ for step in _steps(estimator) if remembers(step)}
    return [_PREFITTED.format(kind) for kind in sorted(kinds)]
