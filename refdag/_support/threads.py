"""Threads of our own over fixed parts, with BLAS held to one thread meanwhile."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Part = TypeVar("Part")
Result = TypeVar("Result")

_helpers: ContextVar[int] = ContextVar("helpers", default=1)
_lock = threading.Lock()
_shared_settings: list[dict[Any, int]] = []  # one entry for each caller now inside


@cache
def _libraries() -> dict[Any, bool]:
    """Each BLAS library, and whether its limit is that of one thread, as MKL's is."""
    found = ThreadpoolController().select(user_api="blas").lib_controllers
    return {
        blas: blas.info(debugging_info=True)["thread_limit_scope"] == "current_thread"
        for blas in found
    }


@contextmanager
def single_threaded_blas() -> Iterator[int]:
    """Limit BLAS to one thread. Yields the number that this caller could have used.

    Each caller gives back a limit that is its thread's own. A limit that is the whole
    process's is given back by the last caller to leave, as the first one found it.
    """
    with _lock:
        found = {blas: blas.num_threads for blas in _libraries()}
        own = {blas: n for blas, n in found.items() if _libraries()[blas]}
        shared = {blas: n for blas, n in found.items() if blas not in own}
        _shared_settings.append(_shared_settings[0] if _shared_settings else shared)
        _set(dict.fromkeys(found, 1))
    try:
        yield max(found.values(), default=1)
    finally:
        with _lock:
            shared = _shared_settings.pop()
            _set(own if _shared_settings else own | shared)


def _set(threads: dict[Any, int]) -> None:
    for blas, count in threads.items():
        blas.set_num_threads(count)


@contextmanager
def helped_by(threads: int) -> Iterator[None]:
    """Within the block, `spread` uses so many threads."""
    before = _helpers.set(threads)
    try:
        yield
    finally:
        _helpers.reset(before)


def spread(function: Callable[[Part], Result], parts: Iterable[Part]) -> list[Result]:
    """`function` of each part, on as many threads as `helped_by` allows.

    The parts never depend on that number, and so neither does a result.
    """
    parts = list(parts)
    if (count := min(_helpers.get(), len(parts))) < 2:
        return list(map(function, parts))
    settings = np.geterr()

    def run(part: Part) -> Result:
        with single_threaded_blas(), np.errstate(**settings):
            return function(part)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, parts))


def thread_count(n_jobs: int | None, default: int) -> int:
    """`n_jobs` as a number of threads: -1 is one for each core, -2 one fewer."""
    if n_jobs is None:
        return default
    from joblib import cpu_count

    return max(1, n_jobs if n_jobs > 0 else int(cpu_count()) + 1 + n_jobs)
