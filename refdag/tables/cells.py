"""Columns of cells, and what a cell says: a number, a word or nothing."""

import html
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np

from refdag._support.arrays import Floats, Ints, Labels
from refdag._support.text import as_number

MISSING = ("?", "na", "nan", "n/a", "#n/a", "<na>", "null")
"""The words for a missing value, in any letter case. An empty cell is always one."""

COMMA_NUMBER = re.compile(r"[-+]?[\d.\s']*\d,\d+([eE][-+]?\d+)?")
GROUPED_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?")  # as 1.250,5
_EMPHASIS = re.compile(r"([*_`]+)([^*_`].*)\1|<(\w+)>(.*)</\3>", re.S)
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f]")  # with a terminal's colour codes

Cells: TypeAlias = Sequence[str] | Labels
"""One column: texts, or an array of numbers or of any objects."""


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of cells, from a file or from a data frame."""

    columns: Sequence[Cells]
    lines: Ints
    """What to call each row in a message."""
    missing: Sequence[str] = MISSING
    decimal_comma: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.lines), len(self.columns)

    def __getitem__(self, rows: Ints) -> "Table":
        columns = [np.asarray(column)[rows] for column in self.columns]
        return replace(self, columns=columns, lines=self.lines[rows])

    def __array__(self, *_: object, **__: object) -> Floats:
        """A matrix whose rows are equal where these are."""
        return np.column_stack([factorized(column) for column in self.columns])

    def select(self, places: Iterable[int]) -> "Table":
        return replace(self, columns=[self.columns[k] for k in places])

    def texts(self, k: int, verbatim: bool = False) -> Labels:
        """Column k as text, less surrounding space. A missing value is empty."""
        cells = self.columns[k]
        if isinstance(cells, np.ndarray):
            # NumPy writes a float32 with only the digits that it holds.
            cells = list(map(_text, cells.tolist() if cells.dtype != "f4" else cells))
        clean = {cell: cell.strip() for cell in set(cells)}
        if not verbatim:
            clean |= dict.fromkeys(filter(self.is_missing, clean), "")
        return np.fromiter(map(clean.__getitem__, cells), object, len(cells))

    def numbers(self, k: int) -> Floats:
        """Column k as numbers: NaN for a missing value, and infinity for a word."""
        cells, values = self.columns[k], None
        if isinstance(cells, np.ndarray) and not cells.dtype.hasobject:
            values = cells.astype(np.float64)
        elif isinstance(cells, np.ndarray):
            cells = self.texts(k, verbatim=True).tolist()
        if values is None and not self.decimal_comma and "_" not in "".join(cells):
            with suppress(ValueError):  # the quick way, for a column of plain numbers
                values = np.fromiter(map(float, cells), np.float64, len(cells))
                values = values if np.isfinite(values).all() else None
        if values is None:
            number = {cell: self._number(cell.strip()) for cell in set(cells)}
            values = np.fromiter(map(number.__getitem__, cells), np.float64)
        if self.missing is not MISSING:
            values[np.isin(values, [*map(self._number, self.missing)])] = np.nan
        return values

    def is_missing(self, cell: str) -> bool:
        word = cell.strip().casefold().removesuffix(".0")
        return not cell.strip() or word in self.missing

    def _number(self, cell: str) -> float:
        text = cell
        if self.decimal_comma:
            text = cell.replace(".", "") if GROUPED_NUMBER.fullmatch(cell) else cell
            text = text.replace(",", ".")
        if (number := as_number(text)) is not None:
            return number
        return math.nan if self.is_missing(cell) else math.inf


def _text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None else str(value)


def factorized(cells: Cells) -> Ints:
    """A code for each cell, equal where the cells are. They count from 0."""
    if isinstance(cells, np.ndarray) and not cells.dtype.hasobject:
        return np.unique(cells, return_inverse=True)[1]
    code = {cell: k for k, cell in enumerate(dict.fromkeys(cells))}
    return np.fromiter(map(code.__getitem__, cells), np.intp)


def is_number(cell: str) -> bool:
    """With a decimal point or a decimal comma."""
    return as_number(cell) is not None or bool(COMMA_NUMBER.fullmatch(cell.strip()))


def is_word(cell: str) -> bool:
    return cell.strip().casefold() not in ("", *MISSING) and not is_number(cell)


def mostly_numbers(cells: Sequence[str]) -> bool:
    return sum(map(is_number, cells)) > sum(map(is_word, cells))


def folded(text: str) -> str:
    """Without what differs between two typings: letter case, Unicode form and space."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def bare(text: str) -> str:
    """Folded, and without emphasis marks or a full stop."""
    text = _CONTROLS.sub(" ", text).strip()
    if marked := _EMPHASIS.fullmatch(text):
        text = marked[2] or marked[4]
    return folded(html.unescape(text)).rstrip(".")


def _value(text: str) -> Decimal | str:
    """What 1, 1.0, "1,0" and True have in common. It is exact, however long."""
    number = {"true": "1", "false": "0"}.get(text.casefold(), text.replace(",", "."))
    return text if as_number(number) is None else Decimal(number)


def positions_among(texts: Iterable[str], known: Labels | Sequence[str]) -> Ints:
    """Where each text stands among the known ones, or -1.

    Another spelling will do, or failing that an equal number, unless two would.
    """
    texts, exact = list(texts), {str(text): k for k, text in enumerate(known)}
    found = {text: exact.get(text, -1) for text in set(texts)}
    keys: list[Callable[[str], object]] = [bare, _value]
    for key in keys:
        if unmatched := [text for text, k in found.items() if k < 0]:
            alike = defaultdict(list)
            for text, k in exact.items():
                alike[key(text)].append(k)
            found |= {t: alike[key(t)][0] for t in unmatched if len(alike[key(t)]) == 1}
    for text in (text for text, k in found.items() if k < 0):
        found[text] = exact.get(_text(as_number(text)), -1)  # a float's shortest form
    return np.fromiter(map(found.__getitem__, texts), np.intp)
