"""`refdag report`."""

import argparse
import json
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from refdag import bounds, plots
from refdag._support.arrays import Labels, Points
from refdag._support.files import replacing, write_text
from refdag._support.text import figure, table
from refdag.cli.inputs import refuse_unused, table_for, with_solver
from refdag.cli.summary import describe_model
from refdag.estimators.base import SVM
from refdag.estimators.pairwise import DAGSVM, PairwiseSVM
from refdag.io.model_file import load
from refdag.io.spellings import class_positions
from refdag.plots.dag import dag_size
from refdag.plots.matrices import margins_size
from refdag.plots.style import blank_axes, save_axes

_DELTA = 0.05  # the bounds' own default
_SHOWN = 10  # nodes: what fits on a screen beside the bounds
_MOST_DRAWN = 300  # classes; more would leave a node less than two pixels


def run(options: argparse.Namespace) -> None:
    model = with_solver(load(options.model), options.solver)
    folder = options.out or options.model.with_name(f"{options.model.stem}-report")
    if not options.train and not options.test:
        refuse_unused(options, ("label", "header", "solver"), "no table is read")
    if not isinstance(model, PairwiseSVM):
        unused = ("train", "radius") if options.test else ("train", "radius", "delta")
        reason = f"only the holdout bound, with --test, covers {type(model).__name__}"
        refuse_unused(options, unused, reason)
    options.delta = _DELTA if options.delta is None else options.delta
    nodes = _nodes(model)
    report = _bounds(model, options)
    data = report.as_data() if report.bounds else {}
    parts = [describe_model(model), _node_table(nodes)] + [str(report)] * bool(data)
    text = "\n\n".join(parts)
    print(text)

    folder.mkdir(parents=True, exist_ok=True)
    texts = {
        "report.txt": text,
        "report.json": json.dumps(data | {"nodes": nodes}, indent=1),
    }
    for name, content in texts.items():
        write_text(folder / name, content)
    figures = _figures(model, options)
    for name, ax in figures.items():
        with replacing(folder / name) as draft:
            save_axes(ax, draft)
    print(f"\nWrote {', '.join([*texts, *figures])} to {folder}")


def _bounds(model: SVM, options: argparse.Namespace) -> bounds.Report:
    report = bounds.Report((), {}, None)
    if isinstance(model, PairwiseSVM):
        training = options.train and _labelled(model, options.train, options)[0]
        report = bounds.report(
            model, options.delta, training=training, R=options.radius
        )
    if options.test:
        rows, reader = _labelled(model, options.test, options)
        holdout = bounds.holdout_bound(reader, *rows, options.delta)
        report = replace(report, bounds=(*report.bounds, holdout))
    return report


def _labelled(
    model: SVM, path: Path, options: argparse.Namespace
) -> tuple[tuple[Points, Labels], SVM]:
    rows, model = table_for(model, path, options)
    if not rows.labels or not all(rows.labels):
        raise ValueError(
            f"{path}: every row needs a label; name their column with --label"
        )
    known = class_positions(rows.labels, model.classes_)
    labels = model.classes_.astype(object)[known]
    labels[known < 0] = np.array(rows.labels, dtype=object)[known < 0]
    return (rows.X, labels), model


def _nodes(model: SVM) -> list[dict[str, Any]]:
    names = list(map(str, model.classes_))
    pairs = (
        combinations(names, 2)
        if model.model_.pairwise
        else ((name, "the rest") for name in names)
    )
    return [
        {
            "classes": pair,
            "support_vectors": len(node.support),
            "margin": node.margin if np.isfinite(node.margin) else None,
            "optimal": node.certificate.optimal,
            "kkt_violation": node.certificate.kkt_violation,
            "duality_gap": node.certificate.duality_gap,
        }
        for pair, node in zip(pairs, model.model_.nodes, strict=True)
    ]


def _node_table(nodes: list[dict[str, Any]]) -> str:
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
    return f"{title} (a negative margin misclassifies a row):\n{table(header, rows)}"


def _figures(model: SVM, options: argparse.Namespace) -> dict[str, Axes]:
    n, figures = len(model.classes_), {}
    if isinstance(model, PairwiseSVM):
        figures["margins.png"] = plots.plot_margins(model, blank_axes(*margins_size(n)))
    if isinstance(model, DAGSVM):
        ax = blank_axes(7.5, 4.8)
        figures["bounds.png"] = plots.plot_bounds(
            model, options.delta, ax, R=options.radius
        )
        if n <= _MOST_DRAWN:
            figures["dag.png"] = plots.plot_dag(model, ax=blank_axes(*dag_size(n)))
    return figures
