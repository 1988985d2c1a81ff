"""The DDAG over other classifiers, and what stands in for `SVC`'s attributes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.gaussian_process.kernels import RBF
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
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


def test_a_classifier_is_asked_only_about_the_rows_that_reach_it():
    asked = []

    class Counting(GaussianNB):
        def predict_proba(self, X):
            asked.append(len(X))
            return super().predict_proba(X)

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
