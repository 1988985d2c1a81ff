"""Time and memory at large sizes, and a grid search. See docs/benchmark.md.

    python scripts/scale.py --data DIR

DIR holds shuttle.npz and satimage.npz. Covertype must be in $REFDAG_DATA or the cache.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from benchmark import PeakMemory, best_time
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.svm import SVC

import refdag
from refdag._support.arrays import Floats, Labels
from refdag.experiments import datasets


def measure(name: str, call: Callable[[], object]) -> None:
    with PeakMemory() as memory:
        seconds = best_time(call, most=1)
    print(f"{name}: {seconds:.2f} s, {memory.megabytes:.0f} MB more", flush=True)


def standardised(path: Path) -> tuple[Floats, Labels]:
    arrays = np.load(path)
    X = arrays["X_train"].astype(float)
    return (X - X.mean(axis=0)) / X.std(axis=0), arrays["y_train"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    folder = parser.parse_args().data

    X, y = standardised(folder / "shuttle.npz")
    measure("Fit, shuttle", partial(refdag.DAGSVM().fit, X, y))

    X, y = standardised(folder / "satimage.npz")
    Cs, gammas = [0.1, 1, 10, 100, 1000], [0.003, 0.01, 0.03, 0.1, 0.3]
    folds = list(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))
    search = GridSearchCV(
        SVC(), {"C": Cs, "gamma": gammas}, cv=folds, n_jobs=-1, refit=False
    )
    for _ in range(2):  # the first round starts the workers
        measure("5×5 grid, GridSearchCV", partial(search.fit, X, y))
        measure(
            "5×5 grid, select",
            partial(refdag.select, X, y, C=Cs, gamma=gammas, folds=folds, n_jobs=-1),
        )

    data, model = datasets.load("covertype"), refdag.DAGSVM(C=10, sigma=1)
    model.fit(data.X, data.y)
    for rows in (500_000, 5_000_000):
        many = np.resize(data.X_test.astype(np.float32), (rows, 54))
        measure(f"Predict, {rows:,} rows of Covertype", partial(model.predict, many))
    del many

    shuffled = np.random.default_rng(0).permutation(len(data.y_test))
    for rows in (11_000, 110_000):
        kept = shuffled[:rows]
        measure(
            f"Fit, {rows:,} rows of Covertype",
            partial(model.fit, data.X_test[kept], data.y_test[kept]),
        )
        largest = max(model.model_.nodes, key=lambda node: len(node.alpha))
        free = np.sum(largest.alpha < model.C)
        print(
            f"  largest node: {len(largest.alpha):,} support vectors, {free:,} of them "
            "free"
        )


if __name__ == "__main__":
    main()
