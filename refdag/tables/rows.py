"""A text file as rows of cells. Its first lines show how it is laid out."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from refdag.tables.cells import (
    MISSING,
    Table,
    folded,
    is_number,
    is_word,
    mostly_numbers,
)
from refdag.tables.lines import MAX_LINE, check_width, lines_of

Row: TypeAlias = tuple[int, list[str]]
"""A line number, and the line's cells."""

LAST = "-1"
"""In place of the last column's name or number."""

_SEPARATORS = "\t;,| "  # the earlier wins a tie; a space stands for any run of blanks
_NO_SEPARATOR = "\x1f"

# The layout is worked out from the first rows: so many, or fewer if they are wide.
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 200, 2**20
# A block has so many rows, or fewer if they are wide.
_BLOCK_ROWS, _BLOCK_CELLS = 4096, 2**21

# Numbers that show what a point or a comma means. 1.250 and 1,250 could mean either.
_DOUBTFUL = r"[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_DECIMAL_POINT = re.compile(rf"^(?!{_DOUBTFUL})[-+]?\d*\.\d+([eE][-+]?\d+)?$", re.M)
_DECIMAL_COMMA = re.compile(rf"^(?!{_DOUBTFUL})[-+]?[\d.]+,\d+([eE][-+]?\d+)?$", re.M)
_DOUBTFUL_NUMBER = re.compile(f"^{_DOUBTFUL}", re.M)
_DOUBTFUL_POINT = re.compile(r"^[-+]?[1-9]\d{0,2}\.\d{3}$", re.M)


class Layout(NamedTuple):
    """What the user says of a file. Columns are given by name, or by number from 1."""

    label: str | None = None
    header: bool | None = None
    missing: Sequence[str] | None = None
    decimal: str | None = None
    group: str | None = None
    no_label: bool | None = None
    ids: bool | None = None
    carry: Sequence[str] | None = None
    keep_empty: bool | None = None
    """Whether a row of only separators counts."""


class Rows:
    """The rows of an open file, without its comments, blank lines and title."""

    def __init__(
        self,
        lines: Iterator[str],
        sample: list[str],
        name: str | None,
        categorical: set[str],
    ) -> None:
        self.separator = _separator(sample)
        names = _has_row_names(sample, self.separator)
        if name and folded(sample[0].strip('"')) == folded(name) and not names:
            self.separator = _NO_SEPARATOR
        rows = [_cells(line, self.separator) for line in sample]
        self._width = _usual(map(len, rows))[0]
        full = [cells for cells in rows if len(cells) == self._width]
        self._numeric = [
            k
            for k, cells in enumerate(zip(*full[1:] or full, strict=True))
            if mostly_numbers(cells)
            and categorical.isdisjoint([full[0][k], str(k + 1), str(k - self._width)])
        ]
        self._rest = self._rows(lines)
        self.top = _without_title(
            list(islice(self._rest, len(sample) + 1)), self._width
        )
        """The first rows, from the header if there is one."""
        if names:
            self.top[0][1].insert(0, "rownames")
        self.width = len(self.top[0][1])
        self.decimal: str | None = None
        """The decimal mark, "point" or "comma", once it is known."""
        self.usual_decimal: str | None = None
        """What to take it for where the numbers leave it in doubt."""

    def table(self, rows: list[Row], layout: Layout) -> Table:
        """These rows as columns. Cells that a row lacks are empty."""
        lines = np.array([line for line, _ in rows], dtype=np.intp)
        columns = zip_longest(
            [""] * self.width, *(cells for _, cells in rows), fillvalue=""
        )
        own = [column[1:] for column in islice(columns, self.width)]
        return Table(own, lines, layout.missing or MISSING, self.decimal == "comma")

    def blocks(
        self, header: bool, layout: Layout, needed: int, features: int = 0
    ) -> Iterator[Table]:
        """A few rows at a time. Each must have the first `needed` cells."""
        rows: Iterator[Row] = chain(self.top[header:], self._rest)
        if not layout.keep_empty:
            rows = (row for row in rows if any(row[1]))
        size = min(_BLOCK_ROWS, 1 + _BLOCK_CELLS // max(self.width, features))
        if not (block := list(islice(rows, size))):
            raise ValueError("it has a header but no rows")
        while block:
            self._check_lengths(block, needed)
            self.decimal = layout.decimal or self.decimal or self._decimal_mark(block)
            yield self.table(block, layout)
            block = list(islice(rows, size))

    def _check_lengths(self, block: list[Row], needed: int) -> None:
        for line, cells in block:
            if len(cells) == self.width or not any(cells):
                continue
            if len(cells) < needed or any(cells[self.width :]):
                raise ValueError(
                    f"row {line} has {len(cells)} cells, but the first row has "
                    f"{self.width}. Is there a title above the header, a decimal "
                    "comma, a stray quote or an unquoted separator?"
                )

    def _decimal_mark(self, rows: list[Row]) -> str | None:
        if self.separator == ",":
            return self.usual_decimal
        text = "\n".join(map(str.strip, chain.from_iterable(row[1] for row in rows)))
        if "." in text and _DECIMAL_POINT.search(text):
            return "point"
        if "," in text and _DECIMAL_COMMA.search(text):
            return "comma"
        if self.usual_decimal and _DOUBTFUL_NUMBER.search(text):
            return self.usual_decimal
        if self.separator == ";" and (found := _DOUBTFUL_POINT.search(text)):
            raise ValueError(
                f"{found[0]} could be {float(found[0])} or {found[0].replace('.', '')}"
                ". Say which, with --decimal point or --decimal comma."
            )
        return None

    def _rows(self, lines: Iterator[str]) -> Iterator[Row]:
        """Rows of only separators count, except at the start and at the end."""
        record: list[str] = []  # the lines of the row that is being read
        empty: list[Row] = []
        comment, started, is_spaced = "", False, self.separator == " "

        def data() -> Iterator[str]:
            nonlocal comment
            for line in lines:
                if line[0] == "#" and not record and self._is_comment(line, started):
                    comment, line = line, "\n"
                record.append(line)
                yield line.replace("\t", " ").strip() + "\n" if is_spaced else line

        csv.field_size_limit(MAX_LINE)
        reader = csv.reader(data(), delimiter=self.separator, skipinitialspace=True)
        try:
            for cells in reader:
                line = reader.line_num - len(record) + 1
                if len(record) > 1 and self._hides_rows(record):
                    raise csv.Error
                if not any(cells):
                    if started and (len(cells) > 1 or '"' in record[0]):
                        empty.append((line, cells))
                else:
                    if not started and (names := self._names_in(comment, cells)):
                        yield line - 1, names
                    if empty:
                        yield from empty
                        empty.clear()
                    yield line, cells
                    started = True
                record.clear()
        except csv.Error:  # which the reader raises if a cell outgrows any line
            raise ValueError(
                f"row {reader.line_num - len(record) + 1} opens a quote that swallows "
                f"the rows up to {reader.line_num}. Remove the stray quote, or double "
                "it inside a quoted cell."
            ) from None
        if self._width == 1:  # there, "" is no row of separators, but a missing value
            yield from empty

    def _fits(self, cells: list[str]) -> bool:
        """Whether these could be a row: so many, with no word in place of a number."""
        return len(cells) == self._width and not any(
            is_word(cells[k]) for k in self._numeric
        )

    def _is_comment(self, line: str, started: bool) -> bool:
        cells = _cells(line, self.separator)
        if line.startswith("# "):
            return not self._fits(cells) or not (started or self._numeric)
        return line.strip() == "#" or not self._fits(["", *cells[1:]])  # as #DIV/0!

    def _names_in(self, comment: str, row: list[str]) -> list[str]:
        """The header, if it is the comment above the first row, as NumPy writes it."""
        names = _cells(comment.removeprefix("# "), self.separator)
        is_header = len(names) == len(row) and not any(map(is_number, names))
        return names if is_header and any(map(is_number, row)) else []

    def _hides_rows(self, lines: list[str]) -> bool:
        """A note may have line breaks. But after a stray quote, the lines are rows."""
        rows = (_cells(line.replace('"', ""), self.separator) for line in lines)
        return len(next(rows)) >= self._width and any(map(self._fits, rows))


@contextmanager
def rows_of(
    path: Path, categorical: set[str], name: str | None = None
) -> Iterator[Rows]:
    """The `categorical` columns may hold any text.

    If the first line is just this `name`, the table has only that column.
    """
    sample = _sample(path, "#") or _sample(path, "\n")
    with lines_of(path) as lines:
        if not sample:
            raise ValueError("it is empty")
        yield Rows(lines, sample, name, categorical)


def _sample(path: Path, comment_mark: str) -> list[str]:
    sample, size = [], 0
    with lines_of(path) as lines:
        for number, line in enumerate(lines, 1):
            check_width(max(map(line.count, _SEPARATORS)) + 1, number)
            if line.lower().startswith("@relation "):
                raise ValueError("refdag does not read Weka's ARFF. Save it as CSV.")
            if line[0] != comment_mark and line.strip(_SEPARATORS + '\r\n"'):
                sample.append(line.rstrip("\r\n"))
                size += len(line)
            if size > _SAMPLE_CHARACTERS or len(sample) == _SAMPLE_ROWS:
                break
    return sample


def _cells(line: str, separator: str) -> list[str]:
    csv.field_size_limit(MAX_LINE)
    line = line.replace("\t", " ").strip() if separator == " " else line
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _usual(widths: Iterable[int]) -> tuple[int, int]:
    """The commonest width, or of several the largest, and how many rows have it."""
    return max(Counter(widths).items(), key=lambda item: item[::-1], default=(1, 0))


def _separator(sample: list[str]) -> str:
    """The one that cuts most lines into the same number of cells."""

    def votes(separator: str) -> int:
        # A space after another separator is only for looks.
        lines = (s for s in sample if separator != " " or not re.search("[,;|] ", s))
        widths = (len(_cells(line, separator)) for line in lines)
        return _usual(width for width in widths if width > 1)[1]

    best = max(_SEPARATORS, key=votes)
    parts = (cell.split() for cell in _cells(sample[-1], best))
    holds_several = any(len(p) > 1 and all(map(is_number, p)) for p in parts)
    if holds_several and votes(" ") == votes(best):
        return " "
    return best if votes(best) else _NO_SEPARATOR


def _has_row_names(sample: list[str], separator: str) -> bool:
    """R's write.table gives them no name. It quotes them, or else they count."""
    header, *rows = (_cells(line, separator) for line in sample)
    names = [cells[0] for cells in rows if len(cells) == len(header) + 1]
    if not len(set(names)) == len(rows) > 0 or any(map(is_number, header)):
        return False
    counts = names == [str(k + 1) for k in range(len(names))]
    unquoted = {" ": counts, "\t": counts or all(map(is_word, names))}
    return sample[1].startswith('"') or unquoted.get(separator, False)


def _without_title(top: list[Row], width: int) -> list[Row]:
    """A title has one cell. With empty cells beside it, it is one only above names."""
    for k, (line, cells) in enumerate(top):
        filled = [cell for cell in cells if cell]
        if width > 1 and len(filled) <= 1 and not any(map(is_number, filled)):
            continue
        if len(cells) < width - 1:
            raise ValueError(
                f"row {line} has fewer cells than the rest. "
                "If it is a title above the header, remove it."
            )
        if not any(map(is_number, cells)) and len(filled) == len(set(filled)):
            return top[k:]
        break
    return top[next((k for k, row in enumerate(top) if len(row[1]) >= width), 0) :]
