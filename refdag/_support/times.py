"""Dates and times, read so that rows can be put in order."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np

from refdag._support.arrays import Floats
from refdag._support.text import as_number

_DAY_AND_MONTH = re.compile(r"(\d\d?)[-/.]\d\d?[-/.]\d")  # in either order


def as_times(texts: Sequence[str]) -> Floats:
    """Numbers that sort as these do. They are all numbers, or all dates and times."""
    distinct = list(dict.fromkeys(texts))
    times = np.array([as_number(text) for text in distinct], dtype=float)
    if np.isnan(times).any():
        times = _dates(distinct)
    time_of = dict(zip(distinct, times, strict=True))
    return np.array([time_of[text] for text in texts])


def _dates(texts: list[str]) -> Floats:
    """1/2/2020 is read as the others show, with the day or the month first."""
    readings = [
        np.array([_seconds(text, day_first) for text in texts])
        for day_first in (False, True)
    ]
    whole = [times for times in readings if not np.isnan(times).any()]
    if not whole:
        best = min(map(np.isnan, readings), key=np.count_nonzero)
        raise ValueError(
            f"the time {texts[best.argmax()]!r} is no date, or is not written as the "
            "others are"
        )
    if not np.array_equal(whole[0].argsort(), whole[-1].argsort()):
        raise ValueError(
            f"times such as {texts[0]!r} could have the day or the month first. "
            "Write them as year-month-day."
        )
    return whole[0]


def _seconds(text: str, day_first: bool) -> float:
    """Since 1970, or NaN if the text is no date in this form."""
    from dateutil import parser

    start = _DAY_AND_MONTH.match(text)
    try:
        date = datetime.fromisoformat(text)  # far quicker, where it serves
    except ValueError:
        try:
            date = parser.parse(text, dayfirst=day_first and bool(start))
        except (ValueError, OverflowError):
            return np.nan
    if start and int(start[1]) != (date.day if day_first else date.month):
        return np.nan
    return date.replace(tzinfo=date.tzinfo or UTC).timestamp()
