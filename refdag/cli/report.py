"""`refdag report`."""

import argparse
import json
import math
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from refdag import bounds, plots
from refdag._support.arrays import Labels, Points
from refdag._support.files import write_bytes, write_text
from refdag._support.pages import (
    Heading,
    Lines,
    Part,
    Picture,
    Table,
    as_text,
    web_page,
)
from refdag._support.text import figure, printable
from refdag.bounds.holdout import count_test_rows
from refdag.bounds.summary import DELTA
from refdag.cli.inputs import (
    LaterFile,
    check_outputs,
    refuse_unused,
    taking,
    with_solver,
)
from refdag.cli.summary import describe_model, describe_schema
from refdag.estimators.base import SVM
from refdag.estimators.pairwise import DAGSVM, PairwiseSVM
from refdag.plots.style import off_screen, png_of
from refdag.storage.model_file import load

_ADVICE = (
    "To get one, fit again with --guarantee, or pass new labelled rows with --test."
)
_FILES = (
    *("report.html", "report.txt", "report.json"),
    *("confusion.png", "margins.png", "dag.png", "bounds.png"),
)
_SHOWN = 10  # nodes: what fits on a screen beside the bounds
_MOST_DRAWN = 100  # classes; with more, a graph's nodes run into each other


def run(options: argparse.Namespace) -> None:
    model = with_solver(load(options.model), options.solver)
    folder = options.out or options.model.with_name(f"{options.model.stem}-report")
    check_outputs(folder, _FILES, options.model, options.train, options.test)
    stored = model.fit_.guarantee
    if not options.test:
        refuse_unused(options, ("group", "independent"), "it needs --test")
    if not options.train and not options.test:
        refuse_unused(
            options,
            ("label", "header", "missing", "decimal", "solver"),
            "no table is read",
        )
    if not isinstance(model, PairwiseSVM):
        unused = ("train", "radius") + ("delta",) * (not options.test and not stored)
        reason = f"the bounds from training rows do not cover {type(model).__name__}"
        refuse_unused(options, unused, reason)
    if options.delta is None:
        options.delta = stored.delta if stored else DELTA
    report, nodes = _report(model, options), _nodes(model)
    figures = _figures(model, report, options)

    def pictures(*names: str) -> list[Part]:
        return [figures[name] for name in names if name in figures]

    parts = [
        *report.verdict(_ADVICE),
        *pictures("confusion.png"),
        *report.coverages(),
        Heading("The model"),
        Lines(describe_model(model)),
        *describe_schema(model.fit_.schema),
        Heading("Margins, certificates and the paper's theorems"),
        "This part is for those who study the method. Nothing in it need be quoted.",
        *_node_table(nodes),
        *pictures("margins.png", "dag.png"),
        *report.theory(),
        *pictures("bounds.png"),
    ]
    print(text := as_text(parts))

    folder.mkdir(parents=True, exist_ok=True)
    texts = {
        "report.html": web_page(f"Report on {options.model.name}", parts),
        "report.txt": text,
        "report.json": json.dumps(report.as_data() | {"nodes": nodes}, indent=1),
    }
    for name, content in texts.items():
        write_text(folder / name, content)
    for name, picture in figures.items():
        write_bytes(folder / name, picture.png)
    print(
        f"\nWrote {folder / 'report.html'}, and beside it the text, data and figures."
    )


def _report(model: SVM, options: argparse.Namespace) -> bounds.Report:
    training = options.train and _labelled(model, options.train, options)[:2]
    report = bounds.report(model, options.delta, training=training, R=options.radius)
    if not options.test:
        return report
    X, y, groups, labelled_only = _labelled(model, options.test, options)
    independent = bool(options.independent)
    counts = count_test_rows(taking(X, model), X, y, options.delta, groups, independent)
    if labelled_only:
        counts = counts._replace(labelled_only=True)
    return report.with_test(counts)


def _labelled(
    model: SVM, path: Path, options: argparse.Namespace
) -> tuple[Points, Labels, Labels | None, bool]:
    file = LaterFile.of(path, options, model.fit_)
    rows = file.labelled()
    for note in file.notes():
        print(printable(f"{path}: {note}"), end="\n\n")
    return rows


def _nodes(model: SVM) -> list[dict[str, Any]]:
    names = list(map(str, model.classes_))
    pairs = (
        combinations(names, 2)
        if model.model_.pairwise
        else ((name, "the rest") for name in names)
    )
    nodes = model.fit_.nodes
    gaps = nodes.each("primal_objective") - nodes.each("dual_objective")
    columns = {
        "classes": pairs,
        "support_vectors": np.diff(nodes.starts).tolist(),
        "margin": [m if math.isfinite(m) else None for m in nodes.margins.tolist()],
        "optimal": nodes.each("optimal").astype(bool).tolist(),
        "kkt_violation": nodes.each("kkt_violation").tolist(),
        "duality_gap": gaps.tolist(),
    }
    rows = zip(*columns.values(), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _node_table(nodes: list[dict[str, Any]]) -> list[Part]:
    def margin(node: dict[str, Any]) -> float:
        return -np.inf if node["margin"] is None else float(node["margin"])

    rows = [
        (
            "/".join(n["classes"]),
            n["support_vectors"],
            figure(margin(n)),
            f"{n['kkt_violation']:.1e}",
            f"{n['duality_gap']:.1e}",
        )
        for n in sorted(nodes, key=margin)[:_SHOWN]
    ]
    title = (
        f"The {len(rows)} nodes of least margin"
        if len(rows) < len(nodes)
        else "The nodes"
    )
    header = ("Node", "Support vectors", "Margin", "KKT violation", "Duality gap")
    return [f"{title}. A negative margin misclassifies a row.", Table(header, rows)]


@off_screen()
def _figures(
    model: SVM, report: bounds.Report, options: argparse.Namespace
) -> dict[str, Picture]:
    drawn = {}
    if report.assessment:
        drawn["confusion.png"] = plots.plot_confusion(report)
    if isinstance(model, PairwiseSVM):
        drawn["margins.png"] = plots.plot_margins(model)
    if isinstance(model, DAGSVM):
        drawn["bounds.png"] = plots.plot_bounds(model, options.delta, R=options.radius)
        if len(model.classes_) <= _MOST_DRAWN:
            drawn["dag.png"] = plots.plot_dag(model)
    return {name: Picture(png_of(ax), ax.get_title()) for name, ax in drawn.items()}
