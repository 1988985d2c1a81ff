"""refdag, `SVC` and scikit-learn-intelex, timed side by side.

Each library does each case in a fresh process, so that a first call is a first call and
its memory is its own. The peers run at their defaults.
"""

import argparse
import importlib.util
import math
import multiprocessing
import platform
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
from joblib.externals.loky import get_reusable_executor

import refdag
from refdag._support.arrays import Floats, Labels
from refdag._support.text import figure, table
from refdag.experiments import datasets
from refdag.experiments.table_one import PAPER

_MOST_TEST_ROWS = 5000
_NOISE = 0.2  # the share of labels that a noisy case redraws
_SECONDS_PER_TIMING = 0.5
_LONG = 6.0  # seconds, beside which the cost of a first call is lost in the noise


class Case(NamedTuple):
    name: str
    X: Floats
    y: Labels
    X_test: Floats
    params: dict[str, Any]
    one_vs_rest: bool = False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="a folder of .npz files with X_train, y_train and perhaps X_test",
    )
    parser.add_argument(
        "--only",
        default="",
        metavar="TEXT",
        help="run the cases whose name contains this",
    )
    parser.add_argument("--offline", action="store_true", help="download nothing")
    options = parser.parse_args()
    if options.data and not any(options.data.glob("*.npz")):
        parser.error(f"{options.data} holds no .npz file")
    libraries = ["refdag", "SVC"] + ["intelex"] * bool(
        importlib.util.find_spec("sklearnex")
    )
    results = {}
    for case in (*_paper_cases(options.offline), *_folder_cases(options.data)):
        if options.only in case.name:
            print(case.name, file=sys.stderr, flush=True)
            results[case.name] = {
                name: _in_fresh_process(name, case) for name in libraries
            }
    print(
        f"{psutil.cpu_count()} cores, {platform.machine()}, Python "
        f"{platform.python_version()}\n"
    )
    print(_tables(results, libraries))


def _paper_cases(offline: bool) -> Iterator[Case]:
    for name in datasets.available(offline):
        data = datasets.load(name)
        rows = data.X, data.y, data.X_test[:_MOST_TEST_ROWS].copy()
        for method, suffix in (("dagsvm", "paper"), ("1-v-r", "1-v-r")):
            sigma, C = PAPER[name, method][:2]
            yield Case(
                f"{name}, {suffix}",
                *rows,
                {"C": C, "gamma": 0.5 / sigma**2},
                method == "1-v-r",
            )
        yield Case(f"{name}, rbf C=1", *rows, {})


def _folder_cases(folder: Path | None) -> Iterator[Case]:
    for path in sorted(folder.glob("*.npz")) if folder else ():
        arrays = np.load(path)
        X, y = arrays["X_train"].astype(float), arrays["y_train"]
        X_test = arrays.get("X_test", X)[:_MOST_TEST_ROWS].astype(float)
        mean, spread = X.mean(axis=0), np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
        X, X_test = (X - mean) / spread, (X_test - mean) / spread
        random = np.random.default_rng(0)
        noisy = np.where(random.random(len(y)) < _NOISE, random.permutation(y), y)

        # On a large set, the peers take many minutes over the last three.
        settings = [("rbf", 1, y), ("rbf", 100, y), ("poly", 1, y), ("linear", 1, y)]
        if len(y) <= 5000:
            settings += [("linear", 100, y), ("rbf", 1, noisy), ("rbf", 100, noisy)]
        for kernel, C, labels in settings:
            name = f"{path.stem}, {kernel} C={C}" + ", noisy" * (labels is noisy)
            yield Case(name, X, labels, X_test, {"kernel": kernel, "C": C})


def _in_fresh_process(library: str, case: Case) -> dict[str, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, library, case).result()


def _measure(library: str, case: Case) -> dict[str, float]:
    X, y, Z, model = case.X, case.y, case.X_test, _estimator(library, case)
    with PeakMemory() as memory:
        figures = {"first": best_time(lambda: model.fit(X, y), most=1)}
    figures["memory"] = memory.megabytes
    figures["fit"] = math.inf if library == "refdag" else figures["first"]
    if parallel := library == "refdag" or case.one_vs_rest:
        model.set_params(n_jobs=-1)
    if figures["first"] < _LONG:
        if parallel:
            model.fit(X, y)  # starts the workers
        figures["fit"] = min(figures["fit"], best_time(lambda: model.fit(X, y), 20))
    elif parallel:
        figures["fit"] = min(figures["fit"], best_time(lambda: model.fit(X, y), 1))
    # Idle workers would hold up this process's exit.
    get_reusable_executor(reuse=True).shutdown()
    figures["batch"] = best_time(lambda: model.predict(Z), most=20)
    figures["row"] = best_time(lambda: model.predict(Z[:1]), most=200)
    if library == "refdag":
        figures["kkt"] = max(
            node.certificate.kkt_violation for node in model.model_.nodes
        )
        if not case.one_vs_rest:
            votes = model.as_max_wins()
            figures["votes"] = best_time(lambda: votes.predict(Z), most=20)
    elif case.one_vs_rest:
        machines = zip(model.classes_, model.estimators_, strict=True)
        figures["kkt"] = max(
            refdag.audit_svc(svc, X, (y == c) * 1).kkt_violation for c, svc in machines
        )
    else:
        figures["kkt"] = refdag.audit_svc(model, X, y).kkt_violation
    return figures


def _estimator(library: str, case: Case) -> Any:
    if library == "refdag":
        return (refdag.OneVsRestSVM if case.one_vs_rest else refdag.DAGSVM)(
            **case.params
        )
    from sklearn.multiclass import OneVsRestClassifier

    svc = importlib.import_module(
        "sklearn.svm" if library == "SVC" else "sklearnex.svm"
    ).SVC(**case.params)
    return OneVsRestClassifier(svc) if case.one_vs_rest else svc


def best_time(call: Callable[[], object], most: int) -> float:
    """The least of `most` timings, or of fewer if they are long."""
    times: list[float] = []
    while len(times) < most and sum(times) < _SECONDS_PER_TIMING * (
        8 if len(times) < 2 else 1
    ):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


class PeakMemory:
    """How far the resident memory of this process rises, sampled every 10 ms."""

    def __enter__(self) -> "PeakMemory":
        self._process, self._done = psutil.Process(), threading.Event()
        self._start = self._peak = self._process.memory_info().rss
        self._watcher = threading.Thread(target=self._watch)
        self._watcher.start()
        return self

    def _watch(self) -> None:
        while not self._done.wait(0.01):
            self._peak = max(self._peak, self._process.memory_info().rss)

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._watcher.join()
        self.megabytes = (self._peak - self._start) / 1e6


def _tables(
    results: dict[str, dict[str, dict[str, float]]], libraries: list[str]
) -> str:
    def each(
        result: dict[str, dict[str, float]], key: str, unit: float = 1
    ) -> list[str]:
        return [figure(result[library][key] * unit) for library in libraries]

    def gain(result: dict[str, dict[str, float]], key: str) -> float:
        return min(result[peer][key] for peer in libraries[1:]) / result["refdag"][key]

    fits, predictions, costs = [], [], []
    for name, result in results.items():
        ours = result["refdag"]
        fits.append(
            (
                name,
                *each(result, "fit"),
                f"{gain(result, 'fit'):.2f}",
                figure(ours["first"]),
                f"{gain(result, 'first'):.2f}",
            )
        )
        votes = f"{ours['votes'] / ours['batch']:.2f}" if "votes" in ours else ""
        row_gain = result["SVC"]["row"] / ours["row"]
        predictions.append(
            (
                name,
                *each(result, "batch", 1e3),
                f"{gain(result, 'batch'):.1f}",
                votes,
                f"{ours['row'] * 1e6:.0f}",
                f"{row_gain:.1f}",
            )
        )
        memory = [f"{result[library]['memory']:.0f}" for library in libraries]
        costs.append(
            (name, *(f"{result[library]['kkt']:.0e}" for library in libraries), *memory)
        )
    parts = [
        "### Fitting, seconds",
        table(("Case", *libraries, "Gain", "refdag, first call", "Gain"), fits),
        "### Predicting, milliseconds",
        table(
            (
                "Case",
                *libraries,
                "Gain",
                "Gain on Max Wins",
                "One row, µs",
                "Gain on SVC",
            ),
            predictions,
        ),
        "### Worst KKT violation, and peak memory of the first fit",
        table(
            ("Case", *libraries, *(f"{library}, MB" for library in libraries)), costs
        ),
    ]
    if gains := [
        gain(result, "fit")
        for name, result in results.items()
        if name.endswith("paper")
    ]:
        parts.insert(
            2,
            "Geometric mean of the gain on the paper's sets: "
            f"{math.prod(gains) ** (1 / len(gains)):.2f}",
        )
    return "\n\n".join(parts)


if __name__ == "__main__":
    main()
