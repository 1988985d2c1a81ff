"""The bounds as functions of numbers. `bounds/README.md` has the statements.

`bits` is log₂ of the number of settings that a model was chosen from: δ is divided by
2^bits, which is how a bound for one setting comes to hold for all of them at once.

Each number but the margins may be an array, and a count may be written as 1e6.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from refdag._support.arrays import Floats, Labels
from refdag._support.validation import as_floats, check_count, check_number
from refdag.reference import theorems

_CELLS = 500  # of a grid that then overstates a bound by under a part in a hundred


def theorem_1(
    margins: ArrayLike,
    m: ArrayLike,
    R: ArrayLike = 1.0,
    delta: ArrayLike = 0.05,
    *,
    bits: ArrayLike = 0.0,
) -> Any:
    """The paper's bound on a DDAG's error, from the margins γ of all its K nodes:

        (130·R²/m) · (D′·log(4em)·log(4m) + log(2·(2m)^K/δ)),    D′ = Σ 1/γ².

    Logarithms are to base 2.

    Args:
        margins: The N(N-1)/2 margins, all positive.
        m: The number of training rows.
        R: The radius of a ball that holds the distribution in feature space.
        delta: The chance, over the sample, that the bound is wrong.
        bits: log₂ of the number of settings that the model was chosen from.

    >>> round(theorem_1([0.5, 0.5, 0.5], m=10**7), 4)
    0.1062
    """
    K = _checked(margins).size
    if math.isqrt(8 * K + 1) ** 2 != 8 * K + 1:
        raise ValueError(f"a DDAG has N(N-1)/2 nodes, so it cannot have {K} margins")
    return margin_bound(margins, m, R, delta, bits)


def theorem_2(
    margins: ArrayLike,
    m: ArrayLike,
    R: ArrayLike = 1.0,
    delta: ArrayLike = 0.05,
    *,
    bits: ArrayLike = 0.0,
) -> Any:
    """The paper's bound for one class: the same formula over its N-1 nodes alone.

    Args:
        margins: The margins of those nodes, all positive.
        m: The number of training rows.
        R: The radius of a ball that holds the distribution in feature space.
        delta: The chance, over the sample, that the bound is wrong.
        bits: log₂ of the number of settings that the model was chosen from.

    >>> round(theorem_2([0.5, 0.5], m=10**7), 3)
    0.071
    """
    return margin_bound(margins, m, R, delta, bits)


def margin_bound(
    margins: ArrayLike, m: ArrayLike, R: ArrayLike, delta: ArrayLike, bits: ArrayLike
) -> Any:
    """The formula that the two theorems share, for a caller's numbers."""
    if any(map(np.ndim, numbers := (m, R, delta, bits))):
        return _each(partial(margin_bound, margins), numbers)
    terms = check_number("m", m, least=1), check_number("R", R, above=0)
    return theorems.margin_bound(_checked(margins), *terms, _surprise(delta, bits))


def _checked(margins: ArrayLike) -> Floats:
    listed = list(margins.values()) if isinstance(margins, Mapping) else margins
    gamma = as_floats(listed, "margins", finite=False)
    if gamma.ndim != 1 or gamma.size == 0 or not (gamma > 0).all():
        raise ValueError(
            "margins must be a list of positive numbers, one for each node. If a node "
            "errs on a training row, use ddag_bound, or theorem_1(**bound.terms)."
        )
    return gamma


def sample_size(
    error: ArrayLike,
    margins: ArrayLike,
    R: ArrayLike = 1.0,
    delta: ArrayLike = 0.05,
    *,
    bits: ArrayLike = 0.0,
) -> Any:
    """The least m at which either theorem would give `error`, if the margins held.

    Args:
        error: The bound to reach.
        margins: Those of the nodes that the theorem is about.
        R: The radius of a ball that holds the distribution in feature space.
        delta: The chance, over the sample, that the bound is wrong.
        bits: log₂ of the number of settings that the model was chosen from.

    >>> sample_size(0.1, [0.5, 0.5, 0.5])
    10698009
    """
    if any(map(np.ndim, numbers := (error, R, delta, bits))):
        return _each(
            lambda error, *rest, bits: sample_size(error, margins, *rest, bits=bits),
            numbers,
        )
    error = check_number("error", error, above=0)

    def enough(m: int) -> bool:
        return bool(margin_bound(margins, float(m), R, delta, bits) <= error)

    too_few, plenty = 0, 1
    while not enough(plenty):
        too_few, plenty = plenty, 2 * plenty
        if plenty > 1e300:
            raise ValueError(
                "no sample of a size that float64 holds reaches that error"
            )
    while plenty - too_few > 1:
        middle = (too_few + plenty) // 2
        too_few, plenty = (too_few, middle) if enough(middle) else (middle, plenty)
    return plenty


def compression_epsilon(
    k: ArrayLike, m: ArrayLike, delta: ArrayLike = 0.05, *, bits: ArrayLike = 0.0
) -> Any:
    """Campi and Garatti's bound for a stable rule that picks k of m rows.

    It is the ε in [k/m, 1] at which

        (δ/m) · Σ_{i=k}^{m-1} C(i,k)/C(m,k) · (1-ε)^-(m-i) = 1.

    Args:
        k: The number of picked rows.
        m: The number of training rows.
        delta: The chance, over the sample, that the bound is wrong.
        bits: log₂ of the number of settings that the model was chosen from.

    >>> round(compression_epsilon(1637, 16000), 4)
    0.1107
    """
    from scipy.optimize import brentq
    from scipy.special import logsumexp

    if any(map(np.ndim, numbers := (k, m, delta, bits))):
        return _each(compression_epsilon, numbers)
    k, m = _count("k", k, 0), _count("m", m, 1)
    if k > m:
        raise ValueError(f"k = {k} rows cannot be picked from m = {m}")
    target = math.log(m) + _surprise(delta, bits) * math.log(2)
    if k == m:
        return 1.0
    steps = np.arange(1, m - k + 1)  # m - i
    # C(i,k)/C(i+1,k) = 1 - k/(i+1)
    log_ratios = np.cumsum(np.log1p(-k / (m + 1 - steps)))

    # In t = -ln(1-ε) the logarithm of the sum rises steadily, and nothing overflows.
    def excess(t: float) -> float:
        return float(logsumexp(log_ratios + steps * t)) - target

    return -math.expm1(-brentq(excess, 0, target - log_ratios[0] + 1, xtol=1e-15))


def clopper_pearson(
    errors: ArrayLike, n: ArrayLike, delta: ArrayLike = 0.05, *, bits: ArrayLike = 0.0
) -> Any:
    """The error rate at which so few errors in n rows have probability δ.

    Args:
        errors: How many rows were misclassified.
        n: How many were tried. With none, the bound is 1.
        delta: The chance, over the sample, that the bound is wrong.
        bits: log₂ of the number of settings that the model was chosen from.

    >>> round(clopper_pearson(0, 100), 4)
    0.0295
    """
    from scipy.special import betainccinv

    if any(map(np.ndim, numbers := (errors, n, delta, bits))):
        return _each(clopper_pearson, numbers)
    errors, n = _count("errors", errors, 0), _count("n", n, 0)
    if errors > n:
        raise ValueError(f"{errors} errors cannot be made on {n} rows")
    chance = 2 ** -_surprise(delta, bits)
    return 1.0 if errors == n else float(betainccinv(errors + 1, n - errors, chance))


def interval(share: float, rows: float, delta: float = 0.05) -> tuple[float, float]:
    """The two-sided Clopper-Pearson interval around a share of so many rows.

    `rows` may be an effective number, and so need not be whole.
    """
    from scipy.special import betainccinv, betaincinv

    hits, misses = share * rows, (1 - share) * rows
    return (
        float(betaincinv(hits, misses + 1, delta / 2)) if hits else 0.0,
        float(betainccinv(hits + 1, misses, delta / 2)) if misses else 1.0,
    )


def two_stage_bound(
    early: ArrayLike,
    late: ArrayLike,
    n: ArrayLike,
    delta: ArrayLike = 0.05,
    *,
    bits: ArrayLike = 0.0,
) -> Any:
    """The guarantee that a model file of format 2 may hold.

    With U for `clopper_pearson` and c·(1 - ln c) = δ, it is the

        max over a in [c, 1] of  1 - (1 - U(early, n, a))·(1 - U(late, n - early, c/a)).

    Args:
        early: How many of the n rows the first model gets wrong.
        late: How many of the others the second model gets wrong.
        n: The number of rows that the first model did not see.
        delta: The chance, over the sample, that the bound is wrong.
        bits: log₂ of the number of bounds that share delta.

    >>> round(two_stage_bound(80, 5, 3200), 4)
    0.0333
    """
    from scipy.special import betainccinv, lambertw

    if any(map(np.ndim, numbers := (early, late, n, delta, bits))):
        return _each(two_stage_bound, numbers)
    early = _count("early", early, 0)
    late = _count("late", late, 0)
    n = _count("n", n, 1)
    if early + late > n:
        raise ValueError(f"{early + late} errors cannot be made on {n} rows")
    chance = 2 ** -_surprise(delta, bits)
    if early + late == n:
        return 1.0
    c = -chance / lambertw(-chance / math.e, -1).real
    # Each cell of a grid over a gets the worse end for each factor, so none is missed.
    a = np.geomspace(c, 1, _CELLS + 1)
    first = betainccinv(early + 1, n - early, a[:-1])
    second = betainccinv(late + 1, n - early - late, c / a[1:])
    return float(np.max(1 - (1 - first) * (1 - second)))


def _each(formula: Callable[..., Any], numbers: Sequence[ArrayLike]) -> Labels:
    """The formula over arrays that broadcast. The last of them is `bits`."""
    each = np.broadcast(*numbers)
    return np.reshape([formula(*own, bits=bits) for *own, bits in each], each.shape)


def _count(name: str, value: Any, least: int) -> int:
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return check_count(name, int(value) if is_whole else value, least)


def _surprise(delta: Any, bits: Any) -> float:
    """log₂(2^bits/δ)."""
    delta = check_number("delta", delta, above=0, below=1)
    return check_number("bits", bits, least=0) - math.log2(delta)
