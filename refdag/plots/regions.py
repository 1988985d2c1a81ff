"""Decision regions in the plane, and where the three pairwise rules differ."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from refdag._support.errors import NotCoveredError
from refdag._support.labels import as_labels, positions
from refdag._support.points import dense
from refdag._support.validation import as_rows
from refdag.bounds.conditions import covered
from refdag.estimators.kernels import Precomputed
from refdag.estimators.pairwise import DAGSVM
from refdag.plots import style
from refdag.reference.voting import ABSTAIN, AndGate, MaxWins

_PIXELS = 400  # along each side: about one for each dot of the saved figure
_ABSTAINS, _DIFFERS = (0.6, 0.6, 0.6, 1.0), (0.1, 0.1, 0.1, 1.0)


def plot_regions(model: DAGSVM, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """The DDAG's class at each point of the plane around the rows X, labelled y.

    Grey is where no class wins all its tests, so that the AND gate abstains. Black is
    the part of that where Max Wins and the DDAG choose different classes.

    Args:
        model: A `DAGSVM` fitted on two features.
        X: The rows to show.
        y: Their labels.
        ax: The axes to draw on; by default new ones. They are returned.

    >>> X, y = [[0, 0], [2, 1], [6, 0]], ["a", "b", "c"]
    >>> plot_regions(refdag.DAGSVM().fit(X, y), X, y).figure.savefig("figure.png")
    """
    fit = covered(model, DAGSVM, "plot_regions", "a DAGSVM").fit_
    fitted = fit.model
    points = dense(as_rows(X)).astype(np.float64)
    if (
        fit.features != 2
        or points.shape[1] != 2
        or isinstance(fitted.kernel, Precomputed)
    ):
        raise NotCoveredError(
            "plot_regions needs a model and an X of exactly two features"
        )
    codes = positions(fitted.classes, as_labels(y, len(points)))
    ax = style.axes_or_new(ax, 8.5, 6)

    border = 0.1 * np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1)
    low, high = points.min(axis=0) - border, points.max(axis=0) + border
    grid = np.stack(np.meshgrid(*np.linspace(low, high, _PIXELS).T), axis=-1).reshape(
        -1, 2
    )
    dag, votes, gate = (
        fit.evaluator.classes(grid, rule, model.n_jobs)
        for rule in (fit.rule, MaxWins(), AndGate())
    )
    colours = style.class_colours(len(fitted.classes))
    pixels = (0.65 + 0.35 * colours)[dag]
    pixels[gate == ABSTAIN] = _ABSTAINS
    pixels[dag != votes] = _DIFFERS
    extent = (low[0], high[0], low[1], high[1])
    ax.imshow(
        pixels.reshape(_PIXELS, _PIXELS, 4),
        origin="lower",
        extent=extent,
        aspect="auto",
        interpolation="nearest",
    )
    ax.scatter(
        points[:, 0],
        points[:, 1],
        c=colours[codes],
        s=14,
        edgecolors="white",
        linewidths=0.4,
    )

    texts = style.label_texts(fitted.classes.tolist())
    for c in np.unique(dag):
        region = grid[dag == c]
        middle = region[np.abs(region - np.median(region, axis=0)).sum(axis=1).argmin()]
        ax.text(
            middle[0],
            middle[1],
            texts[c],
            ha="center",
            va="center",
            weight="bold",
            parse_math=False,
        )

    handles = [Line2D([], [], marker="o", ls="", color=colour) for colour in colours]
    names = [
        *texts,
        "AND gate abstains",
        "and Max Wins differs",
    ]
    legend = ax.legend(
        [*handles, Patch(color=_ABSTAINS), Patch(color=_DIFFERS)],
        names,
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        fontsize=9,
        ncols=1 + len(names) // 21,
        frameon=False,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    x_name, y_name = style.label_texts(fit.feature_names or ("feature 0", "feature 1"))
    ax.set_xlabel(x_name, parse_math=False)
    ax.set_ylabel(y_name, parse_math=False)
    ax.set_title("Decision regions of the DDAG")
    return ax
