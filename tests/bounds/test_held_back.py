"""The guarantee and the disagreement bound."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import binomtest
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import refdag
from refdag import DAGSVM, bounds
from refdag._support.text import upper_percent
from refdag.bounds import clopper_pearson, guarantee
from tests.helpers import blobs

X, Y = blobs(3, 100, features=3)
NEW, NEW_Y = X + 0.01, Y
DAYS = np.random.default_rng(0).permutation(300) // 7


def noisy(rows, features, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, features))
    return X, (X[:, 0] > 0) ^ (random.random(rows) < 0.2)


def held_back(bound, rows=300):
    return np.delete(np.arange(rows), bound.rows)


def test_one_fit_and_the_binomial_bound_on_the_other_rows():
    calls = []

    def learner(rows, labels):
        calls.append(rows)
        return DAGSVM().fit(rows, labels)

    bound = guarantee(learner, X, Y, seed=3)
    assert np.array_equal(calls, [X[bound.rows]])
    held = held_back(bound)
    wrong = bound.model.predict(X[held]) != Y[held]
    assert (bound.errors, bound.m) == (wrong.sum(), 60)
    assert bound.value == clopper_pearson(wrong.sum(), 60)
    for c in range(3):
        own = wrong[Y[held] == c]
        expected = clopper_pearson(own.sum(), len(own), 0.05 / 3)
        assert bound.by_class[c].value == pytest.approx(expected)
    again = bounds.holdout_bound(bound.model, X[held], Y[held])
    assert (again.value, again.guaranteed) == (bound.value, True)


@pytest.mark.parametrize(
    ("rows", "holdout", "held"),
    [
        (300, None, 60),
        (15_000, None, 2000),
        (30_000, None, 3000),
        (300, 0.5, 150),
        (300, 7, 7),
    ],
)
def test_how_many_rows_are_held_back(rows, holdout, held):
    assert guarantee(DummyClassifier(), *noisy(rows, 1), holdout=holdout).m == held


def test_the_bound_on_the_surest_rows():
    bound = guarantee(DAGSVM(), X, Y, holdout=70)
    held = held_back(bound)
    margins = bound.model.margins(X[held])
    wrong = (bound.model.predict(X[held]) != Y[held])[np.argsort(-margins)]
    assert list(bound.by_coverage) == [0.99, 0.95, 0.9, 0.8, 0.5]
    for each, k in zip(bound.by_coverage.values(), [69, 66, 63, 56, 35], strict=True):
        assert each.value == pytest.approx(clopper_pearson(wrong[:k].sum(), k, 0.01))
        assert (np.sum(margins > each.threshold), each.share) == (k, k / 70)
    assert "on the 90 % of rows that the model is surest of" in (
        bound.by_coverage[0.9].sentence
    )


def test_tied_margins_stay_on_one_side_of_a_threshold():
    rows = X[:, :1].round()
    bound = guarantee(DAGSVM(), rows, Y, independent=True)
    held = rows[held_back(bound)]
    alone = np.concatenate([bound.model.margins([row]) for row in held])
    for each in bound.by_coverage.values():
        assert np.sum(alone * (1 + 1e-12) > each.threshold) == each.m


def test_a_model_without_a_boundary_is_sure_of_every_row_alike():
    y = np.arange(50) % 5 == 0
    bound = guarantee(DAGSVM(kernel="linear"), np.zeros((50, 1)), y, independent=True)
    refdag.save(bound.model, "m")
    assert bounds.report(refdag.load("m")).quoted == bound


def test_whole_groups_are_held_back_and_one_row_of_each_counts():
    groups, given = pd.Series(np.arange(300) ** 2 // 2000).map("g{}".format), []

    def learner(X, y, groups):
        given.extend(groups)
        return DAGSVM().fit(X, y)

    bound = guarantee(learner, X, Y, groups=groups)
    held = groups[held_back(bound)]
    assert given == groups[bound.rows].tolist()
    assert not set(given) & set(held)
    assert bound.m == held.nunique() == round(groups.nunique() / 5)
    assert "a random row of a new group" in bound.sentence
    assert "More groups would tighten it" in str(bound)
    for c, each in bound.by_class.items():
        assert each.m == held[Y[held.index] == c].nunique()
    report = bounds.report(bound.model)
    assert report.assessment.confusion.sum() == len(held)
    assert [b.guaranteed for b in report.bounds] == [False, False, True]
    assert not bounds.holdout_bound(bound.model, NEW, Y).guaranteed
    assert bounds.holdout_bound(bound.model, NEW, Y, groups=groups).guaranteed
    assert not guarantee(bound.model, X, Y).guaranteed


@pytest.mark.parametrize(
    "time",
    [
        DAYS,
        np.datetime64("2020-01-01") + DAYS,
        pd.Series(pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(DAYS, "D")),
        pd.to_datetime(DAYS, unit="D").strftime("%d/%m/%Y"),
        pd.to_datetime(DAYS, unit="D").strftime("%m/%d/%y 9:30").tolist(),
        pd.to_datetime(DAYS, unit="D").strftime("%b %d, %Y"),
    ],
)
def test_the_latest_rows_are_held_back_and_give_an_estimate(time):
    def learner(X, y, time):
        assert len(time) == len(y)
        return DAGSVM().fit(X, y)

    bound = guarantee(learner, X, Y, time=time)
    assert np.array_equal(bound.rows, np.flatnonzero(DAYS < 34))
    assert (bound.guaranteed, bound.m) == (False, 62)
    assert bound.sentence.startswith("An estimate")
    assert f"latest 62 rows is {100 * bound.errors / 62:.3g} %" in bound.sentence


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, "words"])
def test_a_table_pasted_three_times(form):
    rows, y = noisy(300, 10)
    rows, y, model = np.tile(rows, (3, 1)), np.tile(y, 3), DAGSVM(100, scale=True)
    if form == "words":
        rows = pd.DataFrame(rows).map("n{}".format)
        model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), SVC())
    else:
        rows = form(rows)
    bound = guarantee(model, rows, y)
    trusting = guarantee(model, rows, y, independent=True)
    assert trusting.value < 0.2 < bound.value  # no model errs on less than a fifth
    assert bound.m == 300 - len(set(bound.rows % 300))
    for words in (upper_percent(trusting.value), "Drop any copies", "independent=True"):
        assert words in str(bound)
    assert "copies" not in str(trusting)


def test_with_groups_a_copy_counts_in_the_first_that_has_it():
    model = DAGSVM(kernel="linear").fit([[0], [10]], ["a", "b"])
    rows, groups = [[1], [1], [1], [0], [2], [9]], list("ppqrrs")
    bound = bounds.holdout_bound(model, rows, list("aabaab"), groups=groups)
    assert bound.counts == (1, 4, 0, 3)


class Memory:
    """A classifier of no library, which goes on from what it knows."""

    def __init__(self):
        self.known = {}

    def fit(self, X, y):
        self.known |= dict(zip(map(tuple, X), y, strict=True))
        return self

    def predict(self, X):
        return [self.known.get(tuple(x), 0) for x in X]


@pytest.mark.parametrize(
    "estimator",
    [
        FrozenEstimator(SVC().fit(X, Y)),
        make_pipeline(FrozenEstimator(StandardScaler().fit(X)), DAGSVM()),
        refdag.DDAGClassifier(make_pipeline(FrozenEstimator(PCA().fit(X)), SVC())),
        Memory().fit(X, Y),
    ],
)
def test_a_step_that_is_not_fitted_again_gets_no_guarantee(estimator):
    assert "was fitted beforehand" in guarantee(estimator, X, Y).caveats[0]


@pytest.mark.parametrize(
    "estimator", [Memory(), make_pipeline(FunctionTransformer(), SVC()).fit(X, Y)]
)
def test_one_that_starts_afresh_does(estimator):
    assert guarantee(estimator, X, Y).guaranteed


def test_a_grid_that_saw_the_held_back_rows_is_charged():
    def tuned(X, y):
        return refdag.select(X, y, C=[1, 10], gamma=[0.1, 1])

    selection = tuned(X, Y)
    for estimator in (selection.fit(X, Y), selection.fit):
        bound = guarantee(estimator, X, Y)
        assert bound.value == pytest.approx(clopper_pearson(bound.errors, 60, 0.05 / 4))
        assert bounds.report(bound.model).quoted == bound
        assert bounds.compression_bound(bound.model).bits == 2
        assert guarantee(bound.model, X, Y).bits == 2
    assert guarantee(make_pipeline(PCA(), selection.fit(X, Y)), X, Y).bits == 2
    assert guarantee(lambda X, y: tuned(X, y).fit(X, y), X, Y).bits == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"groups": Y, "time": Y}, "not both"),
        ({"groups": Y[1:]}, "each of the 300 rows"),
        ({"groups": [None, *Y[1:]]}, "groups has a missing value at row 0"),
        ({"groups": Y % 2}, "2 groups are too few"),
        ({"time": np.ones(300)}, "same time"),
        ({"time": ["1/2/2020", "2/1/2020"] * 150}, "day or the month first"),
        ({"time": ["2020-01-02", "soon"] * 150}, "'soon' is no date"),
        ({"holdout": 300}, "too few to hold back 300"),
        ({"holdout": 1.5}, "holdout"),
    ],
)
def test_a_split_that_cannot_be_made(options, cause):
    with pytest.raises(ValueError, match=cause):
        guarantee(DAGSVM(), X, Y, **options)


@pytest.mark.parametrize(
    ("estimator", "rows"),
    [
        (DAGSVM(), pd.DataFrame(X, columns=list("uvw"), index=np.arange(300)[::-1])),
        (DAGSVM(), sparse.coo_array(X)),
        (DAGSVM(), X.tolist()),
        (refdag.OneVsRestSVM(), X),
        (refdag.DDAGClassifier(LogisticRegression()), X),
        (make_pipeline(StandardScaler(), SVC()), X),
        (
            make_pipeline(CountVectorizer(), MultinomialNB()),
            [f"no{c} x{k}" for k, c in enumerate(Y)],
        ),
        (DAGSVM(kernel="precomputed"), X @ X.T),
        (SVC(kernel="precomputed"), X @ X.T),
    ],
)
def test_any_classifier_and_any_rows(estimator, rows):
    bound = guarantee(estimator, rows, pd.Series(Y, index=np.arange(300) + 7))
    assert bound.guaranteed
    assert bound.errors / 60 < bound.value < 2 / 3  # which guessing would give
    assert not hasattr(estimator, "classes_")


def test_a_class_whose_rows_are_all_held_back():
    y = Y % 2
    y[np.random.default_rng(0).permutation(300)[0]] = 9
    bound = guarantee(DAGSVM(class_order=[9, 1, 0]), X, y)
    assert bound.model.class_order_.tolist() == [1, 0]
    assert bound.value < 1 == bound.by_class[9].value
    refdag.save(bound.model, "m")
    assert bounds.report(refdag.load("m")).quoted == bound
    with pytest.raises(ValueError, match="every row of the class 9 was held back"):
        guarantee(DAGSVM(), X, 9 * (y == 9))


def test_the_bound_is_saved_and_covers_one_rule():
    labels = np.array(list("abc"))[Y]
    bound = guarantee(DAGSVM(), X, labels, delta=0.01)
    refdag.save(bound.model, "m")
    model = refdag.load("m")
    report = bounds.report(model)
    assert report.quoted == report.guarantee == bound
    assert bound.sentence in str(report)
    assert report.assessment.error == pytest.approx(bound.errors / 60)
    assert [b.guaranteed for b in report.bounds] == [True, True, True]
    assert bounds.report(model.as_dagsvm()).guarantee == bound
    for other in (model.as_max_wins(), model.as_dagsvm("cab"), model.fit(X, Y)):
        assert bounds.report(other).guarantee is None
    with pytest.raises(ValueError, match="not fitted on held-out rows"):
        bounds.leave_one_out(bound.model, X, labels)
    assert (
        len(bounds.leave_one_out(bound.model, X[bound.rows], labels[bound.rows])) == 240
    )


def test_the_larger_set_of_rows_is_quoted_unless_the_test_refutes_the_guarantee():
    bound = guarantee(DAGSVM(), X, Y)

    def report(rows, y):
        return bounds.report(bound.model, holdout=(rows, y))

    assert report(NEW, Y).quoted.m == 300
    assert report(NEW[:50], Y[:50]).quoted == bound
    assert "were not used" in str(report(X, Y))
    refuting = report(NEW[:20], (Y[:20] + 1) % 3)
    assert (refuting.refuted, refuting.quoted.m) == (True, 20)
    assert refuting.verdict()[1].startswith("The test rows refute")


def test_precision_and_recall_with_intervals_that_count_groups():
    model = DAGSVM().fit(X, Y)
    predicted = model.predict(NEW)
    found = bounds.report(model, holdout=(NEW, Y)).assessment
    rows, groups = np.tile(NEW, (4, 1)), np.tile(np.arange(300), 4)
    grouped = bounds.report(model, holdout=(rows, np.tile(Y, 4)), groups=groups)
    for name, column in (("precision", predicted), ("recall", Y)):
        for c in range(3):
            test = binomtest(np.sum((c == Y) & (predicted == c)), np.sum(column == c))
            for each in (found, grouped.assessment):
                value, interval = getattr(each, name)[c]
                assert value == pytest.approx(test.statistic)
                assert interval == pytest.approx(test.proportion_ci())
    assert "Precision" in str(grouped)
    assert bounds.report(model).assessment.recall[0].interval is None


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
    seen = bounds.disagreement_bound(model, X, Y, X[:99])
    trusting = bounds.disagreement_bound(model, X, Y, X[:99], independent=True)
    assert seen.vacuous
    assert seen.if_independent == trusting.value < 1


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
