"""Tables in colour: the pairs' margins, a confusion matrix and a grid's errors."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle

from refdag._support.arrays import Floats
from refdag._support.errors import NotCoveredError
from refdag._support.text import figure
from refdag.bounds import Report
from refdag.bounds.conditions import covered
from refdag.estimators.pairwise import PairwiseSVM
from refdag.estimators.selection import Selection, describe
from refdag.plots import style

_WRAPPED = 22  # characters in a line of a name, where there is room for three lines
_LEAST_LINE = 8  # points from one name to the next, for a font that can be read
_ROOMY = 6  # classes, up to which there is


def _square_axes(ax: Axes | None, classes: Sequence[Any]) -> tuple[Axes, list[str]]:
    """Axes with room for a matrix of these classes, and their names."""
    names = style.label_texts(classes, *[_WRAPPED] * (len(classes) <= _ROOMY))
    side = min(14.0, max(3.6, 0.42 * len(names))) + style.inches(names)
    return style.axes_or_new(ax, side + 1.8, side + 0.8), names


def plot_margins(model: PairwiseSVM, ax: Axes | None = None) -> Axes:
    """The margin of each pair of classes.

    Args:
        model: Any fitted pairwise model.
        ax: The axes to draw on; by default new ones. They are returned.

    >>> X, y = [[0, 0], [2, 1], [6, 0]], ["a", "b", "c"]
    >>> plot_margins(refdag.DAGSVM().fit(X, y)).figure.savefig("figure.png")
    """
    fitted = covered(model, PairwiseSVM, "plot_margins", "a pairwise model").fit_
    ax, names = _square_axes(ax, fitted.model.classes.tolist())
    margins = fitted.nodes.margins[fitted.model.node_of]
    np.fill_diagonal(margins, np.nan)
    scale = style.margin_scale(margins)
    low, high = scale.get_clim()
    shown = np.maximum(margins, low)
    image = ax.imshow(shown, scale.cmap, vmin=low, vmax=high, aspect="auto")
    _annotate(ax, image, margins, style.short, names, names)
    ax.set_title("Margin of each pair")
    style.add_margin_scale(ax, scale)
    return ax


def plot_confusion(report: Report, ax: Axes | None = None) -> Axes:
    """How many rows of each class were called each class.

    Args:
        report: What `refdag.bounds.report` returned. Its `assessment` is drawn.
        ax: The axes to draw on; by default new ones. They are returned.

    >>> model = refdag.DAGSVM().fit([[0, 0], [2, 1], [6, 0]], ["a", "b", "c"])
    >>> plot_confusion(refdag.bounds.report(model)).figure.savefig("figure.png")
    """
    if not isinstance(report, Report) or not report.assessment:
        raise NotCoveredError(
            "plot_confusion needs refdag.bounds.report(model, holdout=(X, y))"
        )
    counts = report.assessment.confusion
    ax, names = _square_axes(ax, report.assessment.classes)
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = ax.imshow(shares, "Blues", vmin=0, vmax=100, aspect="auto")
    _annotate(
        ax, image, np.where(counts, counts, np.nan), "{:.0f}".format, names, names
    )
    ax.set(xlabel="predicted class", ylabel="true class")
    ax.set_title(f"Confusion matrix\n{counts.sum():,} {report.assessment.source}")
    ax.figure.colorbar(image, ax=ax, shrink=0.7, label="% of the true class")
    return ax


def plot_grid(
    selection: Selection, rule: str = "dagsvm", ax: Axes | None = None
) -> Axes:
    """The validation error of each kernel and C, with the chosen one framed.

    Args:
        selection: What `select` returned.
        rule: One of the rules that it tried.
        ax: The axes to draw on; by default new ones. They are returned.

    >>> selection = refdag.select(np.arange(20)[:, None], np.arange(20) > 9)
    >>> plot_grid(selection).figure.savefig("figure.png")
    """
    best = selection.best_params(rule)
    errors = 100 * selection.errors[rule]
    ax = style.axes_or_new(ax, 4 + 0.7 * errors.shape[1], 1.6 + 0.4 * errors.shape[0])
    # The colours stop at three times the best error, so that the good cells differ.
    top = min(np.nanmax(errors), 3 * np.nanmin(errors) + 1)
    image = ax.imshow(errors, cmap="viridis_r", vmax=float(top), aspect="auto")
    kernels = [describe(params) for params in selection.kernels]
    _annotate(
        ax, image, errors, "{:.2f}".format, kernels, [figure(C) for C in selection.C]
    )
    column = selection.C.index(best.pop("C"))
    corner = (column - 0.5, selection.kernels.index(best) - 0.5)
    ax.add_patch(
        Rectangle(corner, 1, 1, fill=False, ec=style.HIGHLIGHT, lw=3, clip_on=False)
    )
    kind = "Balanced validation" if selection.metric == "balanced" else "Validation"
    ax.set(xlabel="C", title=f"{kind} error of {rule}, %")
    return ax


def _annotate(
    ax: Axes,
    image: AxesImage,
    values: Floats,
    write: Callable[[float], str],
    rows: Sequence[str],
    columns: Sequence[str],
) -> None:
    """Name the rows and columns, and write each value in its cell if there is room."""
    cell = (0.9 * style.points_across(ax) - 72 * style.inches(rows)) / len(columns)
    cell = max(cell, 0.1)
    step = math.ceil(_LEAST_LINE / cell)  # of many classes, only some are named
    ticks = min(10.0, 0.9 * cell * step)
    upright = 72 * style.inches(columns, ticks) < cell * step
    ax.set_xticks(
        range(0, len(columns), step),
        columns[::step],
        **style.as_written(*columns),
        fontsize=ticks,
        rotation=0 if upright else 90,
    )
    ax.set_yticks(
        range(0, len(rows), step),
        rows[::step],
        fontsize=ticks,
        **style.as_written(*rows),
    )
    font = min(10.0, cell / 3)
    if font < style.SMALLEST_FONT:
        return
    fills = image.to_rgba(np.asarray(image.get_array()))
    for i, j in np.argwhere(~np.isnan(values)):
        ink = style.ink_on(fills[i, j])
        ax.text(
            j,
            i,
            write(values[i, j]),
            ha="center",
            va="center",
            fontsize=font,
            color=ink,
        )
