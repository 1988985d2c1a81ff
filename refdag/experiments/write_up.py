"""The reproduced table beside the paper's: as Markdown, as data and as a chart."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from refdag._support.text import table
from refdag.bounds import Report
from refdag.experiments.table_one import PAPER, McNemar, Result, Row

TITLES = {
    "usps": "USPS",
    "letter": "Letter",
    "covertype": "Covertype",
    "1-v-r": "1-v-r",
    "max-wins": "Max Wins",
    "dagsvm": "DAGSVM",
}
_LEVEL = 0.05  # as in the paper


def _lines(results: Sequence[Result]) -> list[tuple[str, str, Row, Row]]:
    return [
        (r.dataset, m, r.rows[m], PAPER[r.dataset, m]) for r in results for m in r.rows
    ]


def markdown(results: Sequence[Result], skipped: Sequence[str]) -> str:
    header: tuple[str, ...] = (
        "Set",
        "Method",
        "σ",
        "C",
        "Error %",
        "Kernel evaluations",
        "Size, thousands",
        "Training, s",
    )

    def setting(ours: float, theirs: float) -> str:
        return f"{ours:.4g}" if ours == theirs else f"{ours:.4g} ({theirs:g})"

    rows = [
        (
            TITLES[name],
            TITLES[method],
            setting(ours.sigma, paper.sigma),
            setting(ours.C, paper.C),
            f"{ours.error_percent:.2f} ({paper.error_percent:.1f})",
            f"{ours.kernel_evaluations:.0f} ({paper.kernel_evaluations})",
            f"{ours.size_thousands:.0f} ({paper.size_thousands})",
            f"{ours.training_seconds:.1f} ({paper.training_seconds})",
        )
        for name, method, ours, paper in _lines(results)
    ]
    tests = [
        (
            TITLES[r.dataset],
            TITLES[rival],
            _verdict(rival, test),
            *test,
            f"{test.p_value:.2g}",
        )
        for r in results
        for rival, test in r.tests.items()
    ]
    parts = [
        "## Table 1",
        "The paper's figures are in brackets; "
        "its times are CPU seconds on its own machine.",
        table(header, rows, 2),
        "\n".join(
            f"- {TITLES[r.dataset]}: {r.test_rows:,} test rows; "
            f"{r.certified} of {r.nodes} machines certified, "
            f"worst KKT violation {r.worst_kkt_violation:.1e}."
            for r in results
        )
        + "".join(
            f"\n- {TITLES[name]}: skipped, as its data is not available."
            for name in skipped
        ),
        "## McNemar's test against DAGSVM",
        table(
            (
                "Set",
                "Rival",
                f"At the {_LEVEL} level",
                "Only rival right",
                "Only DAGSVM right",
                "p",
            ),
            tests,
            3,
        ),
    ]
    if differing := [
        (TITLES[r.dataset], TITLES[method], f"{r.test_rows:,}", count)
        for r in results
        for method, count in r.differing.items()
    ]:
        header = ("Set", "Method", "Test rows", "Labelled otherwise by the fast route")
        parts += [
            "## The textbook route against the fast one",
            table(header, differing, 2),
        ]
    parts.append("## Bounds for DAGSVM")
    for result in results:
        parts += [
            f"{TITLES[result.dataset]}:",
            "\n".join(["```text", *map(str, result.bounds), "```"]),
        ]
    return "\n\n".join(parts)


def _verdict(rival: str, test: McNemar) -> str:
    if test.p_value >= _LEVEL:
        return "no difference"
    better = rival if test.only_rival_right > test.only_dagsvm_right else "dagsvm"
    return f"{TITLES[better]} is better"


def as_data(results: Sequence[Result]) -> dict[str, Any]:
    return {
        "rows": [
            {
                "dataset": name,
                "method": method,
                **ours._asdict(),
                "paper": paper._asdict(),
            }
            for name, method, ours, paper in _lines(results)
        ],
        "datasets": {
            r.dataset: {
                "test_rows": r.test_rows,
                "labelled_otherwise_by_fast": r.differing or None,
                "machines": r.nodes,
                "certified": r.certified,
                "worst_kkt_violation": r.worst_kkt_violation,
                "mcnemar": {
                    m: t._asdict() | {"p_value": t.p_value} for m, t in r.tests.items()
                },
                "bounds": Report(r.bounds, {}, None).as_data()["bounds"],
            }
            for r in results
        },
    }


def chart(results: Sequence[Result]) -> Axes:
    """Error and kernel evaluations, ours as bars and the paper's as marks."""
    lines = _lines(results)
    figure = Figure(figsize=(9, 1.4 + 0.36 * len(lines)), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    places = np.arange(len(lines)) + 0.5 * (
        np.arange(len(lines)) // len(results[0].rows)
    )
    colours = [
        "#0072b2" if method == "dagsvm" else "#9ecae1" for _, method, _, _ in lines
    ]
    titles = {
        "error_percent": "test error, %",
        "kernel_evaluations": "kernel evaluations per row",
    }
    for ax, (field, title) in zip(panels, titles.items(), strict=True):
        bars = ax.barh(
            places, [getattr(ours, field) for *_, ours, _ in lines], color=colours
        )
        printed = [getattr(paper, field) for *_, paper in lines]
        marks = ax.plot(printed, places, "|", color="black", ms=15, mew=2)
        ax.set_xlabel(title)
        ax.spines[["top", "right"]].set_visible(False)
    first: Axes = panels[0]
    first.set_yticks(
        places, [f"{TITLES[name]}, {TITLES[method]}" for name, method, *_ in lines]
    )
    first.invert_yaxis()
    figure.legend(
        [bars[-1], *marks],
        ["refdag", "the paper"],
        loc="outside upper right",
        ncols=2,
        frameon=False,
    )
    return first
