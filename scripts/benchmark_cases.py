"""The benchmark's cases: real sets in several forms, and generated hard ones."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import datasets as bundled
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel

from refdag._support.arrays import Labels, Points
from refdag.experiments import datasets
from refdag.experiments.table_one import PAPER

Rows = tuple[Points, Labels]

_MOST_ROWS = 3000  # at unusual settings, so that SVC finishes
_RARE = 0.02  # the share of a rare class
_SETTINGS_PER_SET = 3

# "width" multiplies the gamma of gamma="scale".
_SETTINGS: tuple[dict[str, Any], ...] = (
    {"kernel": "linear"},
    {"C": 1000},
    {"kernel": "poly"},
    {"width": 30},
    {"kernel": "linear", "C": 0.001},
    {"width": 0.01, "C": 100},
    {"kernel": "poly", "degree": 2, "coef0": 1, "C": 100},
    {"C": 0.01},
    {"kernel": "linear", "C": 30},
    {"width": 10, "C": 100},
    {"kernel": "poly", "C": 0.01, "coef0": 1},
)


class Case(NamedTuple):
    name: str
    make: Callable[[], Rows]
    params: dict[str, Any]
    kind: str = "real"
    """Also "paper", "generated", "classes" for many small ones, or "degenerate"."""
    one_vs_rest: bool = False
    set_aside: bool = False
    """Whether the solver was never tuned on it."""


def all_cases(folder: Path | None, offline: bool) -> list[Case]:
    sets = _real_sets(folder, offline)
    return [
        *_real(sets),
        *_cliffs(sets),
        *_generated(),
        *_other_sizes(sets),
        *_set_aside(sets),
    ]


def standardised(X: Any, y: Any) -> Rows:
    X = np.asarray(X, dtype=float)
    spread = X.std(axis=0)
    return (X - X.mean(axis=0)) / np.where(spread > 0, spread, 1), np.asarray(y)


def _real_sets(folder: Path | None, offline: bool) -> dict[str, Callable[[], Rows]]:
    def paper(name: str) -> Rows:
        return datasets.load(name)[1:3]

    def stored(path: Path) -> Rows:
        return standardised(np.load(path)["X_train"], np.load(path)["y_train"])

    def of_sklearn(name: str) -> Rows:
        return standardised(*getattr(bundled, f"load_{name}")(return_X_y=True))

    def survey(name: str, label: Callable[[Any], Any], *dropped: str) -> Rows:
        from statsmodels import api

        table = getattr(api.datasets, name).load_pandas().data
        return standardised(table.drop(columns=list(dropped)), label(table))

    sets = {name: partial(paper, name) for name in datasets.available(offline)}
    paths = sorted(folder.glob("*.npz")) if folder else []
    sets |= {path.stem: partial(stored, path) for path in paths}
    sets |= {n: partial(of_sklearn, n) for n in ("breast_cancer", "digits", "wine")}
    sets["anes96"] = partial(survey, "anes96", lambda t: t.PID, "PID")
    sets["fair"] = partial(survey, "fair", lambda t: t.affairs > 0, "affairs")
    sets["modechoice"] = partial(survey, "modechoice", lambda t: t["mode"], "mode")
    sets["randhie"] = partial(survey, "randhie", lambda t: t.mdvis.clip(0, 2), "mdvis")
    return {name: cache(load) for name, load in sets.items()}


def _real(sets: dict[str, Callable[[], Rows]]) -> Iterator[Case]:
    settings = cycle(_SETTINGS)
    for name, load in sets.items():
        if (name, "dagsvm") in PAPER:
            sigma, C = PAPER[name, "dagsvm"][:2]
            yield Case(
                f"{name}, paper", load, {"C": C, "gamma": 0.5 / sigma**2}, "paper"
            )
        yield Case(name, load, {})
        yield Case(f"{name}, one against the rest", partial(_against_rest, load), {})
        yield Case(f"{name}, a quarter", partial(_sampled, load, share=0.25), {})
        yield Case(f"{name}, a rare class", partial(_with_rare_class, load), {})
        for params in islice(settings, _SETTINGS_PER_SET):
            words = " ".join(f"{key}={value}" for key, value in params.items())
            yield Case(f"{name}, {words}", partial(_sampled, load), params)
    for name in ("digits", "anes96", "fair"):
        rows = partial(_sampled, sets[name])
        yield Case(
            f"{name}, precomputed", partial(_gram, rows), {"kernel": "precomputed"}
        )
        yield Case(f"{name}, a function", rows, {"kernel": laplacian_kernel})


def _in_words(params: dict[str, Any]) -> str:
    return "".join(f", {key}={value}" for key, value in params.items())


def _against_rest(load: Callable[[], Rows]) -> Rows:
    X, y = load()
    classes = np.unique(y)
    return X, y == classes[len(classes) // 2]


def _sampled(load: Callable[[], Rows], share: float | None = None) -> Rows:
    X, y = load()
    count = round(share * len(y)) if share else _MOST_ROWS
    kept = np.random.default_rng(0).permutation(len(y))[:count]
    return X[kept], y[kept]


def _with_rare_class(load: Callable[[], Rows]) -> Rows:
    X, y = _against_rest(partial(_sampled, load))
    kept = ~y | (np.cumsum(y) <= max(3, _RARE * np.sum(~y)))
    return X[kept], y[kept]


def _gram(load: Callable[[], Rows]) -> Rows:
    X, y = load()
    return rbf_kernel(X), y


def _cliffs(sets: dict[str, Callable[[], Rows]]) -> Iterator[Case]:
    """Degenerate problems, many classes and dear kernels."""
    linear = {"kernel": "linear"}

    def letter_h(rows: int) -> Rows:
        X, y = sets["letter"]()
        return X[:rows], y[:rows] == "H"

    for n in (2000, 16000):
        yield Case(f"letter, {n} rows, H, linear", partial(letter_h, n), linear)
    if "satimage" in sets:
        yield Case(
            "satimage, 1-v-r, linear", sets["satimage"], linear, one_vs_rest=True
        )
    yield Case("weak 5000x2", partial(weak, 5000, 2, 0.1, 0.3), {}, "degenerate")
    yield Case("no signal 2000x2", partial(weak, 2000, 2, 0.2, 0), {}, "degenerate")
    yield Case(
        "rare 20000x10, linear",
        partial(weak, 20000, 10, 0.005, 0.3),
        linear,
        "generated",
    )
    for n, d, gamma in ((2000, 1, 1000), (4000, 1, 1000), (10000, 2, 50)):
        yield Case(
            f"narrow {n}x{d}", partial(noisy, n, d), {"gamma": gamma}, "degenerate"
        )
    yield Case("300 classes of 2 to 20", partial(clusters, 300, 2, 20), {}, "classes")
    yield Case("1000 classes of 4 to 8", partial(clusters, 1000, 4, 8), {}, "classes")
    for params in ({}, linear, {"gamma": 1e-5}, {"C": 1e-8}):
        name = f"120 classes of 2 to 80 in the plane{_in_words(params)}"
        yield Case(name, partial(clusters, 120, 2, 80, d=2), params, "generated")
    for classes, size, params in ((30, 150, linear), (20, 300, {})):
        rows = partial(clusters, classes, size, size, apart=3)
        yield Case(f"{classes} classes of {size}, apart", rows, params, "generated")
    rows = partial(noisy, 4000, 10)
    yield Case(
        "precomputed 4000", partial(_gram, rows), {"kernel": "precomputed"}, "generated"
    )
    yield Case("function 4000", rows, {"kernel": rbf_kernel}, "generated")
    yield Case("word counts 1000", partial(words, 1000), {"gamma": 0.05}, "generated")
    yield Case("one-hot 4000x500, linear", partial(one_hot, 4000), linear, "generated")


def _generated() -> Iterator[Case]:
    for classes, low, high in (
        (10, 5, 15),
        (15, 17, 17),
        (30, 3, 60),
        (60, 20, 20),
        (150, 8, 12),
        (500, 3, 6),
    ):
        rows = partial(clusters, classes, low, high)
        yield Case(f"{classes} classes of {low} to {high}", rows, {}, "classes")
    for classes, size, params in (
        (2, 10000, {}),
        (5, 1000, {"C": 100}),
        (20, 300, {}),
        (40, 150, {}),
        (50, 10, {"kernel": "linear"}),
    ):
        name = f"{classes} classes of {size}{_in_words(params)}"
        yield Case(name, partial(clusters, classes, size, size), params, "generated")
    for n, d, share in (
        (3000, 1, 0.3),
        (8000, 2, 0.05),
        (4000, 3, 0.1),
        (4000, 6, 0.02),
    ):
        kind = "degenerate" if d <= 2 else "generated"
        yield Case(f"weak {n}x{d}", partial(weak, n, d, share, 0.3), {}, kind)
    for kernel in ("linear", "poly"):
        yield Case(
            f"weak 3000x4, {kernel}",
            partial(weak, 3000, 4, 0.1, 0.3),
            {"kernel": kernel},
            "generated",
        )
        yield Case(
            f"word counts 3000, {kernel}",
            partial(words, 3000),
            {"kernel": kernel},
            "generated",
        )
    yield Case(
        "narrow 3000x2, C=10",
        partial(noisy, 3000, 2),
        {"gamma": 20, "C": 10},
        "degenerate",
    )
    yield Case("word counts 3000", partial(words, 3000), {}, "generated")


def _other_sizes(sets: dict[str, Callable[[], Rows]]) -> Iterator[Case]:
    """Further shares of the real sets, and many classes of middling size."""
    settings = cycle(({}, *_SETTINGS[:3]))
    for (name, load), params in zip(sets.items(), settings, strict=False):
        rows = partial(_sampled, load, 1 / 7)
        yield Case(f"{name}, a seventh{_in_words(params)}", rows, params)
    for (name, load), params in zip(
        sets.items(), cycle((*_SETTINGS[:3], {})), strict=False
    ):
        rows = partial(_sampled, load, 1 / 10)
        yield Case(f"{name}, a tenth{_in_words(params)}", rows, params)
    yield Case("letter, a half", partial(_sampled, sets["letter"], 0.5), {})
    for classes, low, high, apart, features in (
        (12, 400, 900, 2, 5),
        (25, 20, 500, 2, 20),
        (35, 200, 260, 1.5, 8),
        (45, 60, 110, 1, 40),
        (70, 30, 70, 2, 16),
        (18, 100, 400, 1, 30),
        (55, 40, 120, 1.5, 12),
        (90, 10, 40, 1, 24),
    ):
        name = f"{classes} classes of {low} to {high} in {features} dimensions"
        rows = partial(clusters, classes, low, high, apart, features)
        yield Case(name, rows, {}, "generated")


def _set_aside(sets: dict[str, Callable[[], Rows]]) -> Iterator[Case]:
    """Other shares, settings and sizes than any that the solver was tuned on."""
    case = partial(Case, set_aside=True)
    settings: list[dict[str, Any]] = [
        {"C": 5},
        {"width": 3},
        {"kernel": "poly", "coef0": 1},
    ]
    for (name, load), params in zip(sets.items(), cycle(settings), strict=False):
        rows = partial(_sampled, load, 1 / 3)
        yield case(f"{name}, a third{_in_words(params)}", rows, params)
    for classes, low, high, apart, features in (
        (3, 1500, 2500, 0.5, 14),
        (8, 100, 1200, 0.7, 48),
        (16, 250, 350, 1.2, 7),
        (42, 25, 140, 0.8, 18),
        (200, 5, 14, 1.3, 9),
    ):
        name = f"{classes} classes of {low} to {high} in {features} dimensions"
        rows = partial(clusters, classes, low, high, apart, features)
        yield case(name, rows, {}, "generated")
    yield case("noisy 7000x7", partial(noisy, 7000, 7), {"C": 3}, "generated")
    yield case("weak 3500x2", partial(weak, 3500, 2, 0.15, 0.4), {}, "degenerate")
    yield case("word counts 2000", partial(words, 2000), {"C": 5}, "generated")


def weak(n: int, d: int, share: float, shift: float, seed: int = 0) -> Rows:
    """Standard normal rows, of which a random share is positive and shifted."""
    random = np.random.default_rng(seed)
    y = random.random(n) < share
    return random.normal(size=(n, d)) + shift * y[:, None], y


def noisy(n: int, d: int, seed: int = 0) -> Rows:
    """Standard normal rows, labelled by the sign of their sum plus noise."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, d))
    return X, X.sum(axis=1) + random.normal(size=n) / 2 > 0


def clusters(classes: int, low: int, high: int, apart: float = 1, d: int = 10) -> Rows:
    """Gaussian classes of sizes from low to high. At 1 apart, they overlap."""
    random = np.random.default_rng(0)
    y = np.repeat(np.arange(classes), random.integers(low, high + 1, classes))
    centres = apart * random.normal(size=(classes, d))
    return centres[y] + random.normal(size=(len(y), d)), y


def words(n: int) -> Rows:
    """Counts of 150 words a row from a long-tailed vocabulary, on four topics."""
    random = np.random.default_rng(0)
    y, ranks = random.integers(4, size=n), random.zipf(1.2, (n, 150))
    columns = (ranks + 7 * y[:, None] * (ranks > 20)) % 20_000
    places = np.arange(n).repeat(150).astype(np.int32), columns.ravel().astype(np.int32)
    return sparse.csr_array((np.ones(columns.size), places), (n, 20_000)), y


def one_hot(n: int) -> Rows:
    """Fifty columns of ten categories each, a few of which bear on the label."""
    random = np.random.default_rng(0)
    codes = random.integers(10, size=(n, 50))
    y = codes[:, :5].sum(axis=1) + random.normal(size=n) > 22.5
    return np.eye(10)[codes].reshape(n, -1), y
