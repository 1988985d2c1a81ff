"""Reading labelled rows from CSV, TSV and their kin. Anything ambiguous is an error."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from statistics import median
from typing import NamedTuple, TextIO

import numpy as np

from refdag.arrays import Floats, Points
from refdag.model.model import Model, Source

_SEPARATORS = "\t;,|"  # of two in one line, the earlier is the separator
_LOOKAHEAD = 200  # rows from which the layout is worked out
_CELLS_AT_ONCE = 2**18
_DECIMAL_COMMA = re.compile(r"[-+]?[\d.\s']*\d,\d+([eE][-+]?\d+)?")

_Row = tuple[int, list[str]]
"""A line number, and the line's cells."""


class Table(NamedTuple):
    """Features and labels as a file gave them."""

    X: Points
    labels: list[str] | None
    """As written, less surrounding space. An empty one is unknown."""
    names: tuple[str, ...] | None = None
    source: Source | None = None


@dataclass(frozen=True)
class _Layout:
    """Which cells of a row are what."""

    header: list[str] | None
    features: list[int]
    label: int | None
    void: Sequence[int] = ()
    """Columns that were passed over for being empty, and so must stay empty."""

    def describe(self, column: int) -> str:
        named = f" ({self.header[column]!r})" if self.header else ""
        return f"column {column + 1}{named}"


def read_training(
    path: Path, label: str | None, header: bool | None, ignore: Sequence[str]
) -> Table:
    """A table to fit on. `label` is a column's name or number; by default the last."""
    with _rows_of(path) as (top, rest):
        first = top[0][1]
        column = _label_column(top, label, header)
        if header is None:
            header = _starts_with_header(top, column, label)
        names = [cell.strip() for cell in first] if header else None
        # A column with neither a name nor values is left by a separator at the line's
        # end.
        void = _void_columns(top)
        ignored = [_label_column(top, name, header) for name in ignore]
        features = [k for k in range(len(first)) if k not in (column, *void, *ignored)]
        if not features:
            raise ValueError(
                "its first line has only one cell. Remove any title above the header, "
                "and separate columns by commas, tabs or semicolons."
            )
        if names:
            _check_names(names, features)
        layout = _Layout(names, features, column, [k for k in void if k not in ignored])
        X, labels = _read(
            chain(top[bool(header) :], rest), layout, len(first), labelled=True
        )
    feature_names = tuple(names[k] for k in features) if names else None
    return Table(
        X, labels, feature_names, Source(names[column] if names else None, column)
    )


def read_for_model(
    path: Path, model: Model, label: str | None, header: bool | None
) -> Table:
    """A table to predict on: by name if both sides have names, else by position."""
    with _rows_of(path) as (top, rest):
        first = top[0][1]
        count, names = model.features, model.feature_names
        label_name, position, _ = model.source or Source()
        filled = [k for k in range(len(first)) if not _is_void(top, k)]
        column = _label_column(top, label, header) if label else None
        if column is None and len(filled) == count + 1:
            column = filled[count if position is None else min(position, count)]
        if header is None:
            named = names is not None and all(_matches(first, name) for name in names)
            header = named or _starts_with_header(top, column, label or label_name)
        if header and names:
            features = [_only_column(first, name) for name in names]
            if not label:
                column = (
                    next(iter(_matches(first, label_name)), None)
                    if label_name
                    else column
                )
        else:
            features = [k for k in filled if k != column]
            if len(features) != count:
                raise ValueError(
                    f"it has {len(filled)} columns; the model needs {count}, and the "
                    "labels may be one more"
                )
        if column in features:
            column = None
        layout = _Layout(
            [cell.strip() for cell in first] if header else None, features, column
        )
        X, labels = _read(
            chain(top[bool(header) :], rest), layout, len(first), labelled=False
        )
    return Table(X, labels)


@contextmanager
def opened(path: Path) -> Iterator[TextIO]:
    """The file as text. A `ValueError` raised inside gets the file's name."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError:
        raise ValueError(
            f"{path}: its encoding is not UTF-8. Save it as UTF-8 text (in a "
            "spreadsheet, 'CSV UTF-8')."
        ) from None
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None


@contextmanager
def _rows_of(path: Path) -> Iterator[tuple[list[_Row], Iterator[_Row]]]:
    """The first rows that are not blank, and an iterator over the others."""
    with opened(path) as file:
        lines = list(islice(file, _LOOKAHEAD))
        first = next(
            (line for line in lines if line.strip(_SEPARATORS + ' \r\n"')), None
        )
        if first is None:
            raise ValueError("it is empty")
        if "\0" in first:
            raise ValueError("its encoding is not UTF-8. Save it as UTF-8 text.")
        reader = csv.reader(
            chain(lines, file), delimiter=_separator(first), skipinitialspace=True
        )
        rows = (
            (reader.line_num, cells) for cells in reader if any(map(str.strip, cells))
        )
        top = list(islice(rows, _LOOKAHEAD))
        if _filled(top[0]) < min(3, median(map(_filled, top)) - 1):
            raise ValueError(
                f"row {top[0][0]} has fewer cells than the rest. If it is a title "
                "above the "
                "header, remove it."
            )
        yield top, rows


def _separator(line: str) -> str:
    if not set(line) & set(_SEPARATORS):
        return ","
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    return sniffer.sniff(line.strip("\r\n"), _SEPARATORS).delimiter


def _filled(row: _Row) -> int:
    return sum(bool(cell.strip()) for cell in row[1])


def _is_void(top: list[_Row], column: int) -> bool:
    return not any(cells[column].strip() for _, cells in top if column < len(cells))


def _void_columns(top: list[_Row]) -> list[int]:
    return [k for k in range(len(top[0][1])) if _is_void(top, k)]


def _is_number(cell: str) -> bool:
    try:
        return math.isfinite(float(cell))
    except ValueError:
        return False


def _is_name(cell: str) -> bool:
    text = cell.strip()
    return bool(text) and not _is_number(text) and not _DECIMAL_COMMA.fullmatch(text)


def _are_names(cells: Sequence[str]) -> bool:
    return 2 * sum(map(_is_name, cells)) > len(cells)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def _matches(cells: Sequence[str], name: str) -> list[int]:
    """The columns of that name: exactly, or failing that in any letter case."""
    exact = [k for k, cell in enumerate(cells) if cell.strip() == name]
    return exact or [
        k for k, cell in enumerate(cells) if _folded(cell) == _folded(name)
    ]


def _only_column(cells: Sequence[str], name: str) -> int:
    found = _matches(cells, name)
    if len(found) != 1:
        fault = f"{len(found)} columns are" if found else "no column is"
        shown = ", ".join(cells[:12]) + (", ..." if len(cells) > 12 else "")
        raise ValueError(f"{fault} named {name!r}; the first row is: {shown}")
    return found[0]


def _label_column(top: list[_Row], label: str | None, header: bool | None) -> int:
    first = top[0][1]
    filled = [k for k in range(len(first)) if not _is_void(top, k)]
    if label is None:
        return filled[-1]
    has_names = _are_names([first[k] for k in filled]) if header is None else header
    if label.isdecimal() and not (has_names and _matches(first, label)):
        if not 1 <= int(label) <= len(first):
            raise ValueError(
                f"there is no column {label}: they are numbered from 1 to {len(first)}"
            )
        return int(label) - 1
    if has_names or (header is None and _matches(first, label)):
        return _only_column(first, label)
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


def _starts_with_header(top: list[_Row], column: int | None, label: str | None) -> bool:
    """Whether the first row holds names. Raises if that cannot be told."""
    line, first = top[0]
    features = [
        cell for k, cell in enumerate(first) if k != column and not _is_void(top, k)
    ]
    below = [
        cells[column].strip()
        for _, cells in top[1:]
        if column is not None and column < len(cells)
    ]
    own = "" if column is None else first[column].strip()
    if own in below and not all(map(_is_name, features)):
        return False
    if own and label and not label.isdecimal() and _folded(own) == _folded(label):
        return True
    if _are_names(features):
        return True
    counting = len(features) > 2 and [cell.strip() for cell in features] in (
        [str(k + start) for k in range(len(features))] for start in (0, 1)
    )
    if below and (
        counting or (own and not _is_number(own) and len(set(below)) < len(below))
    ):
        raise ValueError(
            f"row {line} could be a header or a row of data. Say which, with --header "
            "or --no-header."
        )
    return False


def _check_names(names: list[str], features: list[int]) -> None:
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


def _read(
    rows: Iterable[_Row], layout: _Layout, width: int, labelled: bool
) -> tuple[Floats, list[str] | None]:
    """All the rows of data. With `labelled`, each must have its label."""
    parts, labels, d = [], [], len(layout.features)
    needed = max([*layout.features, layout.label or 0]) + 1
    pick = itemgetter(
        *layout.features, layout.features[0]
    )  # a tuple even for one feature
    rows = iter(rows)
    while chunk := list(islice(rows, max(1, _CELLS_AT_ONCE // width))):
        for line, cells in chunk:
            if len(cells) != width and (
                len(cells) < needed or any(map(str.strip, cells[width:]))
            ):
                raise ValueError(
                    f"row {line} has {len(cells)} cells, but the first row has "
                    f"{width}. "
                    "Is there a title above the header, a decimal comma or an "
                    "unquoted separator?"
                )
            for k in layout.void:
                if k < len(cells) and cells[k].strip():
                    raise ValueError(
                        f"row {line}, {layout.describe(k)} has a value that the first "
                        "rows are missing"
                    )
        try:
            cells_in_order = chain.from_iterable(pick(cells) for _, cells in chunk)
            part = np.fromiter(map(float, cells_in_order), np.float64).reshape(
                -1, d + 1
            )[:, :d]
        except ValueError:
            part = np.array([np.nan])
        if not np.isfinite(part).all():
            raise _first_fault(chunk, layout)
        parts.append(part)
        if layout.label is not None:
            new = [cells[layout.label].strip() for _, cells in chunk]
            if labelled and "" in new:
                raise ValueError(
                    f"row {chunk[new.index('')][0]}, {layout.describe(layout.label)}: "
                    "the label is missing"
                )
            labels += new
    if not parts:
        raise ValueError("it has a header but no rows")
    return np.concatenate(parts), labels or None


def _first_fault(chunk: list[_Row], layout: _Layout) -> ValueError:
    line, column, cell = next(
        (line, k, cells[k].strip())
        for line, cells in chunk
        for k in layout.features
        if not _is_number(cells[k])
    )
    fault = f"{cell!r} is not a finite number" if cell else "the value is missing"
    if _DECIMAL_COMMA.fullmatch(cell):
        fault += ". Use a decimal point: no decimal comma, no thousands separator"
    elif cell and not any(_is_number(cells[column]) for _, cells in chunk):
        fault += ". If the column is no feature, fit with --ignore and its name"
    return ValueError(f"row {line}, {layout.describe(column)}: {fault}")
