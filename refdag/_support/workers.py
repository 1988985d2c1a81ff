"""Running independent tasks on joblib, with a progress bar."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeVar

from refdag._support import memory
from refdag._support.errors import TooLargeError
from refdag._support.limits import ROOM_FOR_CACHES
from refdag._support.signals import exiting_on_sigterm
from refdag._support.threads import helped_by, single_threaded_blas, thread_count

if TYPE_CHECKING:
    from tqdm import tqdm

Result = TypeVar("Result")

_IMBALANCE = 1.3  # about how much less threads within a task gain than workers do
_IDLE_WORKER = 150_000_000  # bytes of a process that has loaded NumPy, SciPy and CVXOPT


class _Deferred:
    """In place of the result of a task that did not fit in its share of the memory."""


@dataclass(frozen=True)
class Workers:
    """`n_jobs` as joblib reads it, and whether to show progress."""

    n_jobs: int | None = None
    verbose: bool = False

    def __post_init__(self) -> None:
        if self.n_jobs is not None and (
            not isinstance(self.n_jobs, Integral) or self.n_jobs == 0
        ):
            raise ValueError(
                f"n_jobs must be None or a non-zero integer, not {self.n_jobs!r}"
            )

    def progress(self, what: str, total: int | None = None) -> "tqdm[Any]":
        from tqdm import tqdm

        return tqdm(desc=what, total=total, disable=not self.verbose, leave=False)

    def map(
        self,
        function: Callable[..., Result],
        tasks: Sequence[tuple[Any, ...]],
        what: str,
        costs: Sequence[float] = (),
    ) -> list[Result]:
        """`function(*task)` for each task, in order, each on one BLAS thread.

        Workers on this machine split its memory evenly. A task that needs more than
        its share is run afterwards, by itself, with a thread for each worker. So is one
        whose cost, among the descending `costs`, would leave the other workers idle.
        """
        results: dict[int, Result] = {}
        with self.progress(what, len(tasks)) as progress:
            first = self._too_costly(costs)
            done = self._in_parallel(function, tasks[first:])
            with exiting_on_sigterm():  # joblib then stops its workers
                for k, result in enumerate(done, first):
                    if not isinstance(result, _Deferred):
                        results[k] = result
                        progress.update()
            with single_threaded_blas(), helped_by(thread_count(self.n_jobs, 1)):
                for k, task in enumerate(tasks):
                    if k not in results:
                        results[k] = function(*task)
                        progress.update()
        return [results[k] for k in range(len(tasks))]

    def _too_costly(self, costs: Sequence[float]) -> int:
        """How many of the first tasks cost more than a worker's share of the rest."""
        workers, left = thread_count(self.n_jobs, 1), sum(costs)
        for k, cost in enumerate(costs):
            if cost * workers <= _IMBALANCE * left:
                return k
            left -= cost
        return len(costs)

    def _in_parallel(
        self, function: Callable[..., Result], tasks: Sequence[tuple[Any, ...]]
    ) -> Iterable[Result | _Deferred]:
        """The results of all the tasks, or of none if there is only one worker."""
        if len(tasks) < 2 or self.n_jobs == 1:
            return ()
        from joblib.parallel import Parallel, delayed, get_active_backend

        backend = get_active_backend()[0]
        count, share = backend.effective_n_jobs(Parallel(self.n_jobs).n_jobs), None
        if count > 1 and hasattr(backend, "client"):
            tasks = _placed(backend.client, tasks)
        elif count > 1:
            room = memory.shared_room()
            count = max(1, min(count, room // (_IDLE_WORKER + ROOM_FOR_CACHES)))
            share = (room - count * _IDLE_WORKER) // min(count, len(tasks))
        if count == 1:
            return ()
        calls = (delayed(_within)(share, function, *task) for task in tasks)
        results: Iterable[Result | _Deferred]
        if backend.supports_return_generator:
            with exiting_on_sigterm():
                results = Parallel(count, return_as="generator")(calls)
        else:
            # `multiprocessing` forks its workers and ends them by SIGTERM, which one
            # that has inherited a handler can miss.
            results = Parallel(count)(calls)
        return results


def _within(
    share: int | None, function: Callable[..., Result], *task: Any
) -> Result | _Deferred:
    """One task on a worker, in at most `share` bytes."""
    before = memory.share.set(share)
    try:
        with single_threaded_blas():
            return function(*task)
    except TooLargeError:
        if share is None:
            raise
        return _Deferred()
    finally:
        memory.share.reset(before)


def _placed(client: Any, tasks: Sequence[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    """The tasks, with each distinct argument put on a Dask cluster once.

    joblib would scatter them, and scattered data dies with its worker. The result of
    a task, by contrast, the scheduler can make again.
    """
    arguments = {id(argument): argument for task in tasks for argument in task}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        futures = {
            key: client.submit(partial(_same, argument), pure=False)
            for key, argument in arguments.items()
        }
    return [tuple(futures[id(argument)] for argument in task) for task in tasks]


def _same(argument: Result) -> Result:
    return argument
