"""The DDAG over other classifiers, and what stands in for `SVC`'s attributes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import clone, config_context
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.gaussian_process.kernels import RBF
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import refdag
from refdag import DAGSVM, DDAGClassifier
from tests.helpers import blobs

pytestmark = pytest.mark.fast_route
X, Y = blobs(5, 30, features=4)


@parametrize_with_checks(
    [DDAGClassifier(LogisticRegression()), DDAGClassifier(DAGSVM())]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_column_names():
    check_dataframe_column_names_consistency("DDAGClassifier", DDAGClassifier(SVC()))


@pytest.mark.parametrize("order", [None, [3, 0, 4, 1, 2]])
def test_over_exact_svms_it_is_the_dagsvm(order):
    expected = DAGSVM(gamma=0.3, class_order=order).fit(X, Y).decision_path(X)
    model = DDAGClassifier(DAGSVM(gamma=0.3), order, n_jobs=2).fit(X, Y)
    path = pickle.loads(pickle.dumps(model)).decision_path(X)
    assert np.array_equal(path.struck, expected.struck)
    assert path.value == pytest.approx(expected.value, abs=1e-7)
    scores = DAGSVM(gamma=0.3, class_order=order).fit(X, Y).decision_function(X)
    assert model.decision_function(X) == pytest.approx(scores, abs=1e-7)


NOISY = np.random.default_rng(0).normal(size=(200, 3))
TWO = np.where(NOISY[:, 0] + np.random.default_rng(1).normal(size=200) > 0, "b", "c")
MIXED = [["uv"[int(x > 0)], round(z)] for x, z, _ in NOISY]
BY_NAME = make_column_transformer((StandardScaler(), ["x0", "x2"]))
CLASSIFIERS = {
    "weights": (LogisticRegression(class_weight={"b": 20}), NOISY),
    "weights in a step": (
        make_pipeline(StandardScaler(), SVC(class_weight={"c": 4})),
        NOISY,
    ),
    "exact, with weights": (DAGSVM(class_weight={"b": 3}), NOISY),
    "threshold": (FixedThresholdClassifier(LogisticRegression(), threshold=0.9), NOISY),
    "positive label": (
        FixedThresholdClassifier(GaussianNB(), threshold=0.9, pos_label="b"),
        NOISY,
    ),
    "tied votes": (KNeighborsClassifier(2), NOISY),
    "forest": (RandomForestClassifier(4, random_state=0), pd.DataFrame(NOISY)),
    "mixed cells": (make_pipeline(OneHotEncoder(), LogisticRegression()), MIXED),
    "documents": (
        make_pipeline(CountVectorizer(), LogisticRegression()),
        [f"{word}{word} of{number}" for word, number in MIXED],
    ),
    "sparse kernel": (
        KNeighborsClassifier(3, metric="precomputed"),
        KNeighborsTransformer(n_neighbors=199).fit_transform(NOISY),
    ),
    "columns by name": (
        make_pipeline(StandardScaler(), BY_NAME, LogisticRegression()),
        NOISY,
    ),
}


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.EfficiencyWarning")
def test_on_two_classes_it_is_its_classifier(name):
    classifier, rows = CLASSIFIERS[name]
    with config_context(transform_output="pandas" if "name" in name else "default"):
        alone = clone(classifier).fit(rows, TWO)
        model = DDAGClassifier(classifier).fit(rows, TWO)
        expected = alone.predict(rows)
        assert np.array_equal(model.predict(rows), expected)
        assert np.array_equal(model.dag_.predict(rows), expected)
        by_hand = refdag.DDAG("cb", {("c", "b"): alone})
        assert np.array_equal(by_hand.predict(rows), expected)
        if hasattr(alone, "decision_function"):
            scores = alone.decision_function(rows)
            assert model.decision_function(rows) == pytest.approx(scores)


def test_class_weights_go_to_the_class_that_they_name():
    model = DDAGClassifier(LogisticRegression(class_weight={1: 20}))
    weights = [e.class_weight for e in model.fit(X[Y < 3], Y[Y < 3]).estimators_]
    assert weights == [{0: 1, 1: 20}, {0: 1, 1: 1}, {0: 20, 1: 1}]
    with pytest.raises(ValueError, match="class_weight names 1, but the classes"):
        model.fit(NOISY, TWO)


@pytest.mark.parametrize("model", [DDAGClassifier(GaussianNB()), DAGSVM()])
@pytest.mark.parametrize("unit", ["D", "ns"])
def test_dates_as_labels(model, unit):
    dates = (np.datetime64("2020-01-01") + np.arange(5)).astype(f"datetime64[{unit}]")
    expected = dates[clone(model).fit(X, Y).predict(X)]
    model = clone(model).fit(X, dates[Y])
    assert np.array_equal(model.predict(X), expected)
    assert np.array_equal(model.dag_.predict(X), expected)


def test_weights_are_routed_as_to_the_classifier_alone():
    weights = np.where(TWO == "b", 9.0, 1)
    expected = LogisticRegression().fit(NOISY, TWO, weights).predict(NOISY)
    inside = DDAGClassifier(make_pipeline(LogisticRegression()))
    inside.fit(NOISY, TWO, logisticregression__sample_weight=weights)
    assert np.array_equal(inside.predict(NOISY), expected)
    with config_context(enable_metadata_routing=True):
        asking = LogisticRegression().set_fit_request(sample_weight=True)
        for model in (
            make_pipeline(DDAGClassifier(asking)),
            make_pipeline(DDAGClassifier(make_pipeline(asking))),
            make_pipeline(
                DDAGClassifier(LogisticRegression()).set_fit_request(sample_weight=True)
            ),
        ):
            model.fit(NOISY, TWO, sample_weight=weights)
            assert np.array_equal(model.predict(NOISY), expected)


def test_workers_have_scikit_learns_settings():
    classifier, _ = CLASSIFIERS["columns by name"]
    with config_context(transform_output="pandas"):
        one, two = (DDAGClassifier(classifier, n_jobs=n).fit(X, Y) for n in (1, 2))
        assert np.array_equal(one.predict(X), two.predict(X))


def test_elimination_after_scaling_drops_noise_in_tiny_units():
    rows = NOISY[:, :2] * [1, 1e-6]
    steps = make_pipeline(MinMaxScaler((-1, 1)), DAGSVM(kernel="linear"))
    rfe = RFE(steps, importance_getter="named_steps.dagsvm.coef_")
    assert rfe.fit(rows, TWO).get_support().tolist() == [True, False]


def test_a_classifier_is_asked_only_about_the_rows_that_reach_it():
    asked = []

    class Counting(GaussianNB):
        def predict(self, X):
            asked.append(len(X))
            return super().predict(X)

    DDAGClassifier(Counting()).fit(pd.DataFrame(X), Y).predict(pd.DataFrame(X))
    assert sum(asked) == 4 * len(X)


def test_weights_and_precomputed_kernels_are_cut_to_the_pair():
    weights, K = 1 + np.arange(150) % 3, X @ X.T
    expected = DAGSVM(kernel="linear").fit(X, Y, weights).predict(X)
    model = DDAGClassifier(DAGSVM(kernel="precomputed"))
    assert np.array_equal(model.fit(K, Y, sample_weight=weights).predict(K), expected)
    assert np.array_equal(
        cross_val_score(model, K, Y), cross_val_score(DAGSVM(kernel="linear"), X, Y)
    )


@pytest.mark.parametrize("classes", [2, 5])
def test_attributes_have_svcs_shapes_and_signs(classes):
    rows, y = X[classes > Y], Y[classes > Y]
    ours, theirs = DAGSVM(kernel="linear"), SVC(kernel="linear", tol=1e-8)
    ours.fit(rows, y), theirs.fit(rows, y)
    for name in ("coef_", "intercept_", "n_support_"):
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name), abs=1e-4)
    for select in (RFE, SelectFromModel):
        kept = [
            select(model).fit(rows, y).get_support().tolist()
            for model in (ours, theirs)
        ]
        assert kept[0] == kept[1]


@pytest.mark.parametrize(
    ("kernel", "name"), [(refdag.Gaussian(1), "gamma"), (RBF(), "length_scale")]
)
def test_nested_parameters_of_a_kernel(kernel, name):
    search = GridSearchCV(DAGSVM(kernel=kernel), {f"kernel__{name}": [1e4, 1.1]}, cv=3)
    model = search.fit(X, Y).best_estimator_
    assert np.ptp(search.cv_results_["mean_test_score"]) > 0
    assert getattr(model.kernel, name) == search.best_params_[f"kernel__{name}"]
    before = model.decision_function(X)
    assert np.array_equal(
        model.set_params(**{f"kernel__{name}": 9}).decision_function(X), before
    )
    with pytest.raises(ValueError, match="Invalid parameter"):
        model.set_params(kernel__width=1)


@pytest.mark.parametrize("params", [{"scale": True}, {"kernel": "precomputed"}])
def test_a_node_can_be_evaluated(params):
    rows = X @ X.T if "kernel" in params else X
    model = DAGSVM(**params).fit(rows, Y)
    node, expected = model.node(2, 0), -model.pairwise_decision_function(rows)[:, 1]
    model.fit(rows, Y[::-1])
    assert pickle.loads(pickle.dumps(node))(rows) == pytest.approx(expected)
    assert node.flipped()(rows) == pytest.approx(-expected)
