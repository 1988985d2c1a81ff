"""What the first rows of a table say of its columns: the header, and the labels."""

import math
import re
import unicodedata
from collections.abc import Sequence

DECIMAL_COMMA = re.compile(r"[-+]?[\d.\s']*\d,\d+([eE][-+]?\d+)?")

Row = tuple[int, list[str]]
"""A line number, and the line's cells."""


def is_void(top: list[Row], column: int) -> bool:
    return not any(cells[column].strip() for _, cells in top if column < len(cells))


def void_columns(top: list[Row]) -> list[int]:
    return [k for k in range(len(top[0][1])) if is_void(top, k)]


def as_number(text: object) -> float | None:
    """The finite number that a cell or a label spells, if any."""
    try:
        number = float(str(text))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def is_number(cell: str) -> bool:
    return as_number(cell) is not None


def _is_name(cell: str) -> bool:
    text = cell.strip()
    return bool(text) and not is_number(text) and not DECIMAL_COMMA.fullmatch(text)


def _are_names(cells: Sequence[str]) -> bool:
    return 2 * sum(map(_is_name, cells)) > len(cells)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def columns_named(cells: Sequence[str], name: str) -> list[int]:
    """The columns of that name: exactly, or failing that in any letter case."""
    exact = [k for k, cell in enumerate(cells) if cell.strip() == name]
    return exact or [
        k for k, cell in enumerate(cells) if _folded(cell) == _folded(name)
    ]


def only_column(cells: Sequence[str], name: str) -> int:
    found = columns_named(cells, name)
    if len(found) != 1:
        fault = f"{len(found)} columns are" if found else "no column is"
        shown = ", ".join(cells[:12]) + (", ..." if len(cells) > 12 else "")
        raise ValueError(f"{fault} named {name!r}; the first row is: {shown}")
    return found[0]


def find_column(top: list[Row], label: str | None, header: bool | None) -> int:
    """The column that a name or a number from 1 means; for None, the last."""
    first = top[0][1]
    filled = [k for k in range(len(first)) if not is_void(top, k)]
    if label is None:
        return filled[-1]
    has_names = _are_names([first[k] for k in filled]) if header is None else header
    if label.isdecimal() and not (has_names and columns_named(first, label)):
        if not 1 <= int(label) <= len(first):
            raise ValueError(
                f"there is no column {label}: they are numbered from 1 to {len(first)}"
            )
        return int(label) - 1
    if has_names or (header is None and columns_named(first, label)):
        return only_column(first, label)
    # No header. The labels are the one column of text, if there is such a column.
    text = [
        k
        for k in filled
        if any(_is_name(cells[k]) for _, cells in top[1:] if k < len(cells))
    ]
    if len(text) != 1:
        raise ValueError(
            f"it has no header, so no column is named {label!r}. Give --label the "
            f"column's number, from 1 to {len(first)}."
        )
    return text[0]


def starts_with_header(
    top: list[Row], column: int | None, label: str | None, classes: Sequence[str] = ()
) -> bool:
    """Whether the first row holds names. Raises if that cannot be told."""
    line, first = top[0]
    features = [
        cell for k, cell in enumerate(first) if k != column and not is_void(top, k)
    ]
    below = [
        cells[column].strip()
        for _, cells in top[1:]
        if column is not None and column < len(cells)
    ]
    own = "" if column is None else first[column].strip()
    is_class = own in below or (own in classes and not is_number(own))
    if is_class and not all(map(_is_name, features)):
        return False
    if own and label and not label.isdecimal() and _folded(own) == _folded(label):
        return True
    if _are_names(features):
        return True
    counting = len(features) > 2 and [cell.strip() for cell in features] in (
        [str(k + start) for k in range(len(features))] for start in (0, 1)
    )
    if below and (
        counting or (own and not is_number(own) and len(set(below)) < len(below))
    ):
        raise ValueError(
            f"row {line} could be a header or a row of data. Say which, with --header "
            "or --no-header."
        )
    return False


def check_names(names: list[str], features: list[int]) -> None:
    seen: set[str] = set()
    for k in features:
        if not names[k]:
            raise ValueError(
                f"column {k + 1} has no name. Name it or, if it holds row numbers, "
                f"pass --ignore {k + 1}."
            )
        if names[k] in seen:
            raise ValueError(f"two columns are named {names[k]!r}")
        seen.add(names[k])
