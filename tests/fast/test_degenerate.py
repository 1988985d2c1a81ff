"""Problems on which an SVM solver can crawl. Work is counted, and never timed."""

import numpy as np
import pytest

import refdag
from refdag._support import linalg
from refdag.fast.solving import reduced_qp
from tests.helpers import assert_certified, blobs


def weak(n, d, share, shift=0.3):
    random = np.random.default_rng(0)
    y = random.random(n) < share
    return random.normal(size=(n, d)) + shift * y[:, None], y


def noisy(n):
    X, noise = np.random.default_rng(0).normal(size=(2, n))
    return X[:, None], X + noise / 2 > 0


@pytest.mark.parametrize(
    ("sample", "params", "factorisations", "steps"),
    [
        (weak(2000, 10, 0.02), {"kernel": "linear"}, 5, 200),
        (weak(2000, 4, 0.3), {"kernel": "linear", "C": 1000}, 60, 10_000),
        (weak(2000, 2, 0.1), {}, 40, 10_000),
        (
            weak(1500, 2, 0.2, shift=0),
            {"kernel": "poly", "coef0": 1, "C": 100},
            40,
            10_000,
        ),
        (noisy(1500), {"gamma": 1000}, 40, 10_000),
    ],
    ids=["rare class", "large C", "weak signal", "low rank", "narrow"],
)
def test_few_factorisations_and_a_few_steps_a_row(
    sample, params, factorisations, steps, work
):
    model = refdag.DAGSVM(**params).fit(*sample)
    assert work["factorisations"] <= factorisations
    assert work["steps"] <= steps
    assert_certified(model, *sample)


def test_few_of_many_small_pairs_need_the_active_set_method(work):
    X, y = blobs(60, 8, features=10)
    model = refdag.DAGSVM().fit(X, y)
    assert work["factorisations"] < 0.02 * len(model.model_.nodes)


def test_multipliers_that_grow_without_end_beside_a_row_of_zeros():
    X = np.array([[0], [0.75], [-0.5], [0.25]])
    for y in ([1, -1, -1, 1], [1, 1, 1, -1], [-1, 1, 1, 1]):
        with pytest.raises(refdag.SolverError, match="not separable"):
            refdag.solve(X @ X.T, y, np.inf, screen=False)


@pytest.mark.slow
def test_threads_within_one_large_pair_change_no_bit(monkeypatch):
    monkeypatch.setattr(linalg, "AT_ONCE", 600)
    X, y = blobs(2, 1100, features=10, spread=3)
    alone, shared = (refdag.DAGSVM(10, gamma=0.1, n_jobs=n).fit(X, y) for n in (1, 2))
    assert np.sum(alone.node(0, 1).alpha < 10) > 1600
    assert np.array_equal(alone.node(0, 1).alpha, shared.node(0, 1).alpha)
    assert_certified(shared, X, y)


def test_rows_of_zeros_in_a_tiny_box():
    answer = refdag.solve(np.zeros((2, 2)), [-1, 1], [1e-9, 1e-5], screen=False)
    assert answer.alpha.tolist() == [1e-9, 1e-9]


def test_a_singular_face_does_not_end_the_search(monkeypatch):
    def singular(*_):
        raise np.linalg.LinAlgError

    X, y = weak(90, 2, 0.5)
    K, y = X @ X.T, np.where(y, 1, -1)
    monkeypatch.setattr(reduced_qp, "_newton_point", singular)
    answer = refdag.solve(K, y, 10)
    assert refdag.certify(K, y, 10, answer.alpha, answer.bias).optimal
