"""The figures show the model's own numbers, and users' text stays text."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import refdag
from refdag import DAGSVM, plots
from refdag.plots.style import blank_axes
from tests.helpers import blobs

NAMES = np.array(["$\\nope$", "_hidden", "a$b$c", "007"])
X, Y = blobs(spread=2)
FRAME = pd.DataFrame(X, columns=["$\\x$", "cost in $"])
MODEL = DAGSVM(kernel="linear").fit(FRAME, NAMES[Y])


@pytest.mark.parametrize(
    "draw",
    [
        lambda ax: plots.plot_dag(MODEL, X[0], ax=ax),
        lambda ax: plots.plot_margins(MODEL, ax=ax),
        lambda ax: plots.plot_regions(MODEL, FRAME, NAMES[Y], ax=ax),
    ],
)
def test_labels_are_drawn_as_written(draw):
    ax = blank_axes(8, 6)
    assert draw(ax) is ax
    ax.figure.savefig(io.BytesIO())
    texts = {
        text.get_text() for text in ax.findobj(pyplot.Text) if not text.get_parse_math()
    }
    assert set(NAMES) <= texts


def test_the_dag_marks_the_rows_path():
    ax = plots.plot_dag(MODEL, FRAME.iloc[[3]], blank_axes(8, 6))
    steps = ax.collections[1].get_segments()
    assert len(steps) == 3
    assert MODEL.class_order_[int(steps[-1][1][0])] == MODEL.predict(X[[3]])[0]


def test_the_matrix_holds_the_margins(iris):
    model = DAGSVM(C=100).fit(*iris)
    shown = plots.plot_margins(model, blank_axes(6, 5)).images[0].get_array()
    assert shown[2, 0] == shown[0, 2] == model.node(0, 2).margin


def test_the_curves_pass_through_the_models_bounds():
    ax = plots.plot_bounds(MODEL)
    dots = [line.get_ydata()[0] for line in ax.lines if line.get_marker() == "o"]
    assert dots == [bound.value for bound in refdag.bounds.report(MODEL).bounds]
    assert "not a guarantee" in ax.get_legend().get_texts()[0].get_text()
    pyplot.close(ax.figure)


def test_the_grid_holds_the_errors():
    found = refdag.select(X, Y, C=[1, 10], gamma=[0.1, 1, 2])
    shown = plots.plot_grid(found, ax=blank_axes(6, 4)).images[0].get_array()
    assert np.array_equal(shown, 100 * found.errors["dagsvm"])


def test_regions_need_a_plane(iris):
    with pytest.raises(ValueError, match="two features"):
        plots.plot_regions(DAGSVM().fit(*iris), *iris)
