"""The holdout bound, and rows that the model has seen."""

import numpy as np
import pytest
from matplotlib import pyplot
from scipy import sparse
from sklearn.svm import SVC

from refdag import DAGSVM, CompressedDAGSVM, Gaussian, OneVsRestSVM
from refdag.bounds import clopper_pearson, holdout_bound, report
from refdag.plots import plot_confusion
from tests.helpers import blobs


@pytest.mark.parametrize("kind", [DAGSVM, OneVsRestSVM])
def test_holdout(iris, kind):
    X, y = iris
    model = kind(scale=True).fit(X[::2], y[::2])
    bound = holdout_bound(model, X[1::2], y[1::2], independent=True)
    errors = np.sum(model.predict(X[1::2]) != y[1::2])
    assert (bound.errors, bound.guaranteed) == (errors, True)
    assert bound.value == clopper_pearson(errors, 75)
    assert not holdout_bound(model, X[::2], y[::2]).guaranteed
    assert not holdout_bound(model, X, y, independent=True).guaranteed


def test_the_duplicates_of_discrete_data_are_allowed_for():
    random = np.random.default_rng(0)
    X, y = random.integers(0, 4, (600, 3)), random.integers(0, 2, 600)
    model = DAGSVM().fit(X[:300], y[:300])
    assert holdout_bound(model, X[300:], y[300:]).guaranteed
    assert not holdout_bound(model, X[299::-1], y[299::-1]).guaranteed


@pytest.mark.parametrize("form", ["dense", "sparse", "precomputed", "recomputed"])
def test_training_rows_that_are_no_support_vectors_are_recognised(form):
    X, y = blobs(3, 400, features=3, spread=0.2)
    X, model = X.round(1), CompressedDAGSVM(C=10)
    if form == "sparse":
        X = sparse.csr_array(np.pad(X, ((0, 0), (0, 400))))
    elif form == "precomputed":
        X, model = Gaussian(0.3)(X, X[:900]), DAGSVM(C=10, kernel="precomputed")
    model.fit(X[:900], y[:900])
    X = np.nextafter(X, 2 * X) if form == "recomputed" else X
    easy = np.setdiff1d(range(900), model.support_)[:200]
    assert holdout_bound(model, X[easy], y[easy]).value == 1
    assert holdout_bound(model, X[900:], y[900:]).value < 0.1


@pytest.mark.parametrize("seed", range(10))
def test_rows_that_equal_training_rows_by_chance(seed):
    X = np.random.default_rng(seed).integers(30, size=(1200, 3))
    y = X[:, 0] > 14
    found = report(DAGSVM().fit(X[:200], y[:200]), holdout=(X[200:], y[200:]))
    assert found.quoted.guaranteed
    assert plot_confusion(found).get_title().endswith("1,000 test rows")
    pyplot.close("all")


def test_another_librarys_classifier_cannot_be_checked(iris):
    bound = holdout_bound(SVC().fit(*iris), *iris)
    assert "cannot be checked" in str(bound)
    assert (bound.counts.rows, bound.counts.unseen_rows) == (150, 149)
