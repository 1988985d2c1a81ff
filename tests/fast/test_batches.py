"""Many pairs at once: which go together, and that this changes no answer."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import refdag
from refdag.fast.solving import batches, solver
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


def test_classes_that_lie_apart_need_few_kernel_values_to_certify(values, work):
    X, y = blobs(12, 200, features=10, spread=0.5)
    model = refdag.DAGSVM().fit(X, y)
    assert sum(values) < len(y) ** 2 / 3
    assert work["factorisations"] < 12
    assert_certified(model, X, y)


@given(st.lists(st.integers(1, 5000), min_size=2, max_size=150))
def test_each_pair_is_in_one_batch_with_little_padding(class_sizes):
    pairs = np.column_stack(np.triu_indices(len(class_sizes), 1))
    sizes = np.sort(class_sizes)[pairs].sum(axis=1)
    each = batches.batches_of(sizes, pairs)
    assert sorted(np.concatenate(each)) == list(range(len(pairs)))
    for own in each:
        is_small = len(own) * sizes[own].max() ** 2 <= 2**19
        assert is_small or sizes[own].max() <= 2.5 * sizes[own].min()


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("C", [1e-4, 1, 1e3])
def test_a_pair_gets_the_same_answer_alone_as_in_a_batch(monkeypatch, kernel, C):
    """With the least C, rows outside a working set may bound the bias."""
    X, y = blobs(6, 90, features=3)
    kept = np.random.default_rng(0).random(len(y)) < (y + 3) / 8
    X, y = X[kept], y[kept]
    together = refdag.DAGSVM(C, kernel).fit(X, y)
    assert_certified(together, X, y)
    monkeypatch.setattr(batches, "_MOST_PROBLEMS", 1)
    alone = refdag.DAGSVM(C, kernel).fit(X, y).pairwise_decision_function(X)
    assert together.pairwise_decision_function(X) == pytest.approx(alone, abs=1e-5)


@pytest.mark.parametrize("rows_kept", [0, 5, 100])
def test_a_full_cache_costs_no_last_resort(monkeypatch, work, rows_kept):
    X, y = blobs(8, 150, features=40, spread=3)
    monkeypatch.setattr(solver, "_SMO_CACHE_BYTES", 4 * len(y) * rows_kept)
    assert_certified(refdag.DAGSVM().fit(X, y), X, y)
    assert work["last resorts"] <= 2  # of 28 pairs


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
