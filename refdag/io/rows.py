"""A text file as rows of cells. Its first lines say how it is laid out."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from statistics import median

from refdag.io.columns import Row
from refdag.io.lines import MAX_COLUMNS, MAX_LINE, check_width, lines_of
from refdag.recipes.cells import as_number, is_number

_SEPARATORS = "\t;,|"  # of two in one line, the earlier is the separator
_SPACES = " "  # stands for any run of spaces and tabs

# The layout is worked out from the first rows: so many, or fewer if they are wide.
_LOOKAHEAD_ROWS = 200
_LOOKAHEAD_CELLS = 2**21
_LOOKAHEAD_CHARACTERS = 2**20

_WITH_POINT = re.compile(r"[-+]?\d*\.\d+([eE][-+]?\d+)?")
_WITH_COMMA = re.compile(r"(?![-+]?[1-9]\d{0,2},\d{3}$)[-+]?\d+,\d+([eE][-+]?\d+)?")
"""Beyond doubt, which 1,250 is not."""


@contextmanager
def rows_of(path: Path) -> Iterator[tuple[list[Row], Iterator[Row], bool]]:
    """The first rows, an iterator over the others, and whether commas are decimal."""
    with lines_of(path) as lines:
        separator, start, width = _layout(lines)
    with lines_of(path) as lines:
        rows = _rows(_without_comments(lines, separator, start, width), separator)
        if not (top := list(islice(rows, 1))):
            raise ValueError("it is empty")
        top += islice(rows, min(_LOOKAHEAD_ROWS, _LOOKAHEAD_CELLS // width) - 1)
        top = _with_row_names(_without_title(top))
        cells = [cell.strip() for _, row in top for cell in row]
        has_commas = separator != "," and any(map(_WITH_COMMA.fullmatch, cells))
        yield top, rows, has_commas and not any(map(_WITH_POINT.fullmatch, cells))


def _layout(lines: Iterator[str]) -> tuple[str, int, int]:
    """The separator, the line of the first row, and the usual number of cells."""
    sample: list[str] = []
    marked: list[tuple[int, str]] = []  # the lines with a "#" above the first without
    start = size = 0
    for number, line in enumerate(lines, 1):
        if line.startswith("#"):
            marked = marked if sample else [*marked[-_LOOKAHEAD_ROWS:], (number, line)]
        elif line.strip(_SEPARATORS + ' \r\n"'):
            sample.append(re.sub(r'"[^"]*"', "x", line).rstrip("\r\n"))
            start, size = start or number, size + len(line)
            if size > _LOOKAHEAD_CHARACTERS or len(sample) == _LOOKAHEAD_ROWS:
                break
    if not sample:
        raise ValueError("it is empty, or has only comments")
    if any(line.lower().startswith("@relation ") for line in sample):
        raise ValueError("refdag does not read Weka's ARFF. Save the table as CSV.")
    check_width(max(map(sample[0].count, _SEPARATORS + _SPACES)) + 1, start)
    separator = _separator(sample)
    width = int(median(_width(line, separator) for line in sample))
    # np.savetxt writes its header as a comment. Without the space, a line of the right
    # width is no comment at all: a column may be named "#", or hold colours.
    above_numbers = any(map(is_number, _split(sample[0], separator)))
    for k, (number, line) in enumerate(reversed(marked)):
        is_prose = line.startswith("# ") and (k > 0 or not above_numbers)
        if is_prose or _width(line.removeprefix("# "), separator) != width:
            break
        start = number
    return separator, start, width


def _separator(sample: list[str]) -> str:
    first = next((s for s in _SEPARATORS if s in sample[0]), None)
    if first and first != "\t":
        return first
    # The first line may be a title, or a header that is one cell short.
    widths = {_width(line, _SPACES) for line in sample[1:] or sample}
    is_even = len(widths) == 1 and 0 <= min(widths) - _width(sample[0], _SPACES) <= 1
    if first:
        tabs = {_width(line, "\t") for line in sample[1:] or sample}
        parts = (cell.split() for cell in _split(sample[-1], "\t"))
        holds_several = any(len(p) > 1 and all(map(is_number, p)) for p in parts)
        holds_several &= _width(sample[0], _SPACES) in widths
        return _SPACES if is_even and (len(tabs) > 1 or holds_several) else "\t"
    later = next((s for s in _SEPARATORS if s in sample[-1]), None)
    is_spaced = is_even and _width(sample[0], _SPACES) > 1
    return _SPACES if is_spaced or (not later and min(widths) > 1) else later or ","


def _split(line: str, separator: str) -> list[str]:
    return line.split(None if separator == _SPACES else separator, MAX_COLUMNS)


def _width(line: str, separator: str) -> int:
    return len(_split(re.sub(r'"[^"]*"', "x", line), separator))


def _without_comments(
    lines: Iterator[str], separator: str, start: int, width: int
) -> Iterator[str]:
    """Comments are left blank. A row that starts with "#N/A" or "#3" is none."""
    quotes = 0  # an odd count means that a quoted cell goes on
    for number, line in enumerate(lines, 1):
        if len(line) >= MAX_COLUMNS:
            check_width(_width(line, separator), number)
        is_marked = line.startswith("#") and not quotes % 2
        if number == start:
            line = line.removeprefix("# ")
        elif number < start or (
            is_marked and (line.startswith("# ") or _width(line, separator) < width)
        ):
            line = "\n"
        quotes += line.count('"')
        yield line.replace("\t", " ").strip() + "\n" if separator == _SPACES else line


def _without_title(top: list[Row]) -> list[Row]:
    """A title is one cell above a header. A longer one might itself be a header."""
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in top]
    least = min(3, median(filled) - 1)
    first = next(k for k, count in enumerate(filled) if count > 1 or count >= least)
    is_title = not any(is_number(cell) for _, row in top[: first + 1] for cell in row)
    first *= is_title
    has_gaps = len(top[first][1]) >= median(filled) and any(
        map(is_number, top[first][1])
    )
    if filled[first] < least and not has_gaps:
        raise ValueError(
            f"row {top[first][0]} has fewer cells than the rest. "
            "If it is a title above the header, remove it."
        )
    return top[first:]


def _with_row_names(top: list[Row]) -> list[Row]:
    """R's write.table gives its row names no cell in the header."""
    (line, header), rows = top[0], [cells for _, cells in top[1:]]
    names = {cells[0] for cells in rows if len(cells) == len(header) + 1}
    if (
        len(names) == len(rows)
        and any(cells[-1].strip() for cells in rows)
        and not any(map(is_number, header))
        and all(
            name and not (as_number(name.replace(",", ".")) or 0) % 1 for name in names
        )
    ):
        return [(line, ["rownames", *header]), *top[1:]]
    return top


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    csv.field_size_limit(MAX_LINE)
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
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
    up to the next quote. In a table without numbers, the separators tell.
    """
    spanning = [cell for cell in cells if "\n" in cell or "\r" in cell]
    pieces = chain.from_iterable(
        re.finditer(f'[^{re.escape(separator)}"\r\n]+', cell) for cell in spanning
    )
    numbers = (piece for piece in pieces if is_number(piece[0]))
    own = max(1, sum(map(is_number, cells)) - 1)  # one of them may be the label
    separators = sum(cell.count(separator) for cell in spanning)
    is_wordy = not any(map(is_number, cells)) and separators >= max(1, len(cells) - 1)
    return is_wordy or len(list(islice(numbers, own))) == own


def _stray_quote(start: int, end: int) -> ValueError:
    return ValueError(
        f"row {start} opens a quote that swallows the rows up to {end}. "
        "Remove the stray quote, or double it inside a quoted cell."
    )
