"""The Decision DAG as a picture."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from refdag._support.errors import NotCoveredError
from refdag._support.labels import positions
from refdag.estimators.ddag import DDAG
from refdag.estimators.pairwise import DAGSVM
from refdag.plots import style

_LISTS_UP_TO = 6  # classes; a longer list does not fit in its node
_SHORT = 3  # characters of a name that fits in a node; longer ones get numbers
_WRAPPED = 18  # characters in a line of a leaf's name, where names stand upright
_PLAIN = (0.92, 0.92, 0.92, 1.0)  # a node that has no margin

Pair = tuple[int, int]


def plot_dag(model: Any, row: Any = None, ax: Axes | None = None) -> Axes:
    """The graph, with each node's pair and, for SVMs, its margin.

    Classes with long names are numbered in the nodes, and named at the leaves.

    Args:
        model: A fitted `DAGSVM` or `DDAGClassifier`, or a `DDAG`.
        row: One row of X, whose path is marked in black.
        ax: The axes to draw on; by default new ones. They are returned.

    >>> X, y = [[0, 0], [2, 1], [6, 0]], ["a", "b", "c"]
    >>> plot_dag(refdag.DAGSVM().fit(X, y), X[0]).figure.savefig("figure.png")
    """
    if not isinstance(model, DDAG) and not hasattr(type(model), "dag_"):
        raise NotCoveredError(
            f"plot_dag does not cover {type(model).__name__}: "
            "it needs a DAGSVM, a DDAGClassifier or a DDAG"
        )
    order = model.order if isinstance(model, DDAG) else model.dag_.order
    n, is_upright = len(order), len(order) <= _LISTS_UP_TO
    leaves = tags = style.label_texts(order)
    if max(map(style.text_width, tags)) > _SHORT:
        tags = [str(k + 1) for k in range(n)]
        names = style.label_texts(order, _WRAPPED) if is_upright else leaves
        leaves = [f"{tag}: {name}" for tag, name in zip(tags, names, strict=True)]
    is_upright |= leaves is tags
    width = min(20.0, max(7.5, 0.55 * n + 2, is_upright * n * style.inches(leaves) + 2))
    ax = style.axes_or_new(
        ax, width, 0.68 * width + (not is_upright) * style.inches(leaves)
    )
    cell = 0.85 * style.points_across(ax) / n

    pairs = [(i, j) for i in range(n) for j in range(i + 1, n)]
    edges = [
        (_place(i, j), _place(*c)) for i, j in pairs for c in ((i, j - 1), (i + 1, j))
    ]
    ax.add_collection(LineCollection(edges, colors="0.7", linewidths=0.8, zorder=1))
    path = [] if row is None else _path(model, row, n)
    steps = [(_place(*p), _place(*q)) for p, q in pairwise(path)]
    ax.add_collection(LineCollection(steps, colors="black", linewidths=3, zorder=2))

    fills, figures = np.tile(_PLAIN, (len(pairs), 1)), [""] * len(pairs)
    if isinstance(model, DAGSVM):
        at = positions(model.classes_, order)
        margins = np.array([model.model_.node(at[i], at[j]).margin for i, j in pairs])
        scale = style.margin_scale(margins)
        fills = scale.to_rgba(np.maximum(margins, scale.get_clim()[0]))
        figures = list(map(style.short, margins))
        style.add_margin_scale(ax, scale)
    x, y = np.transpose([_place(i, j) for i, j in pairs])
    ax.scatter(x, y, (0.3 * cell) ** 2, fills, zorder=3)

    widest = max(map(style.text_width, tags))
    font = min(11.0, cell / (0.68 * max(5, 2 * widest + 1) + 1.3))
    for (i, j), fill, figure in zip(pairs, fills, figures, strict=True):
        if font < style.SMALLEST_FONT:  # the leaves below a node say which it is
            break
        text = f"{tags[i]}|{tags[j]}"
        if n <= _LISTS_UP_TO:
            text = f"{tags[i]} vs {tags[j]}\nlist: {' '.join(tags[i : j + 1])}"
        edge, weight = ("black", 2) if (i, j) in path else ("0.4", 0.5)
        ax.text(
            *_place(i, j),
            f"{text}\n{figure}".strip(),
            ha="center",
            va="center",
            fontsize=font,
            color=style.ink_on(fill),
            **style.as_written(text),
            zorder=4,
            bbox={"boxstyle": "round,pad=0.25", "fc": fill, "ec": edge, "lw": weight},
        )
    for i, leaf in enumerate(leaves):
        ax.annotate(
            leaf,
            (i, 0),
            (0, -5),
            textcoords="offset points",
            ha="center",
            va="top",
            fontsize=min(10, 0.8 * cell),
            rotation=0 if is_upright else 90,
            weight="bold" if (i, i) in path else "normal",
            bbox={"fc": "white", "lw": 2, "pad": 2} if (i, i) in path else None,
            **style.as_written(leaf),
        )
    ax.set(xlim=(-0.6, n - 0.4), ylim=(-0.02, n - 0.4))
    ax.set_axis_off()
    ax.set_title(
        "Decision DAG: the left edge strikes out the last class, "
        "the right edge the first",
        fontsize=10,
    )
    return ax


def _place(i: int, j: int) -> tuple[float, float]:
    return (i + j) / 2, j - i


def _path(model: Any, row: Any, classes: int) -> list[Pair]:
    """The (first, last) places in the list, from the root to the leaf."""
    if hasattr(row, "to_frame"):  # a row of a pandas frame keeps its names
        row = row.to_frame().T.infer_objects()
    taken = model.decision_path([row] if np.ndim(row) < 2 else row)
    if len(taken.struck) != 1:
        raise ValueError(f"row must be one row of X, not {len(taken.struck)}")
    path = [(0, classes - 1)]
    for first_lost in taken.struck[0] == taken.first[0]:
        i, j = path[-1]
        path.append((i + 1, j) if first_lost else (i, j - 1))
    return path
