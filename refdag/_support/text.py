"""Numbers and lists as text, and text as a number."""

import math
import sys
from collections.abc import Iterable
from decimal import ROUND_CEILING, Context, Decimal
from itertools import islice


def as_number(text: str) -> float | None:
    """The finite number that a cell or a label spells, if any."""
    try:
        number = float(text)
    except ValueError:
        return None
    # Python also reads "2020_01", which no table means as a number.
    return number if math.isfinite(number) and "_" not in text else None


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


def percent(share: float) -> str:
    return f"{100 * share:.3g} %"


def upper_percent(share: float) -> str:
    """A bound on a share, rounded up."""
    return f"{upper_figure(float(Decimal(str(min(share, 1))) * 100))} %"


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def listed(items: Iterable[object], most: int) -> str:
    """The first few items, separated by commas."""
    first = list(islice(items, most + 1))
    return ", ".join(map(printable, first[:most])) + ", ..." * (len(first) > most)


def escape_what_cannot_be_printed() -> None:
    """Let a command write σ or a user's label to a console that lacks the character."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
