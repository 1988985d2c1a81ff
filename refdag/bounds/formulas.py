"""The bounds as functions of numbers. `bounds/README.md` has the statements.

`bits` is log₂ of the number of settings that a model was chosen from: δ is divided by
2^bits, which is how a bound for one setting comes to hold for all of them at once.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from refdag._support.validation import as_floats, check_count, check_number
from refdag.reference import theorems


def theorem_1(
    margins: ArrayLike,
    m: int,
    R: float = 1.0,
    delta: float = 0.05,
    *,
    bits: float = 0.0,
) -> float:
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
    K = np.size(margins)
    if math.isqrt(8 * K + 1) ** 2 != 8 * K + 1:
        raise ValueError(f"a DDAG has N(N-1)/2 nodes, so it cannot have {K} margins")
    return margin_bound(margins, m, R, delta, bits)


def theorem_2(
    margins: ArrayLike,
    m: int,
    R: float = 1.0,
    delta: float = 0.05,
    *,
    bits: float = 0.0,
) -> float:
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
    margins: ArrayLike, m: int, R: float, delta: float, bits: float
) -> float:
    """The formula that the two theorems share, for a caller's numbers."""
    gamma = as_floats(margins, "margins", finite=False)
    if gamma.ndim != 1 or gamma.size == 0 or not (gamma > 0).all():
        raise ValueError(
            "margins must be a list of positive numbers, one for each node"
        )
    m, R = check_count("m", m), check_number("R", R, above=0)
    return theorems.margin_bound(gamma, m, R, _surprise(delta, bits))


def sample_size(
    error: float,
    margins: ArrayLike,
    R: float = 1.0,
    delta: float = 0.05,
    *,
    bits: float = 0.0,
) -> int:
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
    error = check_number("error", error, above=0)

    def enough(m: int) -> bool:
        return margin_bound(margins, m, R, delta, bits) <= error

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
    k: int, m: int, delta: float = 0.05, *, bits: float = 0.0
) -> float:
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

    k, m = check_count("k", k, least=0), check_count("m", m)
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
    errors: int, n: int, delta: float = 0.05, *, bits: float = 0.0
) -> float:
    """The error rate at which so few errors in n rows have probability δ.

    Args:
        errors: How many rows were misclassified.
        n: How many were tried.
        delta: The chance, over the sample, that the bound is wrong.
        bits: log₂ of the number of settings that the model was chosen from.

    >>> round(clopper_pearson(0, 100), 4)
    0.0295
    """
    from scipy.special import betainccinv

    errors, n = check_count("errors", errors, least=0), check_count("n", n)
    if errors > n:
        raise ValueError(f"{errors} errors cannot be made on {n} rows")
    chance = 2 ** -_surprise(delta, bits)
    return 1.0 if errors == n else float(betainccinv(errors + 1, n - errors, chance))


def _surprise(delta: float, bits: float) -> float:
    """log₂(2^bits/δ)."""
    delta = check_number("delta", delta, above=0, below=1)
    return check_number("bits", bits, least=0) - math.log2(delta)
