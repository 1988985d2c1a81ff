"""Theorems 1 and 2 for a fitted DAGSVM."""

from collections.abc import Iterable
from itertools import combinations
from typing import Any

from refdag.bounds.conditions import (
    FIXED,
    FLOAT_BITS,
    IID,
    covered,
    kernel_bits,
    sample_caveats,
)
from refdag.bounds.formulas import margin_bound
from refdag.bounds.result import MarginBound
from refdag.estimators.pairwise import DAGSVM
from refdag.kernels import Gaussian
from refdag.labels import positions
from refdag.model.model import Model
from refdag.validation import check_number

_NEEDS = "a DAGSVM (as_dagsvm() reads any pairwise model as one)"
_RADIUS_ROUNDING = 1e-6


def ddag_bound(
    model: DAGSVM, delta: float = 0.05, *, R: float | None = None, grid_size: int = 1
) -> MarginBound:
    """Theorem 1: the paper's bound on the error, from the margins of all the nodes.

    Where a node misclassifies one of its training rows the theorem does not apply, and
    its soft-margin form is returned; `.method` says which. R is the radius of a ball
    that holds the whole distribution in feature space. It is 1 for a Gaussian kernel.
    For any other, without R the result is no guarantee. `grid_size` is the number of
    settings that you chose among.
    """
    fitted = covered(model, DAGSVM, "Theorem 1", _NEEDS).model_
    pairs = combinations(range(len(fitted.classes)), 2)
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
    """
    fitted = covered(model, DAGSVM, "Theorem 2", _NEEDS).model_
    (j,) = positions(fitted.classes, [label])
    pairs = [(min(i, j), max(i, j)) for i in range(len(fitted.classes)) if i != j]
    quantity = (
        f"the chance that a node of class {label} errs on a row of its two classes"
    )
    return _bound(fitted, pairs, "Theorem 2", quantity, delta, R, grid_size)


def _bound(
    model: Model,
    pairs: Iterable[tuple[int, int]],
    theorem: str,
    quantity: str,
    delta: float,
    R: float | None,
    grid_size: int,
) -> MarginBound:
    names = model.classes.tolist()
    nodes = {(names[a], names[b]): model.node(a, b) for a, b in pairs}
    R, assumptions, caveats = _radius(model, R)
    failing = tuple(pair for pair, node in nodes.items() if not node.separates)
    if failing:
        # Each row gets a coordinate of its own, of length R, in which its slack is
        # absorbed.
        margins = {
            pair: (node.squared_norm + node.squared_slack / R**2) ** -0.5
            for pair, node in nodes.items()
        }
    else:
        margins = {pair: node.margin for pair, node in nodes.items()}
    radius = R * 2**0.5 if failing else R

    # The theorems hold for all hyperplanes at once, so C and the weights cost nothing.
    # What defines the feature space does: a scaling is a signed and a positive float.
    bits = kernel_bits(model, grid_size)
    if model.scaling:
        bits += (2 * FLOAT_BITS + 1) * model.features
    m = model.record.rows
    return MarginBound(
        value=margin_bound(list(margins.values()), m, radius, delta, bits),
        method=f"{theorem}, soft margins" if failing else theorem,
        quantity=quantity,
        delta=delta,
        m=m,
        bits=bits,
        assumptions=(IID, FIXED, "every class occurs in the sample", *assumptions),
        caveats=(*sample_caveats(model), *caveats),
        R=R,
        margins=margins,
        not_separating=failing,
    )


def _radius(model: Model, R: float | None) -> tuple[float, list[str], list[str]]:
    """The radius to use, what it assumes, and why it may give no guarantee."""
    seen = model.record.radius
    if R is not None:
        R = check_number("R", R, above=0)
        if seen * (1 - _RADIUS_ROUNDING) > R:
            raise ValueError(
                f"R = {R:g} is too small: this model's data need R = {seen:.6g}"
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
