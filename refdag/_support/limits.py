"""The sizes that are refused, before the memory for them is asked for."""

from refdag._support import memory
from refdag._support.arrays import Ints
from refdag._support.errors import TooLargeError

MAX_CLASSES = 2000
"""Two million pairs."""

MAX_WORKING_ROWS = 30_000
"""Support vectors on the margin of one pair. Those at C do not count."""

MAX_TEXTBOOK_ROWS = 10_000
"""Rows of one dense QP. Its time is cubic, and is many minutes at this size."""

ROOM_FOR_CACHES = 600_000_000
"""With so many bytes left, caches of kernel rows have their full size.

A cache's size bears on a result's last bits, so every worker must have this much.
"""

_USABLE = 0.75  # of the memory left; the rest is for caches and small arrays
_NOT_WORTH_ASKING = 2**25  # bytes, taken without reading the limits, which costs 0.3 ms
_DENSE_COPIES = 5  # K and the tableau, each over a quarter more rows, and two factors
_TEXTBOOK_COPIES = 6  # K, its scaled and signed forms, CVXOPT's P, and its factor
_BYTES_PER_MACHINE = 2000  # a node's arrays and certificate, as Python objects


def check_classes(count: int) -> None:
    """Refuse more classes than `MAX_CLASSES`, or than memory can hold the pairs of."""
    pairs = count * (count - 1) // 2
    what = f"{count:,} classes make {pairs:,} pairs, which"
    advice = "Check that the labels are classes, or merge the rare ones."
    _check(count, MAX_CLASSES, pairs * _BYTES_PER_MACHINE, what, advice)


def check_working_rows(count: int) -> None:
    """Refuse a dense system of more rows than `MAX_WORKING_ROWS`, or than fit."""
    what = f"at least {count:,} support vectors lie on the margin, and their system"
    advice = "Use a smaller gamma, a smaller C or fewer rows."
    _check(count, MAX_WORKING_ROWS, _DENSE_COPIES * 8 * count**2, what, advice)


def has_room_for_systems(rows: Ints) -> bool:
    """Whether dense systems of so many rows fit in memory all at once."""
    return has_room(_DENSE_COPIES * 8 * int(rows @ rows))


def check_textbook_rows(count: int) -> None:
    """Refuse a dense QP of more rows than `MAX_TEXTBOOK_ROWS`, or than fit."""
    what = f"the textbook solver's dense QP of {count:,} rows"
    advice = "Use the default, solver='fast', which gives the same decision function."
    _check(count, MAX_TEXTBOOK_ROWS, _TEXTBOOK_COPIES * 8 * count**2, what, advice)


def has_room(needed: int) -> bool:
    """Whether so many bytes can be had."""
    return needed <= _NOT_WORTH_ASKING or needed <= _room_beside_caches()


def cache_bytes(wanted: int) -> int:
    """The size of a cache: what is wanted, or less if memory is short."""
    if wanted <= _NOT_WORTH_ASKING:
        return wanted
    return min(wanted, wanted * memory.room() // ROOM_FOR_CACHES)


def _check(count: int, limit: int, needed: int, what: str, advice: str) -> None:
    if count > limit:
        reason = f"the limit is {limit:,}"
    elif not has_room(needed):
        reason = f"{_room_beside_caches() / 1e9:.2f} GB is available"
    else:
        return
    raise TooLargeError(
        f"{what} would need {needed / 1e9:.2f} GB of memory; {reason}. {advice}"
    )


def _room_beside_caches() -> float:
    return _USABLE * memory.room()
