"""How near the bounds come to the test error, over random splits of real data.

python bounds/tightness.py --satimage FILE.npz [--offline]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

import refdag
from refdag import bounds
from refdag._support.arrays import Floats, Labels
from refdag._support.files import write_text
from refdag._support.pages import table
from refdag.experiments import datasets

SPLITS = 12
FLIPPED = 0.15  # of noisy satimage's labels
COVERTYPE_ROWS = 8000, 10_000  # to train on and to test on

Sample = tuple[str, Floats, Labels, int, dict[str, Any]]
"""A name, all the rows, their labels, how many to train on, and the settings."""


def samples(satimage: Path | None, offline: bool) -> Iterator[Sample]:
    letter = datasets.load("letter")
    X, y = np.vstack([letter.X, letter.X_test]), np.append(letter.y, letter.y_test)
    yield "Letter", X, y, len(letter.y), {"C": 10, "sigma": 0.447}
    available = datasets.available(offline)
    if "usps" in available:
        usps = datasets.load("usps")
        X, y = np.vstack([usps.X, usps.X_test]), np.append(usps.y, usps.y_test)
        yield "USPS", X, y, len(usps.y), {"C": 100, "sigma": 5.06}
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
    if "covertype" in available:
        data = datasets.load("covertype")
        yield (
            "Covertype",
            data.X_test,
            data.y_test,
            COVERTYPE_ROWS[0],
            {"C": 10, "sigma": 1},
        )


def trial(sample: Sample, seed: int) -> dict[str, float]:
    _, X, y, m, settings = sample
    rows = np.random.default_rng([1, seed]).permutation(len(y))
    train, test = rows[:m], rows[m:][: COVERTYPE_ROWS[1]]
    (X, y), (X_test, y_test) = (X[train], y[train]), (X[test], y[test])
    start = perf_counter()
    model = refdag.DAGSVM(**settings).fit(X, y)
    fitted = perf_counter()
    bound = bounds.guarantee(model, X, y)
    time = (perf_counter() - fitted) / (fitted - start)
    surest = bound.by_coverage[0.9]
    above = bound.model.margins(X_test) > surest.threshold
    return {
        "error": 1 - model.score(X_test, y_test),
        "own error": 1 - bound.model.score(X_test, y_test),
        "guarantee": bound.value,
        "independent": bounds.guarantee(model, X, y, independent=True).value,
        "time": time,
        "coverage": surest.value,
        "share above": float(above.mean()),
        "error above": 1 - bound.model.score(X_test[above], y_test[above]),
        "disagreement": bounds.disagreement_bound(model, X, y, X_test).value,
        "compression": bounds.compression_bound(model).value,
    }


def cells(sample: Sample) -> dict[str, str]:
    """The means over the splits, as text."""
    trials = [trial(sample, seed) for seed in range(SPLITS)]
    mean = {key: np.mean([found[key] for found in trials]) for key in trials[0]}
    text = {key: f"{100 * value:.2f}" for key, value in mean.items()}
    for key in ("guarantee", "independent", "disagreement", "compression"):
        text[key] += f" ({mean[key] / mean['error']:.2f})"
    return text | {
        "set": sample[0],
        "rows": f"{sample[3]:,}",
        "settings": ", ".join(f"{key}={value}" for key, value in sample[4].items()),
        "given up": f"{100 * (mean['own error'] - mean['error']):.2f}",
        "time": f"{mean['time']:.2f}",
    }


# Each table's title, its number of text columns, and the heading of each cell.
TABLES = {
    "## The sets": (
        2,
        {"settings": "Settings", "rows": "Training rows", "error": "Test error"},
    ),
    "## `guarantee`": (
        1,
        {
            "guarantee": "Bound",
            "independent": "With `independent=True`",
            "given up": "Accuracy given up, in points",
            "time": "Time, in ordinary fits",
        },
    ),
    "## At a coverage of 0.9": (
        1,
        {
            "coverage": "Bound",
            "share above": "Test rows above the threshold",
            "error above": "Error on those",
        },
    ),
    "## Bounds on the ordinary model": (
        1,
        {"disagreement": "Disagreement", "compression": "Compression"},
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--satimage", type=Path, help="with X_train, y_train, X_test, y_test"
    )
    parser.add_argument("--offline", action="store_true", help="download nothing")
    options = parser.parse_args()
    found = list(map(cells, samples(options.satimage, options.offline)))
    text = (
        "# How tight the bounds are\n\nWritten by `python bounds/tightness.py`. Each "
        f"figure is a mean over {SPLITS} fresh random splits, in percent, at δ = 0.05. "
        "The ordinary model is fitted on all the training rows. In brackets is a "
        "bound's ratio to that model's test error. The test rows also serve as the "
        f"unlabelled ones. Noisy satimage has {FLIPPED:.0%} of its labels changed at "
        "random, and Covertype's rows are drawn from its test part. Letter has rows "
        "that are equal, so the rule for copies applies to it."
    )
    for title, (text_columns, headings) in TABLES.items():
        rows = [[each[key] for key in ("set", *headings)] for each in found]
        header = "Set", *headings.values()
        text += f"\n\n{title}\n\n{table(header, rows, text_columns)}"
    write_text(Path(__file__).with_name("tightness.md"), text)
    print(text)


if __name__ == "__main__":
    main()
