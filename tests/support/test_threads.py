"""BLAS's thread limit, whether it is the process's or each thread's own."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from refdag._support import threads


class Blas:
    def __init__(self, per_thread):
        self.settings = threading.local() if per_thread else self

    @property
    def num_threads(self):
        return getattr(self.settings, "count", 8)

    def set_num_threads(self, count):
        self.settings.count = count


@pytest.mark.parametrize("per_thread", [True, False])
def test_callers_that_overlap_each_get_one_thread_and_their_own_back(
    monkeypatch, per_thread
):
    blas = Blas(per_thread)
    monkeypatch.setattr(threads, "_libraries", lambda: {blas: per_thread})
    first, second = threads.single_threaded_blas(), threads.single_threaded_blas()
    with ThreadPoolExecutor(1) as other:

        def counts():
            return blas.num_threads, other.submit(lambda: blas.num_threads).result()

        assert first.__enter__() == 8
        other.submit(second.__enter__).result()
        assert counts() == (1, 1)
        first.__exit__(None, None, None)
        assert counts() == (8 if per_thread else 1, 1)
        other.submit(second.__exit__, None, None, None).result()
        assert counts() == (8, 8)
