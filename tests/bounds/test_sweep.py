"""The test error beside the bounds, over C, σ or m."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy.stats import spearmanr
from sklearn.svm import SVC

import refdag
from refdag import DAGSVM, bounds
from tests.helpers import blobs

ROWS, LABELS = blobs(3, 80, features=4, spread=1.5)
DATA = X, Y, X_TEST, Y_TEST = ROWS[:120], LABELS[:120], ROWS[120:], LABELS[120:]


def test_each_row_has_the_figures_of_a_fit_by_itself():
    estimator = DAGSVM(gamma=0.3)
    found = bounds.sweep(estimator, *DATA, 0.1, C=np.array([0.01, 1, 1e4]))
    assert estimator.get_params() == DAGSVM(gamma=0.3).get_params()
    rows = json.loads(json.dumps(found.as_data(), allow_nan=False))["rows"]
    for row in rows:
        model = DAGSVM(row["C"], gamma=0.3).fit(X, Y)
        assert row["test_error"] == 1 - model.score(X_TEST, Y_TEST)
        assert row["soft"] == bounds.ddag_bound(model, 0.1, form="soft").value
        assert row["compression"] == bounds.compression_bound(model, 0.1).value
        assert row["holdout"] == bounds.holdout_bound(model, X_TEST, Y_TEST, 0.1).value
    hard = bounds.ddag_bound(model, 0.1, form="hard").value
    assert [row["hard"] for row in rows] == [None, None, hard]
    expected = spearmanr([[row["test_error"], row["soft"]] for row in rows]).statistic
    assert found.correlations["soft"] == expected
    assert found.correlations["hard"] is None


def test_sigma_takes_the_place_of_gamma():
    found = bounds.sweep(DAGSVM(gamma=7), *DATA, sigma=[2])
    model = DAGSVM(sigma=2).fit(X, Y)
    assert found.bounds[0]["soft"] == bounds.ddag_bound(model, form="soft")


def test_m_draws_the_same_rows_of_an_array_a_frame_and_a_kernel_matrix():
    def errors(estimator, rows, test_rows, y=Y):
        found = bounds.sweep(estimator, rows, y, test_rows, Y_TEST, m=[12, 40, 120])
        assert [each["soft"].m for each in found.bounds] == [12, 40, 120]
        return found.test_errors

    linear, matrix = DAGSVM(kernel="linear"), DAGSVM(kernel="precomputed")
    expected = errors(linear, X, X_TEST)
    index = np.arange(120)[::-1]
    frames = pd.DataFrame(X, index), pd.DataFrame(X_TEST), pd.Series(Y, index)
    assert errors(linear, *frames) == expected
    assert errors(matrix, X @ X.T, X_TEST @ X.T) == expected


def test_the_table_and_the_plot_show_every_setting_and_caveat():
    found = bounds.sweep(DAGSVM(kernel="linear"), *DATA, C=[10, 0.1, 1])
    lines = str(found).splitlines()
    assert [line.split()[1] for line in lines[2:5]] == ["10", "0.1", "1"]
    assert lines[-1].startswith("NOT A GUARANTEE. Theorem 1, soft: R fits")
    page = found.plot().figure
    drawn = {line.get_label(): line for ax in page.axes for line in ax.lines}
    pyplot.close(page)
    assert len(drawn) == 5
    assert list(drawn["Test error"].get_xdata()) == [0.1, 1, 10]
    assert drawn["Test error"].get_ydata()[-1] == found.test_errors[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "exactly one"),
        ({"C": [1], "m": [50]}, "exactly one"),
        ({"C": 1}, "list of values"),
        ({"C": []}, "list of values"),
        ({"C": [-1]}, "C must be"),
        ({"m": [121]}, "more than the 120 rows"),
        ({"m": [0.5]}, "m must be"),
    ],
)
def test_bad_settings(options, cause):
    with pytest.raises(ValueError, match=cause):
        bounds.sweep(DAGSVM(), *DATA, **options)


def test_only_a_dagsvm_is_covered():
    with pytest.raises(refdag.NotCoveredError, match="refdag.DAGSVM"):
        bounds.sweep(SVC(), *DATA, C=[1])
