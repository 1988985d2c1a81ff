"""The bound from held-out rows, for a model that is already fitted."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from refdag._support.arrays import Bools, Labels, Points
from refdag._support.errors import NotCoveredError
from refdag._support.labels import as_labels
from refdag._support.validation import check_count, check_number
from refdag.bounds.conditions import IID, IID_GROUPS, dependence_ignored, new_rows
from refdag.bounds.counting import (
    HeldOutRows,
    contains_all,
    effective_rows,
    row_hashes,
    without_copies,
)
from refdag.bounds.formulas import clopper_pearson
from refdag.bounds.result import CoverageBound, HoldoutBound
from refdag.estimators.base import SVM
from refdag.estimators.counts import Errors, HoldoutCounts
from refdag.estimators.fit import Fit, Record
from refdag.estimators.foreign import indexable, row_count
from refdag.estimators.splits import GROUPS, Grouping
from refdag.training.kernels import Precomputed

BY_CHANCE = "rows that are equal are so by chance, and were not copied"

_UNUSED = "these rows played no part in fitting or choosing the model"
_UNCHECKED = "none is a training row, which cannot be checked for this classifier"
_NEW_GROUPS = "training had no row of these groups"
_SEEN = "these rows include the training rows"
_SYMMETRIC = 1e-6  # a kernel matrix in float32 is, to within this

# For a model of format 1:
_TOO_UNLIKELY = 1e-3  # how often fresh rows may be taken for training rows
_DEVIATIONS = 3  # by which the training rows may understate how often rows repeat
_UNSEEN_REPEATS = 0.1  # where none repeats, so that a single match is not damning


def holdout_bound(
    model: Any,
    X: Any,
    y: Any,
    delta: float = 0.05,
    *,
    grid_size: int = 1,
    groups: Any = None,
    independent: bool = False,
) -> HoldoutBound:
    """The exact binomial bound on the error, from rows that the model has not seen.

    Returns a `HoldoutBound`. It allows for rows that are copies of each other or of
    training rows. Only a refdag estimator knows its training rows.

    Args:
        model: Any fitted classifier or pipeline.
        X: The held-out rows.
        y: Their labels.
        delta: The chance, over those rows, that the bound is wrong.
        grid_size: The number of models that you compared on these same rows.
        groups: Each row's group, such as its patient. The bound is then about a random
            row of a new group. Training must have had no row of these groups.
        independent: Your word that these rows were drawn independently, so that rows
            are equal only by chance.

    >>> X, y = np.arange(200.0)[:, None], np.arange(200) > 100
    >>> model = refdag.DAGSVM(C=100).fit(X[::2], y[::2])
    >>> holdout_bound(model, X[1::2], y[1::2]).guaranteed
    True
    >>> holdout_bound(model, X, y).guaranteed
    False
    """
    return bound_from(
        count_test_rows(model, X, y, delta, groups, independent), grid_size
    )


def count_test_rows(
    model: Any, X: Any, y: Any, delta: float, groups: Any, independent: bool
) -> HoldoutCounts:
    """The counts on rows that the caller held out."""
    if not hasattr(model, "predict"):
        raise NotCoveredError(
            f"the holdout bound needs a fitted classifier, not {model!r}"
        )
    X = model.rows_of(X) if isinstance(model, SVM) else indexable(X)
    grouping = Grouping.of(row_count(X), groups)
    assumptions, caveats = [_UNUSED], []
    if grouping.by == GROUPS:
        assumptions.append(_NEW_GROUPS)
    if isinstance(model, SVM):
        record = model.fit_.record
        y = model.labels_of(y, X.shape[0])
        hashes, trained = model.fit_.fingerprints(X), record.fingerprints
        if _are_training_rows(model.fit_, X, hashes):
            caveats.append(_SEEN)
        if not independent:
            caveats += dependence_ignored(record, grouping.by)
    else:
        y = as_labels(y, row_count(X))
        hashes, trained = row_hashes(X), np.empty(0, np.uint64)
        assumptions.append(_UNCHECKED)
    unseen = None if independent else without_copies(hashes, trained, grouping.codes)
    return count_errors(model, X, y, grouping, unseen, delta, assumptions, caveats)


def _are_training_rows(fit: Fit, X: Points, hashes: Labels) -> bool:
    """Whether these rows are past what the rule for copies can allow for."""
    is_square = (
        isinstance(fit.model.kernel, Precomputed) and len(hashes) == fit.features
    )
    if is_square and abs(X - X.T).max() <= _SYMMETRIC * abs(X).max():
        return True
    if len(fit.record.fingerprints) < fit.record.rows:
        return _too_many_support_vectors(fit.record, hashes)
    return contains_all(hashes, fit.record.fingerprints)


def _too_many_support_vectors(record: Record, hashes: Labels) -> bool:
    """The test for a model of format 1, which knows no other training rows."""
    from scipy.special import bdtrc

    matches = int(np.isin(hashes, record.fingerprints).sum())
    # A fresh row equals some training row about as often as a training row equals
    # another. Those come in pairs, which doubles the variance of their count.
    repeated = record.repeated + _DEVIATIONS * math.sqrt(2 * record.repeated)
    rate = min(1, (repeated + _UNSEEN_REPEATS) / record.rows)
    return bool(matches and bdtrc(matches - 1, len(hashes), rate) < _TOO_UNLIKELY)


def count_errors(
    model: Any,
    X: Any,
    y: Labels,
    grouping: Grouping,
    unseen: Bools | None,
    delta: float,
    assumptions: Sequence[str],
    caveats: Sequence[str],
    seed: int = 0,
) -> HoldoutCounts:
    """Try the model on held-out rows. `unseen` is None if copies are due to chance."""
    labels = y.tolist(), as_labels(model.predict(X), len(y)).tolist()
    known = np.asarray(getattr(model, "classes_", ())).tolist()
    classes = list(dict.fromkeys([*known, *labels[0], *labels[1]]))
    place = {label: k for k, label in enumerate(classes)}
    truth, predicted = (np.array([place[c] for c in column]) for column in labels)
    pairs = Counter(zip(truth.tolist(), predicted.tolist(), strict=True))

    if unseen is None:
        unseen, assumptions = np.full(len(y), True), [*assumptions, BY_CHANCE]
    groups = grouping.codes
    rows = HeldOutRows(truth != predicted, unseen, groups, seed)
    record = model.fit_.record if isinstance(model, SVM) else None
    return HoldoutCounts(
        delta=check_number("delta", delta, above=0, below=1),
        classes=classes,
        confusion=[(*pair, count) for pair, count in pairs.items()],
        effective_rows=[
            [effective_rows(groups[column == k]) for column in (truth, predicted)]
            for k in range(len(classes))
        ],
        by_class=[rows.errors(truth == k) for k in range(len(classes))],
        total=rows.errors(),
        by_coverage=rows.by_coverage(model.margins(X)) if record else [],
        split_by=grouping.by,
        labelled_only=bool(record and record.labelled_only),
        # If the choice of settings saw other rows than the fit, these may be them.
        candidates=record.candidates if record and record.validated_elsewhere else 1,
        assumptions=[IID_GROUPS if grouping.by == GROUPS else IID, *assumptions],
        caveats=caveats,
    )


def upper_limits(counts: Errors, delta: float, bits: float) -> tuple[float, float]:
    """The bounds from all the rows, and from those that are no copies."""
    errors, rows, unseen_errors, unseen_rows = counts
    return (
        clopper_pearson(errors, rows, delta, bits=bits),
        clopper_pearson(unseen_errors, unseen_rows, delta, bits=bits),
    )


def bound_from(counts: HoldoutCounts, grid_size: int) -> HoldoutBound:
    """The bounds that these counts give."""
    tried = counts.candidates * check_count("grid_size", grid_size)

    def terms(errors: Errors, sharing_delta: int) -> dict[str, Any]:
        bits = math.log2(tried * sharing_delta)
        on_all, on_unseen = upper_limits(errors, counts.delta, bits)
        wrong, m = errors[2:] if on_unseen > on_all else errors[:2]
        return {
            "value": max(on_all, on_unseen),
            "method": "holdout",
            "population": new_rows(counts.split_by, counts.labelled_only),
            "delta": counts.delta,
            "m": m,
            "bits": bits,
            "assumptions": tuple(counts.assumptions),
            "caveats": tuple(counts.caveats),
            "errors": wrong,
            "counts": errors,
            "split_by": counts.split_by,
        }

    by_class = {
        label: HoldoutBound(
            quantity=f"the error on class {label}", **terms(errors, len(counts.classes))
        )
        for label, errors in zip(counts.classes, counts.by_class, strict=True)
    }
    by_coverage = {
        coverage: CoverageBound(
            threshold=threshold,
            share=_share(errors, counts.total),
            **terms(errors, len(counts.by_coverage)),
        )
        for coverage, threshold, errors in counts.by_coverage
    }
    return HoldoutBound(
        by_class=by_class, by_coverage=by_coverage, **terms(counts.total, 1)
    )


def _share(part: Errors, whole: Errors) -> float:
    """Among the unseen rows, if there are any."""
    if whole.unseen_rows:
        return part.unseen_rows / whole.unseen_rows
    return part.rows / whole.rows
