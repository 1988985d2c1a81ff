"""The rows of a table, split into features, labels and cells to carry through."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from refdag._support.arrays import Floats, Ints, Points
from refdag.io.columns import Row
from refdag.recipes.cells import Cells, is_gap, parsed
from refdag.recipes.recipe import Recipe

_CELLS_AT_ONCE = 2**18  # about 15 MB of text objects


class Layout(NamedTuple):
    """Which cells of a row are what."""

    width: int
    decimal_comma: bool
    features: list[int]
    verbatim: Iterable[int]
    """Columns to keep as text, less surrounding space: the labels, or ids."""
    void: Sequence[int] = ()
    """Columns that were passed over for being empty, and so must stay empty."""


class Table(NamedTuple):
    """Features and labels as a file gave them."""

    X: Points
    labels: list[str] | None
    """As written. An empty one is unknown."""
    notes: tuple[str, ...] = ()
    """What the reader decided, for the user to see."""
    carried: Sequence[tuple[str, list[str]]] = ()
    """Columns to be written out again, with their names."""
    groups: list[str] | None = None


class Training(NamedTuple):
    """A file to fit on. Its recipe has the roles, and nothing else of the rows yet."""

    source: Cells | Points
    labels: list[str]
    recipe: Recipe
    notes: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()
    """Reasons why new rows will not be drawn as these were."""
    groups: Ints | None = None
    time: Floats | None = None
    labelled_only: bool = False
    """Whether rows without a label were left out."""


@dataclass(frozen=True)
class _Frame:
    """As much of a data frame as `fit` looks at."""

    values: Points
    columns: list[str]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.values.shape)

    def __array__(self, *_: object, **__: object) -> Points:
        return self.values


def learnt(recipe: Recipe, source: Cells | Points) -> tuple[Points | _Frame, Recipe]:
    """The features of these rows, named if the columns are, and the recipe for them."""
    if not isinstance(source, Cells):
        return source, recipe
    recipe = recipe.learnt_from(source)
    X, is_named = recipe.applied(source)[0], any(c.name for c in recipe.columns)
    return _Frame(X, recipe.feature_names) if is_named else X, recipe


def read_cells(
    rows: Iterable[Row], layout: Layout
) -> tuple[Cells, dict[int, list[str]], set[str]]:
    """The features' cells, each verbatim column, and the features' words for a gap."""
    gaps: set[str] = set()
    texts: dict[int, list[str]] = {k: [] for k in layout.verbatim}
    parts, lines, words, rows = [], [], dict[str, int](), iter(rows)
    pick = itemgetter(*layout.features, layout.features[0])  # a tuple even for one
    while chunk := list(islice(rows, max(1, _CELLS_AT_ONCE // layout.width))):
        _check_shape(chunk, layout, max([*layout.features, *texts]) + 1)
        by_column = list(zip(*(pick(cells) for _, cells in chunk), strict=True))[:-1]
        # One word makes all its batch slow to read, so long columns go by themselves.
        is_long = len(chunk) > len(by_column)
        found = []
        for cells in by_column if is_long else [tuple(chain(*by_column))]:
            found.append(parsed(cells, words, layout.decimal_comma))
            if np.isnan(found[-1][0]).any():
                gaps |= {cell.strip() for cell in set(cells) if is_gap(cell)}
        both = map(np.concatenate, zip(*found, strict=True))
        parts.append([array.reshape(-1, len(chunk)).T for array in both])
        lines += [line for line, _ in chunk]
        for k, column in texts.items():
            column += [cells[k].strip() for _, cells in chunk]
    if not parts:
        raise ValueError("it has a header but no rows")
    numbers, codes = map(np.concatenate, zip(*parts, strict=True))
    return Cells(numbers, codes, list(words), np.array(lines)), texts, gaps


def _check_shape(chunk: list[Row], layout: Layout, needed: int) -> None:
    for line, cells in chunk:
        if len(cells) < needed or "".join(cells[layout.width :]).strip():
            raise ValueError(
                f"row {line} has {len(cells)} cells, but the first row has "
                f"{layout.width}. Is there a title above the header, a decimal comma, "
                "a stray quote or an unquoted separator?"
            )
        for k in layout.void:
            if k < len(cells) and cells[k].strip():
                raise ValueError(
                    f"row {line}, column {k + 1} has a value; the first rows have none"
                )
