"""Methods side by side: their errors and their kernel evaluations."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from refdag.plots import style

Pairs = Sequence[Sequence[float]]
_TITLES = "test error, %, with its 95 % interval", "kernel evaluations per row"


def plot_bars(
    groups: Sequence[Sequence[str]], values: Pairs, intervals: Pairs, paper: Pairs = ()
) -> Axes:
    """A bar for each name, and the last of each group stands out. Gives the left axes.

    `values` has each one's error and evaluations, and `paper` others to mark.
    """
    names = [name for group in groups for name in group]
    figure = style.new_figure(9, 1.3 + 0.36 * len(names))
    panels: list[Axes] = list(figure.subplots(1, 2, sharey=True))
    gaps = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    places = np.arange(len(names)) + 0.5 * gaps
    colours = np.where(np.diff(gaps, append=-1), "#56a0d3", "#c6dbef")
    for k, ax in enumerate(panels):
        handles = [ax.barh(places, [value[k] for value in values], color=colours)[-1]]
        if paper:
            marks = ax.plot(
                [p[k] for p in paper], places, "|", color=style.HIGHLIGHT, ms=15, mew=2
            )
            if k:
                figure.legend(
                    [*handles, *marks],
                    ["refdag", "the paper"],
                    loc="outside upper right",
                    ncols=2,
                    frameon=False,
                )
        ax.set_xlabel(_TITLES[k])
        ax.spines[["top", "right"]].set_visible(False)
    low, high = np.transpose(intervals)
    panels[0].hlines(places, low, high, color="black")
    panels[0].set_yticks(places, names)
    panels[0].invert_yaxis()
    return panels[0]
