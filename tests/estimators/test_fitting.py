"""Fitting: parameters, labels, invariances and bad input."""

import datetime
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from scipy import sparse
from sklearn.svm import SVC

import refdag
from refdag import DAGSVM, CompressedDAGSVM, MaxWinsSVM, OneVsRestSVM
from refdag._support import limits
from refdag.reference.kernels import Gaussian, Linear, Polynomial
from refdag.testing import scaled_problems
from tests.helpers import assert_certified, blobs, kernel_matrix, output

KINDS = [DAGSVM, MaxWinsSVM, OneVsRestSVM, CompressedDAGSVM]


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize(("classes", "rows"), [(3, 300), (12, 9)])
def test_every_node_is_certified(kernel, classes, rows):
    X, y = blobs(classes, rows, features=6, spread=2)
    assert_certified(DAGSVM(C=5, kernel=kernel).fit(X, y), X, y)


@pytest.mark.fast_route
@given(scaled_problems(max_rows=80))
def test_fit_never_refuses_scaled_data(problem):
    X, y, C, kernel = problem
    name = {Gaussian: "rbf", Linear: "linear", Polynomial: "poly"}[type(kernel)]
    weights = C * np.ones(len(y))
    assert_certified(
        DAGSVM(kernel=name, **vars(kernel)).fit(X, y, weights), X, y, weights
    )


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"gamma": "auto", "C": 5},
        {"kernel": "poly", "coef0": 1, "degree": 2},
        {"class_weight": "balanced"},
        {"class_weight": {1: 4}},
    ],
)
def test_parameters_mean_what_they_do_in_svc(iris, params):
    X, y = (part[:130] for part in iris)
    theirs = SVC(**params, tol=1e-8, decision_function_shape="ovo").fit(X, y)
    ours = MaxWinsSVM(**params).fit(X, y)
    assert ours.pairwise_decision_function(X) == pytest.approx(
        theirs.decision_function(X), abs=1e-3
    )
    assert np.array_equal(ours.predict(X), theirs.predict(X))


def test_one_vs_rest_solves_each_class_against_all(iris):
    X, y = iris
    model = OneVsRestSVM(C=3).fit(X, y)
    K = kernel_matrix(model, X, X)
    for c in range(3):
        signs = np.where(y == c, 1, -1)
        expected = signs * refdag.solve(K, signs, 3).margins
        assert output(model, model.node(c), X, X) == pytest.approx(expected, abs=1e-7)
        assert model.decision_function(X)[:, c] == pytest.approx(expected, abs=1e-7)


def test_sigma_is_the_papers_width(iris):
    assert DAGSVM(sigma=2).fit(*iris).gamma_ == 1 / 8


@pytest.mark.parametrize("kind", [DAGSVM, OneVsRestSVM])
def test_precomputed_and_callable_kernels_equal_the_built_in(iris, kind):
    X, y = iris
    Z, weights, kernel = X[::3] + 0.1, np.arange(150) % 4, Gaussian(0.3)
    expected = kind(gamma=0.3).fit(X, y, weights).decision_function(Z)
    given_K = kind(kernel="precomputed").fit(kernel(X, X), y, weights)
    assert given_K.decision_function(kernel(Z, X)) == pytest.approx(expected, abs=1e-7)
    function = kind(kernel=lambda A, B: kernel(A, B)).fit(X, y, weights)
    assert function.decision_function(Z) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_wide_sparse_rows_stay_sparse_and_change_nothing(kernel):
    X = sparse.random_array((300, 2000), density=0.01, format="csr", random_state=0)
    X = sparse.vstack([X, X[:5]], format="csr")
    y = np.arange(305) % 3
    ours, dense = (DAGSVM(10, kernel).fit(rows, y) for rows in (X, X.toarray()))
    assert sparse.issparse(ours.support_vectors_)
    for model, rows in ((ours, X), (ours, X.toarray()), (dense, X.tocsc())):
        assert model.decision_function(rows) == pytest.approx(
            dense.decision_function(X.toarray()), abs=1e-7
        )
        assert np.array_equal(model.predict(rows), dense.predict(X.toarray()))


@pytest.mark.parametrize("kind", KINDS)
def test_row_order_does_not_matter(kind):
    X, y = blobs(rows=80)
    p = np.random.default_rng(0).permutation(len(y))
    one, other = kind().fit(X, y), kind().fit(X[p], y[p])
    assert one.decision_function(X) == pytest.approx(
        other.decision_function(X), abs=1e-12
    )
    assert np.array_equal(one.support_, np.sort(p[other.support_]))


def test_label_names_do_not_matter():
    X, y = blobs()
    names = np.array(["d", "a", "c", "b"])
    one, other = DAGSVM().fit(X, y), DAGSVM(class_order=names).fit(X, names[y])
    assert np.array_equal(names[one.predict(X)], other.predict(X))
    assert one.decision_path(X).value == pytest.approx(
        other.decision_path(X).value, abs=1e-8
    )


def test_a_shift_does_not_matter_to_a_gaussian():
    X, y = blobs()
    X = np.round(X * 64) / 64  # so that the shift itself rounds nothing
    one, other = (DAGSVM(gamma=1, C=100).fit(X + shift, y) for shift in (0, 1e9))
    assert one.decision_function(X) == pytest.approx(
        other.decision_function(X + 1e9), abs=1e-7
    )


@pytest.mark.parametrize("distance", [30, 1e4, 1e9])
def test_clusters_far_apart_keep_their_digits(distance):
    X, y = blobs(2, 100, spread=2)
    X[::2] += distance
    assert_certified(DAGSVM(gamma=1, C=1e4).fit(X, y), X, y)


@pytest.mark.parametrize(
    "labels",
    [
        ["b", "a", "c"],
        [2.0, -1.0, 7.0],
        [(1, "x"), (0, "y"), (1, "y")],
        [b"a", b"b", b"c"],
        [datetime.date(2000, 1, d) for d in (3, 1, 2)],
    ],
)
def test_labels_of_any_sortable_type(labels):
    model = DAGSVM(class_order=labels).fit([[0], [1], [2]], labels)
    assert model.predict([[0], [1], [2]]).tolist() == labels
    assert model.node(labels[2], labels[0]).y.tolist() == [-1, 1]
    assert model.score([[0], [1], [2]], labels) == 1


def test_scaling_is_part_of_the_model(iris):
    X, y = iris
    scaled = 2 * (X - X.min(axis=0)) / np.ptp(X, axis=0) - 1
    expected = DAGSVM().fit(scaled, y).decision_function(scaled)
    assert DAGSVM(scale=True).fit(X, y).decision_function(X) == pytest.approx(
        expected, abs=1e-8
    )


def test_margins_are_the_papers(iris):
    X, y = iris
    model = DAGSVM(kernel="linear").fit(X, y)
    for a, b in ((0, 1), (2, 1)):
        node, rows = model.node(a, b), (y == a) | (y == b)
        w = (node.alpha * node.y) @ X[node.support]
        distances = (
            np.where(y[rows] == a, 1, -1)
            * (X[rows] @ w + node.bias)
            / np.linalg.norm(w)
        )
        assert node.margin == pytest.approx(distances.min())
    assert model.node(2, 1).margin < 0 < model.node(0, 1).margin


def test_other_readings_share_the_pairs():
    X, y = blobs(5, spread=3)
    votes = MaxWinsSVM(C=3).fit(X, y)
    reading = votes.as_dagsvm([3, 0, 4, 1, 2])
    assert reading.model_ is votes.model_ is reading.as_max_wins().model_
    assert np.array_equal(
        reading.predict(X),
        DAGSVM(C=3, class_order=[3, 0, 4, 1, 2]).fit(X, y).predict(X),
    )


def test_fitted_things_are_immutable_and_own_their_data(iris):
    X, y = iris[0].copy(), iris[1]
    model = DAGSVM().fit(X, y)
    before = model.decision_function(iris[0])
    X[:] = 0
    assert np.array_equal(model.decision_function(iris[0]), before)
    for array in (
        model.node(1, 0).alpha,
        model.node(1, 0).y,
        model.support_,
        model.classes_,
    ):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"X": [[0, np.nan], [1, 1]]}, "NaN at row 0, column 1"),
        ({"X": [[0, 0], [np.inf, 1]]}, "infinity at row 1"),
        ({"X": [[0, 0], [1]]}, "ragged"),
        ({"X": []}, "empty"),
        ({"X": [0, 1]}, "2-D"),
        ({"X": [["a"], ["b"]]}, "numbers"),
        ({"X": [[1e200], [-1e200]]}, "variance"),
        ({"y": [0, 1, 1]}, "differ in length"),
        ({"sample_weight": [1, -1]}, "negative"),
        ({"sample_weight": [1, 0]}, "one class of positive weight"),
        ({"C": 0}, "C must be"),
        ({"C": "1"}, "C must be"),
        ({"C": np.nan}, "C must be"),
        ({"gamma": -1}, "gamma must be"),
        ({"gamma": "big"}, "gamma must be"),
        ({"gamma": 1, "sigma": 1}, "only one"),
        ({"kernel": "sigmoid"}, "kernel must be"),
        ({"kernel": lambda A, B: A}, "returned shape"),
        ({"degree": 1.5}, "degree must be"),
        ({"class_order": [0]}, "class_order"),
        ({"class_order": [0, 1, 1]}, "class_order"),
        ({"class_order": [0, 7]}, "7 is not a class"),
        ({"class_weight": {"0": 2}}, "not a class"),
        ({"class_weight": "even"}, "class_weight must be"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"solver": "smo"}, "solver must be"),
        ({"kernel": Gaussian(-1)}, "gamma must be"),
    ],
)
def test_a_failed_fit_names_the_cause_and_changes_nothing(iris, change, cause):
    model = DAGSVM().fit(*iris)
    fitted = model.model_
    data = {"X": [[0], [1]], "y": [0, 1], "sample_weight": None}
    model.set_params(**{k: v for k, v in change.items() if k not in data})
    with pytest.raises(ValueError, match=cause):
        model.fit(**{k: change.get(k, v) for k, v in data.items()})
    assert model.model_ is fitted


def test_misuse_after_and_before_fitting(iris):
    with pytest.raises(refdag.NotFittedError, match="not fitted"):
        DAGSVM().predict(iris[0])
    model = DAGSVM().fit(*iris)
    with pytest.raises(ValueError, match="X has 3 features, but DAGSVM is expecting 4"):
        model.predict(iris[0][:, :3])
    with pytest.raises(ValueError, match="9 is not a class"):
        model.node(0, 9)


def test_too_many_classes_are_refused_with_the_memory():
    y = np.repeat(np.arange(limits.MAX_CLASSES + 1), 2)
    with pytest.raises(refdag.TooLargeError, match="GB of memory; the limit is 2,000"):
        DAGSVM().fit(np.arange(len(y))[:, None], y)


@pytest.mark.fast_route
def test_too_many_support_vectors_are_refused_with_the_memory(monkeypatch):
    monkeypatch.setattr(limits, "MAX_WORKING_ROWS", 100)
    with pytest.raises(refdag.TooLargeError, match="0 against 1: .*GB of memory"):
        DAGSVM(gamma=1e4, C=10).fit(*blobs(2, 300))


@pytest.mark.slow
@pytest.mark.fast_route
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's address-space limit")
def test_a_memory_cap_is_met_with_an_error():
    program = """
import resource, numpy as np, psutil, refdag
random = np.random.default_rng(0)
X, y = random.normal(size=(20000, 10)), random.integers(2, size=20000)
refdag.DAGSVM().fit(X[:500], y[:500])
cap = psutil.Process().memory_info().vms + 2**30
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
refdag.DAGSVM(gamma=20, C=10).fit(X, y)
"""
    result = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True
    )
    assert "TooLargeError" in result.stderr.splitlines()[-1]
    assert "GB is available" in result.stderr
