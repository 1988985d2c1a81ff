"""What a cell says: a number, a word or nothing."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from refdag._support.arrays import Floats, Ints, Labels

GAPS = frozenset({"", "?", "na", "nan", "n/a", "#n/a", "<na>", "null"})
"""In any letter case."""

COMMA_NUMBER = re.compile(r"[-+]?[\d.\s']*\d,\d+([eE][-+]?\d+)?")
# What pasting leaves in a cell: emphasis, colour codes, tags, entities and controls.
_MARKUP = re.compile(
    r"^([*_`]+)([^*_`].*)\1$|\x1b\[[\d;]*m|</?\w+>|&\w+;|[\x00-\x1f].*", re.S
)
_SWAPPED = str.maketrans(",.", ".,")


def as_number(text: object) -> float | None:
    """The finite number that a cell or a label spells, if any."""
    try:
        number = float(str(text))
    except ValueError:
        return None
    # Python also reads "2020_01", which no table means as a number.
    return number if math.isfinite(number) and "_" not in str(text) else None


def is_gap(cell: str) -> bool:
    return cell.strip().casefold() in GAPS


def is_number(cell: str) -> bool:
    """With a decimal point or a decimal comma."""
    return as_number(cell) is not None or bool(COMMA_NUMBER.fullmatch(cell.strip()))


def is_word(cell: str) -> bool:
    return not is_gap(cell) and not is_number(cell)


def folded(text: str) -> str:
    """Without what differs between two typings, or the mark of a commented header."""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return plain.removeprefix("# ")


def bare(text: str) -> str:
    """Folded, and without markup or a full stop."""
    return folded(_MARKUP.sub(r"\2", text)).rstrip(".")


def meaning(text: str) -> float | str:
    """What "1" and "1.0" have in common, or "Male" and "male"."""
    return bare(text) if (number := as_number(text)) is None else number


def positions_among(texts: Iterable[str], known: Labels | Sequence[str]) -> Ints:
    """Where each text stands among the known ones, or -1.

    Another spelling will do, unless it would do for two of them.
    """
    texts, exact = list(texts), {str(text): k for k, text in enumerate(known)}
    alike = defaultdict(list)
    for text, k in exact.items():
        alike[meaning(text)].append(k)
    for text in set(texts) - exact.keys():
        exact[text] = found[0] if len(found := alike[meaning(text)]) == 1 else -1
    return np.array([exact[text] for text in texts], dtype=np.intp)


@dataclass(frozen=True, eq=False)
class Cells:
    """Some columns of a table. The two matrices have the shape (rows, columns)."""

    numbers: Floats
    """NaN where a cell holds no number."""
    codes: Ints
    """A word's place in `words`; -1 where a cell holds none."""
    words: list[str]
    lines: Ints
    """What to call each row in a message."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.numbers.shape

    def __array__(self, *_: object, **__: object) -> Floats:
        """Rows of equal cells are equal here too."""
        return np.hstack([self.numbers, self.codes])

    def __getitem__(self, chosen: Ints) -> "Cells":
        parts = self.numbers[chosen], self.codes[chosen]
        return Cells(*parts, self.words, self.lines[chosen])

    def columns(self, chosen: Sequence[int]) -> "Cells":
        return Cells(
            self.numbers[:, chosen], self.codes[:, chosen], self.words, self.lines
        )

    def texts(self, column: int) -> tuple[list[str], Ints]:
        """A column's distinct values as text, and each row's among them or -1."""
        numbers, codes = self.numbers[:, column], self.codes[:, column]
        which, has_number = np.full(len(codes), -1), ~np.isnan(numbers)
        used, which[codes >= 0] = np.unique(codes[codes >= 0], return_inverse=True)
        values, places = np.unique(numbers[has_number], return_inverse=True)
        which[has_number] = len(used) + places
        spelt = [repr(value).removesuffix(".0") for value in values.tolist()]
        return [self.words[code] for code in used] + spelt, which


def parsed(
    cells: Sequence[str], words: dict[str, int], decimal_comma: bool = False
) -> tuple[Floats, Ints]:
    """The `numbers` and `codes` of a list of cells. New words are added to `words`."""
    if not decimal_comma and "_" not in "".join(cells):
        with suppress(ValueError):
            numbers = np.fromiter(map(float, cells), np.float64)
            if not np.isinf(numbers).any():
                return numbers, np.full(len(cells), -1, np.int32)
    place = {cell: k for k, cell in enumerate(dict.fromkeys(cells))}
    numbers, codes = np.full(len(place), np.nan), np.full(len(place), -1, np.int32)
    for cell, k in place.items():
        number = as_number(cell.translate(_SWAPPED) if decimal_comma else cell)
        if number is not None:
            numbers[k] = number
        elif not is_gap(cell):
            codes[k] = words.setdefault(cell.strip(), len(words))
    which = np.fromiter(map(place.__getitem__, cells), np.intp)
    return numbers[which], codes[which]
