"""Rows among the boundaries: of the whole graph, or of one pair."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from refdag._support.arrays import Floats, Ints, Points
from refdag._support.errors import NotCoveredError
from refdag._support.labels import positions
from refdag._support.points import dense
from refdag._support.text import figure
from refdag.bounds.conditions import covered
from refdag.estimators.base import SVM
from refdag.estimators.pairwise import DAGSVM, PairwiseSVM
from refdag.plots import style
from refdag.reference.voting import ABSTAIN, AndGate, MaxWins
from refdag.training.kernels import Precomputed

_PIXELS = 400  # along each side: about one for each dot of the saved figure
_HATCHES = {"AND gate abstains": "///", "and Max Wins differs": "\\" * 3}
_SHORT = 3  # characters of a name that fits in a region; longer ones get numbers
_RING: dict[str, Any] = {
    "marker": "o",
    "ms": 9,
    "mfc": "none",
    "mec": "black",
    "ls": "",
}


def plot_regions(model: DAGSVM, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """The DDAG's class at each point of the plane around the rows X, labelled y.

    It is hatched where no class wins all its tests, so that the AND gate abstains, and
    cross-hatched in the part of that where Max Wins chooses another class.

    Args:
        model: A `DAGSVM` fitted on two features.
        X: The rows to show.
        y: Their labels.
        ax: The axes to draw on; by default new ones. They are returned.

    >>> X, y = [[0, 0], [2, 1], [6, 0]], ["a", "b", "c"]
    >>> plot_regions(refdag.DAGSVM().fit(X, y), X, y).figure.savefig("figure.png")
    """
    fit = covered(model, DAGSVM, "plot_regions", "a DAGSVM").fit_
    if not _is_planar(model):
        raise NotCoveredError("plot_regions needs a model of exactly two features")
    rows, codes = _rows_and_codes(model, X, y)
    names = tags = style.label_texts(model.classes_.tolist())
    if max(map(len, names)) > _SHORT:
        tags = [str(k + 1) for k in range(len(names))]
        names = [f"{tag}: {name}" for tag, name in zip(tags, names, strict=True)]
    ax = style.axes_or_new(ax, 6.8 + style.legend_width([*names, *_HATCHES]), 6)

    u, v, grid = _plane(model, points := dense(rows), ax)
    dag, votes, gate = (
        fit.evaluator.classes(grid, rule, model.n_jobs)
        for rule in (fit.rule, MaxWins(), AndGate())
    )
    colours = style.class_colours(len(names))
    pixels = (0.6 + 0.4 * colours)[dag].reshape(_PIXELS, _PIXELS, 4)
    extent = (u[0], u[-1], v[0], v[-1])
    ax.imshow(
        pixels, origin="lower", extent=extent, aspect="auto", interpolation="none"
    )
    ax.scatter(
        points[:, 0],
        points[:, 1],
        s=14,
        c=colours[codes],
        edgecolors="white",
        linewidths=0.4,
        zorder=2,
    )
    for where, hatch in zip(
        (gate == ABSTAIN, dag != votes), _HATCHES.values(), strict=True
    ):
        area = where.reshape(_PIXELS, _PIXELS)
        ax.contourf(u, v, area, [0.5, 1.5], colors="none", hatches=[hatch])
    for c in np.unique(dag):
        region = grid[dag == c]
        middle = region[np.abs(region - np.median(region, axis=0)).sum(axis=1).argmin()]
        ax.text(
            middle[0],
            middle[1],
            tags[c],
            ha="center",
            va="center",
            weight="bold",
            **style.as_written(tags[c]),
        )

    handles: list[Artist] = [
        Line2D([], [], marker="o", ls="", color=c) for c in colours
    ]
    handles += [Patch(fill=False, hatch=hatch) for hatch in ("///", "xxx")]
    style.legend_beside(ax, handles, [*names, *_HATCHES])
    ax.set_title("Decision regions of the DDAG")
    return ax


def plot_pair(
    model: PairwiseSVM, a: Any, b: Any, X: Any, y: Any, ax: Axes | None = None
) -> Axes:
    """One node: its boundary, the lines f = ±1, and its support vectors.

    With two features that is the plane. With any other number, each row stands at its
    distance from the boundary in feature space.

    Args:
        model: Any fitted pairwise model.
        a: One class.
        b: The other.
        X: The rows to show, such as the training rows. Other classes' are left out.
        y: Their labels.
        ax: The axes to draw on; by default new ones. They are returned.

    >>> X, y = [[0, 0], [2, 1], [6, 0]], ["a", "b", "c"]
    >>> plot_pair(refdag.DAGSVM().fit(X, y), "a", "b", X, y).figure.savefig("pair.png")
    """
    node = covered(model, PairwiseSVM, "plot_pair", "a pairwise model").node(a, b)
    rows, codes = _rows_and_codes(model, X, y)
    sides = positions(model.classes_, (a, b))
    if not len(own := np.flatnonzero(np.isin(codes, sides))):
        raise ValueError(f"y has no row of {a!r} or {b!r}")
    rows, codes = rows[own], codes[own]
    texts = [*style.label_texts((a, b)), "support vector", "boundary", "f = ±1"]
    ax = style.axes_or_new(ax, 6.5 + style.legend_width(texts), 5)
    kept = np.searchsorted(model.support_, node.support)
    colours = style.class_colours(len(model.classes_))
    if _is_planar(model):
        vectors, scaling = dense(model.support_vectors_[kept]), model.fit_.scaling
        if scaling:
            vectors = scaling.invert(vectors)
        u, v, grid = _plane(model, np.vstack([places := dense(rows), vectors]), ax)
        outputs = node(grid).reshape(_PIXELS, _PIXELS)
        ax.contour(
            u, v, outputs, [-1, 0, 1], colors="black", linestyles=[":", "-", ":"]
        )
    else:
        outputs, norm = node(rows), np.sqrt(node.squared_norm) or 1
        heights = (codes == sides[0]) + np.random.default_rng(0).uniform(
            -0.3, 0.3, len(own)
        )
        places = np.column_stack([outputs / norm, heights])
        vectors = (
            places[np.isin(own, node.support)]
            if _are_training(model, X)
            else places[:0]
        )
        for level, line in ((-1, ":"), (0, "-"), (1, ":")):
            ax.axvline(level / norm, color="black", ls=line)
        ax.set(xlabel="distance from the boundary, f(x)/‖w‖", yticks=[])
    ax.scatter(places[:, 0], places[:, 1], s=14, c=colours[codes])
    ax.plot(*vectors.T, mew=0.6, **_RING)
    handles = [Line2D([], [], marker="o", ls="", color=colours[c]) for c in sides]
    lines = [Line2D([], [], color="black", ls=line) for line in "-:"]
    style.legend_beside(ax, [*handles, Line2D([], [], **_RING), *lines], texts)
    ax.set_title(
        f"Margin γ = {figure(node.margin)}, with {len(kept):,} support vectors"
    )
    return ax


def _are_training(model: SVM, X: Any) -> bool:
    """Whether the model's support vectors stand in X where they stood in training."""
    rows, support = model.rows_of(X), model.support_
    if rows.shape[0] <= support[-1]:
        return False
    if isinstance(model.model_.kernel, Precomputed):
        return bool(rows.shape[0] == rows.shape[1])
    return not abs(
        model.fit_.evaluator.prepared(rows[support]) - model.support_vectors_
    ).max()


def _is_planar(model: SVM) -> bool:
    return model.fit_.features == 2 and not isinstance(model.model_.kernel, Precomputed)


def _rows_and_codes(model: SVM, X: Any, y: Any) -> tuple[Points, Ints]:
    rows = model.rows_of(X)
    return rows, np.array(positions(model.classes_, model.labels_of(y, rows.shape[0])))


def _plane(model: SVM, points: Floats, ax: Axes) -> tuple[Floats, Floats, Floats]:
    """Name the axes, and give a grid around the points: its two sides, and its rows."""
    x_name, y_name = style.label_texts(
        model.fit_.feature_names or ("feature 0", "feature 1")
    )
    ax.set_xlabel(x_name, **style.as_written(x_name))
    ax.set_ylabel(y_name, **style.as_written(y_name))
    low, high = points.min(axis=0).astype(float), points.max(axis=0).astype(float)
    border = 0.1 * np.where(high > low, high - low, 1)
    u, v = np.linspace(low - border, high + border, _PIXELS).T
    return u, v, np.stack(np.meshgrid(u, v), axis=-1).reshape(-1, 2)
