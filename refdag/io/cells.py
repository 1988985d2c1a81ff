"""The cells of a table's rows as numbers and labels, once its layout is known."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from refdag._support.arrays import Floats
from refdag.io.columns import DECIMAL_COMMA, Row, is_number

_CELLS_AT_ONCE = 2**18  # about 15 MB of text objects


class Layout(NamedTuple):
    """Which cells of a row are what."""

    width: int
    header: list[str] | None
    features: list[int]
    label: int | None
    void: Sequence[int] = ()
    """Columns that were passed over for being empty, and so must stay empty."""

    def describe(self, column: int) -> str:
        named = f" ({self.header[column]!r})" if self.header else ""
        return f"column {column + 1}{named}"


def read_cells(
    rows: Iterable[Row], layout: Layout, labelled: bool
) -> tuple[Floats, list[str] | None]:
    """All the rows of data. With `labelled`, each must have its label."""
    parts, labels, rows = [], [], iter(rows)
    while chunk := list(islice(rows, max(1, _CELLS_AT_ONCE // layout.width))):
        _check_shape(chunk, layout)
        parts.append(_numbers(chunk, layout))
        if layout.label is not None:
            new = [cells[layout.label].strip() for _, cells in chunk]
            if labelled and "" in new:
                line, column = chunk[new.index("")][0], layout.describe(layout.label)
                raise ValueError(f"row {line}, {column}: the label is missing")
            labels += new
    if not parts:
        raise ValueError("it has a header but no rows")
    return np.concatenate(parts), labels or None


def _check_shape(chunk: list[Row], layout: Layout) -> None:
    width, needed = layout.width, max([*layout.features, layout.label or 0]) + 1
    for line, cells in chunk:
        if len(cells) != width and (
            len(cells) < needed or "".join(cells[width:]).strip()
        ):
            raise ValueError(
                f"row {line} has {len(cells)} cells, but the first row has {width}. "
                "Is there a title above the header, a decimal comma, a stray quote "
                "or an unquoted separator?"
            )
        for k in layout.void:
            if k < len(cells) and cells[k].strip():
                column = layout.describe(k)
                raise ValueError(
                    f"row {line}, {column} has a value; the first rows have none"
                )


def _numbers(chunk: list[Row], layout: Layout) -> Floats:
    pick = itemgetter(*layout.features, layout.features[0])  # a tuple even for one
    cells = list(chain.from_iterable(pick(cells) for _, cells in chunk))
    try:
        numbers = np.fromiter(map(float, cells), np.float64)
    except ValueError:
        raise _first_fault(chunk, layout) from None
    if not np.isfinite(numbers).all() or "_" in "".join(cells):
        raise _first_fault(chunk, layout)
    return numbers.reshape(len(chunk), -1)[:, :-1]


def _first_fault(chunk: list[Row], layout: Layout) -> ValueError:
    line, column, cell = next(
        (line, k, cells[k].strip())
        for line, cells in chunk
        for k in layout.features
        if not is_number(cells[k])
    )
    fault = f"{cell[:40]!r} is not a finite number" if cell else "the value is missing"
    if DECIMAL_COMMA.fullmatch(cell):
        fault += ". Use a decimal point: no decimal comma, no thousands separator"
    elif cell and not any(is_number(cells[column]) for _, cells in chunk):
        fault += ". If the column is no feature, fit with --ignore and its name"
    return ValueError(f"row {line}, {layout.describe(column)}: {fault}")
