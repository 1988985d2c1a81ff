"""The bounds' formulas, against arithmetic done another way."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, binomtest

from refdag.bounds import (
    clopper_pearson,
    compression_epsilon,
    sample_size,
    theorem_1,
    theorem_2,
    two_stage_bound,
)
from refdag.bounds.formulas import interval


def test_theorem_1_by_hand():
    # m = 2^8 makes log(4m) = 10, log(2m) = 9; D′ = 1 + 4 + 16; δ = 2^-3.
    inside = 21 * (10 + math.log2(math.e)) * 10 + (1 + 3 * 9 + 3)
    assert theorem_1([1, 0.5, 0.25], 256, 3, 0.125) == pytest.approx(
        130 * 9 / 256 * inside
    )


def test_theorem_2_by_hand():
    inside = 5 * (10 + math.log2(math.e)) * 10 + (1 + 2 * 9 + 3)
    assert theorem_2([1, 0.5], 256, 2, 0.125) == pytest.approx(130 * 4 / 256 * inside)
    assert theorem_2([1, 0.5], 256, 1, 0.125) == pytest.approx(130 / 256 * inside)


def test_a_small_ball_is_rescaled_to_radius_one():
    assert theorem_1([0.01], 100, R=0.1) == pytest.approx(theorem_1([0.1], 100, R=1))


@pytest.mark.parametrize(
    ("formula", "arguments"),
    [
        (theorem_1, ([0.5], 100)),
        (theorem_2, ([0.5, 2], 100)),
        (sample_size, (0.1, [0.5])),
        (compression_epsilon, (5, 100)),
        (clopper_pearson, (5, 100)),
    ],
)
def test_defaults_and_what_bits_mean(formula, arguments):
    radius = {} if formula in (compression_epsilon, clopper_pearson) else {"R": 1}
    assert formula(*arguments) == formula(*arguments, **radius, delta=0.05, bits=0)
    assert formula(*arguments, bits=3) == pytest.approx(
        formula(*arguments, delta=0.05 / 8), rel=1e-12
    )
    for delta in (0, 1, -1, math.nan):
        with pytest.raises(ValueError, match="^delta must be"):
            formula(*arguments, delta=delta)
    with pytest.raises(ValueError, match="^bits must be"):
        formula(*arguments, bits=-0.5)


@given(st.floats(1e-4, 1e4), st.lists(st.floats(1e-3, 10), min_size=1, max_size=5))
def test_sample_size_is_the_least_that_suffices(error, margins):
    m = sample_size(error, margins, 2, 0.01)
    assert theorem_2(margins, m, 2, 0.01) <= error
    assert m == 1 or theorem_2(margins, m - 1, 2, 0.01) > error


@pytest.mark.parametrize("m", [1, 2, 3, 1000])
def test_sample_size_inverts_the_bound(m):
    assert sample_size(theorem_1([1], m), [1]) == m


@given(
    st.integers(1, 60).flatmap(lambda m: st.tuples(st.integers(0, m - 1), st.just(m)))
)
def test_epsilon_solves_campi_and_garattis_equation(sizes):
    k, m = sizes
    epsilon = compression_epsilon(k, m, 0.1)
    terms = (
        Fraction(math.comb(i, k), math.comb(m, k)) / (1 - Fraction(epsilon)) ** (m - i)
        for i in range(k, m)
    )
    assert 0.1 / m * sum(terms) == pytest.approx(1, rel=1e-9)
    assert k / m <= epsilon < 1


def test_epsilon_at_known_points():
    assert compression_epsilon(1637, 16000) == pytest.approx(0.1107, abs=5e-5)
    assert compression_epsilon(7, 7) == 1
    assert 0.01 < compression_epsilon(1000, 100_000, bits=5000) < 0.1


@pytest.mark.parametrize(
    ("errors", "n"), [(0, 1), (0, 50), (3, 50), (49, 50), (90, 4000)]
)
def test_clopper_pearson_is_the_binomial_tail(errors, n):
    assert binom.cdf(errors, n, clopper_pearson(errors, n, 0.02)) == pytest.approx(0.02)
    assert clopper_pearson(n, n) == 1


@pytest.mark.parametrize(
    ("formula", "arguments", "cause"),
    [
        (theorem_1, ([1, 1], 9), "cannot have 2 margins"),
        (theorem_1, ([1] * 4, 9), "cannot have 4 margins"),
        (
            theorem_2,
            ([], 9),
            "^margins must be a list of positive numbers, one for each node. If",
        ),
        (theorem_2, ([[1]], 9), "positive numbers"),
        (theorem_2, ([1, 0], 9), "positive numbers"),
        (theorem_2, ([1, -1], 9), "positive numbers"),
        (theorem_2, ([np.nan], 9), "positive numbers"),
        (theorem_2, (["wide"], 9), "^margins must hold numbers"),
        (theorem_2, ([1], 0), "^m must be"),
        (theorem_2, ([1], 9, 0), "^R must be"),
        (sample_size, (0, [1]), "^error must be"),
        (
            sample_size,
            (1e-300, [1]),
            "^no sample of a size that float64 holds reaches that error$",
        ),
        (compression_epsilon, (5, 4), "cannot be picked"),
        (compression_epsilon, (-1, 4), "^k must be"),
        (compression_epsilon, (0, 0), "^m must be"),
        (clopper_pearson, (5, 4), "cannot be made"),
        (clopper_pearson, (-1, 4), "^errors must be"),
        (clopper_pearson, (0, -1), "^n must be"),
    ],
)
def test_bad_arguments(formula, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        formula(*arguments)


@pytest.mark.parametrize("classes", range(2, 30))
def test_any_triangular_number_of_margins_is_a_ddag(classes):
    margins = [np.inf] + [0.5] * (classes * (classes - 1) // 2 - 1)
    assert theorem_1(margins, 50) == theorem_2(margins, 50)


def test_arrays_and_counts_written_as_floats():
    margins, sizes = [0.5, 0.5, 0.5], np.array([[1e6], [1e7]])
    assert theorem_1(margins, sizes, R=[1, 2]).tolist() == [
        [theorem_1(margins, m, R) for R in (1, 2)] for m in (10**6, 10**7)
    ]
    assert compression_epsilon([3, 9], 1e3)[1] == compression_epsilon(9, 1000)
    assert clopper_pearson(0, 1e6, bits=[0, 2])[1] == clopper_pearson(0, 10**6, bits=2)
    assert sample_size([0.1, 1], margins)[0] == sample_size(0.1, margins)
    assert sample_size([0.1], margins, 2, bits=9) == sample_size(
        0.1, margins, 2, bits=9
    )
    assert two_stage_bound([0, 3], 0, 1e2)[1] == two_stage_bound(3, 0, 100)
    assert theorem_1(dict(enumerate(margins)), 50) == theorem_1(margins, 50)


def test_the_two_stage_formula_at_known_values():
    assert two_stage_bound(80, 5, 3200) == pytest.approx(0.0333, abs=1e-4)
    assert two_stage_bound(10, 2, 100) == pytest.approx(0.207, abs=1e-3)
    assert two_stage_bound(3, 7, 10) == 1
    assert two_stage_bound(9, 1, 90, 0.1, bits=1) == two_stage_bound(9, 1, 90, 0.05)
    with pytest.raises(ValueError, match="11 errors cannot be made on 10 rows"):
        two_stage_bound(4, 7, 10)


def test_the_two_stage_grid_is_rounded_outwards():
    c, a = 0.0087049, np.geomspace(0.0087049, 1, 3001)[:-1][1:]
    exact = 1 - (1 - clopper_pearson(10, 100, a)) * (1 - clopper_pearson(2, 90, c / a))
    assert exact.max() <= two_stage_bound(10, 2, 100) <= 1.002 * exact.max()


@pytest.mark.parametrize(
    ("counts", "name"), [((0.5, 0, 9), "early"), ((0, -1, 9), "late"), ((0, 0, 0), "n")]
)
def test_two_stage_counts_are_whole_numbers(counts, name):
    with pytest.raises(ValueError, match=f"^{name} must be an integer"):
        two_stage_bound(*counts)


def test_one_held_row_can_be_right_or_wrong():
    assert two_stage_bound(0, 0, 1) < two_stage_bound(1, 0, 1) == 1


def worst_failure_rate(bound, n=40):
    """Against a second model whose error is chosen after the first's count is seen."""
    table = [np.array([bound(a, b, n) for b in range(n - a + 1)]) for a in range(n + 1)]
    rates = []
    for p in np.linspace(0.01, 0.6, 30):
        chances = []
        for early, values in enumerate(table):
            q = (values - p) / (1 - p) + 1e-9  # just enough to break each value
            late = np.arange(len(values))
            broken = binom.cdf(late, n - early, np.clip(q, 0, 1)) * (q < 1)
            chances.append(broken.max())
        rates.append(binom.pmf(np.arange(n + 1), n, p) @ chances)
    return max(rates)


@pytest.mark.slow
def test_two_stages_hold_against_the_worst_second_model_and_their_sum_does_not():
    assert 0.02 < worst_failure_rate(two_stage_bound) <= 0.05
    assert worst_failure_rate(lambda a, b, n: clopper_pearson(a + b, n)) > 0.08


@pytest.mark.parametrize("hits", [0, 7, 40])
def test_an_interval_is_scipys_exact_one(hits):
    assert interval(hits / 40, 40) == pytest.approx(binomtest(hits, 40).proportion_ci())


def test_no_rows_bound_nothing():
    assert clopper_pearson(0, 0) == 1
