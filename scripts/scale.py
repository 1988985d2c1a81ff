"""Time the largest jobs, the tools and the commands, and write docs/scale.md.

    python scripts/scale.py --data DIR

DIR holds satimage.npz. Covertype must be in $REFDAG_DATA or the cache. It needs Linux.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from benchmark import best_time, isolated, start_workers
from benchmark_cases import Rows, clusters, noisy, standardised, weak
from benchmark_page import CAP, DOCS, machine
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.multiclass import OneVsOneClassifier
from sklearn.svm import SVC

import refdag
from refdag._support.files import write_text
from refdag._support.pages import table
from refdag._support.text import figure
from refdag.experiments import datasets

_PATIENCE = 5  # times the benchmark's cap, for the large jobs


def seconds(
    call: Callable[[], object], warm: Callable[[], object] = int, cap: int = CAP
) -> str:
    """The time of a call in a process of its own, which first calls `warm`."""

    def measure() -> dict[str, float]:
        warm()
        return {"fit": best_time(call)}

    taken = isolated(measure, cap=cap)["fit"]
    return figure(taken) if taken < cap else f"over {cap}"


def large_jobs(satimage: Rows) -> Iterator[tuple[str, str, str]]:
    def intelex(*rows: Any) -> None:
        from sklearnex.svm import SVC

        SVC(C=10, gamma=0.5).fit(*rows)

    few = np.eye(8), np.arange(8)
    data, model = datasets.load("covertype"), refdag.DAGSVM(C=10, sigma=1, n_jobs=-1)
    kept = np.random.default_rng(0).permutation(len(data.y_test))[:40_000]
    rows, cap = (data.X_test[kept], data.y_test[kept]), _PATIENCE * CAP
    yield (
        "Fit 40,000 random rows of Covertype, against intelex",
        seconds(partial(model.fit, *rows), start_workers, cap),
        seconds(partial(intelex, *rows), partial(intelex, *few), cap),
    )

    grid = {"C": [0.1, 1, 10, 100, 1000], "gamma": [0.003, 0.01, 0.03, 0.1, 0.3]}
    folds = list(StratifiedKFold(3, shuffle=True, random_state=0).split(*satimage))
    search = partial(
        GridSearchCV(SVC(), grid, cv=folds, n_jobs=-1, refit=False).fit, *satimage
    )
    select = partial(
        refdag.select,
        *satimage,
        C=grid["C"],
        gamma=grid["gamma"],
        folds=folds,
        n_jobs=-1,
    )
    yield (
        "A 5×5 grid on satimage, three folds, against `GridSearchCV`",
        seconds(select, select),
        seconds(search, search),
    )

    model.set_params(n_jobs=None).fit(data.X, data.y)
    yield (
        "Predict Covertype's 565,892 test rows",
        seconds(partial(model.predict, data.X_test)),
        "",
    )


def graph_against_votes() -> Iterator[tuple[str, ...]]:
    """Prediction on Letter's test rows, over a classifier that is slow to predict."""
    data = datasets.load("letter")
    for kind in (refdag.DDAGClassifier, OneVsOneClassifier):
        model = kind(SVC(C=10, gamma=2.5)).fit(data.X, data.y)
        error = 100 * (1 - model.score(data.X_test, data.y_test))
        yield (
            f"`{kind.__name__}`",
            seconds(partial(model.predict, data.X_test)),
            f"{error:.2f}",
        )


def tools(X: Any, y: Any, folder: Path) -> Iterator[str]:
    model = refdag.DAGSVM().fit(X, y)
    yield seconds(partial(refdag.DAGSVM().fit, X, y))
    yield seconds(partial(refdag.bounds.leave_one_out, model, X, y))
    yield seconds(lambda: str(refdag.bounds.report(model)))
    yield seconds(partial(refdag.CompressedDAGSVM().fit, X, y))
    np.savetxt(folder / "rows.csv", np.column_stack([X, y]), "%.6g", ",")
    for words in ("fit rows.csv -o model", "predict model rows.csv", "report model"):
        command = [sys.executable, "-m", "refdag", *words.split()]
        yield seconds(
            partial(
                subprocess.run, command, cwd=folder, check=True, capture_output=True
            )
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    arrays = np.load(parser.parse_args().data / "satimage.npz")
    satimage = standardised(arrays["X_train"], arrays["y_train"])
    samples = {
        "satimage": satimage,
        "weak 2000x2": weak(2000, 2, 0.1, 0.3),
        "rare 5000x10": weak(5000, 10, 0.01, 0.3),
        "noisy 4000x5": noisy(4000, 5),
        "300 classes of 2 to 20": clusters(300, 2, 20),
    }
    with tempfile.TemporaryDirectory() as folder:
        by_tool = [
            (name, *tools(*rows, Path(folder))) for name, rows in samples.items()
        ]
    names = "fit", "leave_one_out", "report", "CompressedDAGSVM"
    commands = "refdag fit", "refdag predict", "refdag report"
    parts = [
        "# Large jobs, tools and commands",
        f"Written by `python scripts/scale.py --data DIR`, on {machine()}. In seconds.",
        "## On all cores, with warm workers",
        table(("Job", "refdag", "The peer"), large_jobs(satimage)),
        "## The graph over another classifier",
        "Letter's 4,000 test rows, with `SVC(C=10, gamma=2.5)` for each pair.",
        table(("Over `SVC`", "Prediction", "Error %"), graph_against_votes()),
        "## At default settings",
        "The commands' times include starting Python.",
        table(("Rows", *(f"`{name}`" for name in (*names, *commands))), by_tool),
    ]
    write_text(DOCS / "scale.md", "\n\n".join(parts))
    print((DOCS / "scale.md").read_text("utf-8"))


if __name__ == "__main__":
    main()
