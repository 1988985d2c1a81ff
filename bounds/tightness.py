"""How near the bounds come to the test error, over random splits of real data.

python bounds/tightness.py --satimage FILE.npz [--offline]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import refdag
from refdag import bounds
from refdag._support.arrays import Floats, Labels
from refdag._support.files import write_text
from refdag._support.pages import table
from refdag.experiments import datasets

SPLITS = 12
AS_PUBLISHED = "Letter, the paper's test rows"
FLIPPED = 0.15  # of noisy satimage's labels
COVERTYPE_ROWS = 8000, 10_000  # to train on and to test on

Sample = tuple[str, Floats, Labels, int, dict[str, Any]]
"""A name, all the rows, their labels, how many to train on, and the settings."""


def samples(satimage: Path | None, offline: bool) -> Iterator[Sample]:
    letter = datasets.load("letter")
    X, y = np.vstack([letter.X, letter.X_test]), np.append(letter.y, letter.y_test)
    for name in (AS_PUBLISHED, "Letter"):
        yield name, X, y, len(letter.y), {"C": 10, "sigma": 0.447}
    if satimage:
        parts = np.load(satimage)
        X = np.vstack([parts["X_train"], parts["X_test"]])
        y, m = np.append(parts["y_train"], parts["y_test"]), len(parts["y_train"])
        settings = {"C": 10, "gamma": 1, "scale": True}
        yield "Satimage", X, y, m, settings
        random, (classes, codes) = np.random.default_rng(0), np.unique_inverse(y)
        shift = random.integers(1, len(classes), len(y)) * (
            random.random(len(y)) < FLIPPED
        )
        yield (
            "Noisy satimage",
            X,
            classes[(codes + shift) % len(classes)],
            m,
            settings | {"C": 1},
        )
    if "covertype" in datasets.available(offline):
        data = datasets.load("covertype")
        yield (
            "Covertype",
            data.X_test,
            data.y_test,
            COVERTYPE_ROWS[0],
            {"C": 10, "sigma": 1},
        )


def trial(sample: Sample, seed: int) -> list[float]:
    name, X, y, m, settings = sample
    rows = np.random.default_rng([1, seed]).permutation(len(y))
    if name == AS_PUBLISHED:
        rows = np.append(rows[rows < m], np.arange(m, len(y)))
    train, test = rows[:m], rows[m:][: COVERTYPE_ROWS[1]]
    model = refdag.DAGSVM(**settings, n_jobs=-1).fit(X[train], y[train])
    staged = bounds.guarantee(model, X[train], y[train])
    return [
        1 - model.score(X[test], y[test]),
        1 - staged.model.score(X[test], y[test]),
        staged.value,
        bounds.disagreement_bound(model, X[train], y[train], X[test]).value,
        bounds.compression_bound(model).value,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--satimage", type=Path, help="with X_train, y_train, X_test, y_test"
    )
    parser.add_argument("--offline", action="store_true", help="download nothing")
    options, rows = parser.parse_args(), []
    for sample in samples(options.satimage, options.offline):
        error, staged, *found = np.mean([trial(sample, k) for k in range(SPLITS)], 0)
        settings = ", ".join(f"{key}={value}" for key, value in sample[4].items())
        errors = f"{100 * error:.2f}", f"{100 * staged:.2f}"
        ratios = (f"{100 * value:.1f} ({value / error:.2f})" for value in found)
        rows.append((sample[0], settings, f"{sample[3]:,}", *errors, *ratios))
    header = (
        "Set",
        "Settings",
        "Rows",
        "Test error",
        "Two-stage model's",
        "Guarantee",
        "Disagreement",
        "Compression",
    )
    text = (
        "# How tight the bounds are\n\nWritten by `python bounds/tightness.py`. Each "
        f"figure is a mean over {SPLITS} random splits, in percent, at δ = 0.05. In "
        "brackets is a bound's ratio to the ordinary model's test error. The test rows "
        f"serve as the unlabelled ones. Noisy satimage has {FLIPPED:.0%} of its labels "
        "changed at random, and Covertype's rows are drawn from its test part. In "
        "the first line only the bounds' own split varies.\n\n"
    ) + table(header, rows, 2)
    write_text(Path(__file__).with_name("tightness.md"), text)
    print(text)


if __name__ == "__main__":
    main()
