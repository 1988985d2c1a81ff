"""What the first rows of a table say of its columns: the header, and the labels."""

from collections.abc import Sequence, Set

from refdag.recipes.cells import folded, is_gap, is_number, is_word
from refdag.recipes.names import Header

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


def find_column(top: list[Row], name: str | None, header: bool | None) -> int:
    """The column that a name or a number from 1 means; for None, the last."""
    first = Header(top[0][1])
    width = len(first.cells)
    if name is None:
        return max(set(range(width)) - void_columns(top))
    has_names = _mostly_words(first.cells) if header is None else header
    if name.isdecimal() and not (has_names and first.find(name)):
        if not 1 <= int(name) <= width:
            raise ValueError(f"there is no column {name}: they run from 1 to {width}")
        return int(name) - 1
    if has_names or (header is None and first.find(name)):
        return first.only(name)
    raise ValueError(
        f"it has no header, so no column is named {name!r}. "
        f"Give the column's number, from 1 to {width}."
    )


def starts_with_header(
    top: list[Row],
    column: int | None,
    label: str | None,
    classes: Sequence[str] = (),
    skipped: Set[int] = frozenset(),
) -> bool:
    """Whether the first row holds names. Raises if that cannot be told.

    A name is a word above numbers, or one that does not recur in its column. `column`
    holds the labels, and the `skipped` columns may hold anything.
    """
    (line, first), others = top[0], {column, *skipped, *void_columns(top)}
    above_numbers, recurs = [], []
    for k in sorted(set(range(len(first))) - others):
        if _mostly_words(below := cells_of(top[1:], k)):
            recurs.append(first[k].strip() in below)
        else:
            above_numbers.append(first[k].strip())
    below = [] if column is None else cells_of(top[1:], column)
    own = "" if column is None else first[column].strip()
    is_class = own in below or (own in classes and not is_number(own))
    if own and not is_class and label and folded(own) == folded(label):
        return not label.isdecimal() or _mostly_words(first)
    stands_out = is_word(own) and not is_class and len(set(below)) < len(below)
    if not all(map(is_gap, above_numbers)):
        if is_class and not all(map(is_word, above_numbers)):
            return False
        if _mostly_words(above_numbers):
            return True
        # pandas numbers the columns that have no names.
        is_unclear = stands_out or (len(above_numbers) > 2 and _count(above_numbers))
    elif is_class or 2 * sum(recurs) > len(recurs):
        return False
    elif not any(recurs) and len(top) > 2 and (stands_out or column is None):
        return True
    else:
        is_unclear = True
    if is_unclear and len(top) > 1:
        raise ValueError(
            f"row {line} could be a header or a row of data. "
            "Say which, with --header or --no-header."
        )
    return False


def _mostly_words(cells: Sequence[str]) -> bool:
    return sum(map(is_word, cells)) > sum(map(is_number, cells))


def _count(cells: list[str]) -> bool:
    return any(cells == [str(k + first) for k in range(len(cells))] for first in (0, 1))
