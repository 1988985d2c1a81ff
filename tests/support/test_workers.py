"""Workers, clusters, interruption and BLAS threads."""

import os
import signal
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from threadpoolctl import threadpool_info

import refdag
from refdag import DAGSVM, OneVsRestSVM
from refdag._support.workers import Workers
from refdag.fast.solving import batches
from refdag.training import tasks
from refdag.training.sample import Sample
from tests.helpers import blobs

pytestmark = pytest.mark.slow

X, Y = blobs(6, 300, features=8, spread=2)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    """So that even these rows make several tasks."""
    monkeypatch.setattr(batches, "_MOST_PROBLEMS", 2)


def coefficients(model):
    return [
        (node.support.tolist(), node.alpha.tolist(), node.bias)
        for node in model.model_.nodes
    ]


def blas_threads():
    return [
        pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"
    ]


@pytest.mark.parametrize("kind", [DAGSVM, OneVsRestSVM])
@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
def test_every_backend_gives_the_same_bits(kind, backend):
    with joblib.parallel_config(backend=backend):
        parallel = kind(n_jobs=2).fit(X, Y)
    assert coefficients(parallel) == coefficients(kind().fit(X, Y))


def test_forked_workers_inherit_no_handler_of_sigterm():
    with joblib.parallel_config(backend="multiprocessing"):
        handlers = Workers(2).map(signal.getsignal, [(signal.SIGTERM,)] * 2, "")
    assert handlers == [signal.SIG_DFL] * 2


def test_a_workers_error_names_the_pair():
    with pytest.raises(refdag.SolverError, match=r"\d against \d: .*not separable"):
        DAGSVM(np.inf, "linear", n_jobs=2).fit(X, Y)


def test_blas_has_one_thread_inside_and_its_own_again_after():
    inside = set()

    def kernel(A, B):
        inside.update(blas_threads() if not inside else ())
        return A @ B.T

    DAGSVM().fit(X[:50], Y[:50])
    before = blas_threads()
    DAGSVM(kernel=kernel).fit(X[:90], Y[:90])
    assert inside == {1}
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: DAGSVM().fit(X[:300], Y[:300]).predict(X), range(6)))
        assert blas_threads() == before
    with pytest.raises(refdag.SolverError):
        DAGSVM(np.inf, "linear").fit(X, Y)
    assert blas_threads() == before


@pytest.fixture
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "dashboard_address": "127.0.0.1:0",
    }
    with (
        LocalCluster(host="127.0.0.1", **options) as cluster,
        Client(cluster) as client,
    ):
        client.amm.stop()  # it would drop idle copies, to be fetched again later
        yield client


def test_on_a_cluster_the_rows_are_sent_once(client, monkeypatch):
    sent = Counter()

    def recording(sample):
        sent.update(sample.classes.tolist())
        return vars(sample)

    expected = coefficients(DAGSVM().fit(X, Y))
    monkeypatch.setattr(Sample, "__getstate__", recording, raising=False)
    with joblib.parallel_config(backend="dask"):
        assert coefficients(DAGSVM().fit(X, Y)) == expected
    # There are eight tasks. Dask pickles what it sends twice over.
    assert len(sent) == 6
    assert max(sent.values()) <= 2

    def fetched(dask_worker):
        return [
            key for entry in dask_worker.transfer_incoming_log for key in entry["keys"]
        ]

    for keys in client.run(fetched).values():
        assert len(keys) == len(set(keys))


def test_selection_on_a_cluster_and_on_a_cluster_of_one(client):
    def errors():
        return refdag.select(X[:900], Y[:900], C=1, gamma=[0.1, 1]).errors["dagsvm"]

    expected = errors()
    with joblib.parallel_config(backend="dask"):
        assert np.array_equal(errors(), expected)
        client.retire_workers(list(client.nthreads())[:1])
        assert np.array_equal(errors(), expected)


@pytest.mark.parametrize("fatal_call", [1, 60])
def test_a_fit_survives_a_killed_worker(client, tmp_path, fatal_call, monkeypatch):
    monkeypatch.setattr(tasks, "MAX_TESTED_ROWS", 0)  # so that workers call the kernel
    marker, parent = tmp_path / "killed", os.getpid()

    def kernel(A, B):
        if os.getpid() != parent and not marker.exists():
            os.environ["CALLS"] = os.environ.get("CALLS", "") + "."
            if len(os.environ["CALLS"]) >= fatal_call:
                marker.touch(exist_ok=True)
                os.kill(os.getpid(), signal.SIGKILL)
        return (A @ B.T / 50 + 1) ** 2

    with joblib.parallel_config(backend="dask"):
        model = DAGSVM(kernel=kernel).fit(X, Y)
    assert marker.exists()
    assert coefficients(model) == coefficients(DAGSVM(kernel=kernel).fit(X, Y))


ENDLESS_FIT = """
import os, signal, sys, time, numpy as np, psutil, refdag
signal.signal(signal.SIGINT, signal.default_int_handler)

parent, rows = os.getpid(), np.arange(1200)
refdag.training.tasks.MAX_TESTED_ROWS = 0  # so that workers call the kernel
refdag.fast.solving.batches._MOST_PROBLEMS = 1

def kernel(A, B):
    if os.getpid() != parent:
        print(os.getpid(), flush=True)
        time.sleep(1000)
    return A @ B.T

try:
    refdag.DAGSVM(kernel=kernel, n_jobs=2).fit(rows[:, None], rows % 4)
except (KeyboardInterrupt, SystemExit):
    print("interrupted", flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_fit_and_its_workers(number):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", ENDLESS_FIT], **pipes) as program:
        watchdog = threading.Timer(120, program.kill)
        watchdog.start()
        try:
            workers = [psutil.Process(int(program.stdout.readline())) for _ in range(2)]
            program.send_signal(number)
            assert program.stdout.readline() == "interrupted\n"
            _, alive = psutil.wait_procs(workers, timeout=30)
            assert not alive
        finally:
            watchdog.cancel()
