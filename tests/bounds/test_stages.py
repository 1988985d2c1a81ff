"""The two-stage guarantee and the disagreement bound."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import binom
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import refdag
from refdag import DAGSVM, bounds
from refdag.bounds import clopper_pearson, guarantee, two_stage_bound
from tests.helpers import blobs

X, Y = blobs(3, 100, features=3)
NEW, NEW_Y = X + 0.01, Y


def worst_failure_rate(bound, n=40):
    """Against a second model whose error is chosen after the first's count is seen."""
    table = [np.array([bound(a, b, n) for b in range(n - a + 1)]) for a in range(n + 1)]
    rates = []
    for p in np.linspace(0.01, 0.6, 30):
        chances = []
        for early, values in enumerate(table):
            q = (values - p) / (1 - p) + 1e-9  # just enough to break each value
            late = np.arange(len(values))
            broken = binom.cdf(late, n - early, np.clip(q, 0, 1)) * (q < 1)
            chances.append(broken.max())
        rates.append(binom.pmf(np.arange(n + 1), n, p) @ chances)
    return max(rates)


@pytest.mark.slow
def test_the_formula_holds_against_the_worst_second_model_and_the_sum_does_not():
    assert 0.02 < worst_failure_rate(two_stage_bound) <= 0.05
    assert worst_failure_rate(lambda a, b, n: clopper_pearson(a + b, n)) > 0.08


def test_the_second_fit_sees_the_first_rows_and_the_mistakes_alone():
    calls = []

    def learner(rows, labels):
        calls.append((rows, DAGSVM().fit(rows, labels)))
        return calls[-1][1]

    bound = guarantee(learner, X, Y, seed=3)
    (first, h0), (second, h1) = calls
    held = ~(X[:, None] == first).all(axis=2).any(axis=1)
    wrong = held & (h0.predict(X) != Y)
    assert (len(first), bound.m, bound.errors[0]) == (240, 60, wrong.sum())
    assert np.array_equal(second, X[bound.rows])
    assert sorted(bound.rows) == np.flatnonzero(~held | wrong).tolist()
    late = held & ~wrong & (h1.predict(X) != Y)
    assert bound.value == two_stage_bound(wrong.sum(), late.sum(), 60)
    for c in range(3):
        counts = [np.sum(rows & (c == Y)) for rows in (wrong, late, held)]
        assert bound.by_class[c].value == pytest.approx(
            two_stage_bound(*counts, 0.05 / 3)
        )


@pytest.mark.parametrize(
    ("estimator", "rows"),
    [
        (DAGSVM(), pd.DataFrame(X, columns=list("uvw"), index=np.arange(300)[::-1])),
        (DAGSVM(), sparse.coo_array(X)),
        (DAGSVM(), X.tolist()),
        (refdag.OneVsRestSVM(), X),
        (refdag.DDAGClassifier(LogisticRegression()), X),
        (make_pipeline(StandardScaler(), SVC()), X),
        (make_pipeline(CountVectorizer(), MultinomialNB()), [f"no{c} x" for c in Y]),
        (DAGSVM(kernel="precomputed"), X @ X.T),
        (SVC(kernel="precomputed"), X @ X.T),
    ],
)
def test_any_classifier_and_any_rows(estimator, rows):
    bound = guarantee(estimator, rows, pd.Series(Y, index=np.arange(300) + 7))
    assert bound.guaranteed
    assert sum(bound.errors) / 60 < bound.value < 2 / 3  # which guessing would give
    assert not hasattr(estimator, "classes_")


@pytest.mark.parametrize("classes", [2, 3])
def test_a_class_outside_the_first_stage(classes):
    y = Y % (classes - 1)
    y[np.random.default_rng(0).permutation(300)[0]] = 9
    order = sorted(set(y), reverse=True)
    bound = guarantee(DAGSVM(class_order=order), X, y)
    assert bound.model.class_order_.tolist() == order
    assert bound.by_class[9].value == 1
    assert bound.value < 1


def test_the_bound_is_saved_and_covers_one_rule():
    bound = guarantee(DAGSVM(), X, np.array(list("abc"))[Y], delta=0.01)
    refdag.save(bound.model, "m")
    model = refdag.load("m")
    report = bounds.report(model)
    assert report.quoted == report.guarantee == bound
    assert bound.sentence in str(report)
    assert report.assessment.error == pytest.approx(bound.errors[0] / 60)
    assert [b.guaranteed for b in report.bounds] == [False, False, True]
    assert bounds.report(model.as_dagsvm()).guarantee == bound
    for other in (model.as_max_wins(), model.as_dagsvm("cab"), model.fit(X, Y)):
        assert bounds.report(other).guarantee is None
    with pytest.raises(refdag.NotCoveredError, match="no fair sample"):
        bounds.leave_one_out(bound.model, X, Y)


def test_a_larger_test_set_is_quoted_in_its_place_even_if_it_is_worse():
    model = guarantee(DAGSVM(), X, Y).model
    assert bounds.report(model, holdout=(NEW, Y[::-1])).quoted.method == "holdout"
    assert bounds.report(model, holdout=(NEW[:50], Y[:50])).quoted.method == "two-stage"
    assert "were not used" in str(bounds.report(model, holdout=(X, Y)))


@pytest.mark.parametrize(
    ("estimator", "rows", "cause"),
    [
        (DAGSVM, 300, "brackets"),
        (lambda X, y: None, 300, "must return a fitted model"),
        (DAGSVM(), 2, "too few"),
    ],
)
def test_what_cannot_be_guaranteed(estimator, rows, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        guarantee(estimator, X[:rows], Y[:rows])


@pytest.mark.parametrize("make", [DAGSVM, LogisticRegression])
def test_disagreement_is_a_twins_holdout_bound_plus_their_difference(make):
    model, rows = make().fit(X, Y), np.random.default_rng(0).permutation(300)
    twin = make().fit(X[rows[60:]], Y[rows[60:]])
    differing = np.sum(twin.predict(NEW) != model.predict(NEW))
    held = bounds.holdout_bound(twin, X[rows[:60]], Y[rows[:60]], 0.025)
    bound = bounds.disagreement_bound(model, X, Y, NEW)
    assert bound.value == held.value + clopper_pearson(differing, 300, 0.025)
    assert bound.guaranteed
    assert not bounds.disagreement_bound(model, X, Y, X).guaranteed


def test_disagreement_pays_for_tuning_and_knows_training_rows():
    model = refdag.select(X, Y, C=[1, 10], gamma=[0.1, 1]).fit(X, Y)
    assert bounds.disagreement_bound(model, X, Y, NEW).bits == 2
    assert not bounds.disagreement_bound(model, X, Y, X[:99]).guaranteed


@pytest.mark.parametrize("kind", [DAGSVM, refdag.OneVsRestSVM, refdag.CompressedDAGSVM])
def test_the_training_errors_are_known_from_the_support_vectors(kind):
    rows, y = X.round(), np.where(np.arange(300) < 2, 3, Y)
    model = kind(scale=True).fit(rows, y)
    found = bounds.report(model).assessment
    assert np.array_equal(
        found.confusion[:, :3],
        pd.crosstab(y, model.predict(rows)).reindex(columns=range(3)),
    )
    assert found.never_predicted == [3]
    assert found.baseline == pytest.approx(1 - np.bincount(y).max() / 300)
    assert "never predicts '3'" in str(bounds.report(model))


def test_a_foreign_model_gets_advice_that_works():
    for model, advice in (
        (SVC().fit(X, Y), "same C, kernel and gamma"),
        (make_pipeline(StandardScaler(), DAGSVM()).fit(X, Y), "scale=True"),
    ):
        for call in (bounds.ddag_bound, bounds.compression_bound, bounds.report):
            with pytest.raises(refdag.NotCoveredError, match=f"guarantee.*{advice}"):
                call(model)
        with pytest.raises(TypeError, match="joblib.dump"):
            refdag.save(model, "m")
        errors = np.sum(model.predict(NEW) != NEW_Y)
        assert bounds.holdout_bound(model, NEW, NEW_Y).errors == errors
