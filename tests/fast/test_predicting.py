"""Batched and low-precision evaluation, against a plain walk in float64."""

import pickle
import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from refdag import DAGSVM, MaxWinsSVM, OneVsRestSVM
from refdag.estimators import evaluator
from refdag.fast.expansion import Expansion
from refdag.fast.predicting import predictor
from refdag.fast.predicting.class_sums import ClassSums
from refdag.testing import class_orders
from tests.helpers import all_outputs, blobs, output, plain_walk


@pytest.fixture(params=["paths", "all values"])
def route(request, monkeypatch):
    monkeypatch.setattr(
        predictor, "_VALUES_FOR_PATHS", 0 if request.param == "paths" else np.inf
    )
    monkeypatch.setattr(evaluator, "_BATCH_ROWS", 150)


def near_boundaries(model, X, seed=0):
    """Points from 1e-3 down to 1e-9 of a step away from a change of class."""
    random = np.random.default_rng(seed)
    a, b = (X[random.integers(len(X), size=150)] for _ in range(2))
    rule, found = model.fit_.rule, []

    def plain(Z):
        return rule.choose(model.model_, model.model_.outputs(Z))

    a, b = a[plain(a) != plain(b)], b[plain(a) != plain(b)]
    for step in range(30):
        middle = (a + b) / 2
        same = (plain(middle) == plain(a))[:, None]
        a, b = np.where(same, middle, a), np.where(same, b, middle)
        if step in (10, 17, 23, 29):
            found += [a, b]
    return np.vstack(found)


def assert_follows_plain_walk(model, X, Z):
    outputs = all_outputs(model, X, Z)
    labels = model.predict(Z)
    path = model.decision_path(Z)
    costs = model.kernel_evaluations(Z)
    for row in range(len(Z)):
        winner, tested = plain_walk(model.class_order_, outputs, row)
        assert labels[row] == winner
        assert list(zip(path.first[row], path.last[row], strict=True)) == tested
        assert costs[row] == len(
            {i for pair in tested for i in model.node(*pair).support}
        )
        values = [
            outputs[a, b][row] if a < b else -outputs[b, a][row] for a, b in tested
        ]
        assert path.value[row] == pytest.approx(values, abs=1e-8)
    assert model.predict(Z[:1])[0] == labels[0]
    assert np.array_equal(model.dag_.predict(Z), labels)


@settings(max_examples=25)
@given(
    class_orders(max_classes=7),
    st.sampled_from(["rbf", "poly", "linear"]),
    st.integers(0, 99),
)
def test_the_dag_equals_a_plain_walk(route, order, kernel, seed):
    X, y = blobs(len(order), 12, spread=2, seed=seed)
    model = DAGSVM(C=3, kernel=kernel, coef0=1, class_order=order).fit(X, y)
    assert_follows_plain_walk(model, X, blobs(4, 50, spread=2, seed=seed + 1)[0])


@pytest.mark.parametrize(("kernel", "rows"), [("rbf", 400), ("poly", 30)])
def test_the_dag_at_its_boundaries(route, kernel, rows):
    X, y = blobs(4, rows, spread=3)
    model = DAGSVM(kernel=kernel, class_order=[2, 0, 3, 1]).fit(X, y)
    assert_follows_plain_walk(model, X, near_boundaries(model, X))


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
def test_votes_equal_a_plain_count(kernel):
    X, y = blobs(6, 20, spread=3)
    model = MaxWinsSVM(kernel=kernel).fit(X, y)
    Z = np.vstack([near_boundaries(model, X), blobs(4, 500, spread=2)[0]])
    votes = np.zeros((len(Z), 6), dtype=int)
    for (a, b), f in all_outputs(model, X, Z).items():
        votes[np.arange(len(Z)), np.where(f >= 0, a, b)] += 1
    assert np.array_equal(model.predict(Z), votes.argmax(axis=1))
    gate = model.predict_and_gate(Z)
    assert gate.mask.any()
    assert np.array_equal(gate.mask, votes.max(axis=1) < 5)
    assert np.array_equal(gate.compressed(), votes.argmax(axis=1)[~gate.mask])
    assert (model.kernel_evaluations(Z) == len(model.support_)).all()


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
def test_one_vs_rest_equals_a_plain_argmax(kernel):
    X, y = blobs(4, 40, features=6)  # in the plane, two machines would tie at w = 0
    model = OneVsRestSVM(kernel=kernel).fit(X, y)
    Z = near_boundaries(model, X)
    outputs = [output(model, model.node(c), X, Z) for c in range(4)]
    assert np.array_equal(model.predict(Z), np.argmax(outputs, axis=0))


@settings(max_examples=40)
@given(
    st.sampled_from(["rbf", "poly"]),
    st.integers(-3, 3),
    st.integers(-8, 2),
    st.sampled_from([1, 30]),
)
def test_the_float32_error_bound_holds(kernel, log_gamma, log_scale, features):
    X, y = blobs(3, 15, features)
    model = (
        DAGSVM(10, kernel, gamma=10.0**log_gamma / (1 if kernel == "rbf" else 1e4))
        .fit(X, y)
        .model_
    )
    Z = np.vstack([X, X * 10.0**log_scale])
    sums = ClassSums(
        model, Expansion(model.kernel, model.vectors), (0, 1, 2), np.float32
    )
    left, relative, absolute = sums.operands(Z)
    H = [sums.of(left, c).astype(float) for c in range(3)]
    for (a, b), exact in zip(
        combinations(range(3), 2), model.outputs(Z).T, strict=True
    ):
        error = np.abs(H[a][:, b] - H[b][:, a] + sums.bias[a, b] - exact)
        claimed = np.isfinite(relative)  # elsewhere no output counts as sure
        bound = relative[claimed] * (H[a][:, b] + H[b][:, a])[claimed]
        bound += absolute[claimed] * sums.reach[a, b] + sums.floor[a, b]
        assert claimed.any()
        assert (error[claimed] <= bound).all()


@pytest.mark.parametrize("kind", [DAGSVM, MaxWinsSVM, OneVsRestSVM])
@pytest.mark.parametrize(
    "params",
    [
        {"C": 1e-44},
        {"C": 1e-300},
        {"C": 1e-37, "gamma": 20},
        {"C": 1e-25, "kernel": "poly", "gamma": 1e-7},
    ],
)
def test_multipliers_and_terms_below_the_range_of_float32(kind, params):
    model = kind(**params).fit(*blobs(4, 30))
    Z = blobs(4, 750, spread=2)[0]
    expected = model.fit_.rule.choose(model.model_, model.model_.outputs(Z))
    assert np.array_equal(model.predict(Z), expected)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("labels", [["a", "b"], ["b", "a"]])
@pytest.mark.parametrize("rows", [1, 40])
def test_an_exact_tie_goes_to_the_class_that_sorts_first(kernel, labels, rows):
    for model in (DAGSVM(class_order=labels), MaxWinsSVM(), OneVsRestSVM()):
        model.set_params(kernel=kernel, C=100).fit([[-3], [3]], labels)
        assert set(model.predict(np.zeros((rows, 1)))) == {"a"}


def test_predicting_leaves_no_trace():
    X, y = blobs()
    model = DAGSVM().fit(X, y)
    before = pickle.dumps(model)
    for method in (model.predict, model.decision_function, model.kernel_evaluations):
        method(X)
    assert pickle.dumps(model) == before


def test_memory_does_not_grow_with_rows_times_vectors():
    model = DAGSVM(n_jobs=1).fit(*blobs(3, 200, spread=4))
    Z = np.zeros((200_000, 2), dtype=np.uint8)
    tracemalloc.start()
    model.predict(Z)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(Z) * len(model.support_) * 8 / 20


def test_ties_that_only_rounding_would_break():
    Z = blobs(rows=20)[0]
    xor = np.array([[0, 0], [1, 1], [0, 1], [1, 0]]) * 0.3
    assert set(DAGSVM(kernel="linear").fit(xor, [0, 0, 1, 1]).predict(Z)) == {0}
    # Three classes about one centre: no line helps any, so every machine gives -1.
    star = np.array([[1, 0], [0.5, 0.9], [-0.5, 0.9]]) * 0.7
    model = OneVsRestSVM(kernel="linear").fit(np.vstack([star, -star]), [0, 1, 2] * 2)
    assert (
        set(model.predict(Z)) == set(model.decision_function(Z).argmax(axis=1)) == {0}
    )
