"""The Decision DAG as a picture."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from refdag._support.labels import positions
from refdag.bounds.conditions import covered
from refdag.estimators.pairwise import DAGSVM
from refdag.plots import style

_LISTS_UP_TO = 6  # classes; a longer list does not fit in its node


def dag_size(classes: int) -> tuple[float, float]:
    """A figure size, in inches, at which so many classes can be read."""
    width = min(20.0, max(7.5, 0.55 * classes + 2))
    return width, 0.68 * width


def plot_dag(model: DAGSVM, row: Any = None, ax: Axes | None = None) -> Axes:
    """The graph, with each node's pair and margin.

    Args:
        model: A fitted `DAGSVM`.
        row: One row of X, whose path is marked.
        ax: The axes to draw on; by default new ones. They are returned.

    >>> X, y = [[0, 0], [2, 1], [6, 0]], ["a", "b", "c"]
    >>> plot_dag(refdag.DAGSVM().fit(X, y), X[0]).figure.savefig("figure.png")
    """
    covered(model, DAGSVM, "plot_dag", "a DAGSVM")
    order = model.class_order_.tolist()
    n, names = len(order), style.label_texts(order)
    ax = style.axes_or_new(ax, *dag_size(n))

    def place(i: int, j: int) -> tuple[float, float]:
        return (i + j) / 2, j - i

    pairs = [(i, j) for i in range(n) for j in range(i + 1, n)]
    edges = [
        (place(i, j), place(*child))
        for i, j in pairs
        for child in ((i, j - 1), (i + 1, j))
    ]
    ax.add_collection(LineCollection(edges, colors="0.7", linewidths=0.8, zorder=1))
    path = [] if row is None else _path(model, row)
    steps = [(place(*p), place(*q)) for p, q in pairwise(path)]
    ax.add_collection(
        LineCollection(steps, colors=style.HIGHLIGHT, linewidths=3, zorder=2)
    )

    rule = positions(model.classes_, order)
    margins = np.array([model.model_.node(rule[i], rule[j]).margin for i, j in pairs])
    colours, norm = style.margin_colours(margins)
    cell = 0.85 * style.points_across(ax) / n
    longest = max(map(len, names))
    x, y = np.transpose([place(i, j) for i, j in pairs])
    dots = ax.scatter(
        x,
        y,
        (0.3 * cell) ** 2,
        np.maximum(margins, -1),
        cmap=colours,
        norm=norm,
        zorder=3,
    )

    stacked = longest > 3
    font = min(
        11.0, cell / (0.68 * max(5, longest if stacked else 2 * longest + 1) + 1.3)
    )
    font = min(font, cell / (6.5 if stacked else 4.5))
    named = (
        font >= style.SMALLEST_FONT
    )  # if not, the leaves below a node say which it is
    font = font if named else cell / 4.5
    for (i, j), margin in zip(pairs, margins, strict=True):
        if font < style.SMALLEST_FONT:
            break
        text = ("\n" if stacked else "|").join((names[i], names[j]))
        if n <= _LISTS_UP_TO and not stacked:
            text = f"{names[i]} vs {names[j]}\nlist: {' '.join(names[i : j + 1])}"
        fill = colours(norm(max(margin, -1)))
        edge = (style.HIGHLIGHT, 2) if (i, j) in path else ("0.4", 0.5)
        ax.text(
            *place(i, j),
            f"{text}\n{style.short(margin)}" if named else style.short(margin),
            ha="center",
            va="center",
            fontsize=font,
            color=style.ink_on(fill),
            parse_math=False,
            zorder=4,
            bbox={
                "boxstyle": "round,pad=0.25",
                "fc": fill,
                "ec": edge[0],
                "lw": edge[1],
            },
        )
    upright = 0.62 * longest * 10 < cell
    for i, name in enumerate(names):
        reached = (i, i) in path
        ax.text(
            i,
            -0.05,
            name,
            ha="center",
            va="top",
            fontsize=min(11, 0.8 * cell),
            rotation=0 if upright else 90,
            color=style.HIGHLIGHT if reached else "black",
            weight="bold",
            parse_math=False,
        )
    ax.set(xlim=(-0.6, n - 0.4), ylim=(-0.6, n - 0.4))
    ax.set_axis_off()
    ax.set_title(
        "Decision DAG: the left edge strikes out the last class, "
        "the right edge the first",
        fontsize=10,
    )
    ax.figure.colorbar(dots, ax=ax, shrink=0.6, extend="min", label=style.MARGIN_LEGEND)
    return ax


def _path(model: DAGSVM, row: Any) -> list[tuple[int, int]]:
    """The (first, last) places in the list, from the root to the leaf."""
    taken = model.decision_path([row] if np.ndim(row) == 1 else row)
    if len(taken.struck) != 1:
        raise ValueError(f"row must be one row of X, not {len(taken.struck)}")
    path = [(0, len(model.classes_) - 1)]
    for first_lost in taken.struck[0] == taken.first[0]:
        i, j = path[-1]
        path.append((i + 1, j) if first_lost else (i, j - 1))
    return path
