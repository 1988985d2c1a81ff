"""`scale=True`, and the weights of a linear model in the caller's units."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.svm import SVC

from refdag import DAGSVM, OneVsRestSVM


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
