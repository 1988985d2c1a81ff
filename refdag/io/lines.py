"""A text file as lines, or as rows of cells, within stated limits."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from statistics import median
from typing import TextIO

from refdag.io.columns import Row, is_number

MAX_LINE = 2**25
"""Characters: room for the widest table, with every number written in full."""

MAX_COLUMNS = 1_000_000
"""Of a table, and the entries of one row in LIBSVM's format."""

_SEPARATORS = "\t;,|"  # of two in one line, the earlier is the separator

# The layout is worked out from the first rows: so many, or fewer if they are wide.
_LOOKAHEAD_ROWS = 200
_LOOKAHEAD_CELLS = 2**21

_NOT_UTF8 = (
    "its encoding is not UTF-8. Save it as UTF-8 text (in a spreadsheet, 'CSV UTF-8')."
)


@contextmanager
def lines_of(path: Path) -> Iterator[Iterator[str]]:
    """The file's lines. A `ValueError` raised inside gets the file's name."""
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a regular file")
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield _limited(file)
    except UnicodeDecodeError:
        raise ValueError(f"{path}: {_NOT_UTF8}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _limited(file: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
        if len(line) > MAX_LINE:
            raise ValueError(
                f"row {number} is past the limit of {MAX_LINE:,} characters"
            )
        yield line


def check_width(cells: int, line: int) -> None:
    if cells > MAX_COLUMNS:
        raise ValueError(f"row {line} is past the limit of {MAX_COLUMNS:,} columns")


@contextmanager
def rows_of(path: Path) -> Iterator[tuple[list[Row], Iterator[Row]]]:
    """The first rows that are not blank, and an iterator over the others."""
    with lines_of(path) as lines:
        first = next((line for line in lines if line.strip(_SEPARATORS + ' \r\n"')), "")
        if "\0" in first:
            raise ValueError(_NOT_UTF8)
    unquoted = re.sub(r'"[^"]*"', "", first)
    separator = next((s for s in _SEPARATORS if s in unquoted), ",")
    with lines_of(path) as lines:
        rows = _rows(lines, separator)
        if not first or not (top := list(islice(rows, 1))):
            raise ValueError("it is empty")
        count = min(_LOOKAHEAD_ROWS, _LOOKAHEAD_CELLS // len(top[0][1]))
        top += islice(rows, count - 1)
        if _filled(top[0]) < min(3, median(map(_filled, top)) - 1):
            raise ValueError(
                f"row {top[0][0]} has fewer cells than the rest. "
                "If it is a title above the header, remove it."
            )
        yield top, rows


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row[1])


def _rows(lines: Iterator[str], separator: str) -> Iterator[Row]:
    def narrow() -> Iterator[str]:
        for number, line in enumerate(lines, 1):
            if len(line) >= MAX_COLUMNS:
                check_width(line.count(separator) + 1, number)
            yield line

    csv.field_size_limit(MAX_LINE)
    reader, start = csv.reader(narrow(), delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            if reader.line_num > start and _hides_rows(cells, separator):
                raise _stray_quote(start, reader.line_num)
            if any(map(str.strip, cells)):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error:  # a cell has grown longer than any line
        raise _stray_quote(start, reader.line_num) from None


def _hides_rows(cells: list[str], separator: str) -> bool:
    """Whether cells that span lines hold as many separated numbers as a row does.

    A note may have line breaks. But a stray quote also makes one cell, of all the rows
    up to the next quote.
    """
    spanning = (cell for cell in cells if "\n" in cell or "\r" in cell)
    pieces = chain.from_iterable(
        re.finditer(f'[^{re.escape(separator)}"\r\n]+', cell) for cell in spanning
    )
    numbers = (piece for piece in pieces if is_number(piece[0].replace(",", ".")))
    own = max(1, sum(map(is_number, cells)) - 1)  # one of them may be the label
    return len(list(islice(numbers, own))) == own


def _stray_quote(start: int, end: int) -> ValueError:
    return ValueError(
        f"row {start} opens a quote that swallows the rows up to {end}. "
        "Remove the stray quote, or double it inside a quoted cell."
    )
