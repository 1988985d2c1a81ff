"""`scale=True`, and the weights of a linear model in the caller's units."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.svm import SVC

from refdag import DAGSVM, OneVsRestSVM, bounds


def test_a_pixel_that_was_blank_in_training_plays_no_part():
    X, y = load_digits(return_X_y=True)
    X *= 16
    model, was_lit = DAGSVM(scale=True).fit(X[:200], y[:200]), X[:200].any(axis=0)
    rows = X[X[:, ~was_lit].any(axis=1)]
    assert len(rows) == 78
    assert np.array_equal(
        model.decision_function(rows), model.decision_function(rows * was_lit)
    )


@pytest.mark.parametrize(
    "values",
    [
        np.array([0.3, 0.1 + 0.2]),
        np.array([-1e9, -1e9 - 1e-6]),
        np.array([0.3, 0.30000004], dtype=np.float32),
    ],
)
def test_rounding_noise_is_not_stretched(iris, values):
    X, y = iris[0].astype(values.dtype), iris[1]
    noisy = DAGSVM(scale=True).fit(np.c_[X, np.resize(values, 150)], y)
    constant = DAGSVM(scale=True).fit(np.c_[X, np.zeros(150)], y)
    later = np.c_[X, np.full(150, 0.30000001)]
    assert np.array_equal(
        noisy.decision_function(later), constant.decision_function(later)
    )


@pytest.mark.parametrize("values", [[1e-300, 2e-300], [1.7e9, 1.7e9 + 0.001]])
def test_a_small_real_range_is_stretched(values):
    X = np.array(values)[:, None]
    assert DAGSVM(scale=True).fit(X, [0, 1]).predict(X).tolist() == [0, 1]


@pytest.mark.parametrize("start", [0, 50])
def test_coef_has_the_shapes_and_signs_of_svc(iris, start):
    X, y = iris[0][start:], iris[1][start:]
    ours = DAGSVM(kernel="linear").fit(X, y)
    theirs = SVC(kernel="linear", tol=1e-8).fit(X, y)
    assert ours.coef_ == pytest.approx(theirs.coef_, abs=1e-3)
    assert ours.intercept_ == pytest.approx(theirs.intercept_, abs=1e-2)
    assert not hasattr(DAGSVM().fit(X, y), "coef_")


def test_coef_is_in_the_callers_units(iris):
    X, y = np.c_[iris[0] * [1, 1000, 0.01, 1] + 40, np.ones(150)], iris[1]
    pairs, rests = (
        k(kernel="linear", scale=True).fit(X, y) for k in (DAGSVM, OneVsRestSVM)
    )
    for model, outputs in (
        (pairs, pairs.pairwise_decision_function(X)),
        (rests, rests.decision_function(X)),
    ):
        assert X @ model.coef_.T + model.intercept_ == pytest.approx(outputs, abs=1e-8)
        assert not model.coef_[:, -1].any()


def test_robust_scaling_by_hand():
    # 33 rows are their own quantiles: 0, 1, ..., 31 and a slip of 1000.
    x, y = np.append(np.arange(32.0), 1000), np.arange(33) > 15
    indicator = np.arange(33) % 5 == 0
    scaling = DAGSVM(scale="robust").fit(np.c_[x, indicator], y).fit_.scaling
    scaled = scaling.apply(np.array([[0, 0], [16, 1], [16.5, 0], [2000, 1]]))
    by_range, by_rank = np.array([-1, -0.968, -0.967, 3]), np.array([-1, 0, 1 / 32, 1])
    assert scaled[:, 0] == pytest.approx((by_range + by_rank) / 2)
    assert scaled[:, 1].tolist() == [-1, 1, -1, 1]


def test_under_robust_scaling_a_weight_is_a_repeated_row(iris):
    (X, y), weights = iris, 1 + np.arange(150) % 3
    weighted = DAGSVM(scale="robust").fit(X, y, weights)
    repeated = DAGSVM(scale="robust").fit(X.repeat(weights, 0), y.repeat(weights))
    assert weighted.decision_function(X) == pytest.approx(repeated.decision_function(X))


@pytest.mark.parametrize(
    ("bound", "extra"),
    [(bounds.ddag_bound, 33 * 64), (bounds.compression_bound, 33 * 64 + 127)],
)
def test_bounds_from_the_training_rows_pay_for_the_quantiles(iris, bound, extra):
    by_range, robust = (DAGSVM(scale=scale).fit(*iris) for scale in (True, "robust"))
    assert bound(robust).bits - bound(by_range).bits == 4 * extra


def test_robust_scaling_has_no_weights_in_the_callers_units(iris):
    assert not hasattr(DAGSVM(kernel="linear", scale="robust").fit(*iris), "coef_")
