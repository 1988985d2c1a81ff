"""Reading labelled rows from CSV, TSV and their kin. Anything ambiguous is an error."""

import csv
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
from refdag.cli.columns import (
    DECIMAL_COMMA,
    Row,
    check_names,
    columns_named,
    find_column,
    is_number,
    is_void,
    only_column,
    starts_with_header,
    void_columns,
)
from refdag.model.model import Model, Source

_SEPARATORS = "\t;,|"  # of two in one line, the earlier is the separator
_LOOKAHEAD = 200  # rows from which the layout is worked out
_CELLS_AT_ONCE = 2**18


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
        column = find_column(top, label, header)
        if header is None:
            header = starts_with_header(top, column, label)
        names = [cell.strip() for cell in first] if header else None
        # A column with neither a name nor values is left by a separator at the line's
        # end.
        void = void_columns(top)
        ignored = [find_column(top, name, header) for name in ignore]
        features = [k for k in range(len(first)) if k not in (column, *void, *ignored)]
        if not features:
            raise ValueError(
                "its first line has only one cell. Remove any title above the header, "
                "and separate columns by commas, tabs or semicolons."
            )
        if names:
            check_names(names, features)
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
        filled = [k for k in range(len(first)) if not is_void(top, k)]
        column = find_column(top, label, header) if label else None
        if column is None and len(filled) == count + 1:
            column = filled[count if position is None else min(position, count)]
        if header is None:
            named = names is not None and all(
                columns_named(first, name) for name in names
            )
            header = named or starts_with_header(
                top, column, label or label_name, list(map(str, model.classes))
            )
        if header and names:
            features = [only_column(first, name) for name in names]
            if not label:
                column = (
                    next(iter(columns_named(first, label_name)), None)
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
def _rows_of(path: Path) -> Iterator[tuple[list[Row], Iterator[Row]]]:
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


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row[1])


def _read(
    rows: Iterable[Row], layout: _Layout, width: int, labelled: bool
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


def _first_fault(chunk: list[Row], layout: _Layout) -> ValueError:
    line, column, cell = next(
        (line, k, cells[k].strip())
        for line, cells in chunk
        for k in layout.features
        if not is_number(cells[k])
    )
    fault = f"{cell!r} is not a finite number" if cell else "the value is missing"
    if DECIMAL_COMMA.fullmatch(cell):
        fault += ". Use a decimal point: no decimal comma, no thousands separator"
    elif cell and not any(is_number(cells[column]) for _, cells in chunk):
        fault += ". If the column is no feature, fit with --ignore and its name"
    return ValueError(f"row {line}, {layout.describe(column)}: {fault}")
