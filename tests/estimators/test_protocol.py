"""scikit-learn's contract."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from refdag import DAGSVM, CompressedDAGSVM, MaxWinsSVM, OneVsRestSVM

KINDS = [DAGSVM, MaxWinsSVM, OneVsRestSVM, CompressedDAGSVM]


@parametrize_with_checks(
    [*(kind() for kind in KINDS), DAGSVM(kernel="linear", scale=True)]
)
def test_estimator_checks(estimator, check, solver):
    check(estimator.set_params(solver=solver))


@pytest.mark.parametrize("kind", KINDS)
def test_column_names(kind):
    check_dataframe_column_names_consistency(kind.__name__, kind())


@pytest.mark.parametrize("kind", KINDS)
def test_in_a_pipeline_in_a_search(iris, kind):
    frame = pd.DataFrame(iris[0], columns=list("abcd"))
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), kind())
    search = GridSearchCV(pipeline, {f"{kind.__name__.lower()}__C": [0.01, 10]}, cv=3)
    restored = pickle.loads(pickle.dumps(search.fit(frame, iris[1])))
    assert restored.best_score_ > 0.9
    assert np.array_equal(restored.predict(frame), search.predict(frame))


@pytest.mark.parametrize("kind", KINDS[:3])
def test_precomputed_kernels_are_split_both_ways(iris, kind):
    X, y = iris
    expected = cross_val_score(kind(kernel="linear"), X, y)
    assert np.array_equal(
        cross_val_score(kind(kernel="precomputed"), X @ X.T, y), expected
    )
    search = GridSearchCV(kind(kernel="precomputed"), {"C": [1]}).fit(X @ X.T, y)
    assert search.best_score_ == pytest.approx(expected.mean())


@pytest.mark.parametrize("start", [0, 50])
@pytest.mark.parametrize("kernel", ["linear", "precomputed"])
def test_calibration(iris, start, kernel):
    X, y = iris[0][start:], iris[1][start:]
    X = X @ X.T if kernel == "precomputed" else X
    ensemble = kernel != "precomputed"  # an ensemble would cut K by rows alone
    calibrated = CalibratedClassifierCV(
        DAGSVM(kernel=kernel), cv=3, ensemble=ensemble
    ).fit(X, y)
    assert calibrated.predict_proba(X).sum(axis=1) == pytest.approx(1)
    assert calibrated.score(X, y) > 0.9


@pytest.mark.slow
@pytest.mark.fast_route
def test_refdag_does_not_load_scikit_learn_or_other_heavy_packages():
    program = (
        "import sys, refdag\n"
        "assert not {'cvxopt', 'matplotlib', 'joblib', 'hypothesis'} & "
        "set(sys.modules)\n"
        "refdag.bounds.report(refdag.DAGSVM().fit([[0], [1]], [0, 1]))\n"
        "assert not {'sklearn', 'pandas'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("weighted", [False, True])
def test_metadata_routing_works_as_with_svc(iris, weighted):
    X, y = iris
    weights = {"sample_weight": np.where(y == 1, 0.05, 1)} if weighted else {}

    def search(svm):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        if weighted:
            svm.set_fit_request(sample_weight=True).set_score_request(
                sample_weight=True
            )
        pipeline = Pipeline([("scaler", scaler), ("svm", svm)])
        found = GridSearchCV(pipeline, {"svm__C": [0.01, 1, 30]}, error_score="raise")
        return found.fit(X, y, **weights).cv_results_["mean_test_score"]

    with config_context(enable_metadata_routing=True):
        ours, theirs = search(MaxWinsSVM(gamma=0.2)), search(SVC(gamma=0.2, tol=1e-8))
    assert ours[1:] == pytest.approx(theirs[1:])
    assert ours.argmax() == theirs.argmax() > 0


def test_routed_weights_are_never_dropped_in_silence(iris):
    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        DAGSVM().set_fit_request(sample_weight=True)
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(DAGSVM(), {"C": [1]})
        with pytest.raises(UnsetMetadataPassedError):
            search.fit(*iris, sample_weight=np.ones(150))
