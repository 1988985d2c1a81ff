"""Keeping BLAS to one thread while refdag works, and giving its setting back."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_owner = threading.Lock()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def single_threaded_blas() -> Iterator[int]:
    """Limit BLAS to one thread. Yields the number that it was allowed before.

    The setting is the whole process's. If two callers each saved and restored it, the
    later would restore the earlier's limit for good, so only the first one does.
    """
    if not _owner.acquire(blocking=False):
        yield 1
        return
    try:
        allowed = max((lib.num_threads for lib in _blas().lib_controllers), default=1)
        with _blas().limit(limits=1):
            yield allowed
    finally:
        _owner.release()


def thread_count(n_jobs: int | None, default: int) -> int:
    """`n_jobs` as a number of threads: -1 is one for each core, -2 one fewer."""
    if n_jobs is None:
        return default
    from joblib import cpu_count

    return max(1, n_jobs if n_jobs > 0 else int(cpu_count()) + 1 + n_jobs)
