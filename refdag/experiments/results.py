"""What `compare` finds, and its forms: text, Markdown, LaTeX, data and a figure."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from refdag._support.arrays import Ints, Labels
from refdag._support.pages import Part, Shown, Table
from refdag._support.text import figure
from refdag.bounds.counting import effective_rows
from refdag.bounds.formulas import interval
from refdag.estimators.base import SVM

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TITLES = {"1-v-r": "1-v-r", "max-wins": "Max Wins", "dagsvm": "DAGSVM"}
METHODS = tuple(TITLES)
LEVEL = 0.05
"""Of McNemar's test, as in the paper, and of the error's interval."""

TEST_HEADER = (
    "Rival",
    f"At the {LEVEL} level",
    "Only rival right",
    "Only DAGSVM right",
    "p",
)


class Row(NamedTuple):
    """One line of the table."""

    sigma: float
    C: float
    error_percent: float
    kernel_evaluations: float
    size_thousands: float
    training_seconds: float


class McNemar(NamedTuple):
    """The test rows on which just one of a rival and DAGSVM is right.

    With groups, these count the groups in which that one makes fewer errors.
    """

    only_rival_right: int
    only_dagsvm_right: int

    @property
    def p_value(self) -> float:
        """Exact and two-sided."""
        from scipy.stats import binomtest

        return float(binomtest(self[0], sum(self)).pvalue) if sum(self) else 1.0


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Shown):
    r"""Each method's line of the paper's Table 1, and McNemar's tests. Print it.

    Attributes:
        rows: For each method its `sigma`, `C`, `error_percent`, `kernel_evaluations`,
            `size_thousands` and `training_seconds`.
        models: Each method's fitted model.
        predictions: Its labels for the test rows.
        y_test: The true ones.
        groups: A number for each test row's group. Without groups, no two are equal.

    >>> X, y = np.arange(60.0)[:, None], np.arange(60) // 20
    >>> print(refdag.compare(X, y, C=[100], sigma=[1]).to_latex())
    \begin{tabular}{lrrrrrrr}
    ...
    """

    rows: dict[str, Row]
    models: dict[str, SVM]
    predictions: dict[str, Labels]
    y_test: Labels
    groups: Ints

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """Each error's exact binomial interval at 95 %, in percent."""
        found, worth = {}, effective_rows(self.groups)
        for method, labels in self.predictions.items():
            low, high = interval(float(np.mean(labels != self.y_test)), worth, LEVEL)
            found[method] = 100 * low, 100 * high
        return found

    @property
    def tests(self) -> dict[str, McNemar]:
        """McNemar's test of each rival against DAGSVM."""
        right = {
            method: np.bincount(self.groups, labels == self.y_test)
            for method, labels in self.predictions.items()
        }
        ours = right.pop("dagsvm")
        return {
            m: McNemar(int(np.sum(r > ours)), int(np.sum(ours > r)))
            for m, r in right.items()
        }

    def test_rows(self) -> list[tuple[object, ...]]:
        """The lines of a table under `TEST_HEADER`."""
        rows: list[tuple[object, ...]] = []
        for rival, test in self.tests.items():
            better = (
                rival if test.only_rival_right > test.only_dagsvm_right else "dagsvm"
            )
            verdict = (
                f"{TITLES[better]} is better"
                if test.p_value < LEVEL
                else "no difference"
            )
            rows.append((TITLES[rival], verdict, *test, f"{test.p_value:.2g}"))
        return rows

    def _tables(self) -> list[Table]:
        header = (
            "Method",
            "σ",
            "C",
            "Error %",
            "95 % interval",
            "Kernel evaluations",
            "Size, thousands",
            "Training, s",
        )
        intervals = self.intervals
        rows = [
            (
                TITLES[method],
                figure(row.sigma),
                figure(row.C),
                f"{row.error_percent:.2f}",
                "{:.2f} to {:.2f}".format(*intervals[method]),
                f"{row.kernel_evaluations:,.0f}",
                figure(row.size_thousands),
                f"{row.training_seconds:.2f}",
            )
            for method, row in self.rows.items()
        ]
        tests = self.test_rows()
        return [Table(header, rows), *[Table(TEST_HEADER, tests, 2)] * bool(tests)]

    def parts(self) -> list[Part]:
        m, (table, *tests) = self.models["dagsvm"].fit_.record.rows, self._tables()
        summary = f"Fitted on {m:,} rows, and tried on {len(self.y_test):,}."
        if (groups := len(set(self.groups))) < len(self.groups):
            summary += f" The intervals and tests count their {groups:,} groups."
        parts: list[Part] = [summary, table]
        return parts + ["McNemar's test against DAGSVM:", *tests] * bool(tests)

    def to_markdown(self) -> str:
        """What `print` shows."""
        return str(self)

    def to_latex(self) -> str:
        """The two tables, each as a `tabular` that needs no package."""
        tables = "\n\n".join(table.laid_out("latex") for table in self._tables())
        return tables.replace("σ", r"$\sigma$")

    def as_data(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        intervals = self.intervals
        return {
            "test_rows": len(self.y_test),
            "rows": [
                {
                    "method": method,
                    **row._asdict(),
                    "interval_percent": intervals[method],
                }
                for method, row in self.rows.items()
            ],
            "mcnemar": {
                m: t._asdict() | {"p_value": t.p_value} for m, t in self.tests.items()
            },
        }

    def plot(self) -> "Axes":
        """Errors and kernel evaluations as bars. Gives a new figure's left axes."""
        from refdag.plots.bars import plot_bars

        names, rows = [TITLES[method] for method in self.rows], self.rows.values()
        return plot_bars(
            [names], [row[2:4] for row in rows], [*self.intervals.values()]
        )

    def __repr__(self) -> str:
        errors = (
            f"{TITLES[m]} {row.error_percent:.2f} %" for m, row in self.rows.items()
        )
        return (
            f"<Comparison of errors on {len(self.y_test):,} rows: {', '.join(errors)}>"
        )
