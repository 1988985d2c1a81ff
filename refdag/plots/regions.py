"""Decision regions in the plane, and where the three pairwise rules differ."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from refdag.bounds.conditions import covered
from refdag.errors import NotCoveredError
from refdag.estimators.pairwise import DAGSVM
from refdag.kernels import Precomputed
from refdag.labels import as_labels, positions
from refdag.model.prediction import classify
from refdag.model.rules import AndGate, MaxWins
from refdag.plots import style
from refdag.points import dense
from refdag.validation import as_rows
from refdag.voting import ABSTAIN

_PIXELS = 400
_ABSTAINS, _DIFFERS = (0.6, 0.6, 0.6, 1.0), (0.1, 0.1, 0.1, 1.0)


def plot_regions(model: DAGSVM, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """The DDAG's class at each point of the plane around the rows X, labelled y.

    Grey is where no class wins all its tests, so that the AND gate abstains. Black is
    the part of that where Max Wins and the DDAG choose different classes.
    """
    fitted = covered(model, DAGSVM, "plot_regions", "a DAGSVM").model_
    points = dense(as_rows(X)).astype(np.float64)
    if (
        fitted.features != 2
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
        classify(fitted, rule, grid, model.n_jobs)
        for rule in (model.rule_, MaxWins(), AndGate())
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
    x_name, y_name = style.label_texts(
        fitted.feature_names or ("feature 0", "feature 1")
    )
    ax.set_xlabel(x_name, parse_math=False)
    ax.set_ylabel(y_name, parse_math=False)
    ax.set_title("Decision regions of the DDAG")
    return ax
