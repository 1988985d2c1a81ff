"""The paper's claims outside Table 1, measured. Results are written beside this file.

python paper_repro/claims.py [--offline] [figure1 orders time classes bounds covertype]
"""

import argparse
import timeit
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import spearmanr

import refdag
from refdag import bounds, plots
from refdag._support.arrays import Bools
from refdag._support.pages import table
from refdag._support.text import escape_what_cannot_be_printed, figure, upper_figure
from refdag.experiments import datasets
from refdag.experiments.datasets import Dataset
from refdag.experiments.results import Row
from refdag.experiments.table_one import PAPER, paper_dagsvm
from refdag.experiments.write_up import TITLES

HERE = Path(__file__).parent
ORDERS = 100
CONTINUOUS = 10  # of Covertype's columns; the others are indicators
MOST_TEST_ROWS = 50_000  # for the hundred orders, a seeded sample of Covertype's


@cache
def data_of(name: str) -> Dataset:
    return datasets.load(name)


@cache
def model_of(name: str) -> refdag.DAGSVM:
    return paper_dagsvm(name).fit(data_of(name).X, data_of(name).y)


def figure1(_: Sequence[str]) -> str:
    """Figure 1: a four-class DDAG, and its root in the plane"""
    y = np.repeat([1, 2, 3, 4], 15)
    centres = np.array([[-1.5, -1.3], [-1.1, 1.4], [1.4, -1.5], [1.6, 1.2]])
    X = centres[y - 1] + 0.5 * np.random.default_rng(0).normal(size=(len(y), 2))
    model = refdag.DAGSVM(C=np.inf, kernel="linear").fit(X, y)
    page = Figure(figsize=(13.5, 5), layout="constrained")
    graph, plane = page.subplots(1, 2)
    plots.plot_dag(model, X[20], graph).set_title(
        "(a) The DDAG, with the path of a point of class 2"
    )
    plots.plot_regions(model, X, y, plane).set_title(
        "(b) The 1-v-4 machine, with its margin"
    )

    root = model.node(1, 4)
    w = (root.alpha * root.y) @ X[root.support]
    u, v = np.meshgrid(plane.get_xlim(), plane.get_ylim())
    plane.contour(
        u,
        v,
        w[0] * u + w[1] * v + root.bias,
        [-1, 0, 1],
        colors="black",
        linestyles=[":", "-", ":"],
    )
    for side, text in ((0.02, "on this side: not 4"), (0.98, "on this side: not 1")):
        left = side < 0.5
        plane.text(
            side,
            side,
            text,
            transform=plane.transAxes,
            ha="left" if left else "right",
            va="bottom" if left else "top",
        )
    page.savefig(HERE / "figure1.png", dpi=100)
    return "![Figure 1](figure1.png)"


def orders(names: Sequence[str]) -> str:
    """Test error, in percent, over 100 random orders of the classes"""
    rows = []
    for name in names:
        data, model, random = data_of(name), model_of(name), np.random.default_rng(0)
        test = random.permutation(len(data.y_test))[:MOST_TEST_ROWS]
        X, y = data.X_test[test], data.y_test[test]
        readings = (
            model.as_dagsvm(random.permutation(model.classes_)) for _ in range(ORDERS)
        )
        errors = 100 * (1 - np.array([reading.score(X, y) for reading in readings]))
        usual = 1 - model.score(X, y)
        noise = 100 * np.sqrt(usual * (1 - usual) / len(y))
        numbers = (
            100 * usual,
            errors.min(),
            errors.mean(),
            errors.max(),
            errors.std(),
            noise,
        )
        rows.append(
            (TITLES[name], f"{len(y):,}", *(f"{value:.2f}" for value in numbers))
        )
    header = (
        "Set",
        "Test rows",
        "Sorted order",
        "Least",
        "Mean",
        "Most",
        "Standard deviation",
        "Sampling error",
    )
    return table(header, rows)


def time(_: Sequence[str]) -> str:
    """Training time on Letter, on one core, as a power of m and of N"""
    data, settings = data_of("letter"), {"C": 10.0, "sigma": 0.447}
    classes = np.unique(data.y)

    def first_rows(m: int, n: int) -> Bools:
        among = np.isin(data.y, classes[:n])
        return among & (np.cumsum(among) <= m)

    sweeps = {
        "m, with N = 26": {m: first_rows(m, 26) for m in (2000, 4000, 8000, 16000)},
        "m, with N = 4": {m: first_rows(m, 4) for m in (300, 600, 1200, 2400)},
        "N, with m = 2400": {n: first_rows(2400, n) for n in (4, 7, 13, 26)},
    }
    page, rows = Figure(figsize=(11, 3.8), layout="constrained"), []
    for ax, (varied, samples) in zip(
        page.subplots(1, len(sweeps)), sweeps.items(), strict=True
    ):
        powers = []
        for method, kind in (("pairs", refdag.DAGSVM), ("1-v-r", refdag.OneVsRestSVM)):
            model = kind().set_params(**settings)
            seconds = [
                min(
                    timeit.repeat(
                        partial(model.fit, data.X[kept], data.y[kept]),
                        number=1,
                        repeat=3,
                    )
                )
                for kept in samples.values()
            ]
            powers.append(np.polyfit(np.log(list(samples)), np.log(seconds), 1)[0])
            ax.loglog(
                list(samples), seconds, "o-", label=f"{method}: power {powers[-1]:.2f}"
            )
        ax.set_xticks([], minor=True)
        ax.set_xticks(list(samples), map(str, samples))
        ax.set(xlabel=varied, ylabel="seconds")
        ax.legend(frameon=False)
        rows.append((varied, *(f"{power:.2f}" for power in powers)))
    page.savefig(HERE / "time.png", dpi=100)
    return (
        table(("Power of", "Pairs", "1-v-r"), rows) + "\n\n![Training time](time.png)"
    )


def classes(names: Sequence[str]) -> str:
    """Theorem 2 against each class's real error"""
    page, rows = Figure(figsize=(4 * len(names), 4), layout="constrained"), []
    for ax, name in zip(
        page.subplots(1, len(names), squeeze=False)[0], names, strict=True
    ):
        data, model = data_of(name), model_of(name)
        predicted = model.predict(data.X_test)
        values = [
            bounds.class_bound(model, label, form="soft").value
            for label in model.classes_
        ]
        errors = [
            100 * np.mean((predicted == label) != (data.y_test == label))
            for label in model.classes_
        ]
        ax.plot(values, errors, ls="")
        for value, error, label in zip(values, errors, model.classes_, strict=True):
            ax.text(value, error, str(label), ha="center", va="center")
        ax.set(
            title=TITLES[name],
            xlabel="Theorem 2, with soft margins",
            ylabel="test rows missed or wrongly claimed, %",
        )
        ax.locator_params(axis="x", nbins=4)
        rank = spearmanr(values, errors)
        rows.append((TITLES[name], f"{rank.statistic:.2f}", f"{rank.pvalue:.1g}"))
    page.savefig(HERE / "classes.png", dpi=100)
    return (
        table(("Set", "Spearman's ρ", "p"), rows)
        + "\n\n![Theorem 2 by class](classes.png)"
    )


def side_by_side(names: Sequence[str]) -> str:
    """The bounds side by side, at δ = 0.05, with the paper's σ and C"""
    columns = []
    for name in names:
        data, model = data_of(name), model_of(name)
        margin = bounds.ddag_bound(model)
        column = {
            "DAGSVM: test error": 1 - model.score(data.X_test, data.y_test),
            "Theorem 1, the smaller form": margin.value,
            "Rows that would bring it to 1": margin.sample_size(1),
            "Compression bound": bounds.compression_bound(model).value,
            "Holdout bound, on the test rows": bounds.holdout_bound(
                model, data.X_test, data.y_test
            ).value,
        }
        held = bounds.guarantee(paper_dagsvm(name), data.X, data.y)
        twin = bounds.disagreement_bound(model, data.X, data.y, data.X_test)
        column |= {
            "Model from `guarantee`: test error": 1
            - held.model.score(data.X_test, data.y_test),
            "Its bound, from held-out training rows": held.value,
            "DAGSVM: disagreement bound, from the test rows": twin.value,
        }
        if name != "covertype":  # its classes overlap, so picking takes too many rounds
            small = refdag.CompressedDAGSVM(C=model.C, sigma=model.sigma)
            seconds = timeit.timeit(partial(small.fit, data.X, data.y), number=1)
            column |= {
                "CompressedDAGSVM: test error": 1
                - small.score(data.X_test, data.y_test),
                "Its compression bound": bounds.compression_bound(small).value,
                "Its rows": len(small.picked_),
                "Its seconds to fit": seconds,
            }
        columns.append(
            {
                key: (upper_figure if "bound" in key or "Theorem" in key else figure)(
                    value
                )
                for key, value in column.items()
            }
        )
    rows = [(key, *(c.get(key, "") for c in columns)) for key in columns[0]]
    return table(("", *(TITLES[name] for name in names)), rows)


def covertype(names: Sequence[str]) -> str:
    """Covertype under other preparations, beside the paper's figures"""
    if "covertype" not in names:
        raise SystemExit("this claim needs Covertype")
    data, methods = data_of("covertype"), ("1-v-r", "max-wins", "dagsvm")
    assert data.validation
    every = np.vstack([data.X, data.validation[0], data.X_test])[:, :CONTINUOUS]
    centres = {"training": (0, 1), "all": (every.mean(axis=0), every.std(axis=0))}
    paper = [PAPER["covertype", method] for method in methods]
    settings = {method: row[:2] for method, row in zip(methods, paper, strict=True)}

    def figures(rows: Sequence[Row]) -> list[str]:
        errors = [f"{row.error_percent:.2f}" for row in rows]
        return errors + [f"{row.kernel_evaluations:.0f}" for row in rows]

    rows = [("the paper", "", *figures(paper))]
    for source, weight in (
        ("training", 1),
        ("all", 1),
        ("training", 0.4),
        ("all", 0.7),
        ("all", 0.4),
        ("all", 0.2),
    ):
        mean, spread = centres[source]
        X, X_test = (
            np.hstack([(A[:, :CONTINUOUS] - mean) / spread, weight * A[:, CONTINUOUS:]])
            for A in (data.X, data.X_test)
        )
        found = refdag.compare(
            X, data.y, X_test, data.y_test, settings=settings, scale=False, n_jobs=-1
        )
        rows.append((f"{source} rows", f"{weight:g}", *figures([*found.rows.values()])))
    titles = [TITLES[method] for method in methods]
    header = (
        "Standardised on",
        "Indicators",
        *(f"{t}, error %" for t in titles),
        *(f"{t}, evaluations" for t in titles),
    )
    return (
        "σ = 1 and C = 10, on all 565,892 test rows. The second line is the protocol. "
        "[What this shows](README.md#departures-from-the-paper).\n\n"
        + table(header, rows)
    )


CLAIMS: dict[str, Callable[[Sequence[str]], str]] = {
    "figure1": figure1,
    "orders": orders,
    "time": time,
    "classes": classes,
    "bounds": side_by_side,
    "covertype": covertype,
}


def main() -> None:
    escape_what_cannot_be_printed()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "claims", nargs="*", help=f"among {', '.join(CLAIMS)}; default: all"
    )
    parser.add_argument("--offline", action="store_true", help="download nothing")
    options = parser.parse_args()
    if set(options.claims) - set(CLAIMS):
        parser.error(f"the claims are {', '.join(CLAIMS)}")
    names = datasets.available(options.offline)
    for claim in options.claims or CLAIMS:
        measure = CLAIMS[claim]
        source = f"Written by `python paper_repro/claims.py {claim}`."
        text = f"# {measure.__doc__}\n\n{source}\n\n{measure(names)}\n"
        (HERE / f"{claim}.md").write_text(text, encoding="utf-8")
        print(text)


if __name__ == "__main__":
    main()
