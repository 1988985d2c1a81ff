"""The oracle passes sound code, and catches each planted fault."""

import numpy as np
import pytest
from cvxopt import solvers
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import refdag
from refdag.reference.ddag import strike_out
from refdag.testing import (
    OracleFailure,
    assert_solves,
    audit_svc,
    binary_problems,
    check_ddag,
    check_solver,
)


def libsvm(K, y, C, tol=1e-5):
    svc = SVC(C=C, kernel="precomputed", tol=tol).fit(K, y)
    alpha = np.zeros(len(y))
    alpha[svc.support_] = np.abs(svc.dual_coef_[0])
    return alpha, svc.intercept_[0]


def cuts_small_alphas(K, y, C):
    alpha, bias = libsvm(K, y, C)
    return np.where(alpha > 1e-5, alpha, 0), bias


def averages_the_bias_over_bounded_vectors(K, y, C):
    alpha = refdag.solve(K, y, C).alpha
    return alpha, np.mean((y - K @ (alpha * y))[alpha > 0])


def lacks_the_upper_bound(K, y, C):
    return refdag.solve(K, y, C * 1e6)


def lacks_the_equality(K, y, C):
    alpha, Q = np.zeros(len(y)), K * np.outer(y, y)
    for i in list(range(len(y))) * 50:
        alpha[i] = np.clip(alpha[i] + (1 - Q[i] @ alpha) / (Q[i, i] + 1e-12), 0, C)
    return alpha, 0.0


def stops_early(K, y, C):
    return libsvm(K, y, C, tol=0.5)


def shifts_the_bias(K, y, C):
    alpha, bias = refdag.solve(K, y, C)[:2]
    return alpha, bias + 0.37


def returns_rho(K, y, C):
    alpha, bias = refdag.solve(K, y, C)[:2]
    return alpha, -bias


def returns_signed_alphas(K, y, C):
    alpha, bias = refdag.solve(K, y, C)[:2]
    return alpha * y, bias


def crashes(K, y, C):
    return np.linalg.solve(K, y), 0.0


def pairs_the_two_lowest(order, beats):
    listed = sorted(order)
    while len(listed) > 1:
        listed.pop(1 if beats(listed[0], listed[1]) else 0)
    return listed[0]


def flips_an_edge(order, beats):
    return strike_out(
        order, lambda a, b: beats(a, b) != ((a, b) == (order[1], order[-1]))
    )


def asks_everything(order, beats):
    table = {(a, b): beats(a, b) for a in order for b in order if a != b}
    return strike_out(order, lambda a, b: table[a, b])


def assert_pasted_test_fails(failure, function):
    scope = {"refdag": refdag, function.__name__: function}
    exec(failure.test, scope)
    with pytest.raises(OracleFailure) as again:
        scope[f"test_{function.__name__}"]()
    assert again.value.law == failure.law
    assert failure.law in str(failure)


def test_sound_solvers_pass():
    check_solver(
        refdag.solve, 1e-9, problems=binary_problems(per_row_C=True), max_examples=100
    )
    check_solver(libsvm, 1e-2, max_examples=100)


@pytest.mark.parametrize(
    ("solver", "law", "rows"),
    [
        (cuts_small_alphas, "y*f", 2),
        (averages_the_bias_over_bounded_vectors, "y*f", 4),
        (lacks_the_upper_bound, "0 <= alpha <= C", 2),
        (lacks_the_equality, "sum(alpha * y) = 0", 3),
        (stops_early, "y*f", 4),
        (crashes, "returns", 2),
    ],
)
def test_planted_solver_faults(solver, law, rows):
    with pytest.raises(OracleFailure) as caught:
        check_solver(solver)
    assert law in caught.value.law
    shrunken = next(line for line in caught.value.test.splitlines() if " y=" in line)
    assert shrunken.count("1.0") <= rows
    assert_pasted_test_fails(caught.value, solver)


@pytest.mark.parametrize(
    ("solver", "at_fault", "mistake"),
    [
        (shifts_the_bias, "the bias", None),
        (returns_rho, "the bias", "wrong sign"),
        (returns_signed_alphas, "alpha", "It is alpha*y"),
        (lacks_the_upper_bound, "alpha", "bound at C ignored"),
        (lacks_the_equality, "alpha", "= 0 seems to be ignored"),
        (stops_early, "alpha", "stop early"),
    ],
)
def test_the_usual_mistakes_are_named(solver, at_fault, mistake):
    with pytest.raises(OracleFailure) as caught:
        check_solver(solver)
    _, _, right, blame, *mistakes = caught.value.evidence.splitlines()
    assert right.startswith("A right answer is alpha = [")
    assert f"{at_fault} is at fault" in blame
    assert [mistake in line for line in mistakes] == ([True] if mistake else [])


def test_the_right_bias_is_given_as_a_number_or_an_interval():
    with pytest.raises(OracleFailure, match="the bias should be 1\n"):
        assert_solves(shifts_the_bias, np.zeros((3, 3)), [1, 1, -1], 1)
    with pytest.raises(OracleFailure, match="the bias should be from -0.25 to 0.25\n"):
        assert_solves(shifts_the_bias, np.eye(2), [1, -1], 0.75)


def test_a_non_degenerate_problem_is_preferred_if_the_fault_shows_on_it():
    def kernel_matrix_of_failure(solver):
        with pytest.raises(OracleFailure) as caught:
            check_solver(solver)
        return np.array(eval(caught.value.test.split("K=")[1].split(",\n")[0]))

    def fails_on_zeros(K, y, C):
        return refdag.solve(K, y, C) if K.any() else (0 * y, 0)

    assert np.linalg.det(kernel_matrix_of_failure(shifts_the_bias)) > 0
    assert not kernel_matrix_of_failure(fails_on_zeros).any()


def test_sound_evaluators_pass():
    def ours(order, beats):
        return refdag.DDAG(order, lambda a, b, X: [beats(a, b)]).predict([0])[0]

    check_ddag(ours)
    check_ddag(asks_everything, lazy=False)


@pytest.mark.parametrize("evaluator", [pairs_the_two_lowest, flips_an_edge])
@pytest.mark.parametrize("lazy", [True, False])
def test_planted_graph_faults(evaluator, lazy):
    with pytest.raises(OracleFailure) as caught:
        check_ddag(evaluator, lazy=lazy)
    assert_pasted_test_fails(caught.value, evaluator)


def test_extra_tests_are_a_fault():
    with pytest.raises(OracleFailure, match="exactly N-1"):
        check_ddag(asks_everything)


@pytest.mark.parametrize(
    "kernel", ["rbf", "poly", "linear", "precomputed", "function", "sparse"]
)
@pytest.mark.parametrize("start", [0, 50])
def test_a_sound_svc_passes_the_audit(iris, kernel, start):
    X, y = iris[0][start:] - 3, iris[1][start:]
    weights = 0.7 * (np.arange(len(y)) % 3)
    X = {"precomputed": X @ X.T, "sparse": sparse.csr_matrix(X)}.get(kernel, X)
    if kernel in ("precomputed", "function"):
        weights += 0.1
    kernel = {"function": lambda A, B: A @ B.T, "sparse": "rbf"}.get(kernel, kernel)
    svc = SVC(kernel=kernel, C=0.3, class_weight={1: 1.3}).fit(X, y, weights)
    audit = audit_svc(svc, X, y, weights)
    assert audit.optimal, audit
    assert len(audit.certificates) == (1 if start else 3)


def test_the_audit_finds_libsvms_float32_error(iris):
    X, y = iris
    audit = audit_svc(SVC(kernel="linear", C=1e6).fit(X, y), X, y)
    assert [c.optimal for c in audit.certificates.values()] == [True, True, False]
    assert set(y[list(audit.certificates[1, 2].worst_rows)]) <= {1, 2}
    assert "2 of 3 pairs" in str(audit)


def test_the_audit_refuses_what_it_cannot_judge(iris):
    X, y = iris
    with pytest.raises(ValueError, match="fitted"):
        audit_svc(SVC(), X, y)
    with pytest.raises(ValueError, match="not those"):
        audit_svc(SVC().fit(X, y), X, y[::-1])


@pytest.mark.parametrize("params", [{"gamma": 0}, {"kernel": "poly", "degree": 0}])
def test_the_audit_takes_a_constant_kernel_as_it_is(iris, params):
    assert audit_svc(SVC(**params).fit(*iris), *iris).optimal


def test_the_audit_names_the_true_cause(iris):
    X, y = iris
    with pytest.raises(ValueError, match="class 1 has zero weight"):
        audit_svc(SVC().fit(X, y, y != 1), X, y, y != 1)
    with pytest.raises(ValueError, match="sigmoid kernel is indefinite"):
        audit_svc(SVC(kernel="sigmoid").fit(X, y), X, y)


def test_the_audit_finds_a_support_that_is_numbered_among_all_rows(iris):
    """That is how scikit-learn-intelex numbers it where some weights are zero."""
    X, y = iris
    weights = np.arange(150) % 3
    svc = SVC().fit(X, y, weights)
    svc.support_ = np.flatnonzero(weights)[svc.support_]
    assert audit_svc(svc, X, y, weights).optimal


def plain_cvxopt(K, y, C):
    answer = solvers.qp(*refdag.dual_qp(K, y, C), options={"show_progress": False})
    return np.ravel(answer["x"]), answer["y"][0]


@pytest.mark.parametrize("C", [0.1, 1, 100])
def test_an_interior_point_is_accepted_at_a_users_tolerance(iris_pair, C):
    X, y = iris_pair
    K = X @ X.T
    alpha, bias = plain_cvxopt(K, y, C)
    assert not refdag.certify(K, y, C, alpha, bias).optimal
    assert refdag.certify(K, y, C, alpha, bias, tolerance=1e-2).optimal
    assert not refdag.certify(K, y, C, alpha, bias + 0.05, tolerance=1e-2).optimal


def test_a_first_order_answer_may_miss_its_constraints_a_little():
    def failures(alpha):
        return refdag.certify(
            np.eye(2), [1, -1], 0.5, alpha, 0, tolerance=1e-3
        ).failures

    assert failures([0.5004, 0.5]) == ()
    assert failures([0.5006, 0.5006]) == ("box",)
    assert failures([0.5004, 0.4997]) == ("equality",)


@given(binary_problems(per_row_C=True), st.integers(-6, -1), st.integers(0, 99))
def test_what_passes_at_a_tolerance_is_that_near_the_optimum(problem, exponent, seed):
    K, y, C, tolerance = problem.K, problem.y, problem.C * problem.y**2, 10.0**exponent
    best, random = refdag.solve(K, y, C), np.random.default_rng(seed)
    alpha = best.alpha + tolerance * C * random.normal(size=len(y)) * random.random()
    found = refdag.certify(K, y, C, alpha, best.bias, tolerance=tolerance)
    assume(found.optimal)
    excess = found.primal_objective - best.certificate.primal_objective
    assert excess <= 4 * tolerance * C.sum() * np.abs(best.margins).max(initial=1)


def test_a_solver_that_hangs_is_reported_with_its_problem():
    def hangs(K, y, C):
        while len(y) > 3:
            pass
        return refdag.solve(K, y, C)

    with pytest.raises(OracleFailure, match="It hung") as caught:
        check_solver(hangs, timeout=1)
    assert_pasted_test_fails(caught.value, hangs)


def test_the_audit_takes_a_pipeline_or_a_search(iris):
    pipeline = make_pipeline(StandardScaler(), SVC())
    search = GridSearchCV(pipeline, {"svc__C": [1, 2]}).fit(*iris)
    assert audit_svc(search, *iris).optimal
