"""Tables in colour: the margins of the pairs, and the errors of a grid."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle

from refdag._support.arrays import Floats
from refdag._support.text import figure
from refdag.bounds.conditions import covered
from refdag.estimators.pairwise import PairwiseSVM
from refdag.estimators.selection import Selection, describe
from refdag.plots import style


def margins_size(classes: int) -> tuple[float, float]:
    """A figure size, in inches, at which so many classes can be read."""
    side = min(16.0, max(5.0, 0.38 * classes + 1.5))
    return side + 1.2, side


def plot_margins(model: PairwiseSVM, ax: Axes | None = None) -> Axes:
    """The margin of each pair of classes.

    Args:
        model: Any fitted pairwise model.
        ax: The axes to draw on; by default new ones. They are returned.

    >>> X, y = [[0, 0], [2, 1], [6, 0]], ["a", "b", "c"]
    >>> plot_margins(refdag.DAGSVM().fit(X, y)).figure.savefig("figure.png")
    """
    fitted = covered(model, PairwiseSVM, "plot_margins", "a pairwise model").model_
    names = style.label_texts(fitted.classes.tolist())
    ax = style.axes_or_new(ax, *margins_size(len(names)))
    margins = np.array([node.margin for node in fitted.nodes])[fitted.node_of]
    np.fill_diagonal(margins, np.nan)
    colours, norm = style.margin_colours(margins)
    image = ax.imshow(np.maximum(margins, -1), cmap=colours, norm=norm)
    _annotate(ax, image, margins, style.short, names, names)
    ax.set_title("Margin of each pair")
    ax.figure.colorbar(
        image, ax=ax, shrink=0.8, extend="min", label=style.MARGIN_LEGEND
    )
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
    ax.set(xlabel="C", title=f"Validation error of {rule}, %")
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
    cell = 0.85 * style.points_across(ax) / len(columns)
    ticks = min(10.0, 0.9 * cell)
    upright = 0.62 * ticks * max(map(len, columns)) < cell
    ax.set_xticks(
        range(len(columns)),
        columns,
        parse_math=False,
        fontsize=ticks,
        rotation=0 if upright else 90,
    )
    ax.set_yticks(range(len(rows)), rows, parse_math=False, fontsize=ticks)
    font = min(10.0, cell / 3)
    if font < style.SMALLEST_FONT:
        return
    fills = image.to_rgba(np.maximum(values, -1))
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
