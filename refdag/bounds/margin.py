"""Theorems 1 and 2 for a fitted DAGSVM."""

import math
from itertools import combinations
from typing import Any

import numpy as np

from refdag._support.errors import NotCoveredError
from refdag._support.labels import positions
from refdag._support.text import listed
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
_RADIUS_STEPS = 100  # towards the smallest ball: about two digits of its radius
_RADIUS_ROUNDING = 1e-6  # so that an R copied from a message, at seven digits, passes


def ddag_bound(
    model: DAGSVM,
    delta: float = 0.05,
    *,
    R: float | None = None,
    grid_size: int = 1,
    form: str = "best",
) -> MarginBound:
    """Theorem 1: the paper's bound on the error, from the margins of all the nodes.

    Returns a `MarginBound`. Printing it shows the formula with its numbers.

    Args:
        model: A fitted `DAGSVM`.
        delta: The chance, over the training rows, that the bound is wrong.
        R: The radius of a ball that holds the whole distribution in feature space. For
            a Gaussian kernel 1 always does. For any other, without R there is no
            guarantee.
        grid_size: The number of settings that you chose among by hand.
        form: "hard" for the theorem as the paper has it, which needs every node to
            separate its training rows; "soft" for its soft-margin form; or "best" for
            the smaller of those that apply.

    >>> model = refdag.DAGSVM(C=100, gamma=1).fit([[0], [2], [6]], ["a", "b", "c"])
    >>> ddag_bound(model).method, ddag_bound(model).vacuous
    ('Theorem 1', True)
    """
    fitted = covered(model, DAGSVM, "Theorem 1", _NEEDS).fit_
    pairs = list(combinations(range(len(model.classes_)), 2))
    return _bound(fitted, pairs, "Theorem 1", "the error", delta, R, grid_size, form)


def class_bound(
    model: DAGSVM,
    label: Any,
    delta: float = 0.05,
    *,
    R: float | None = None,
    grid_size: int = 1,
    form: str = "best",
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
        R: The radius of a ball that holds the whole distribution in feature space. For
            a Gaussian kernel 1 always does. For any other, without R there is no
            guarantee.
        grid_size: The number of settings that you chose among by hand.
        form: "hard" for the theorem as the paper has it, which needs every node to
            separate its training rows; "soft" for its soft-margin form; or "best" for
            the smaller of those that apply.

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
    return _bound(fitted, pairs, "Theorem 2", quantity, delta, R, grid_size, form)


def _bound(
    fit: Fit,
    pairs: list[tuple[int, int]],
    theorem: str,
    quantity: str,
    delta: float,
    R: float | None,
    grid_size: int,
    form: str,
) -> MarginBound:
    model, names = fit.model, fit.model.classes.tolist()
    first, second = np.transpose(pairs)
    own, named = model.node_of[first, second], [(names[a], names[b]) for a, b in pairs]
    margins = dict(zip(named, fit.nodes.margins[own].tolist(), strict=True))
    R, assumptions, caveats = _radius(model, R)
    more, learnt = schema_terms(fit, categories_are_free=False)
    failing = tuple(pair for pair, margin in margins.items() if not margin > 0)
    if form not in ("best", "hard", "soft"):
        raise ValueError(f"form must be 'best', 'hard' or 'soft', not {form!r}")
    if form == "hard" and failing:
        raise NotCoveredError(
            f"the hard form of {theorem} needs every node to separate its training "
            f"rows, and these do not: {listed((f'{a}/{b}' for a, b in failing), 3)}. "
            "Use form='soft', or a larger C."
        )

    # The theorems hold for all hyperplanes at once, so C and the weights cost nothing.
    # What defines the feature space does cost: the kernel and the scaling.
    # So does the choice between the hard and the soft form: one bit.
    bits = kernel_bits(fit.record, grid_size) + scaling_bits(fit) + 1
    m = fit.record.rows
    common = {"m": m, "delta": delta, "bits": bits}
    forms: dict[str, dict[str, Any]] = {}
    if not failing:
        forms["hard"] = {"margins": tuple(margins.values()), "R": R, **common}
    # In the soft form each row gets a further coordinate, of length R, for its slack.
    norms, slacks = fit.nodes.each("squared_norm"), fit.nodes.each("squared_slack")
    soft = (norms[own] + slacks[own] / R**2) ** -0.5
    forms["soft"] = {"margins": tuple(soft.tolist()), "R": math.sqrt(2) * R, **common}
    if form == "best":
        form = min(forms, key=lambda name: margin_bound(**forms[name]))
    return MarginBound(
        value=margin_bound(**forms[form]),
        method=f"{theorem}, soft margins" if form == "soft" else theorem,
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
        form=form,
        terms=forms[form],
        margins=margins,
        not_separating=failing,
    )


def _radius(model: Model, R: float | None) -> tuple[float, list[str], list[str]]:
    """The radius to use, what it assumes, and why it may give no guarantee."""
    is_gaussian = isinstance(model.kernel, Gaussian)
    if R is None and is_gaussian:
        return 1.0, [], []
    if R is None:
        caveat = "R fits the training rows, not their distribution"
        return model.R or 1.0, [], [f"{caveat}; give R if you know it"]

    R = check_number("R", R, above=0)
    needed = _least_radius(model) if is_gaussian and R < 1 else model.R
    if needed * (1 - _RADIUS_ROUNDING) > R:
        raise ValueError(
            f"R = {R:g} is too small: this model's data need at least R = {needed:.7g}"
        )
    return R, [f"the distribution lies in a ball of radius {R:g} in feature space"], []


def _least_radius(model: Model) -> float:
    """No smaller ball holds the support vectors of this Gaussian model.

    A ball's squared radius is at least the variance of any points in it, which is 1
    less the squared length of their mean. Each step adds the point farthest from that.
    """
    vectors = model.vectors
    counts, sums = np.zeros((2, vectors.shape[0]))
    variance = 0.0
    for total in range(1, _RADIUS_STEPS + 1):
        farthest = int(sums.argmin())
        counts[farthest] += 1
        sums += model.kernel(vectors, vectors[farthest : farthest + 1])[:, 0]
        variance = max(variance, 1 - float(counts @ sums) / total**2)
    return math.sqrt(variance)
