"""Running independent tasks on joblib, with a progress bar."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import starmap
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from tqdm import tqdm

Result = TypeVar("Result")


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
    ) -> list[Result]:
        """`function(*task)` for each task, in order."""
        results = []
        with self.progress(what, len(tasks)) as progress:
            for result in self._results(function, tasks):
                results.append(result)
                progress.update()
        return results

    def _results(
        self, function: Callable[..., Result], tasks: Sequence[tuple[Any, ...]]
    ) -> Iterator[Result]:
        if len(tasks) == 1 or self.n_jobs == 1:
            return starmap(function, tasks)
        from joblib.parallel import Parallel, delayed, get_active_backend

        backend = get_active_backend()[0]
        # A cluster of one thread is not used: joblib then runs the tasks right here.
        if hasattr(backend, "client") and backend.effective_n_jobs(self.n_jobs) > 1:
            tasks = _placed(backend.client, tasks)
        parallel = Parallel(self.n_jobs, return_as="generator")
        results: Iterator[Result] = parallel(delayed(function)(*task) for task in tasks)
        return results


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
