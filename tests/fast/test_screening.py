"""Pairs with many rows and few support vectors, which are solved in groups."""

import numpy as np
import pytest
from scipy import sparse

import refdag
from refdag.estimators.training import blocks, tasks
from tests.helpers import assert_certified, blobs


@pytest.fixture
def values(monkeypatch):
    """The number of kernel values in each of the Gaussian's results."""
    call, sizes = refdag.Gaussian.__call__, []

    def counted(kernel, X, Z):
        sizes.append(X.shape[0] * Z.shape[0])
        return call(kernel, X, Z)

    monkeypatch.setattr(refdag.Gaussian, "__call__", counted)
    return sizes


def test_classes_that_lie_apart_need_few_kernel_values_and_no_search(values, work):
    X, y = blobs(12, 200, features=10, spread=0.5)
    model = refdag.DAGSVM().fit(X, y)
    assert sum(values) < len(y) ** 2 / 3
    assert work["factorisations"] < 12
    assert_certified(model, X, y)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("C", [1e-4, 1, 1e3])
def test_a_wrong_estimate_of_the_vectors_changes_no_answer(monkeypatch, kernel, C):
    """With the least C, rows outside a working set may bound the bias."""
    X, y = blobs(6, 90, features=3)
    kept = np.random.default_rng(0).random(len(y)) < (y + 3) / 8
    X, y = X[kept], y[kept]
    expected = refdag.DAGSVM(C, kernel).fit(X, y).pairwise_decision_function(X)
    monkeypatch.setattr(tasks, "typical_vectors", lambda *_: 2.0)
    model = refdag.DAGSVM(C, kernel).fit(X, y)
    assert_certified(model, X, y)
    assert model.pairwise_decision_function(X) == pytest.approx(expected, abs=1e-5)


def test_pairs_go_on_alone_when_the_store_is_full(monkeypatch, work):
    monkeypatch.setattr(blocks, "_STORE", 1000)
    X, y = blobs(8, 150, features=10, spread=0.5)
    assert_certified(refdag.DAGSVM().fit(X, y), X, y)
    assert work["factorisations"] >= 28


def test_sparse_rows_matrices_and_workers_give_the_same_model():
    X, y = blobs(8, 150, features=10, spread=0.5)
    plain = refdag.DAGSVM(gamma=0.05).fit(X, y).pairwise_decision_function(X)
    wide = sparse.csr_array(np.pad(X, [(0, 0), (0, 400)]))
    K = refdag.Gaussian(0.05)(X, X)
    for rows, params in (wide, {"gamma": 0.05}), (K, {"kernel": "precomputed"}):
        outputs = refdag.DAGSVM(**params).fit(rows, y).pairwise_decision_function(rows)
        assert outputs == pytest.approx(plain, abs=1e-7)
    shared = refdag.DAGSVM(gamma=0.05, n_jobs=2).fit(X, y)
    assert np.array_equal(shared.pairwise_decision_function(X), plain)
