"""Calling a function that may never return."""

import ctypes
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from threading import Thread
from typing import TypeVar

Result = TypeVar("Result")


class NoAnswer(Exception):
    """The time is up."""


def within(seconds: float | None, call: Callable[[], Result]) -> Result:
    """The result, if it comes in time. With None, it is simply waited for.

    The call runs on a thread, as a closure or a solver's state may not survive a move
    to another process. A loop in Python is then stopped; one in compiled code runs on.
    """
    if seconds is None:
        return call()
    answer: Future[Result] = Future()

    def run() -> None:
        try:
            answer.set_result(call())
        except BaseException as error:  # noqa: BLE001
            answer.set_exception(error)

    thread = Thread(target=copy_context().run, args=(run,), daemon=True)
    thread.start()
    try:
        if not wait([answer], seconds).done:
            raise NoAnswer
    finally:
        if not answer.done():
            stop = ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(*stop)
    return answer.result()
