"""Keeping BLAS to one thread while refdag works, and giving its setting back."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController


class _SharedLimit:
    """The setting is the whole process's, so the last user to leave restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._blas: ThreadpoolController | None = None
        self._limit = ExitStack()
        self._users = 0
        self._threads = 1

    @contextmanager
    def __call__(self) -> Iterator[int]:
        """Limit BLAS to one thread. Yields the number that it was allowed before."""
        with self._lock:
            if self._blas is None:
                self._blas = ThreadpoolController().select(user_api="blas")
            if self._users == 0:
                allowed = [lib.num_threads for lib in self._blas.lib_controllers]
                self._threads = max(allowed, default=1)
                self._limit.enter_context(self._blas.limit(limits=1))
            self._users += 1
        try:
            yield self._threads
        finally:
            with self._lock:
                self._users -= 1
                if self._users == 0:
                    self._limit.close()


single_threaded_blas = _SharedLimit()


def thread_count(n_jobs: int | None, default: int) -> int:
    """`n_jobs` as a number of threads: -1 is one for each core, -2 one fewer."""
    if n_jobs is None:
        return default
    from joblib import cpu_count

    return max(1, n_jobs if n_jobs > 0 else int(cpu_count()) + 1 + n_jobs)
