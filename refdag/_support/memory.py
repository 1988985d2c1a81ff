"""How much memory is left: on the machine, in its cgroups, and for this one task."""

import sys
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path, PurePosixPath

import psutil

share: ContextVar[int | None] = ContextVar("share", default=None)
"""The bytes that the running task may take, while other workers run beside it."""

_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")

# By the controller's name in _MEMBERSHIP, which is empty in version 2 of cgroups: the
# files of the limit and of the use, and the entry of memory.stat that can be reclaimed.
_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def room() -> int:
    """The bytes that this task can still take."""
    limits = [shared_room(), share.get()]
    if sys.platform == "linux":
        process = psutil.Process()
        address_space, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space != psutil.RLIM_INFINITY:
            limits.append(address_space - process.memory_info().vms)
    return max(0, min(limit for limit in limits if limit is not None))


def shared_room() -> int:
    """The bytes that this process and its workers can still take between them."""
    return max(0, min([int(psutil.virtual_memory().available), *_cgroup_rooms()]))


def _cgroup_rooms() -> Iterator[int]:
    """What is left in the process's own cgroup, and in each one above it."""
    lines = _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []
    for _, controller, path in (line.split(":", 2) for line in lines):
        if controller not in _FILES:
            continue
        limit_file, use_file, reclaimable = _FILES[controller]
        own = PurePosixPath(path.lstrip("/"))
        for group in (own, *own.parents):
            folder = _CGROUPS / controller / group
            try:
                limit = int((folder / limit_file).read_text())
                used = int((folder / use_file).read_text())
                words = (folder / "memory.stat").read_text().split()
            except (OSError, ValueError):  # not mounted here, or the limit is "max"
                continue
            counts = dict(zip(words[::2], words[1::2], strict=True))
            yield limit - used + int(counts.get(reclaimable, 0))
