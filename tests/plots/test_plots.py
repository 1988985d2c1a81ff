"""The figures show the model's own numbers, and users' text stays text."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import refdag
from refdag import DAGSVM, plots
from tests.helpers import blobs

NAMES = np.array(["$\\nope$", "_hidden", "a$b$c", "007"])
X, Y = blobs(spread=2)
FRAME = pd.DataFrame(X, columns=["$\\x$", "cost in $"])
MODEL = DAGSVM(kernel="linear").fit(FRAME, NAMES[Y])


def blank_axes(width, height):
    return Figure((width, height), layout="constrained").subplots()


@pytest.mark.parametrize(
    "draw",
    [
        lambda ax: plots.plot_dag(MODEL, X[0], ax=ax),
        lambda ax: plots.plot_margins(MODEL, ax=ax),
        lambda ax: plots.plot_confusion(refdag.bounds.report(MODEL), ax=ax),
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
    assert all(any(name in text for text in texts) for name in NAMES)


@pytest.mark.filterwarnings("error:Glyph")
def test_chinese_and_japanese_labels_leave_no_empty_box():
    y = np.array(["猫", "いぬ", "小鸟", "魚"])[Y]
    frame = FRAME.set_axis(["长度", "重さ"], axis=1)
    model = DAGSVM().fit(frame, y)
    for ax in (
        plots.plot_dag(model, ax=blank_axes(8, 6)),
        plots.plot_margins(model, ax=blank_axes(8, 6)),
        plots.plot_regions(model, frame, y, ax=blank_axes(8, 6)),
    ):
        ax.figure.savefig(io.BytesIO())
        texts = " ".join(text.get_text() for text in ax.findobj(pyplot.Text))
        assert "猫" in texts or "u732b" in texts  # the second, without such a font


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


def test_one_pair_in_the_plane_and_beyond(iris):
    model = DAGSVM(scale=True).fit(X, Y)
    ax = plots.plot_pair(model, 1, 0, X, Y, blank_axes(8, 6))
    assert ax.lines[0].get_xydata() == pytest.approx(X[model.node(0, 1).support])
    model = DAGSVM(C=np.inf).fit(*iris)
    node, ax = model.node(0, 1), plots.plot_pair(model, 0, 1, *iris, blank_axes(8, 6))
    assert np.abs(ax.lines[-1].get_xdata()) == pytest.approx(
        [node.margin] * len(node.y)
    )


def test_any_graph_can_be_drawn_with_its_names_whole():
    names = np.array([f"a class with a long name, number {k}" for k in range(8)])
    rows, y = blobs(8, 5)
    model = refdag.DDAGClassifier(DAGSVM()).fit(rows, names[y])
    for graph in (model, model.dag_):
        ax = plots.plot_dag(graph, rows[0], blank_axes(8, 8))
        assert f"8: {names[7]}" in [text.get_text() for text in ax.texts]


def test_nodes_that_all_err_still_differ_in_colour():
    model = DAGSVM(kernel="linear").fit(*blobs(3, 40, spread=4))
    image = plots.plot_margins(model, blank_axes(6, 5)).images[0]
    assert image.get_clim() == (min(node.margin for node in model.model_.nodes), 0)
