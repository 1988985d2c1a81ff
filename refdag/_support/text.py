"""Numbers, lists and tables as text."""

import sys
from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, Context, Decimal
from itertools import islice


def table(
    header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1
) -> str:
    """A Markdown table that also lines up in a terminal. Later columns are numbers."""
    cells = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    rule = [
        "-" * w if k < text_columns else "-" * (w - 1) + ":"
        for k, w in enumerate(widths)
    ]
    lines = [
        [
            cell.ljust(widths[k]) if k < text_columns else cell.rjust(widths[k])
            for k, cell in enumerate(row)
        ]
        for row in (cells[0], rule, *cells[1:])
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def printable(value: object) -> str:
    """Text on one line, with control characters spelt out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def figure(value: float) -> str:
    """Three significant digits, with large numbers written out."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"


def upper_figure(value: float) -> str:
    """`figure`, rounded up, so that "at most" stays true."""
    digits = len(f"{value:.0f}") if 1000 <= value < 1e9 else 3
    return figure(float(Context(digits, ROUND_CEILING).plus(Decimal(str(value)))))


def listed(items: Iterable[object], most: int) -> str:
    """The first few items, separated by commas."""
    first = list(islice(items, most + 1))
    return ", ".join(map(printable, first[:most])) + ", ..." * (len(first) > most)


def escape_what_cannot_be_printed() -> None:
    """Let a command write σ or a user's label to a console that lacks the character."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")


def _cell(value: object) -> str:
    return printable(value).replace("|", "\\|")
