"""Inputs on which SVM libraries commonly go wrong, each with its right result."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import refdag
from refdag import DAGSVM, MaxWinsSVM, OneVsRestSVM, SolverError
from tests.helpers import assert_certified, blobs

XOR = [[0, 0], [1, 1], [0, 1], [1, 0]], ["same", "same", "differ", "differ"]


def linear_node(X, y, C):
    model = DAGSVM(C=C, kernel="linear").fit(X, y)
    return model.node(*model.classes_[::-1])


def test_support_vectors_at_a_tiny_C(iris_pair):
    assert linear_node(*iris_pair, 1e-6).alpha.tolist() == [1e-6] * 100


def test_a_huge_C_keeps_its_precision(iris_pair):
    node = linear_node(*iris_pair, 1e6)
    assert len(node.support) < 12
    assert node.squared_norm**-0.5 == pytest.approx(0.0459, abs=5e-5)
    assert node.certificate.primal_objective == pytest.approx(5.60e6, abs=5e3)


def test_support_vectors_at_a_large_scale(iris):
    X, y = iris
    assert len(linear_node(X[:100] * 1000, y[:100], 1).support) == 3


@pytest.mark.parametrize("copies", [1, 4])  # four classes take the batch route
def test_the_bias_is_mid_interval_without_a_free_vector(copies):
    X = [[0], [1]] + [[3], [7]] * copies
    model = DAGSVM(C=0.01, kernel="linear").fit(X, np.repeat(range(copies + 1), 2))
    assert model.node(1, 0).bias == pytest.approx(-0.315)


def test_only_free_vectors_fix_the_bias(iris_pair):
    X, y = (part[20:] for part in iris_pair)
    node = linear_node(X, y, 1)
    margins = node.y * (
        X[node.support] @ X[node.support].T @ (node.alpha * node.y) + node.bias
    )
    assert margins[node.alpha < 1] == pytest.approx(1, abs=1e-9)
    assert margins[node.alpha == 1].mean() < 0.9


def test_singular_systems(iris_pair):
    X, y = iris_pair
    assert_certified(DAGSVM(kernel="linear").fit(X * 1e4, y), X * 1e4, y)


@pytest.mark.fast_route
def test_kernel_values_of_1e20(iris_pair):
    X, y = iris_pair
    K = (100 * X @ X.T + 1) ** 5
    solution = refdag.solve(K, y, 1)
    assert refdag.certify(K, y, 1, solution.alpha, solution.bias).optimal


def test_rounding_as_wide_as_the_margin_is_refused(iris_pair):
    X, y = iris_pair
    with pytest.raises(SolverError, match="scale the features"):
        DAGSVM(kernel="poly", degree=1, gamma=1).fit(X + 1e8, y)


@pytest.mark.parametrize("off", [5, 0.2])
def test_indefinite_kernels(off):
    K = [[0, off], [off, 0]]
    with pytest.raises(SolverError, match="indefinite"):
        refdag.solve(K, [1, -1], 1)
    with pytest.raises(SolverError, match="a against b: .*indefinite"):
        DAGSVM(kernel="precomputed").fit(K, ["a", "b"])


@pytest.mark.parametrize("kind", [DAGSVM, OneVsRestSVM])
@pytest.mark.parametrize("rows", [10, 100])
def test_an_indefinite_function(kind, rows):
    with pytest.raises(SolverError, match="indefinite"):
        kind(kernel=lambda A, B: np.tanh(A @ B.T)).fit(*blobs(rows=rows))


def test_hard_margins():
    model = DAGSVM(C=np.inf, kernel="linear")
    node = model.fit([[0, 0], [0, 1], [3, 0], [4, 4]], [0, 0, 1, 1]).node(0, 1)
    assert node.margin == pytest.approx(1.5)
    with pytest.raises(SolverError, match="differ against same: .*not separable"):
        model.fit(*XOR)


def test_a_large_inseparable_hard_margin_problem_ends():
    with pytest.raises(SolverError, match="not separable"):
        DAGSVM(C=np.inf, kernel="linear").fit(*blobs(2, 1000, spread=3))


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("C", [0.3, 1e4])
def test_duplicates_under_one_label_and_two(kernel, C):
    random = np.random.default_rng(0)
    X, y = random.integers(0, 3, (200, 2)) / 2, random.integers(0, 3, 200)
    weights = random.choice([0.1, 1, 3], 200)
    assert_certified(DAGSVM(C, kernel).fit(X, y, weights), X, y, weights)


def read_only(X):
    X = X.astype(float)
    X.setflags(write=False)
    return X


@pytest.mark.parametrize(
    "convert",
    [
        np.int64,
        np.uint8,
        np.float32,
        np.ndarray.tolist,
        np.asfortranarray,
        read_only,
        np.bool_,
    ],
)
def test_number_types(convert):
    random = np.random.default_rng(0)
    X, y = random.integers(0, 2, (60, 6)) * 200, random.integers(0, 3, 60)
    floats = np.array(convert(X), dtype=float)
    expected = DAGSVM(kernel="poly").fit(floats, y).decision_function(floats)
    model = DAGSVM(kernel="poly").fit(convert(X), y)
    assert model.decision_function(convert(X)) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("kind", [DAGSVM, MaxWinsSVM, OneVsRestSVM])
def test_a_class_of_zero_weight_is_never_predicted(kind):
    X, y = list(product((0, 1), repeat=3)), np.array([0, 0, 0, 1, 1, 1, 2, 2])
    assert 0 not in kind().fit(X, y, sample_weight=y > 0).predict(X)
    assert 0 not in kind(class_weight={0: 0}).fit(X, y).predict(X)


def test_support_indexes_the_callers_rows(iris):
    X, y = iris
    weights = (np.arange(150) % 3 > 0) * 1.0
    model = DAGSVM().fit(X, y, weights)
    assert weights[model.support_].all()
    assert np.array_equal(X[model.support_], model.support_vectors_)
    assert_certified(model, X, y, weights)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_integer_weights_are_repeated_rows(iris, class_weight):
    X, y = iris
    times = np.random.default_rng(0).integers(0, 4, 150)
    weighted = DAGSVM(class_weight=class_weight).fit(X, y, times)
    repeated = DAGSVM(class_weight=class_weight).fit(
        X.repeat(times, axis=0), y.repeat(times)
    )
    assert weighted.gamma_ == pytest.approx(1 / (4 * X.repeat(times, axis=0).var()))
    assert weighted.decision_function(X) == pytest.approx(
        repeated.decision_function(X), abs=1e-7
    )


@pytest.mark.parametrize("kind", [DAGSVM, MaxWinsSVM, OneVsRestSVM])
def test_scores_never_contradict_labels(kind):
    X, y = blobs(6, 8, spread=3)
    Z = np.random.default_rng(1).normal(size=(3000, 2)) * 2
    model = kind(kernel="linear").fit(X, y)
    assert np.array_equal(model.decision_function(Z).argmax(axis=1), model.predict(Z))


@pytest.mark.parametrize("rows", [1, 100])
def test_overflow_is_an_error(iris, rows):
    X, y = iris
    with pytest.raises(ValueError, match="overflow"):
        DAGSVM(kernel="poly", gamma=1, degree=9).fit(X * 1e30, y)
    with pytest.raises(ValueError, match="overflow"):
        DAGSVM(kernel="poly").fit(X, y).predict(X[:rows] * 1e120)


def test_a_far_point_under_a_gaussian_gets_the_biases(iris):
    model = DAGSVM().fit(*iris)
    biases = [node.bias for node in model.model_.nodes]
    assert model.pairwise_decision_function([[1e200] * 4]).tolist() == [biases]
    assert len(set(model.predict(np.full((50, 4), 1e200)))) == 1


def test_a_wrong_precomputed_shape(iris):
    X, y = iris
    model = DAGSVM(kernel="precomputed").fit(X @ X.T, y)
    with pytest.raises(ValueError, match=r"needs shape \(7, 150\)"):
        model.predict(X[:7] @ X[:7].T)
    with pytest.raises(ValueError, match="square"):
        model.fit(X, y)


def test_reordered_columns_are_refused(iris):
    frame = pd.DataFrame(iris[0], columns=list("abcd"))
    with pytest.raises(ValueError, match="same order"):
        DAGSVM().fit(frame, iris[1]).predict(frame.iloc[:, ::-1])


def test_a_frame_with_numbered_columns_is_an_array(iris):
    X, y = iris
    model = DAGSVM().fit(pd.DataFrame(X, columns=[3, 5, 7, 9]), y)
    assert not hasattr(model, "feature_names_in_")
    assert np.array_equal(model.predict(pd.DataFrame(X)), DAGSVM().fit(X, y).predict(X))


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (np.linspace(0, 1, 150), "continuous"),
        ([np.nan, *[0, 1] * 74, 0], "NaN"),
        ([None, *["a", "b"] * 74, "a"], "missing"),
        (pd.array([pd.NA, *["a", "b"] * 74, "a"]), "missing"),
        (np.zeros(150), "one class"),
        (np.arange(150), "id column"),
        ([1, "a"] * 75, "cannot be sorted"),
    ],
)
def test_labels_that_are_not_classes(iris, y, cause):
    with pytest.raises(ValueError, match=cause):
        DAGSVM().fit(iris[0], y)
