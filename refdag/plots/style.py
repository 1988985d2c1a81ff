"""What the figures share: new axes, colours, and labels that stay text."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, Normalize
from matplotlib.figure import Figure

from refdag._support.arrays import Floats
from refdag._support.text import printable

HIGHLIGHT = "#d55e00"  # the vermilion of a palette that suits colour-blind readers
SMALLEST_FONT = 4.5  # points that can still be read at 110 dots an inch
_LONGEST_LABEL = 14  # characters that fit in a node


def axes_or_new(ax: Axes | None, width: float, height: float) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # only now, as it chooses a window system

    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def blank_axes(width: float, height: float) -> Axes:
    """Axes on a figure that no window will show: for writing to a file."""
    return Figure(figsize=(width, height), layout="constrained").subplots()


def save_axes(ax: Axes, path: Any) -> None:
    figure = ax.figure
    assert isinstance(figure, Figure)
    figure.savefig(path, dpi=110)


def label_texts(labels: Iterable[Any]) -> list[str]:
    """Users' labels, shortened in the middle. Draw them with `parse_math=False`."""
    half = _LONGEST_LABEL // 2
    texts = map(printable, labels)
    return [
        t if len(t) <= _LONGEST_LABEL else f"{t[:half]}…{t[1 - half :]}" for t in texts
    ]


def points_across(ax: Axes) -> float:
    """The width of the axes, in typographic points."""
    return float(ax.get_window_extent().width * 72 / ax.figure.dpi)


def class_colours(count: int) -> Floats:
    if count <= 10:
        return np.asarray(colormaps["tab10"](np.arange(count)))
    # Steps of the golden ratio keep neighbouring classes far apart in hue.
    return np.asarray(colormaps["turbo"](0.05 + 0.9 * (np.arange(count) * 0.618 % 1)))


def margin_colours(margins: Floats) -> tuple[Colormap, Normalize]:
    """Blues for margins, and one warm colour for nodes that do not separate."""
    positive = margins[margins > 0]
    colours = colormaps["Blues"].with_extremes(under="#f4b183", bad="white")
    return colours, Normalize(0, positive.max() if len(positive) else 1)


def ink_on(colour: Any) -> str:
    """Black or white, whichever can be read on this colour."""
    return "black" if np.dot(colour[:3], (0.3, 0.59, 0.11)) > 0.5 else "white"


def short(margin: float) -> str:
    """A margin in few characters."""
    return f"{margin:.2g}".replace("0.", ".", 1) if abs(margin) < 1 else f"{margin:.3g}"


MARGIN_LEGEND = "margin γ (orange: misclassifies a training row)"
