"""Which column is which: the header, and a later table's columns for a model's."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from refdag._support.arrays import Labels
from refdag._support.text import listed
from refdag.tables.cells import (
    Table,
    folded,
    is_number,
    is_word,
    mostly_numbers,
    positions_among,
)
from refdag.tables.rows import Row
from refdag.tables.schema import FEATURES, LABEL, NUMBER, Schema

_NAMES_SHOWN = 12  # what fits in a line


def is_header(
    top: list[Row],
    label: int,
    skipped: Collection[int],
    known: Collection[str] = (),
    name: str | None = None,
) -> bool:
    """Whether the first row holds names. Raises if that cannot be told.

    A name is a word above numbers, or a word that is no value of its column. `known`
    has more such values, and the `skipped` columns may hold anything. `name` is what
    the user calls the labels' column.
    """
    (line, first), above_numbers, recurs, stands_out = top[0], [], [], False
    others = [cells for _, cells in top[1:] if cells != first]  # a header may repeat
    for k, cell in enumerate(map(str.strip, first)):
        below = [cells[k].strip() for cells in others if k < len(cells)]
        if k in skipped or not cell:
            continue
        is_value = cell in below or cell in known
        if k == label and name and is_word(name) and not is_value:
            return True
        if k == label:
            stands_out = is_word(cell) and not is_value and len(set(below)) < len(below)
        if k != label and (mostly_numbers(below) or is_number(cell)):
            above_numbers.append(cell)
        elif k == label or any(below) or is_value:
            recurs.append(is_value)
    if sum(map(is_word, above_numbers)) > sum(map(is_number, above_numbers)):
        return True
    if any(map(is_number, above_numbers)):
        counts = [str(k) for k in range(len(first) + 1)]  # as pandas names columns
        n = len(above_numbers)
        if not stands_out and not (
            n > 2 and above_numbers in (counts[:n], counts[1:][:n])
        ):
            return False
    elif above_numbers or 2 * sum(recurs) > len(recurs):
        return False
    elif not any(recurs) and len(top) > 2:
        return True
    raise ValueError(
        f"row {line} could be a header or a row of data. "
        "Say which, with --header or --no-header."
    )


def find_column(first: list[str], name: str, header: bool | None) -> int:
    """The column that a name, or a number from 1, means. `first` is the first row."""
    has_names = not mostly_numbers(first) if header is None else header
    (found,) = _by_name([name], first)
    if name.isdecimal():
        is_place = 1 <= int(name) <= len(first)
        if found is None or not has_names:
            if not is_place:
                raise ValueError(
                    f"there is no column {name}: they run from 1 to {len(first)}"
                )
            return int(name) - 1
        if header is None and is_place and found != int(name) - 1:
            raise ValueError(
                f"{name} could be a column's name or its number. "
                "Say which, with --header or --no-header."
            )
    if header is False or (found is None and not has_names):
        raise ValueError(
            f"it has no header, so no column is named {name!r}. "
            f"Give the column's number, from 1 to {len(first)}."
        )
    if found is None:
        raise _not_found(name, first)
    return found


def _not_found(name: str, header: Sequence[str]) -> ValueError:
    count = sum(cell.strip() == name for cell in header)
    fault = f"{count} columns are" if count else "no column is"
    shown = listed(header, _NAMES_SHOWN)
    return ValueError(f"{fault} named {name!r}; the columns are: {shown}")


def _by_name(wanted: Sequence[str], header: Sequence[str]) -> list[int | None]:
    """The place of each name: exact ones first, and then those in another spelling.

    A name that repeats is matched in order. No column is used twice.
    """
    places: list[int | None] = [None] * len(wanted)
    # pandas leaves the mark on a header that is written as a comment.
    keys: list[Callable[[str], str]] = [
        str.strip,
        lambda n: folded(n).removeprefix("# "),
    ]
    for key in keys:
        seeking, free, taken = defaultdict(list), defaultdict(list), set(places)
        for j in (j for j, place in enumerate(places) if place is None):
            seeking[key(wanted[j])].append(j)
        for k in (k for k in range(len(header)) if k not in taken):
            free[key(header[k])].append(k)
        for name, own in seeking.items():
            if len(free[name]) <= len(own):
                for j, k in zip(own, free[name], strict=False):
                    places[j] = k
    return places


class Match(NamedTuple):
    """Where a later table has the model's columns, by their places in training."""

    schema: Schema
    places: dict[int, int]

    def having(self, *roles: str) -> list[int]:
        columns = self.schema.columns
        return [k for j, k in sorted(self.places.items()) if columns[j].role in roles]


def match_names(schema: Schema, header: Sequence[str]) -> Match:
    """As many of the model's columns as this header has. Features have first claim."""
    columns = schema.columns
    named = [j for j, column in enumerate(columns) if column.name is not None]
    if len(header) < len(columns):
        named.sort(key=lambda j: columns[j].role not in FEATURES)
    names = [columns[j].name or "" for j in named]
    found = zip(named, _by_name(names, header), strict=True)
    return Match(schema, {j: k for j, k in found if k is not None})


def matches(
    schema: Schema,
    header: Sequence[str] | None,
    table: Table,
    classes: Labels,
    unlabelled: bool = False,
) -> list[Match]:
    """Each way to read a table: by name if both have names, and else by position."""
    names = [column.name for column in schema.sources.values() if column.name]
    if header and names:
        match = match_names(schema, header)
        if not (absent := [j for j in schema.sources if j not in match.places]):
            return [match]
        if not all(map(str.isdecimal, header)):  # numbers may be no names at all
            raise _not_found(schema.title(absent[0]), header)

    # The table has the columns of training or only the features, and perhaps labels.
    roles = [column.role for column in schema.columns]
    forms = [
        [
            j
            for j, role in enumerate(roles)
            if role in kept and (role != LABEL or labels)
        ]
        for labels in ([False] if unlabelled else [False, True])
        for kept in (set(roles), {*FEATURES, LABEL})
    ]
    width = len(table.columns)
    while width not in map(len, forms) and width and not any(table.texts(width - 1)):
        width -= 1  # a separator at the end of each line leaves an empty column
    fitting = dict.fromkeys(tuple(form) for form in forms if len(form) == width)
    if not fitting:
        raise ValueError(
            f"it has {len(table.columns)} columns, which are matched by position. The "
            f"model needs {len(forms[1])}, or all {len(roles)} of its training table."
        )
    found = [Match(schema, {j: k for k, j in enumerate(form)}) for form in fitting]
    likely = [m for m in found if len(found) > 1 and _is_likely(m, table, classes)]
    return likely or found[:1]


def _is_likely(match: Match, table: Table, classes: Labels) -> bool:
    """Whether numbers stand where they belong, and most labels are classes."""
    labels = [text for k in match.having(LABEL) for text in table.texts(k) if text]
    if labels and np.mean(positions_among(labels, classes) >= 0) < 1 / 2:
        return False
    numbers = (text for k in match.having(NUMBER) for text in table.texts(k))
    return not any(map(is_word, numbers))
