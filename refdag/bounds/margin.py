"""Theorems 1 and 2 for a fitted DAGSVM."""

import math
from itertools import combinations
from typing import Any

import numpy as np

from refdag._support.labels import positions
from refdag._support.validation import check_number
from refdag.bounds.conditions import (
    FIXED,
    IID,
    covered,
    kernel_bits,
    new_rows,
    sample_caveats,
    scaling_bits,
    schema_terms,
)
from refdag.bounds.formulas import margin_bound
from refdag.bounds.result import MarginBound
from refdag.estimators.fit import Fit
from refdag.estimators.pairwise import DAGSVM
from refdag.estimators.splits import ROWS
from refdag.reference.kernels import Gaussian
from refdag.reference.model import Model

_NEEDS = "a DAGSVM (as_dagsvm() reads any pairwise model as one)"
_RADIUS_ROUNDING = 1e-6  # so that an R copied from a message, at seven digits, passes


def ddag_bound(
    model: DAGSVM, delta: float = 0.05, *, R: float | None = None, grid_size: int = 1
) -> MarginBound:
    """Theorem 1: the paper's bound on the error, from the margins of all the nodes.

    Where a node misclassifies one of its training rows the theorem does not apply, and
    its soft-margin form is used. Returns a `MarginBound`.

    Args:
        model: A fitted `DAGSVM`.
        delta: The chance, over the training rows, that the bound is wrong.
        R: The radius of a ball that holds the whole distribution in feature space. It
            is 1 for a Gaussian kernel. For any other, without R there is no guarantee.
        grid_size: The number of settings that you chose among by hand.

    >>> model = refdag.DAGSVM(C=100, gamma=1).fit([[0], [2], [6]], ["a", "b", "c"])
    >>> ddag_bound(model).method, ddag_bound(model).vacuous
    ('Theorem 1', True)
    """
    fitted = covered(model, DAGSVM, "Theorem 1", _NEEDS).fit_
    pairs = list(combinations(range(len(model.classes_)), 2))
    return _bound(fitted, pairs, "Theorem 1", "the error", delta, R, grid_size)


def class_bound(
    model: DAGSVM,
    label: Any,
    delta: float = 0.05,
    *,
    R: float | None = None,
    grid_size: int = 1,
) -> MarginBound:
    """Theorem 2: a bound for one class, from the margins of its own nodes.

    It covers rows of the class that are missed, and rows of other classes that lose to
    it at their own node. For the first and last class of the list that is every error
    that involves the class. `bounds/README.md` shows why no more holds for the others.
    Returns a `MarginBound`.

    Args:
        model: A fitted `DAGSVM`.
        label: The class.
        delta: The chance, over the training rows, that the bound is wrong.
        R: The radius of a ball that holds the whole distribution in feature space. It
            is 1 for a Gaussian kernel. For any other, without R there is no guarantee.
        grid_size: The number of settings that you chose among by hand.

    >>> model = refdag.DAGSVM(C=100, gamma=1).fit([[0], [2], [6]], ["a", "b", "c"])
    >>> list(class_bound(model, "b").margins)
    [('a', 'b'), ('b', 'c')]
    """
    fitted = covered(model, DAGSVM, "Theorem 2", _NEEDS).fit_
    (j,) = positions(model.classes_, [label])
    pairs = [(min(i, j), max(i, j)) for i in range(len(model.classes_)) if i != j]
    quantity = (
        f"the chance that a node of class {label} errs on a row of its two classes"
    )
    return _bound(fitted, pairs, "Theorem 2", quantity, delta, R, grid_size)


def _bound(
    fit: Fit,
    pairs: list[tuple[int, int]],
    theorem: str,
    quantity: str,
    delta: float,
    R: float | None,
    grid_size: int,
) -> MarginBound:
    model, names = fit.model, fit.model.classes.tolist()
    first, second = np.transpose(pairs)
    own, named = model.node_of[first, second], [(names[a], names[b]) for a, b in pairs]
    margins = dict(zip(named, fit.nodes.margins[own].tolist(), strict=True))
    R, assumptions, caveats = _radius(model, R)
    more, learnt = schema_terms(fit, categories_are_free=False)
    failing = tuple(pair for pair, margin in margins.items() if not margin > 0)
    terms: dict[str, Any] = {"margins": tuple(margins.values()), "R": R}
    if failing:
        # Each row gets a coordinate of its own, of length R, to absorb its slack.
        norms, slacks = map(fit.nodes.each, ("squared_norm", "squared_slack"))
        soft = (norms[own] + slacks[own] / R**2) ** -0.5
        terms = {"margins": tuple(soft.tolist()), "R": math.sqrt(2) * R}

    # The theorems hold for all hyperplanes at once, so C and the weights cost nothing.
    # What defines the feature space does cost: the kernel and the scaling.
    # So does the choice between hard and soft margins, which the data make: one bit.
    bits = kernel_bits(fit.record, grid_size) + scaling_bits(fit) + 1
    m = fit.record.rows
    terms |= {"m": m, "delta": delta, "bits": bits}
    return MarginBound(
        value=margin_bound(**terms),
        method=f"{theorem}, soft margins" if failing else theorem,
        quantity=quantity,
        population=new_rows(ROWS, fit.record.labelled_only),
        delta=delta,
        m=m,
        bits=bits,
        assumptions=(
            IID,
            FIXED,
            "every class occurs in the sample",
            *assumptions,
            *more,
        ),
        caveats=(*sample_caveats(fit.record), *learnt, *caveats),
        R=R,
        terms=terms,
        margins=margins,
        not_separating=failing,
    )


def _radius(model: Model, R: float | None) -> tuple[float, list[str], list[str]]:
    """The radius to use, what it assumes, and why it may give no guarantee."""
    seen = model.R
    if R is not None:
        R = check_number("R", R, above=0)
        if seen * (1 - _RADIUS_ROUNDING) > R:
            raise ValueError(
                f"R = {R:g} is too small: this model's data need R = {seen:.7g}"
            )
        return (
            R,
            [f"the distribution lies in a ball of radius {R:g} in feature space"],
            [],
        )
    if isinstance(model.kernel, Gaussian):
        return 1.0, [], []
    caveat = "R fits the training rows, not their distribution; give R if you know it"
    return seen or 1.0, [], [caveat]
