"""What the figures share: new axes, colours, and labels that stay text."""

import io
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from operator import attrgetter
from typing import Any
from unicodedata import east_asian_width

import numpy as np
from matplotlib import colormaps, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

from refdag._support.arrays import Floats
from refdag._support.text import printable

HIGHLIGHT = "#d55e00"  # the vermilion of a palette that suits colour-blind readers
SMALLEST_FONT = 4.5  # points that can still be read at 110 dots an inch
CHARACTER = 0.62  # its usual width, as a share of the font's size
_LONGEST_LABEL = 48  # characters
_LEGEND_LINES = 28  # in one column

_is_off_screen = ContextVar("is_off_screen", default=False)


@contextmanager
def off_screen() -> Iterator[None]:
    """Within the block, new figures are ones that no window will show."""
    before = _is_off_screen.set(True)
    try:
        yield
    finally:
        _is_off_screen.reset(before)


def new_figure(width: float, height: float) -> Figure:
    if _is_off_screen.get():
        return Figure(figsize=(width, height), layout="constrained")
    from matplotlib import pyplot  # only now, as it chooses a window system

    return pyplot.figure(figsize=(width, height), layout="constrained")


def axes_or_new(ax: Axes | None, width: float, height: float) -> Axes:
    return new_figure(width, height).subplots() if ax is None else ax


def png_of(ax: Axes) -> bytes:
    figure, file = ax.figure, io.BytesIO()
    assert isinstance(figure, Figure)
    figure.savefig(file, format="png", dpi=110)
    return file.getvalue()


def label_texts(labels: Iterable[Any], width: int = _LONGEST_LABEL) -> list[str]:
    """Users' labels in lines of this width. Draw them `as_written`.

    A very long one is shortened in the middle.
    """
    half, texts = _LONGEST_LABEL // 2, map(_drawable, map(printable, labels))
    short = (t if len(t) <= 2 * half else f"{t[:half]}…{t[1 - half :]}" for t in texts)
    return [textwrap.fill(text, width) for text in short]


def as_written(*texts: str) -> dict[str, Any]:
    """Matplotlib's options for these texts: no formulas, and fonts that cover them."""
    fonts = {_font_with(c) for text in texts for c in text if not c.isascii()}
    family = [*rcParams["font.family"], *sorted(filter(None, fonts))]
    return {"parse_math": False, "family": family}


def _drawable(text: str) -> str:
    """With an escape for each character that would be drawn as an empty box."""
    return "".join(c if _font_with(c) else ascii(c)[1:-1] for c in text)


@cache
def _font_with(character: str) -> str | None:
    """An installed font that has this character: the usual one, if that does."""
    usual = get_font(findfont(FontProperties()))
    if usual.get_char_index(ord(character)):
        return usual.family_name
    for font in sorted(fontManager.ttflist, key=attrgetter("name")):
        # Matplotlib's "Last Resort" has a box for every character.
        is_plain = font.style == "normal" and not font.name.startswith("Last Resort")
        if is_plain and get_font(font.fname).get_char_index(ord(character)):
            return font.name
    return None


def text_width(text: str) -> int:
    """Of the longest line, in Latin letters. A Chinese character counts as two."""
    return max(
        sum(2 if east_asian_width(c) in ("W", "F") else 1 for c in line)
        for line in text.split("\n")
    )


def inches(texts: Iterable[str], font: float = 10) -> float:
    """About the width of the longest line."""
    return CHARACTER * font * max(map(text_width, texts)) / 72


def points_across(ax: Axes) -> float:
    """The width of the axes, in typographic points."""
    return float(ax.get_window_extent().width * 72 / ax.figure.dpi)


def legend_width(texts: Sequence[str]) -> float:
    return (1 + len(texts) // _LEGEND_LINES) * (0.6 + inches(texts, 9))


def legend_beside(ax: Axes, handles: Sequence[Artist], texts: Sequence[str]) -> None:
    # Matplotlib would leave out a name that starts with an underscore.
    columns, blanks = 1 + len(texts) // _LEGEND_LINES, [" "] * len(texts)
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1)}
    legend = ax.legend(
        handles, blanks, fontsize=9, ncols=columns, frameon=False, **place
    )
    for shown, text in zip(legend.get_texts(), texts, strict=True):
        shown.set(text=text, **as_written(text))


def class_colours(count: int) -> Floats:
    if count <= 10:
        return np.asarray(colormaps["tab10"](np.arange(count)))
    # Steps of the golden ratio keep neighbouring classes far apart in hue.
    return np.asarray(colormaps["turbo"](0.05 + 0.9 * (np.arange(count) * 0.618 % 1)))


def margin_scale(margins: Floats) -> ScalarMappable:
    """Blues above 0 and oranges below it, over just the range that is used."""
    known = np.append(margins[np.isfinite(margins)], 0)
    low, high = known.min(), known.max()
    low -= low == high
    values = np.linspace(low, high, 256)
    with np.errstate(all="ignore"):
        warm = colormaps["Oranges"](0.15 + 0.6 * values / low)
        cool = colormaps["Blues"](0.1 + 0.8 * values / high)
    colours = ListedColormap(np.where((values > 0)[:, None], cool, warm))
    return ScalarMappable(Normalize(low, high), colours.with_extremes(bad="white"))


def add_margin_scale(ax: Axes, scale: ScalarMappable) -> None:
    label = "margin γ" + " (below 0: errs on a training row)" * (
        scale.get_clim()[0] < 0
    )
    ax.figure.colorbar(scale, ax=ax, shrink=0.7, label=label)


def ink_on(colour: Any) -> str:
    """Black or white, whichever can be read on this colour."""
    return "black" if np.dot(colour[:3], (0.3, 0.59, 0.11)) > 0.5 else "white"


def short(margin: float) -> str:
    """A margin in few characters."""
    return f"{margin:.2g}".replace("0.", ".", 1) if abs(margin) < 1 else f"{margin:.3g}"
