"""`compare`, and how results look in a notebook."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.datasets import dump_svmlight_file
from sklearn.svm import SVC

import refdag
from tests.commands import run
from tests.helpers import blobs

ROWS, LABELS = blobs(4, 50, features=3, spread=1.5)
X, Y, X_TEST, Y_TEST = ROWS[:120], LABELS[:120], ROWS[120:], LABELS[120:]
GRID = {"C": [1, 100], "sigma": [0.3, 1]}
FOUND = refdag.compare(X, Y, X_TEST, Y_TEST, **GRID)


@pytest.mark.parametrize("method", ["1-v-r", "max-wins", "dagsvm"])
def test_each_line_is_that_of_the_method_by_itself(method):
    model = refdag.select(X, Y, rules=[method], scale=True, **GRID).fit(X, Y, method)
    row, errors = FOUND.rows[method], np.sum(model.predict(X_TEST) != Y_TEST)
    assert row[:2] == (model.sigma, model.C)
    assert row.error_percent == pytest.approx(100 * errors / 80)
    assert row.kernel_evaluations == model.kernel_evaluations(X_TEST).mean()
    interval = binomtest(errors, 80).proportion_ci()
    assert FOUND.intervals[method] == pytest.approx(100 * np.array(interval))


def test_mcnemars_counts_make_up_the_difference_in_errors():
    for rival, test in FOUND.tests.items():
        more = FOUND.rows[rival].error_percent - FOUND.rows["dagsvm"].error_percent
        assert test.only_dagsvm_right - test.only_rival_right == round(0.8 * more)


def test_without_test_rows_some_are_held_out():
    found = refdag.compare(pd.DataFrame(ROWS, columns=list("uvw")), LABELS, C=1)
    assert np.bincount(found.y_test).tolist() == [15] * 4
    assert found.models["dagsvm"].fit_.record.rows == 140


def test_the_forms():
    error = f"{FOUND.rows['dagsvm'].error_percent:.2f}"
    latex = FOUND.to_latex()
    assert all(
        error in form for form in (latex, FOUND.to_markdown(), FOUND._repr_html_())
    )
    assert latex.isascii()
    assert latex.count("%") == latex.count("\\%") > 0
    assert json.loads(json.dumps(FOUND.as_data()))["rows"][2]["method"] == "dagsvm"


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        ((X_TEST,), "both X_test and y_test"),
        ((X_TEST[:, :2], Y_TEST), "the columns of X"),
        ((X_TEST, Y_TEST.astype(str)), "no class of y"),
    ],
)
def test_bad_test_rows(test, cause):
    with pytest.raises(ValueError, match=cause):
        refdag.compare(X, Y, *test)


@pytest.mark.parametrize("form", ["csv", "libsvm"])
def test_the_command(form, capsys):
    for name, rows, y in (("train", X, Y), ("test", X_TEST, Y_TEST)):
        if form == "csv":
            pd.DataFrame(rows, columns=list("uvw")).assign(y=y).to_csv(name)
        else:
            dump_svmlight_file(rows, y, name)
    run("compare train test -C 1 100 --sigma 0.3 1 -o out")
    rows = json.loads(Path("out/table.json").read_text())["rows"]
    scale = "robust" if form == "csv" else True
    found = refdag.compare(X, Y, X_TEST, Y_TEST, scale=scale, **GRID)
    assert [r["error_percent"] for r in rows] == [r[2] for r in found.rows.values()]
    assert {file.suffix for file in Path("out").iterdir()} == {
        ".md",
        ".tex",
        ".json",
        ".png",
    }
    run("compare train -C 1 --sigma 1")
    captured = capsys.readouterr()
    assert "tried on 3" in captured.out
    assert "\r" not in captured.err


def test_a_note_on_the_test_rows_names_their_file(capsys):
    pd.DataFrame({"u": X[:, 0], "y": Y}).to_csv("train", index=False)
    pd.DataFrame({"u": [np.nan, 1], "y": Y[:2]}).to_csv("test", index=False)
    run("compare train test -C 1 --sigma 1")
    assert "test: Filled 1 missing value" in capsys.readouterr().err


def test_results_have_short_reprs_and_safe_html():
    y = np.array(["<b>", "b", "c", "d"])[Y]
    model = refdag.DAGSVM().fit(X, y)
    results = [
        model.dag_,
        refdag.bounds.class_bound(model, "<b>"),
        refdag.bounds.guarantee(model, X, y),
        refdag.bounds.report(model),
        refdag.select(X, y, **GRID),
        refdag.audit_svc(SVC().fit(X, y), X, y),
        FOUND,
    ]
    for result in [*results, model.node("b", "c")]:
        assert len(repr(result)) < 160
        assert "\n" not in repr(result)
    pages = [result._repr_html_() for result in results]
    assert not any("<b>" in page for page in pages)
    assert sum("&lt;b&gt;" in page for page in pages) == 4


def test_groups_are_held_out_whole_and_counted_once():
    rows, y = blobs(3, 20, spread=2)
    groups, grid = np.arange(60), {"C": [1], "sigma": [1]}
    once = refdag.compare(rows, y, groups=groups, **grid)
    rows, y, groups = np.tile(rows, (3, 1)), np.tile(y, 3), np.tile(groups, 3)
    thrice = refdag.compare(rows, y, groups=groups, C=[1 / 3], sigma=[1])
    assert "count their 18 groups" in str(thrice)
    assert thrice.tests == once.tests
    assert thrice.intervals["dagsvm"] == pytest.approx(once.intervals["dagsvm"])
    latest = refdag.compare(rows, y, time=np.arange(180), **grid)
    assert np.array_equal(latest.y_test, y[-54:])
