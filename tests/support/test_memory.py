"""Memory limits, on a tree of cgroup files of the test's own."""

import os

import joblib
import pytest

import refdag
from refdag._support import limits, memory
from refdag._support.workers import Workers
from tests.helpers import blobs

GB = 10**9


@pytest.fixture(params=["", "memory"], ids=["version 2", "version 1"])
def limit(request, tmp_path, monkeypatch):
    """Sets what is left in a job's cgroup, two levels above the process's own."""
    controller, membership = request.param, tmp_path / "membership"
    membership.write_text(f"3:cpu:/other\n0:{controller}:/slurm/job/step/task\n")
    monkeypatch.setattr(memory, "_MEMBERSHIP", membership)
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    job = tmp_path / controller / "slurm/job"
    (job / "step/task").mkdir(parents=True)
    limit_file, use_file, reclaimable = memory._FILES[controller]
    (job / "step/task" / limit_file).write_text("max\n")

    def leave(room):
        (job / limit_file).write_text(f"{room + 2 * GB}\n")
        (job / use_file).write_text(f"{3 * GB}\n")
        (job / "memory.stat").write_text(f"anon 5\n{reclaimable} {GB}\n")

    return leave


def test_a_limit_on_a_cgroup_further_up_is_met_with_an_error(limit):
    limit(GB // 20)
    assert memory.room() == GB // 20
    with pytest.raises(refdag.TooLargeError, match="0.04 GB is available"):
        refdag.DAGSVM(gamma=1e4, C=10).fit(*blobs(2, 2000))


def test_a_cache_shrinks_only_below_the_room_that_every_worker_has(limit):
    limit(limits.ROOM_FOR_CACHES)
    assert limits.cache_bytes(300_000_000) == 300_000_000
    limit(limits.ROOM_FOR_CACHES // 2)
    assert limits.cache_bytes(300_000_000) == 150_000_000


def needing(rows):
    limits.check_working_rows(rows)
    return os.getpid(), memory.share.get()


@pytest.mark.slow
def test_tasks_that_fit_only_one_at_a_time_are_run_so(limit):
    limit(2 * GB)
    small, large = Workers(2).map(needing, [(1000,), (5000,)], "tasks")
    assert small[0] != os.getpid() and limits.ROOM_FOR_CACHES <= small[1] < GB
    assert large == (os.getpid(), None)
    with pytest.raises(refdag.TooLargeError):
        Workers(2).map(needing, [(1000,), (7000,)], "tasks")


def test_no_more_workers_start_than_there_is_room_for(limit, monkeypatch):
    limit(GB)
    monkeypatch.delattr(joblib.Parallel, "__call__")
    assert Workers(64).map(needing, [(1,)] * 3, "tasks") == [(os.getpid(), None)] * 3
