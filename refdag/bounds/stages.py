"""The bounds that fit a first model on four fifths of the rows, and try it on the rest.

`bounds/README.md` has the proofs.
"""

import math
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from refdag._support.validation import check_count, check_number
from refdag.bounds.conditions import FIXED, IID, recipe_terms, sample_caveats
from refdag.bounds.formulas import clopper_pearson, two_stage_bound
from refdag.bounds.holdout import were_seen
from refdag.bounds.result import Bound, DisagreementBound, Guarantee
from refdag.bounds.trainer import Trainer
from refdag.estimators.base import SVM
from refdag.estimators.fit import Stages
from refdag.estimators.foreign import indexable

_ONE_RUN = "no setting or seed was changed after seeing a result on these rows"
_ENRICHED = "the training rows were chosen by guarantee(), and so are no fair sample"


def guarantee(
    estimator: Any, X: Any, y: Any, delta: float = 0.05, seed: int = 0
) -> Guarantee:
    """Fit a model, and bound its error tightly. No rows need be set aside.

    A first model is fitted on four fifths of the rows. The model that is returned is
    fitted on those, and on each other row that the first gets wrong. Returns a
    `Guarantee`, with that `.model` and a bound for each class.

    Args:
        estimator: A refdag estimator, any scikit-learn classifier or pipeline, or a
            function from (X, y) to a fitted model. It is left as it is. Whatever it
            does inside, such as tuning or imputing, costs the bound nothing.
        X: The rows, in any form that it takes.
        y: Their labels.
        delta: The chance, over the rows, that the bound is wrong.
        seed: Of the split. Trying several and keeping the best voids the bound.

    >>> X, y = np.arange(500.0)[:, None], np.arange(500) >= 250
    >>> bound = guarantee(refdag.DAGSVM(C=100, kernel="linear"), X, y)
    >>> bound.value < 0.1, bound.model.predict([[400]]).tolist()
    (True, [True])
    """
    check_number("delta", delta, above=0, below=1)
    trainer = Trainer(estimator, X, y)
    first, second = trainer.split(seed)
    truth = trainer.y[second]
    early = trainer.predict(trainer.first_model(first), first, second)
    wrong = early != truth
    rows = np.append(first, second[wrong])
    model = trainer.fit(rows)
    late = truth[~wrong]
    if len(late):
        late = late[trainer.predict(model, rows, second[~wrong]) != late]

    own = model.classes_.tolist() if isinstance(model, SVM) else []
    classes = list(dict.fromkeys([*own, *trainer.classes.tolist(), *early.tolist()]))
    place = {label: k for k, label in enumerate(classes)}
    pairs = Counter((place[a], place[b]) for a, b in zip(truth, early, strict=True))
    stages = Stages(
        delta=float(delta),
        first_classes=len(set(trainer.y[first])),
        confusion=[(*pair, n) for pair, n in pairs.items()],
        late_errors=list(map(Counter(late.tolist()).__getitem__, classes)),
        caveats=[],
    )
    if isinstance(model, SVM):
        record = model.fit_.record
        stages = stages._replace(caveats=[c for c in record.caveats if c != _ENRICHED])
        record = record._replace(caveats=(*stages.caveats, _ENRICHED))
        model = model.from_fit(replace(model.fit_, record=record, stages=stages))
    return replace(guarantee_from(stages, classes, model, delta), rows=rows)


def guarantee_from(
    stages: Stages, classes: list[Any], model: Any, delta: float, grid_size: int = 1
) -> Guarantee:
    """The bound that these counts give."""
    shared: dict[str, Any] = {
        "method": "two-stage",
        "delta": delta,
        "assumptions": (IID, _ONE_RUN),
        "caveats": tuple(stages.caveats),
    }
    tried = check_count("grid_size", grid_size)
    bits, by_class = math.log2(stages.first_classes * tried), {}
    for label, (n, early, late) in zip(classes, stages.counts.tolist(), strict=False):
        by_class[label] = Bound(
            value=two_stage_bound(early, late, n, delta, bits=bits) if n else 1.0,
            quantity=f"the error on class {label}",
            m=n,
            bits=bits,
            **shared,
        )
    n, early, late = stages.counts.sum(axis=0).tolist()
    return Guarantee(
        value=two_stage_bound(early, late, n, delta, bits=math.log2(tried)),
        m=n,
        bits=math.log2(tried),
        model=model,
        by_class=by_class,
        errors=(early, late),
        **shared,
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
) -> DisagreementBound:
    """A bound for a model that was fitted on all the rows, from unlabelled new ones.

    A twin is fitted on four fifths of the rows. The model errs no more often than the
    twin does, plus as often as the two differ. Returns a `DisagreementBound`.

    Args:
        model: A fitted refdag estimator, or scikit-learn classifier or pipeline.
        X: The rows that it was fitted on.
        y: Their labels.
        X_unlabelled: New rows, such as those that you are about to predict.
        delta: The chance, over all these rows, that the bound is wrong.
        seed: Of the split. Trying several and keeping the best voids the bound.
        grid_size: The number of settings that you chose among by hand.

    >>> X, y = np.arange(500.0)[:, None], np.arange(500) >= 250
    >>> model = refdag.DAGSVM(C=100, kernel="linear").fit(X, y)
    >>> disagreement_bound(model, X, y, X + 0.25).value < 0.1
    True
    """
    check_number("delta", delta, above=0, below=1)
    tried, caveats, twin = check_count("grid_size", grid_size), [], model
    chosen = np.asarray(model.predict(X_unlabelled))
    is_seen = X_unlabelled is X
    if isinstance(model, SVM):
        fit, twin = model.fit_, model.from_fit(model.fit_)
        twin.set_params(n_jobs=model.n_jobs)
        X, X_unlabelled = model.rows_of(X), model.rows_of(X_unlabelled)
        y, tried = model.labels_of(y, X.shape[0]), tried * fit.record.candidates
        is_seen |= were_seen(fit, X_unlabelled)
        caveats = [c for c in sample_caveats(fit.record) if c != _ENRICHED]
        caveats += recipe_terms(fit, categories_are_free=False)[1]
    if is_seen:
        caveats.append("the unlabelled rows appear to include training rows")

    trainer = Trainer(twin, X, y)
    first, second = trainer.split(seed)
    twin = trainer.first_model(first)
    errors = int(np.sum(trainer.predict(twin, first, second) != trainer.y[second]))
    others = trainer.predict(
        twin, first, np.arange(len(chosen)), indexable(X_unlabelled)
    )
    differing, bits = int(np.sum(others != chosen)), math.log2(tried)
    return DisagreementBound(
        value=clopper_pearson(errors, len(second), delta / 2, bits=bits)
        + clopper_pearson(differing, len(chosen), delta / 2),
        method="disagreement",
        delta=delta,
        m=len(second),
        bits=bits,
        assumptions=(IID, FIXED, "the unlabelled rows are new, and are drawn likewise"),
        caveats=tuple(caveats),
        errors=errors,
        differing=differing,
        unlabelled=len(chosen),
    )
