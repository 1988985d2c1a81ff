"""The reproduced table beside the paper's: as Markdown, as data and as a chart."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from refdag._support.pages import table
from refdag.bounds import Report
from refdag.experiments import results as methods
from refdag.experiments.results import TEST_HEADER, Row
from refdag.experiments.table_one import PAPER, Result
from refdag.plots.bars import plot_bars

TITLES = {
    "usps": "USPS",
    "letter": "Letter",
    "covertype": "Covertype",
    **methods.TITLES,
}

_SMOOTHED = (
    "The USPS images are smoothed first. That is our inference: the paper mentions no "
    "preparation, but we match its figures only with it."
)
_UNSMOOTHED = (
    "The USPS images are used as they are. We match the paper's figures only if they "
    "are smoothed first, which is our inference: the paper mentions no preparation."
)
_UNEXPLAINED = (
    "On Covertype, at the paper's settings, our errors are 1.3 to 1.5 points below "
    "its errors. That difference is unexplained."
)
_ILLUSTRATIONS = (
    "The bounds that the script prints are illustrations. A guarantee needs σ, C and "
    "the scaling to be fixed beforehand, and here they come from these same data."
)


def _lines(results: Sequence[Result]) -> list[tuple[str, str, Row, Row]]:
    return [
        (r.dataset, m, row, PAPER[r.dataset, m])
        for r in results
        for m, row in r.comparison.rows.items()
    ]


def footnotes(datasets: Sequence[str], smoothed: bool) -> list[str]:
    """What a reader must know before comparing these sets' figures with the paper's."""
    notes = {"usps": _SMOOTHED if smoothed else _UNSMOOTHED, "covertype": _UNEXPLAINED}
    return [notes[name] for name in datasets if name in notes] + [_ILLUSTRATIONS]


def markdown(results: Sequence[Result], skipped: Sequence[str], smoothed: bool) -> str:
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
        (TITLES[r.dataset], *row) for r in results for row in r.comparison.test_rows()
    ]
    notes = footnotes([result.dataset for result in results], smoothed)
    parts = [
        "## Table 1",
        "The paper's figures are in brackets; "
        "its times are CPU seconds on its own machine.",
        table(header, rows, 2),
        "\n".join(f"{number}. {note}" for number, note in enumerate(notes, 1)),
        "\n".join(
            f"- {TITLES[r.dataset]}: {len(r.comparison.y_test):,} test rows; "
            f"{r.certified} of {r.nodes} machines certified, "
            f"worst KKT violation {r.worst_kkt_violation:.1e}."
            for r in results
        )
        + "".join(
            f"\n- {TITLES[name]}: skipped, as its data is not available."
            for name in skipped
        ),
        "## McNemar's test against DAGSVM",
        table(("Set", *TEST_HEADER), tests, 3),
    ]
    if differing := [
        (TITLES[r.dataset], TITLES[method], f"{len(r.comparison.y_test):,}", count)
        for r in results
        for method, count in r.differing.items()
    ]:
        header = ("Set", "Method", "Test rows", "Labelled otherwise by the fast route")
        parts += [
            "## The textbook route against the fast one",
            table(header, differing, 2),
        ]
    parts.append("## Bounds for DAGSVM, as illustrations")
    for result in results:
        parts += [
            f"{TITLES[result.dataset]}:",
            "\n".join(["```text", *map(str, result.bounds), "```"]),
        ]
    return "\n\n".join(parts)


def as_data(results: Sequence[Result]) -> dict[str, Any]:
    return {
        "rows": [
            {
                "dataset": r.dataset,
                **row,
                "paper": PAPER[r.dataset, row["method"]]._asdict(),
            }
            for r in results
            for row in r.comparison.as_data()["rows"]
        ],
        "datasets": {
            r.dataset: {
                "test_rows": len(r.comparison.y_test),
                "labelled_otherwise_by_fast": r.differing or None,
                "machines": r.nodes,
                "certified": r.certified,
                "worst_kkt_violation": r.worst_kkt_violation,
                "mcnemar": r.comparison.as_data()["mcnemar"],
                "bounds": Report(r.bounds, {}, None).as_data()["bounds"],
            }
            for r in results
        },
    }


def chart(results: Sequence[Result]) -> Axes:
    """Error and kernel evaluations, ours as bars and the paper's as marks."""
    names = [
        [f"{TITLES[r.dataset]}, {TITLES[m]}" for m in r.comparison.rows]
        for r in results
    ]
    intervals = [pair for r in results for pair in r.comparison.intervals.values()]
    ours = [row[2:4] for *_, row, _ in _lines(results)]
    paper = [row[2:4] for *_, row in _lines(results)]
    return plot_bars(names, ours, intervals, paper)
