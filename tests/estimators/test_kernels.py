"""Kernels that users bring: objects, functions and matrices."""

import re

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import chi2_kernel
from sklearn.svm import SVC

import refdag
from refdag import DAGSVM, Gaussian, Linear, MaxWinsSVM, Polynomial


@pytest.mark.parametrize(
    ("kernel", "params"),
    [
        (Gaussian(0.3), {"gamma": 0.3}),
        (
            Polynomial(0.1, 2, 1),
            {"kernel": "poly", "gamma": 0.1, "degree": 2, "coef0": 1},
        ),
        (Linear(), {"kernel": "linear"}),
    ],
)
def test_a_built_in_kernel_object_is_built_in(iris, kernel, params):
    ours, named = DAGSVM(kernel=kernel).fit(*iris), DAGSVM(**params).fit(*iris)
    assert ours.model_.kernel == named.model_.kernel == kernel
    assert ours.gamma_ == named.gamma_
    assert refdag.bounds.ddag_bound(ours) == refdag.bounds.ddag_bound(named)


@pytest.mark.parametrize(
    ("kernel", "convert"),
    [(chi2_kernel, np.asarray), (lambda A, B: A @ B.T, sparse.csr_matrix)],
)
def test_functions_that_svc_takes(iris, kernel, convert):
    X, y = convert(iris[0]), iris[1]
    expected = SVC(kernel=kernel, tol=1e-8).fit(X, y).predict(X)
    model = MaxWinsSVM(kernel=kernel).fit(X, y)
    assert np.array_equal(model.predict(X), expected)


def test_a_function_that_writes_to_its_arguments_harms_nothing(iris):
    def halved(A, B):
        A /= 2
        return A @ B.T

    X, y = iris[0].copy(), iris[1]
    outputs = DAGSVM(kernel=halved).fit(X, y).decision_function(X)
    expected = DAGSVM(kernel="poly", gamma=0.5, degree=1).fit(*iris)
    assert outputs == pytest.approx(expected.decision_function(iris[0]), abs=1e-7)


def test_the_refusal_of_a_rounded_matrix_gives_a_ridge_that_mends_every_pair(iris):
    X, y = iris
    K, model = Gaussian(0.05)(X, X).round(6), DAGSVM(kernel="precomputed")
    with pytest.raises(refdag.SolverError, match="indefinite") as refusal:
        model.fit(K, y)
    least, ridge = map(float, re.findall(r"-?[\d.]+e-\d+", str(refusal.value)))
    assert least == pytest.approx(np.linalg.eigvalsh(K)[0], rel=0.01)
    assert -least <= ridge < 1e-5
    assert model.fit(K + ridge * np.eye(150), y).score(K, y) > 0.9
