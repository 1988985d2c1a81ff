"""What the first rows of a table say of its columns: the header, and the labels."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence, Set

from refdag._support.text import listed

DECIMAL_COMMA = re.compile(r"[-+]?[\d.\s']*\d,\d+([eE][-+]?\d+)?")
_NAMES_SHOWN = 12  # what fits in a line

Row = tuple[int, list[str]]
"""A line number, and the line's cells."""


def cells_of(rows: list[Row], column: int) -> list[str]:
    return [cells[column].strip() for _, cells in rows if column < len(cells)]


def void_columns(top: list[Row]) -> set[int]:
    """The columns with neither a name nor values."""
    void = set(range(len(top[0][1])))
    for _, cells in top:
        void = {k for k in void if k >= len(cells) or not cells[k].strip()}
    return void


def as_number(text: object) -> float | None:
    """The finite number that a cell or a label spells, if any."""
    try:
        number = float(str(text))
    except ValueError:
        return None
    # Python also reads "2020_01", which no table means as a number.
    return number if math.isfinite(number) and "_" not in str(text) else None


def is_number(cell: str) -> bool:
    return as_number(cell) is not None


def _is_name(cell: str) -> bool:
    text = cell.strip()
    return bool(text) and not is_number(text) and not DECIMAL_COMMA.fullmatch(text)


def _are_names(cells: Sequence[str]) -> bool:
    return 2 * sum(map(_is_name, cells)) > len(cells)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


class Header:
    """A first row, in which to look up names: exactly, or failing that in any case."""

    def __init__(self, cells: list[str]) -> None:
        self.cells = cells
        self._exact: dict[str, list[int]] = defaultdict(list)
        self._folded: dict[str, list[int]] = defaultdict(list)
        for k, cell in enumerate(cells):
            self._exact[cell.strip()].append(k)
            self._folded[_folded(cell)].append(k)

    def find(self, name: str) -> list[int]:
        return self._exact.get(name) or self._folded.get(_folded(name), [])

    def only(self, name: str) -> int:
        if len(found := self.find(name)) != 1:
            fault = f"{len(found)} columns are" if found else "no column is"
            shown = listed(self.cells, _NAMES_SHOWN)
            raise ValueError(f"{fault} named {name!r}; the first row is: {shown}")
        return found[0]


def find_column(
    top: list[Row], name: str | None, header: bool | None, guess: bool = True
) -> int:
    """The column that a name or a number from 1 means; for None, the last.

    With `guess`, a name means the one column of text of a table that has no header.
    """
    first, void = Header(top[0][1]), void_columns(top)
    width = len(first.cells)
    filled = [k for k in range(width) if k not in void]
    if name is None:
        return filled[-1]
    has_names = (
        _are_names([first.cells[k] for k in filled]) if header is None else header
    )
    if name.isdecimal() and not (has_names and first.find(name)):
        if not 1 <= int(name) <= width:
            raise ValueError(f"there is no column {name}: they run from 1 to {width}")
        return int(name) - 1
    if has_names or (header is None and first.find(name)):
        return first.only(name)
    text = [k for k in filled if any(map(_is_name, cells_of(top[1:], k)))]
    if len(text) != 1 or not guess:
        raise ValueError(
            f"it has no header, so no column is named {name!r}. "
            f"Give the column's number, from 1 to {width}."
        )
    return text[0]


def starts_with_header(
    top: list[Row],
    column: int | None,
    label: str | None,
    classes: Sequence[str] = (),
    skipped: Set[int] = frozenset(),
) -> bool:
    """Whether the first row holds names. Raises if that cannot be told.

    `column` holds the labels. The `skipped` columns may hold anything.
    """
    (line, first), others = top[0], {column, *skipped, *void_columns(top)}
    features = [cell.strip() for k, cell in enumerate(first) if k not in others]
    below = [] if column is None else cells_of(top[1:], column)
    own = "" if column is None else first[column].strip()
    is_class = own in below or (own in classes and not is_number(own))
    if is_class and not all(map(_is_name, features)):
        return False
    if own and label and not label.isdecimal() and _folded(own) == _folded(label):
        return True
    if _are_names(features):
        return True
    # pandas numbers the columns that have no names.
    counting = len(features) > 2 and any(
        features == [str(k + start) for k in range(len(features))] for start in (0, 1)
    )
    stands_out = bool(own) and not is_number(own) and len(set(below)) < len(below)
    if len(top) > 1 and (counting or stands_out):
        raise ValueError(
            f"row {line} could be a header or a row of data. "
            "Say which, with --header or --no-header."
        )
    return False


def check_names(names: list[str], features: list[int]) -> None:
    seen: set[str] = set()
    for k in features:
        if not names[k]:
            raise ValueError(
                f"column {k + 1} has no name. Name it, or pass --ignore {k + 1}."
            )
        if names[k] in seen:
            raise ValueError(f"two columns are named {names[k]!r}")
        seen.add(names[k])
