"""Letting `finally` blocks run when the process is told to end."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

KILLED_BY = 128
"""A shell's status for a process that a signal ended is this plus the signal."""


@contextmanager
def exiting_on_sigterm() -> Iterator[None]:
    """Within the block SIGTERM raises `SystemExit`, unless the program handles it."""
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL
    ):
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(KILLED_BY + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
