"""The sizes that are refused, before the memory for them is asked for."""

import sys
from pathlib import Path

import psutil

from refdag.errors import TooLargeError

MAX_CLASSES = 2000
"""Two million pairs."""

MAX_WORKING_ROWS = 30_000
"""Support vectors on the margin of one pair. Those at C do not count."""

_DENSE_COPIES = 4  # K, its centred form, a Cholesky factor and one temporary
_BYTES_PER_MACHINE = 2000
_NOT_WORTH_ASKING = 2**27
_CONTAINER_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)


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


def _check(count: int, limit: int, needed: int, what: str, advice: str) -> None:
    if count > limit:
        reason = f"the limit is {limit:,}"
    elif needed > _NOT_WORTH_ASKING and needed > (room := _available_memory()):
        reason = f"{room / 1e9:.2f} GB is available"
    else:
        return
    raise TooLargeError(
        f"{what} would need {needed / 1e9:.2f} GB of memory; {reason}. {advice}"
    )


def _available_memory() -> int:
    """Bytes left under the machine's, the container's and the process's limits."""
    room = [int(psutil.virtual_memory().available)]
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        address_space, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space != psutil.RLIM_INFINITY:
            room.append(address_space - used.vms)
        limits = [p.read_text().strip() for p in _CONTAINER_LIMITS if p.exists()]
        room += [int(limit) - used.rss for limit in limits if limit.isdigit()]
    return max(0, min(room))
