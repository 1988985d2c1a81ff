"""The benchmark's results as a page with a figure, and a full table apart."""

import math
import platform
from collections.abc import Sequence
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
import psutil
from benchmark_cases import Case
from matplotlib.figure import Figure

from refdag._support.files import write_text
from refdag._support.pages import table
from refdag._support.text import figure

CAP = 40
"""Seconds for one library on one case."""

DOCS = Path(__file__).parents[1] / "docs"

_NOTICEABLE = 0.05  # SVC's seconds, below which a ratio says little
_WORST_SHOWN = 8


class Result(NamedTuple):
    case: Case
    shape: tuple[int, ...]
    classes: int
    figures: dict[str, dict[str, float]]

    def get(self, library: str, key: str = "fit") -> float:
        """A time past the cap counts as the cap. A figure not measured is NaN."""
        value = self.figures.get(library, {}).get(key, math.nan)
        return CAP if math.isinf(value) else value

    def gain(self, key: str = "fit") -> float:
        return self.get("SVC", key) / self.get("refdag", key)

    @property
    def gain_on_all_cores(self) -> float:
        peer = np.fmin(self.get("SVC"), self.get("intelex, all cores"))
        return float(peer) / self.get("refdag, all cores")

    @property
    def time_share(self) -> float:
        """Of the limit on time, which docs/benchmark.md states."""
        factor = 10 if self.case.kind == "degenerate" else 3
        proof = self.get("Cholesky") if "Cholesky" in self.figures else 0
        return self.get("refdag") / (factor * self.get("SVC") + 0.1 + proof)

    @property
    def memory_share(self) -> float:
        """Of the limit: 3 times SVC's memory plus 400 MB."""
        return self.get("refdag", "memory") / (3 * self.get("SVC", "memory") + 400)


def line(result: Result) -> str:
    shares = (
        f"time {result.time_share:4.0%}, memory {result.memory_share:4.0%} of the limit"
    )
    times = f"{result.get('refdag'):7.3f} s against {result.get('SVC'):7.3f}"
    return f"{result.case.name:52} {times}; {shares}"


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (text.partition(":")[2].strip() for text in lines if "model name" in text)
    packages = [f"Python {platform.python_version()}"]
    for name in ("numpy", "scipy", "cvxopt", "scikit-learn", "scikit-learn-intelex"):
        try:
            packages.append(f"{name} {version(name)}")
        except PackageNotFoundError:
            continue
    processor = next(names, platform.machine())
    # NumPy's exp in float64 is several times quicker with it.
    wide = "with" if any("avx512f" in text for text in lines) else "without"
    cores = f"{psutil.cpu_count()} cores of an {processor} {wide} AVX-512"
    return f"{cores}, under {', '.join(packages)}"


def write_pages(results: Sequence[Result], seconds: float) -> None:
    """Replace what follows the Results heading of benchmark.md, and the full table."""
    method = (DOCS / "benchmark.md").read_text("utf-8").partition("## Results")[0]
    worst = sorted(results, key=lambda result: -result.time_share)[:_WORST_SHOWN]
    parts = [
        "## Results",
        f"{len(results)} cases took {seconds / 60:.0f} minutes on {machine()}.",
        table(("Measure", "Cases", "Result"), _summary(results), 3),
        "![refdag's time against SVC's](benchmark.png)",
        "### The worst cases",
        _table(worst),
        "[The full table](benchmark-cases.md) has every case.",
    ]
    write_text(DOCS / "benchmark.md", method + "\n\n".join(parts))
    title = "# Every case of [the benchmark](benchmark.md)"
    write_text(DOCS / "benchmark-cases.md", f"{title}\n\n{_table(results)}")
    _chart(results).savefig(DOCS / "benchmark.png", dpi=100)


def _summary(results: Sequence[Result]) -> list[tuple[str, int, str]]:
    def spread(name: str, gains: list[float]) -> tuple[str, int, str]:
        if not (gains := [gain for gain in gains if not math.isnan(gain)]):
            return name, 0, ""
        ends = f"from {min(gains):.2f} to {max(gains):.2f}"
        return name, len(gains), f"{geometric_mean(gains):.2f}x as fast ({ends})"

    def within(name: str, shares: list[float]) -> tuple[str, int, str]:
        return (
            name,
            len(shares),
            f"{sum(not share > 1 for share in shares)} are within it",
        )

    timed = [r for r in results if r.get("SVC") >= _NOTICEABLE]
    paper = [r for r in results if r.case.kind == "paper"]
    small = [r for r in results if r.case.kind == "classes"]
    aside = [r for r in results if r.case.set_aside]
    return [
        spread("Default fit, where SVC needs 50 ms or more", [r.gain() for r in timed]),
        spread("The same, set aside", [r.gain() for r in timed if r.case.set_aside]),
        spread(
            "Default fit, where SVC needs less",
            [r.gain() for r in results if r not in timed],
        ),
        spread("Default fit, the paper's sets", [r.gain() for r in paper]),
        within("The limit on time", [r.time_share for r in results]),
        within("The same, set aside", [r.time_share for r in aside]),
        within("The limit on memory", [r.memory_share for r in results]),
        within(
            "Many small classes: twice SVC's time plus 10 ms",
            [r.get("refdag") / (2 * r.get("SVC") + 0.01) for r in small],
        ),
        spread(
            "All cores, against the faster peer", [r.gain_on_all_cores for r in results]
        ),
        spread("The same, the paper's sets", [r.gain_on_all_cores for r in paper]),
        spread("Prediction, against SVC", [r.gain("predict") for r in results]),
        spread("The same, the paper's sets", [r.gain("predict") for r in paper]),
    ]


def _table(results: Sequence[Result]) -> str:
    def cell(result: Result, library: str, key: str, unit: float = 1) -> str:
        value = result.figures.get(library, {}).get(key, math.nan)
        return (
            f"over {CAP}"
            if math.isinf(value)
            else ""
            if math.isnan(value)
            else figure(unit * value)
        )

    columns = {
        "refdag, s": ("refdag", "fit", 1),
        "SVC, s": ("SVC", "fit", 1),
        "refdag, all cores": ("refdag, all cores", "fit", 1),
        "intelex": ("intelex, all cores", "fit", 1),
        "refdag, MB": ("refdag", "memory", 1),
        "SVC, MB": ("SVC", "memory", 1),
        "Predict, ms": ("refdag", "predict", 1000),
        "SVC, ms": ("SVC", "predict", 1000),
    }
    rows = [
        (
            r.case.name + " †" * r.case.set_aside,
            f"{r.shape[0]}×{r.shape[1]}, {r.classes}",
            f"{r.time_share:.0%}",
            *(cell(r, *column) for column in columns.values()),
        )
        for r in results
    ]
    return table(
        ("Case († set aside)", "Shape, classes", "Of the limit", *columns), rows, 2
    )


def _chart(results: Sequence[Result]) -> Figure:
    page = Figure(figsize=(7, 5.5), layout="constrained")
    ax = page.subplots()
    for aside, label, marker in ((False, "tuned on", "o"), (True, "set aside", "^")):
        own = [r for r in results if r.case.set_aside == aside]
        times = ([r.get(library) for r in own] for library in ("SVC", "refdag"))
        ax.loglog(*times, marker, ms=4, ls="", label=label)
    x = np.geomspace(min(r.get("SVC") for r in results), CAP, 100)
    ax.plot(x, x, color="black", lw=1, label="as fast as SVC")
    ax.plot(
        x, 3 * x + 0.1, color="black", lw=1, ls="--", label="3 times SVC, plus 0.1 s"
    )
    ax.set(
        xlabel="SVC, seconds",
        ylabel="refdag, seconds",
        title="A default fit on one core",
    )
    ax.legend(frameon=False)
    return page
