"""`refdag report`."""

import argparse
import json
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from refdag import bounds, plots
from refdag.arrays import Labels, Points
from refdag.cli.inputs import class_positions, table_for
from refdag.cli.summary import describe_model
from refdag.estimators.base import SVM
from refdag.estimators.pairwise import DAGSVM, PairwiseSVM
from refdag.files import replacing, write_text
from refdag.plots.dag import dag_size
from refdag.plots.matrices import margins_size
from refdag.plots.style import blank_axes, save_axes
from refdag.storage import load
from refdag.text import figure, table

_SHOWN = 10
_MOST_DRAWN = 300  # classes


def run(options: argparse.Namespace) -> None:
    model = load(options.model)
    folder = options.out or options.model.with_name(f"{options.model.stem}-report")
    nodes = _nodes(model)
    data: dict[str, Any] = {}
    parts = [describe_model(model), _node_table(nodes)]
    if isinstance(model, PairwiseSVM) or options.test:
        report = bounds.report(
            model,
            options.delta,
            training=options.train and _labelled(model, options.train, options),
            holdout=options.test and _labelled(model, options.test, options),
            R=options.radius,
        )
        data = report.as_data()
        parts.append(str(report))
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


def _labelled(
    model: SVM, path: Path, options: argparse.Namespace
) -> tuple[Points, Labels]:
    rows = table_for(model, path, options)
    if not rows.labels or not all(rows.labels):
        raise ValueError(
            f"{path}: every row needs a label; name their column with --label"
        )
    known = class_positions(rows.labels, model.classes_)
    labels = model.classes_.astype(object)[known]
    labels[known < 0] = np.array(rows.labels, dtype=object)[known < 0]
    return rows.X, labels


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
