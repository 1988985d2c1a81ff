"""Model selection."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import refdag
from refdag import DAGSVM, CompressedDAGSVM, MaxWinsSVM, OneVsRestSVM, bounds, select
from refdag.estimators.splits import Grouping, make_splits
from tests.helpers import blobs

X, Y = blobs(4, 90, features=3, spread=2)


def test_errors_equal_separate_fits_on_the_same_folds():
    folds = list(StratifiedKFold(3).split(X, Y))
    kinds = {"dagsvm": DAGSVM, "max-wins": MaxWinsSVM, "1-v-r": OneVsRestSVM}
    kernels = ["rbf", {"kernel": "poly", "degree": 2, "coef0": 1}]
    found = select(
        X, Y, C=[10, 0.1], sigma=[1, 3], kernels=kernels, folds=folds, rules=list(kinds)
    )
    assert (found.C, len(found.kernels), found.grid_size) == ((0.1, 10), 3, 6)
    for rule, kind in kinds.items():
        expected = [
            [
                np.mean(cross_val_predict(kind(C, **k), X, Y, cv=folds) != Y)
                for C in found.C
            ]
            for k in found.kernels
        ]
        assert found.errors[rule] == pytest.approx(np.array(expected))
        assert type(found.fit(X, Y, rule)) is kind


def test_a_given_validation_set_and_abstentions():
    found = select(
        X[:200], Y[:200], C=[1], kernels=["linear"], validation=(X[200:], Y[200:])
    )
    model = DAGSVM(kernel="linear").fit(X[:200], Y[:200])
    assert found.best_error() == pytest.approx(1 - model.score(X[200:], Y[200:]))
    narrow = select(X[:200], Y[:200], C=[1, 2], gamma=1, validation=(X[200:], Y[200:]))
    assert (
        bounds.holdout_bound(narrow.fit(X[:200], Y[:200]), X[200:], Y[200:]).bits == 1
    )
    gate = model.predict_and_gate(X[200:]).filled(-1)
    assert found.best_error("and-gate") == np.mean(gate != Y[200:])


@pytest.mark.parametrize(("folds", "held_out"), [(None, 108), (5, 360)])
def test_the_splits_are_seeded_and_of_the_right_size(folds, held_out):
    one, other = (
        select(X, Y, C=1, folds=folds, n_jobs=n).errors["dagsvm"] for n in (1, 2)
    )
    assert np.array_equal(one, other)
    assert one * held_out == pytest.approx(np.round(one * held_out))


def test_the_bounds_are_told_the_size_of_the_grid():
    found = select(X, Y, C=[1, 10], gamma=[0.1, 1, 3])
    chosen, plain = found.fit(X, Y), DAGSVM(**found.best_params()).fit(X, Y)
    for bound in (bounds.ddag_bound, bounds.compression_bound):
        assert (
            bound(chosen).value == bound(plain, grid_size=6).value > bound(plain).value
        )
    assert found.fit(X, Y, estimator=CompressedDAGSVM()).fit_.record.candidates == 6
    assert select(X, Y, C=1).grid_size > 7  # the default ladder depends on the data
    assert "Best of 6" in str(found)


def test_a_candidate_without_a_solution_is_passed_over():
    found = select(X, Y, C=[1, np.inf], kernels=["linear"])
    assert np.isnan(found.errors["dagsvm"]).tolist() == [[False, True]]
    assert found.best_params() == {"kernel": "linear", "C": 1}
    with pytest.raises(refdag.SolverError, match="no candidate"):
        select(X, Y, C=np.inf, kernels=["linear"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"C": []}, "empty"),
        ({"C": [-1]}, "C must"),
        ({"gamma": [1], "sigma": [1]}, "not both"),
        ({"folds": 1}, "folds"),
        ({"rules": ["vote"]}, "rules"),
        ({"kernels": ["precomputed"]}, "on features"),
        ({"kernels": ["poly"], "gamma": [1, 2]}, "there is none"),
        ({"solver": "smo"}, "solver must"),
        ({"kernels": ["cubic"]}, "kernel must"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(ValueError, match=cause):
        select(X, Y, **options)


def test_validation_columns_are_not_read_by_position():
    frame = pd.DataFrame(X, columns=list("abc"))
    with pytest.raises(ValueError, match="columns of X"):
        select(frame, Y, validation=(frame[list("cba")], Y))


def test_the_grid_is_charged_unless_fit_got_every_row_that_select_saw():
    train, test = np.arange(240), np.arange(240, 360)
    for folds in ([(train, test)], None):
        found = select(X, Y, C=[1, 10], gamma=[0.1, 1], folds=folds)
        part = found.fit(X[train], Y[train])
        assert bounds.holdout_bound(part, X[test], Y[test]).bits == 2
    found = select(X[train], Y[train], C=[1, 10], gamma=[0.1, 1])
    whole = found.fit(X[train[::-1]], Y[train[::-1]])
    assert bounds.holdout_bound(whole, X[test], Y[test]).bits == 0


def test_the_and_gate_is_never_fitted_as_another_rule():
    found = select(X, Y, C=[1, 10], gamma=1)
    with pytest.raises(ValueError, match="predict_and_gate"):
        found.fit(X, Y, "and-gate")
    model = found.fit(X, Y, "and-gate", estimator=DAGSVM(degree=5))
    assert model.get_params() == DAGSVM(**found.best_params("and-gate")).get_params()


def test_validation_labels_must_be_classes():
    with pytest.raises(ValueError, match="continuous"):
        select(X, Y, C=1, gamma=1, validation=(X, Y + 0.5))


@pytest.mark.parametrize("metric", ["error", "balanced"])
def test_masks_serve_as_folds(metric):
    even = np.arange(len(Y)) % 2 == 0
    masks = [(even, ~even), (~even, even)]
    indices = [tuple(map(np.flatnonzero, fold)) for fold in masks]
    one, other = (
        select(X, Y, C=1, gamma=1, folds=folds, metric=metric).best_error()
        for folds in (masks, indices)
    )
    assert one == other


@pytest.mark.parametrize("folds", [None, 4])
def test_no_split_parts_a_group_or_trains_on_later_rows(folds):
    X, y = blobs(3, 40)
    codes = np.random.default_rng(0).integers(20, size=120)
    for name in ("groups", "time"):
        grouping = Grouping.of(120, **{name: codes})
        splits = make_splits(X, y, grouping, None, folds, 0)[2]
        assert len(splits) == (folds or 1)
        for train, test in splits:
            assert not set(codes[train]) & set(codes[test])
            assert name == "groups" or codes[train].max() < codes[test].min()
            assert len(test) == pytest.approx(30, abs=15)
        ours = refdag.select(X, y, C=1, gamma=1, folds=folds, **{name: codes})
        given = refdag.select(X, y, C=1, gamma=1, folds=splits)
        assert ours.best_error() == given.best_error()
        assert not refdag.bounds.compression_bound(ours.fit(X, y)).guaranteed
    with pytest.raises(ValueError, match="groups would have no effect"):
        refdag.select(X, y, validation=(X, y), groups=codes)


def test_a_choice_at_the_edge_of_the_grid_is_pointed_out():
    X, y = blobs(3, 40)
    selection = refdag.select(X, y, C=[1, 2, 3], gamma=[1, 2, 3], rules=["dagsvm"])

    def said(*best):
        errors = np.ones((3, 3))
        errors[tuple(np.transpose(best))] = 0
        return str(replace(selection, errors={"dagsvm": errors}))

    assert "C for dagsvm, 3, is at the edge of the grid: the largest" in said((1, 2))
    assert "gamma for dagsvm, 1, is at the edge of the grid: the small" in said((0, 1))
    assert "edge" not in said((1, 1)) + said((1, 0), (1, 1))
