"""Time refdag against SVC and scikit-learn-intelex, and write docs/benchmark*.

Each library does each case in a process of its own, forked from one that has loaded
them, so that its memory is its own. It needs Linux.
"""

import argparse
import importlib
import importlib.util
import math
import multiprocessing
import os
import resource
import signal
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from benchmark_cases import Case, all_cases
from benchmark_page import CAP, Result, line, write_pages
from joblib import Parallel, delayed
from scipy.linalg.lapack import dpotrf
from sklearn.multiclass import OneVsRestClassifier
from threadpoolctl import threadpool_limits

import refdag

_PREDICTED_ROWS = 2000
_SECONDS_PER_TIMING = 0.4  # of repeats, of which the quickest counts
_MOST_REPEATS = 7
_WORTH_CORES = 0.5  # SVC's seconds; for less, starting the workers takes longer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, metavar="DIR", help=".npz files with X_train and y_train")
    add(
        "--only",
        default="",
        metavar="TEXT",
        help="print the cases with this in their name",
    )
    add("--tuning", action="store_true", help="print one-core fits, but none set aside")
    add("--offline", action="store_true", help="download nothing")
    options = parser.parse_args()
    if options.data and not any(options.data.glob("*.npz")):
        parser.error(f"{options.data} holds no .npz file")
    has_intelex = bool(importlib.util.find_spec("sklearnex"))
    for library in ("refdag", "SVC"):  # loads what they import when first used
        _estimator(library, {"kernel": "linear"}, False).fit([[0], [1]], [0, 1])

    start, results = time.perf_counter(), []
    for case in all_cases(options.data, options.offline):
        if options.only not in case.name or (options.tuning and case.set_aside):
            continue
        X, y = case.make()
        figures = {}
        for library in ("refdag", "SVC"):
            figures[library] = isolated(
                _one_core, library, case, X, y, not options.tuning
            )
        kernel = case.params.get("kernel")
        if callable(kernel) or kernel == "precomputed":
            figures["Cholesky"] = isolated(_factorising, y)
        if not options.tuning and figures["SVC"]["fit"] > _WORTH_CORES:
            for library in ("refdag", "intelex")[: 1 + has_intelex]:
                figures[f"{library}, all cores"] = isolated(
                    _all_cores, library, case, X, y
                )
        results.append(Result(case, X.shape, len(np.unique(y)), figures))
        print(line(results[-1]), flush=True)
    if not options.only and not options.tuning:
        write_pages(results, time.perf_counter() - start)


def isolated(
    measure: Callable[..., dict[str, float]], *arguments: Any, cap: int = CAP
) -> dict[str, float]:
    """The figures from a child process. Past the cap, the time is infinite."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()

    def child() -> None:
        os.setpgrp()
        theirs.send(measure(*arguments))

    process = context.Process(target=child)
    process.start()
    theirs.close()
    try:
        figures: dict[str, float] = ours.recv() if ours.poll(cap) else {"fit": math.inf}
    except EOFError:
        sys.exit("the measurement failed")
    finally:
        os.killpg(process.pid or 0, signal.SIGKILL)
        process.join()
    return figures


def _one_core(
    library: str, case: Case, X: Any, y: Any, predict: bool
) -> dict[str, float]:
    model = _estimator(library, _params(case, X), case.one_vs_rest)
    cores, before = os.sched_getaffinity(0), psutil.Process().memory_info().rss
    os.sched_setaffinity(0, [min(cores)])
    with threadpool_limits(1):
        figures = {"fit": best_time(lambda: model.fit(X, y))}
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    figures["memory"] = max(0, peak - before) / 1e6
    os.sched_setaffinity(0, cores)
    if predict:
        rows = X[: min(_PREDICTED_ROWS, 10**7 // len(model.classes_) ** 2)]
        figures["predict"] = best_time(lambda: model.predict(rows))
    return figures


def _all_cores(library: str, case: Case, X: Any, y: Any) -> dict[str, float]:
    model = _estimator(library, _params(case, X), case.one_vs_rest)
    if library == "refdag" or case.one_vs_rest:
        model.set_params(n_jobs=-1)
        start_workers()
    else:
        _estimator(library, {}, False).fit(np.eye(2), [0, 1])
    return {"fit": best_time(lambda: model.fit(X, y))}


def start_workers() -> None:
    """Have joblib's workers load refdag and CVXOPT."""
    Parallel(-1)(delayed(refdag.DAGSVM().fit)(np.eye(2), [0, 1]) for _ in range(50))


def _factorising(y: Any) -> dict[str, float]:
    """One Cholesky factorisation of a matrix of each pair's size, on one core."""
    sizes = np.unique(y, return_counts=True)[1]
    with threadpool_limits(1):
        matrices = (np.eye(a + b) + 1 for a, b in combinations(sizes, 2))
        return {"fit": sum(best_time(partial(dpotrf, K.T)) for K in matrices)}


def _params(case: Case, X: Any) -> dict[str, Any]:
    params = dict(case.params)
    if width := params.pop("width", None):
        params["gamma"] = width / (X.shape[1] * X.var())
    return params


def _estimator(library: str, params: dict[str, Any], one_vs_rest: bool) -> Any:
    if library == "refdag":
        return (refdag.OneVsRestSVM if one_vs_rest else refdag.DAGSVM)(**params)
    module = "sklearn.svm" if library == "SVC" else "sklearnex.svm"
    svc = importlib.import_module(module).SVC(**params)
    return OneVsRestClassifier(svc) if one_vs_rest else svc


def best_time(call: Callable[[], object]) -> float:
    """The least of several timings, or the one timing of a long call."""
    times: list[float] = []
    while len(times) < _MOST_REPEATS and sum(times) < _SECONDS_PER_TIMING:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    main()
