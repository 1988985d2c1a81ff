"""The certificate, on answers whose faults can be worked out by hand."""

from itertools import combinations

import numpy as np
import pytest

from refdag import SolverError, certify
from refdag.reference import certificate
from refdag.reference.certificate import (
    Conditions,
    Problem,
    Problems,
    examine,
    examine_all,
    judge,
)
from refdag.reference.kernels import Linear
from refdag.training.kernels import Lookup

# The points -1, 1 and 3 on a line. The optimum is w = 1, bias = 0.
X = np.array([[-1.0], [1.0], [3.0]])
K, Y = X @ X.T, np.array([-1.0, 1.0, 1.0])
EPS = np.finfo(float).eps


def test_the_optimum():
    verdict = certify(K, Y, 10, [0.5, 0.5, 0], 0)
    assert verdict == (True, 0, 0, 0, 0.5, 0.5, (), ())
    assert verdict.duality_gap == 0
    assert str(verdict) == "optimal: KKT violation 0, duality gap 0"


def test_rows_inside_the_margin_must_be_at_C():
    assert certify(K, Y, 0.25, [0.25, 0.25, 0], 0).optimal
    verdict = certify(K, Y, [1, 2, 4], [0.25, 0.25, 0], 0.125)
    assert (verdict.failures, verdict.worst_rows) == (("kkt",), (0, 1))
    assert verdict.kkt_violation == 0.625
    assert verdict.primal_objective == 0.125 + 0.625 + 2 * 0.375
    assert verdict.dual_objective == 0.375
    assert verdict.duality_gap == 1.125


def test_rows_outside_the_margin_must_be_at_zero():
    verdict = certify(K, Y, 10, [0.5, 0.25, 0.25], 0)
    assert (verdict.kkt_violation, verdict.worst_rows) == (3.5, (2, 0, 1))


def test_doing_nothing_meets_the_constraints_but_is_not_optimal():
    assert certify(K, Y, 10, [0, 0, 0], 0).failures == ("kkt",)


def test_an_infinite_C_adds_nothing_to_the_primal():
    assert certify(K, Y, np.inf, [0.25, 0.25, 0], 0).primal_objective == 0.125


@pytest.mark.parametrize(
    ("C", "alpha", "excess", "rows"),
    [
        ([0.25, 0.375, 1], [0.5, 0.5, 0], 0.25, (0, 1)),
        (1, [0.25, 1.25, -1], 1, (2, 1, 0)),
    ],
)
def test_the_box(C, alpha, excess, rows):
    verdict = certify(K, Y, C, alpha, 0)
    assert (verdict.failures[0], verdict.box_violation) == ("box", excess)
    assert verdict.worst_rows[0] == rows[0]
    assert set(verdict.worst_rows) == set(rows)


def test_the_equality():
    verdict = certify(K, Y, 10, [0.75, 0.25, 0], 0)
    assert (verdict.failures, verdict.equality_violation) == (("equality",), 0.5)
    assert (
        str(verdict) == "NOT optimal (fails: equality): KKT violation 0, duality gap 0"
    )


@pytest.mark.parametrize(("tolerance", "factor"), [(0, 1), (1e-9, 1), (1e-6, 1000)])
def test_the_equality_is_granted_rounding_in_proportion(tolerance, factor):
    def holds(error):
        alpha, signs = np.array([2 + error * EPS * factor, 2]), np.array([1, -1])
        found = Conditions(signs, 2 * alpha, alpha, 0, signs, alpha, tolerance)
        return not found.fails["equality"]

    assert holds(4 * 62)
    assert not holds(4 * 66)


def test_the_allowance_is_the_tolerance_plus_rounding():
    assert certify(K, Y, 10, [0.5, 0.5, 0], 0.99e-9).optimal
    assert not certify(K, Y, 10, [0.5, 0.5, 0], 1.01e-9).optimal
    assert certify(K, Y, 10, [0.5, 0.5, 0], 0.25, tolerance=0.25).optimal

    # Adding 2^30 to K changes no output, but adds that much to each Σ|K|α.
    rounding = 64 * EPS * 2**30
    assert certify(K + 2**30, Y, 10, [0.5, 0.5, 0], 0.99 * rounding).optimal
    assert not certify(K + 2**30, Y, 10, [0.5, 0.5, 0], 1.01 * rounding).optimal
    assert certify(
        K + 2**30, Y, 10, [0.5, 0.5, 0], 0.5 + rounding / 2, tolerance=0.5
    ).optimal


def test_examine_returns_each_rows_margin():
    problem = Problem(Linear(), X, Y, np.ones(3))
    solution = examine(problem, np.array([0.5, 0.5, 0]), 0.25)
    assert solution.margins.tolist() == [0.75, 1.25, 3.25]
    assert solution.allowed.tolist() == [1e-9 + 64 * EPS * size for size in (1, 1, 3)]


@pytest.mark.parametrize(("C", "cause"), [(10, "C up to 10,"), (np.inf, "separable")])
def test_an_answer_that_rounding_would_excuse_is_refused(C, cause):
    alpha, bounds = np.array([0.5, 0.5, 0]), np.full(3, C)

    def verdict(offset):
        problem = Problem(lambda A, B: A @ B.T + offset, X, Y, bounds)
        return judge(problem, alpha, 0)

    assert verdict(0.99e-3 / (2 * EPS)).optimal
    with pytest.raises(SolverError, match=cause):
        verdict(1.01e-3 / (2 * EPS))


def test_overflow_is_never_optimal():
    assert not certify(K * 1e300, Y, np.inf, [1e300, 1e300, 0], 0).optimal


def test_the_text_lists_the_five_worst_rows():
    y = np.resize([1, -1], 8)
    verdict = certify(np.eye(8), y, 1, np.arange(8) / 8 - 1 / 8, 0)
    assert str(verdict).startswith("NOT optimal (fails: box, equality, kkt): KKT")
    assert str(verdict).endswith(", worst rows [0, 1, 2, 3, 4]")


def test_an_indefinite_kernel_is_not_certified():
    with pytest.raises(SolverError, match="indefinite"):
        certify([[0, 0.2], [0.2, 0]], [1, -1], 1, [1, 1], 0)


@pytest.mark.parametrize(
    ("alpha", "bias", "cause"),
    [([1, 1], 0, "shape"), ([np.nan, 0, 0], 0, "NaN"), ([0, 0, 0], [0, 1], "bias")],
)
def test_bad_answers(alpha, bias, cause):
    with pytest.raises(ValueError, match=cause):
        certify(K, Y, 1, alpha, bias)


def test_many_answers_at_once_get_the_verdicts_that_each_would():
    alpha = np.array(
        [[0.5, 0.5, 0], [0.25, 0.25, 0], [0.75, 0.25, 0], [0.25, 1.25, -1]]
    )
    bias, y, C = np.array([0, 0.125, 0, 0]), np.tile(Y, (4, 1)), np.ones((4, 3))
    sums = (alpha * y) @ K, np.abs(alpha) @ np.abs(K)
    together = Conditions(y, C, alpha, bias, *sums)
    alone = [certify(K, Y, 1, *answer) for answer in zip(alpha, bias, strict=True)]
    assert together.optimal.tolist() == [True, False, False, False]
    assert together.resolved.tolist() == [True] * 4
    assert together.figures.T.tolist() == [list(verdict[1:6]) for verdict in alone]
    for name, fails in together.fails.items():
        assert fails.tolist() == [name in verdict.failures for verdict in alone]


def test_rounding_never_excuses_a_violation_over_a_thousandth():
    X, y, alpha = np.array([[1e6], [1e6 + 2]]), [-1, 1], [0.5, 0.5]
    K, bias = X @ X.T, -(1e6 + 1)
    assert 64 * EPS * K.max() > 0.01
    assert certify(K, y, 10, alpha, bias + 0.0009).optimal
    assert not certify(K, y, 10, alpha, bias + 0.0011).optimal
    assert certify(K, y, 10, alpha, bias + 0.0011, tolerance=0.01).optimal


@pytest.mark.parametrize(
    "sizes", [[3, 5], [1, 90, 4, 170, 30], [2] * 50], ids=["one", "unequal", "many"]
)
@pytest.mark.parametrize("tolerance", [1e-9, 0.5])
@pytest.mark.parametrize("dense_from", [0, 2], ids=["dense", "sparse"])
def test_many_problems_at_once_get_the_verdicts_of_each_alone(
    monkeypatch, sizes, tolerance, dense_from
):
    monkeypatch.setattr(certificate, "_DENSE", dense_from)
    random, starts = np.random.default_rng(0), np.cumsum([0, *sizes])
    points = random.normal(size=(starts[-1], 3))
    pairs = list(combinations(range(len(sizes)), 2))[-200:]
    rows = np.full((len(pairs), sum(sorted(sizes)[-2:])), -1)
    y, alpha = -np.ones(rows.shape), np.zeros(rows.shape)
    for k, (a, b) in enumerate(pairs):
        own = np.r_[starts[a] : starts[a + 1], starts[b] : starts[b + 1]]
        rows[k, : len(own)], y[k, : sizes[a]] = own, 1
        alpha[k, [0, len(own) - 1]] = random.choice([0.3, 1])
    problems = Problems(Linear(), points, starts, rows, y, 1.0 * (rows >= 0))
    together = examine_all(problems, alpha, tolerance)
    for k, is_real in enumerate(rows >= 0):
        bias = together.bias[k]
        alone = examine(problems.problem(k), alpha[k, is_real], bias, tolerance)
        assert together.margins[k, is_real] == pytest.approx(alone.margins, abs=1e-12)
        rounding = together.allowed[k, is_real] - tolerance, alone.allowed - tolerance
        assert rounding[0] == pytest.approx(rounding[1], rel=1e-6, abs=tolerance * EPS)
        assert together.figures[:, k] == pytest.approx(alone.figures, abs=1e-9)
        assert together.optimal[k] == alone.optimal
        for other in (bias - 1e-6, bias + 1e-6):  # no other bias does better
            moved = examine(problems.problem(k), alpha[k, is_real], other)
            assert moved.kkt.max() >= alone.kkt.max()
    last = problems.only(np.array([len(pairs) - 1]))
    assert examine_all(last, alpha[-1:]).bias == pytest.approx(together.bias[-1:])


def test_every_row_is_checked_when_they_come_in_blocks(monkeypatch):
    monkeypatch.setattr(certificate, "_ENTRIES", 1)
    monkeypatch.setattr(certificate, "_FEWEST_ROWS", 2)
    found = examine(Problem(Linear(), X, Y, np.ones(3)), np.array([0.5, 0.5, 0]), 0)
    assert found.margins.tolist() == [1, 1, 3]


def test_the_bias_of_many_problems_suits_the_rows_with_least_rounding():
    """The far row is off by 1e-7, which only its own rounding can excuse."""
    K = np.array([[1.0, -1, 0], [-1, 1, 0], [0, 0, 0]])
    K[2, :2] = K[:2, 2] = 1e8 + 1 - 1e-7, 1e8 - 1 + 1e-7
    lookup, rows = Lookup(K), np.arange(3)[None]
    signs, C = np.array([[1.0, -1, 1]]), np.ones((1, 3))
    problems = Problems(lookup, lookup.points, np.array([0, 3]), rows, signs, C)
    found = examine_all(problems, np.array([[0.5, 0.5, 0]]))
    assert found.kkt[0, 2] > 5e-8
    assert found.optimal.all()
