"""The bounds on fitted models, and when they count as guarantees."""

import json
import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import load_digits

import refdag
from refdag import DAGSVM, CompressedDAGSVM, MaxWinsSVM, OneVsRestSVM, bounds
from tests.helpers import all_outputs, assert_certified, blobs, kernel_matrix


def test_theorem_1_where_every_node_separates(iris):
    model = DAGSVM(C=np.inf, gamma=1).fit(*iris)
    margins = [model.node(a, b).margin for a, b in combinations(range(3), 2)]
    bound = bounds.ddag_bound(model, delta=0.1)
    assert bound.value == bounds.theorem_1(
        margins, 150, 1, 0.1, bits=1
    )  # hard, not soft
    assert (bound.method, bound.R, bound.vacuous, bound.guaranteed) == (
        "Theorem 1",
        1,
        True,
        True,
    )
    assert bound.D_prime == pytest.approx(sum(g**-2 for g in margins))
    assert next(iter(bound.shares)) == (1, 2)
    assert sum(bound.shares.values()) == pytest.approx(1)
    assert (
        bound.at(bound.sample_size(0.5)) <= 0.5 < bound.at(bound.sample_size(0.5) - 1)
    )
    assert bounds.class_bound(model, 0).value == bounds.theorem_2(
        margins[:2], 150, bits=1
    )


def test_the_soft_form_where_a_node_does_not(iris):
    X, y = iris
    model, margins = DAGSVM(kernel="linear").fit(X, y), []
    for (a, b), f in all_outputs(model, X, X).items():
        node = model.node(a, b)
        w = (node.alpha * node.y) @ X[node.support]
        slack = np.maximum(0, 1 - np.append(f[y == a], -f[y == b]))
        margins.append((w @ w + slack @ slack / 25) ** -0.5)
    bound = bounds.ddag_bound(model, R=5)
    assert bound.value == pytest.approx(bounds.theorem_1(margins, 150, 50**0.5, bits=1))
    assert (bound.method, bound.not_separating) == (
        "Theorem 1, soft margins",
        ((1, 2),),
    )
    assert "misclassify training rows (1): 1/2" in str(bound)
    assert bounds.class_bound(model, 0, R=5).method == "Theorem 2"


@pytest.mark.parametrize("form", ["best", "hard", "soft"])
@pytest.mark.parametrize(
    ("params", "R"),
    [({}, None), ({"gamma": 0.02}, 0.9), ({"kernel": "linear", "scale": True}, 2.5)],
)
def test_a_printed_bound_can_be_recomputed_from_its_text(iris, form, params, R):
    model = DAGSVM(C=1e4, **params).fit(iris[0][:110], iris[1][:110])
    for bound in (
        bounds.ddag_bound(model, 0.01, R=R, grid_size=3, form=form),
        bounds.class_bound(model, 1, R=R, form=form),
    ):
        _, formula, rest = str(bound).split("\n  = ")
        formula = " ".join(formula.split()).replace("^", "**")
        by_hand = eval(formula, {"log2": np.log2, "e": np.e})
        assert by_hand == pytest.approx(float(rest.split()[0]), rel=1e-5)
        assert by_hand == pytest.approx(bound.value, rel=1e-5)


def test_the_bound_does_not_jump_where_the_last_node_comes_to_separate():
    X, y = load_digits(return_X_y=True)
    before, after = (
        DAGSVM(C, sigma=2).fit(X[:1000] / 16, y[:1000]) for C in (2.85, 2.9)
    )
    with pytest.raises(refdag.NotCoveredError, match="form='soft'"):
        bounds.ddag_bound(before, form="hard")
    assert bounds.ddag_bound(after, form="hard").value > 1e8
    best = bounds.ddag_bound(after)
    assert (best.form, best.not_separating) == ("soft", ())
    assert best.value == pytest.approx(bounds.ddag_bound(before).value, rel=0.01)
    with pytest.raises(ValueError, match="form must be"):
        bounds.ddag_bound(after, form="Soft")


def test_a_gaussian_kernel_allows_a_radius_below_1():
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    X = np.column_stack([np.cos(angles), np.sin(angles)])
    model = DAGSVM(sigma=2).fit(X, np.arange(40) % 2)
    bound = bounds.ddag_bound(model, R=np.sqrt(1 - np.exp(-1 / 2**2)))
    assert bound.guaranteed
    assert bound.value < bounds.ddag_bound(model).value
    least = np.sqrt(1 - kernel_matrix(model, X, X).mean())  # by symmetry
    assert least == bounds.ddag_bound(model, R=least).R
    with pytest.raises(ValueError, match="too small"):
        bounds.ddag_bound(model, R=0.99 * least)


def test_a_node_with_no_direction_has_a_finite_bound():
    model = DAGSVM(kernel="linear").fit([[1], [1], [1]], [0, 1, 1])
    assert model.node(0, 1).margin < 0
    assert 1 < bounds.ddag_bound(model).value < np.inf


def test_the_radius_of_the_training_rows_is_no_guarantee():
    X = np.array([[0, 0], [6, 0], [3, 1], [3, -4], [2, 2]]) + 100
    model = DAGSVM(kernel="linear").fit(X, [0, 1, 0, 1, 0])
    bound = bounds.ddag_bound(model)
    assert not bound.guaranteed
    assert "NOT A GUARANTEE" in str(bound)
    assert bounds.ddag_bound(model, R=4).guaranteed
    with pytest.raises(ValueError, match="too small"):
        bounds.ddag_bound(model, R=3)


def test_the_radius_is_that_of_the_smallest_ball():
    random = np.random.default_rng(0)
    sphere = random.normal(size=(400, 5))
    sphere /= np.linalg.norm(sphere, axis=1, keepdims=True)
    X = 50 + 3 * np.vstack([sphere[:100], sphere[100:] * random.random((300, 1))])
    bound = bounds.ddag_bound(DAGSVM(kernel="linear").fit(X, np.arange(400) % 2))
    assert pytest.approx(3, rel=1e-7) == bound.R


def test_settings_chosen_from_the_data_are_paid_for(iris):
    auto = DAGSVM().fit(*iris)
    fixed = DAGSVM(gamma=auto.gamma_).fit(*iris)
    for bound in (bounds.ddag_bound, bounds.compression_bound):
        assert bound(auto).value == pytest.approx(
            bound(fixed, delta=0.05 / 2**63).value
        )
        assert bound(fixed, grid_size=20).value == pytest.approx(
            bound(fixed, delta=0.0025).value
        )
    balanced = clone(fixed).set_params(class_weight="balanced").fit(*iris)
    assert bounds.compression_bound(balanced).bits == pytest.approx(
        np.log2(3 * 2 * 149 * 148 / 2)
    )
    assert bounds.ddag_bound(DAGSVM(gamma=1, scale=True).fit(*iris)).bits == 4 * 127 + 1


def test_sample_weights_withdraw_the_guarantee(iris):
    uneven = DAGSVM().fit(*iris, 1 + np.arange(150) % 2)
    assert not bounds.compression_bound(uneven).guaranteed
    assert not bounds.ddag_bound(DAGSVM(class_weight={0: 0}).fit(*iris)).guaranteed


def test_models_that_a_bound_does_not_cover(iris):
    rest = OneVsRestSVM().fit(*iris)
    assert bounds.report(rest).bounds == ()
    for bound in (bounds.ddag_bound, bounds.compression_bound):
        with pytest.raises(refdag.NotCoveredError, match="OneVsRestSVM"):
            bound(rest)
    for bound in (bounds.ddag_bound, bounds.compression_bound, bounds.report):
        with pytest.raises(refdag.NotFittedError):
            bound(DAGSVM())
        with pytest.raises(ValueError, match="delta"):
            bound(DAGSVM().fit(*iris), delta=1)
    with pytest.raises(refdag.NotCoveredError, match="as_dagsvm"):
        bounds.class_bound(MaxWinsSVM().fit(*iris), 0)
    with pytest.raises(refdag.NotCoveredError, match="compression_bound"):
        bounds.leave_one_out(CompressedDAGSVM().fit(*iris), *iris)


@st.composite
def pickers(draw):
    """A rule that picks rows, and rows for it, with twins and ties among them."""
    X, y = blobs(
        draw(st.integers(2, 4)),
        draw(st.integers(2, 12)),
        seed=draw(st.integers(0, 999)),
    )
    X = np.round(X * 2) / 2 if draw(st.booleans()) else X
    if draw(st.booleans()):  # constant; constant but for rounding; and but for one row
        k = np.arange(len(y))
        X = np.column_stack([X, 0 * k + 7, np.where(k % 3, 0.3, 0.1 + 0.2), k == 1])
    model = draw(
        st.sampled_from([DAGSVM(), CompressedDAGSVM(), CompressedDAGSVM(threshold=0.4)])
    )
    params = {
        "C": draw(st.sampled_from([0.01, 1, 100])),
        "kernel": draw(st.sampled_from(["rbf", "linear", "poly"])),
        "scale": draw(st.booleans()),
    }
    return clone(model).set_params(gamma=0.5, **params), X, y


@given(pickers(), st.randoms())
def test_removing_unpicked_rows_changes_neither_the_pick_nor_the_model(picker, random):
    model, X, y = picker
    picked = set(model.fit(X, y).fit_.record.picked)
    kept = [i for i in range(len(y)) if i in picked or random.random() < 0.4]
    random.shuffle(kept)
    smaller = clone(model).fit(X[kept], y[kept])

    def values(rows):
        return sorted((*X[i].round(9) + 0.0, y[i]) for i in rows)

    assert values(np.array(kept)[smaller.fit_.record.picked]) == values(picked)
    assert smaller.pairwise_decision_function(X) == pytest.approx(
        model.pairwise_decision_function(X), abs=1e-5
    )


@given(pickers())
def test_every_misclassified_training_row_is_picked(picker):
    model, X, y = picker
    wrong = model.fit(X, y).predict_and_gate(X).filled(-1) != y
    assert set(np.flatnonzero(wrong)) <= set(model.fit_.record.picked)
    assert bounds.compression_bound(model).k == len(model.fit_.record.picked)


def test_the_compressed_model_is_the_exact_one_of_its_picked_rows():
    X, y = blobs(5, 150, spread=0.3)
    model = CompressedDAGSVM(C=10, gamma=0.5, threshold=0.2).fit(X, y)
    picked = np.isin(np.arange(len(y)), model.picked_)
    assert_certified(model, X, y, picked * 1.0)
    for (a, b), f in all_outputs(model, X, X).items():
        own, margins = (y == a) | (y == b), np.where(y == a, f, -f)
        assert margins[own & ~picked].min() > 0.2
        assert model.node(a, b).least_output == pytest.approx(margins[own].min())
    ordinary = DAGSVM(C=10, gamma=0.5).fit(X, y)
    assert (
        bounds.compression_bound(model).value < bounds.compression_bound(ordinary).value
    )
    full = CompressedDAGSVM(C=10, gamma=0.5, threshold=1).fit(X, y)
    assert np.array_equal(full.decision_function(X), ordinary.decision_function(X))


@pytest.mark.parametrize("threshold", [-0.1, 1.5, "low"])
def test_bad_thresholds(iris, threshold):
    with pytest.raises(ValueError, match="threshold"):
        CompressedDAGSVM(threshold=threshold).fit(*iris)


@settings(max_examples=30)
@given(
    st.sampled_from([DAGSVM(), DAGSVM(class_order=[1, 3, 0, 2]), MaxWinsSVM()]),
    st.sampled_from(["rbf", "linear"]),
    st.sampled_from([0.05, 1, 100]),
    st.integers(0, 999),
)
def test_leave_one_out_equals_brute_force(model, kernel, C, seed):
    X, y = blobs(3, 6, spread=1.5, seed=seed)
    X, y = (
        np.vstack([X, X[:3], [[0, 0]]]),
        np.append(y, [*y[:3], 3]),
    )  # twins; a lone row
    weights = np.random.default_rng(seed).choice([0.5, 1, 2], len(y))
    model = clone(model).set_params(kernel=kernel, C=C, gamma=0.7)
    others = 1 - np.eye(len(y))
    expected = [
        clone(model).fit(X, y, weights * w).predict(X[[i]])[0]
        for i, w in enumerate(others)
    ]
    assert (
        bounds.leave_one_out(model.fit(X, y, weights), X, y, weights).tolist()
        == expected
    )


def test_leave_one_out_on_larger_and_precomputed_problems():
    X, y = blobs(3, 40, features=5, spread=2)
    model = DAGSVM(gamma=0.3, C=10).fit(X, y)
    expected = [
        clone(model).fit(np.delete(X, i, 0), np.delete(y, i)).predict(X[[i]])[0]
        for i in range(len(y))
    ]
    assert bounds.leave_one_out(model, X, y).tolist() == expected
    K = kernel_matrix(model, X, X)
    assert (
        bounds.leave_one_out(DAGSVM(10, "precomputed").fit(K, y), K, y).tolist()
        == expected
    )


def test_leave_one_out_needs_the_training_rows(iris):
    X, y = iris
    model = DAGSVM().fit(X, y)
    for rows, labels in ((X[1:], y[1:]), (X * 1.01, y), (X, y[::-1])):
        with pytest.raises(ValueError, match="of the fit"):
            bounds.leave_one_out(model, rows, labels)


def test_the_report_as_text_and_as_data(iris):
    X, y = iris
    model = DAGSVM(kernel="linear").fit(X[::2], y[::2])
    report = bounds.report(model, holdout=(X[1::2], y[1::2]), training=(X[::2], y[::2]))
    data = json.loads(json.dumps(report.as_data()))
    assert [b["guaranteed"] for b in data["bounds"]] == [False, True, True]
    assert data["bounds"][1]["value"] == bounds.compression_bound(model).value
    assert all(b["assumptions"] for b in data["bounds"])
    assert list(data["classes"]) == ["0", "1", "2"]
    for words in (
        "Theorem 1",
        "Theorem 2",
        "compression",
        "holdout",
        "leave-one-out",
        "not a guarantee",
        "least of the 2 guarantees, the confidence is 90 %",
    ):
        assert words in str(report)


def test_theorem_2_as_printed_fails_for_a_class_inside_the_list():
    """The counter-example of bounds/README.md, with a tag for each of 60 rows."""
    u = np.repeat([[1, 0], [0, 1], [-1, 0]], 20, axis=0)
    phi, y = np.hstack([u, np.eye(60)]) / 2**0.5, np.repeat(list("abc"), 20)
    seen = np.arange(60) % 2 == 0
    planes = {
        ("a", "b"): (np.r_[1, -1, np.zeros(60)] / 2**0.5, 0),
        ("b", "c"): (np.r_[1, 1, np.zeros(60)] / 2**0.5, 0),
        ("a", "c"): (np.r_[0, 0, seen & (y == "a")], 0.1),
    }
    dag = refdag.DDAG("abc", lambda p, q, X: X @ planes[p, q][0] - planes[p, q][1])
    assert (dag.predict(phi[seen]) == y[seen]).all()
    for pair in (("a", "b"), ("b", "c")):
        own = phi[np.isin(y, pair)] @ planes[pair][0]
        assert np.abs(own) == pytest.approx(0.5)
    claimed = dag.predict(phi[~seen]) == "b"
    assert np.mean(claimed != (y[~seen] == "b")) == pytest.approx(1 / 3)
    assert bounds.theorem_2([0.5, 0.5], 10**7) == pytest.approx(0.071, abs=5e-4)


def test_the_price_of_balanced_weights_spends_no_more_than_delta():
    m, spent = 12, 0
    for n in range(2, m + 1):
        model = DAGSVM(gamma=1, class_weight="balanced")
        model.fit(np.arange(m)[:, None], np.arange(m) % n)
        spent += math.comb(m - 1, n - 1) / 2 ** bounds.compression_bound(model).bits
    assert spent == pytest.approx(1 - 1 / m)


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.54625, "0.547"), (0.546, "0.546"), (0.9991, "1"), (38496.2, "38,497")],
)
def test_a_printed_bound_is_rounded_up(iris, value, text):
    bound = replace(bounds.compression_bound(DAGSVM().fit(*iris)), value=value)
    assert f"at most {text}," in str(bound)
    assert f" {text} |" in str(bounds.Report((bound,), {}, None))


def test_a_report_refuses_what_it_would_not_use(iris):
    with pytest.raises(refdag.NotCoveredError, match="leave_one_out"):
        bounds.report(CompressedDAGSVM().fit(*iris), training=iris)
    with pytest.raises(refdag.NotCoveredError, match="R is for Theorems"):
        bounds.report(MaxWinsSVM().fit(*iris), R=2)


def test_results_print_on_any_console(iris):
    model = DAGSVM().fit(*iris)
    results = bounds.report(model, holdout=iris), refdag.select(*iris, C=1), model
    assert "".join(map(str, (*results, model.node(0, 1).certificate))).isascii()


@pytest.mark.parametrize("C", [1, np.inf])
def test_a_margin_means_one_thing(iris, C):
    model = DAGSVM(C, gamma=1).fit(*iris)
    bound = bounds.ddag_bound(model)
    assert bound.margins == {pair: model.node(*pair).margin for pair in bound.margins}
    assert bounds.theorem_1(**bound.terms) == bound.value
    own = bound.margins, bound.m, bound.R
    if bound.not_separating:
        with pytest.raises(ValueError, match="bound.terms"):
            bounds.theorem_1(*own)
    else:
        assert bounds.theorem_1(*own, bits=bound.bits) == bound.value
