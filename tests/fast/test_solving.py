"""One binary problem: properties over generated input, and two second opinions."""

import cvxopt.solvers
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.svm import SVC

import refdag
from refdag._support import linalg
from refdag.fast.solving import kernel_matrix, solver
from refdag.reference.kernels import Gaussian, Linear, Polynomial
from refdag.testing import binary_problems, extreme_problems, scaled_problems
from tests.helpers import assert_certified, blobs, violation_beyond_allowance
from tests.rational import solve_exactly


def outputs(K, y, solution):
    return K @ (solution.alpha * y) + solution.bias


def two_blobs(rows, **options):
    X, y = blobs(2, rows, **options)
    return X, 2.0 * y - 1


def test_a_problem_to_work_by_hand():
    X = np.array([[0.0], [2.0], [5.0]])
    solution = refdag.solve(X @ X.T, [-1, 1, 1], C=10)
    assert solution.alpha == pytest.approx([0.5, 0.5, 0], abs=1e-14)
    assert solution.alpha[2] == 0
    assert solution.bias == pytest.approx(-1)


@given(scaled_problems(), st.booleans())
def test_scaled_data_is_never_refused(problem, screen):
    K, y, C = problem.K, problem.y, problem.C
    solution = refdag.solve(K, y, C, screen=screen)
    assert violation_beyond_allowance(K, y, C, solution.alpha, solution.bias) <= 0


@given(extreme_problems(), st.booleans())
def test_extreme_data_is_solved_or_refused_for_a_reason(problem, screen):
    K, y, C = problem.K, problem.y, problem.C
    try:
        solution = refdag.solve(K, y, C, screen=screen)
    except refdag.SolverError:
        # Rounding could pass the largest violation that is granted, or C is infinite.
        largest_sum = np.abs(K).max(initial=1e-300) * np.sum(C * y * y)
        assert 64 * np.finfo(float).eps * largest_sum >= 1e-3
    else:
        assert violation_beyond_allowance(K, y, C, solution.alpha, solution.bias) <= 0


@given(
    binary_problems(max_rows=5),
    st.sampled_from([Linear(), Polynomial(1, 2, 1)]),
    st.integers(-6, 8),
)
def test_tiny_problems_agree_with_rational_arithmetic(problem, kernel, exponent):
    X, y, C = np.round(problem.X * 4), problem.y, 2.0**exponent
    K = kernel(X, X)
    objective, expected = solve_exactly(K.tolist(), y, C)
    solution = refdag.solve(K, y, C)
    assert solution.certificate.dual_objective == pytest.approx(objective, rel=1e-8)
    assert outputs(K, y, solution) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("kernel", [Gaussian(0.5), Linear(), Polynomial(0.1, 3, 1)])
@pytest.mark.parametrize("C", [0.1, 10])
def test_ordinary_problems_agree_with_libsvm(kernel, C):
    X, y = two_blobs(200, features=4, spread=2)
    K = kernel(X, X)
    theirs = SVC(C=C, kernel="precomputed", tol=1e-6).fit(K, y).decision_function(K)
    assert outputs(K, y, refdag.solve(K, y, C)) == pytest.approx(theirs, abs=2e-3)


@given(binary_problems(max_rows=120, per_row_C=True), st.randoms())
def test_neither_the_warm_start_nor_row_order_changes_the_outputs(problem, random):
    K, y, C = problem.K, problem.y, problem.C * np.ones(len(problem.y))
    expected = outputs(K, y, refdag.solve(K, y, C))
    assert outputs(K, y, refdag.solve(K, y, C, screen=False)) == pytest.approx(
        expected, abs=1e-6
    )
    p = np.array(random.sample(range(len(y)), len(y)))
    K, y = K[np.ix_(p, p)], y[p]
    assert outputs(K, y, refdag.solve(K, y, C[p])) == pytest.approx(
        expected[p], abs=1e-6
    )


@given(binary_problems(max_rows=60))
def test_rows_outside_the_margin_do_not_matter(problem):
    K, y, C = problem.K, problem.y, problem.C
    full = refdag.solve(K, y, C)
    assume(((full.alpha > 0) & (full.alpha < C)).any())  # else they may bound the bias
    kept = full.margins <= 1 + 1e-6
    part = refdag.solve(K[np.ix_(kept, kept)], y[kept], C)
    assert outputs(K[:, kept], y[kept], part) == pytest.approx(
        outputs(K, y, full), abs=1e-6
    )


@pytest.mark.parametrize("kernel", [Gaussian(0.5), Linear(), Polynomial(0.5, 2, 1)])
def test_a_batch_solves_nearly_all_ordinary_problems_at_once(kernel, work):
    refdag.DAGSVM(kernel=kernel).fit(*blobs(10, 10, features=4, spread=2))
    assert work["factorisations"] <= 4  # of 45 pairs


@pytest.mark.parametrize("screen", [True, False])
@pytest.mark.parametrize(("gamma", "C"), [(2, 10), (0.05, 1e4), (0.5, 0.1)])
def test_larger_problems_with_a_cache_too_small_for_them(monkeypatch, screen, gamma, C):
    monkeypatch.setattr(kernel_matrix, "_MOST_TABULATED", 0)
    monkeypatch.setattr(solver, "_SMO_CACHE_BYTES", 8 * 600 * 100)
    monkeypatch.setattr(solver, "_EXACT_CACHE_BYTES", 8 * 600 * 100)
    X, y = two_blobs(300, features=5, spread=2)
    K = Gaussian(gamma)(X, X)
    solution = refdag.solve(K, y, C, screen=screen)
    assert violation_beyond_allowance(K, y, C, solution.alpha, solution.bias) <= 0


@pytest.mark.parametrize(("classes", "rows"), [(2, 3), (2, 200), (8, 10)])
def test_every_fit_goes_through_cvxopt(monkeypatch, classes, rows):
    coneqp, equalities = cvxopt.solvers.coneqp, []

    def counting(**problem):
        result = coneqp(**problem)
        assert result["status"] == "optimal"
        equalities.append(len(problem["b"]))
        return result

    monkeypatch.setattr(cvxopt.solvers, "coneqp", counting)
    refdag.DAGSVM().fit(*blobs(classes, rows))
    assert sum(equalities) >= classes * (classes - 1) // 2


def test_a_row_with_zero_C_is_ignored():
    X = np.array([[0.0], [2.0], [1.9]])
    solution = refdag.solve(X @ X.T, [-1, 1, -1], [np.inf, np.inf, 0])
    assert solution.alpha == pytest.approx([0.5, 0.5, 0])


def test_a_float32_matrix_is_granted_its_own_rounding():
    X, y = two_blobs(40)
    K = (X @ X.T).astype(np.float32)
    assert refdag.solve(K, y, 1).certificate.optimal


@pytest.mark.parametrize(
    ("K", "y", "C", "cause"),
    [
        (np.ones((2, 3)), [1, -1], 1, "square"),
        (np.eye(2), [1, -1, 1], 1, "2 rows"),
        (np.eye(2), [0, 1], 1, r"-1 and \+1"),
        (np.eye(2), [1, 1], 1, "one class"),
        (np.eye(2), [1, -1], 0, "C must be positive"),
        (np.eye(2), [1, -1], np.nan, "C must be positive"),
        (np.eye(2), [1, -1], [1, 1, 1], "shape"),
        ([[1, np.nan], [0, 1]], [1, -1], 1, "NaN"),
        ([[1, 0.5], [0, 1]], [1, -1], 1, "not symmetric"),
    ],
)
def test_bad_input(K, y, C, cause):
    with pytest.raises(ValueError, match=cause):
        refdag.solve(K, y, C)


@pytest.mark.parametrize("kernel", [Gaussian(2), Polynomial(1, 3, 0), Linear()])
def test_heavy_overlap_with_low_rank_and_a_large_C(kernel):
    X, y = two_blobs(600, spread=3)
    X /= np.abs(X).max()
    K = kernel(X, X)
    solution = refdag.solve(K, y, 1e5)
    assert violation_beyond_allowance(K, y, 1e5, solution.alpha, solution.bias) <= 0


@given(
    st.lists(st.integers(1, 30), min_size=5, max_size=9),
    st.sampled_from(["rbf", "linear", "poly"]),
    st.integers(-6, 5),
    st.booleans(),
)
def test_batches_of_unequal_degenerate_pairs(sizes, kernel, exponent, lattice):
    random, y = np.random.default_rng(sizes), np.repeat(range(len(sizes)), sizes)
    X = random.uniform(-1, 1, (len(y), 2))
    X, weights = X.round() if lattice else X, 10.0 ** random.integers(-3, 1, len(y))
    model = refdag.DAGSVM(10.0**exponent, kernel, gamma=1).fit(X, y, weights)
    assert_certified(model, X, y, weights)


@pytest.mark.parametrize("route", ["fast", "textbook"])
def test_an_offset_changes_nothing_under_a_linear_kernel(route, tmp_path):
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 10))
    y = X[:, 0] + random.normal(size=600) > 0
    near = refdag.DAGSVM(100, "linear", solver=route).fit(X, y)
    far = refdag.DAGSVM(100, "linear", solver=route).fit(X + 1e4, y)
    refdag.save(far, tmp_path / "far")
    far = refdag.load(tmp_path / "far")
    assert np.array_equal(far.predict(X + 1e4), near.predict(X))
    assert far.node(False, True).certificate.kkt_violation < 1e-8
    assert far.coef_ == pytest.approx(near.coef_, abs=1e-8)
    assert np.array_equal(far.support_vectors_, (X + 1e4)[far.support_])
    outputs = (X + 1e4) @ far.coef_[0] + far.intercept_
    assert outputs == pytest.approx(-near.pairwise_decision_function(X)[:, 0], abs=1e-6)


def test_a_nan_pivot_is_no_success_whatever_lapack_reports(monkeypatch):
    def silent(A, **_):
        return np.full(A.shape, np.nan), 0

    assert linalg.cholesky(np.eye(3), 0) is not None
    monkeypatch.setattr(linalg.lapack, "dpotrf", silent)
    assert linalg.cholesky(np.eye(3), 0) is None


@pytest.mark.parametrize("screen", [True, False])
@pytest.mark.parametrize("seed", range(10))
def test_with_every_row_at_C_the_bias_is_the_middle_of_its_interval(screen, seed):
    X, y = two_blobs(30, spread=1, seed=seed)
    K = Gaussian(1)(X, X)
    solution = refdag.solve(K, y, 1e-3, screen=screen)
    on_margin = y - K @ (1e-3 * y)
    assert (solution.alpha == 1e-3).all()
    middle = (on_margin[y < 0].max() + on_margin[y > 0].min()) / 2
    assert solution.bias == pytest.approx(middle, abs=1e-12)
