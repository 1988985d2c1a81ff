"""A file of rows in either format, as the options describe it."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from refdag._support.arrays import Labels, Points, batches
from refdag._support.files import check_writable
from refdag._support.points import dense
from refdag._support.text import counted, figure, listed
from refdag.estimators.base import SVM
from refdag.estimators.fit import Fit
from refdag.io import libsvm, matching, tables
from refdag.io.cells import Table, Training
from refdag.io.spellings import unified
from refdag.recipes.cells import positions_among
from refdag.recipes.recipe import CATEGORY, GROUP, IGNORED, TIME, Recipe

_SHOWN = 5  # columns: what fits in a line
_FOR_TABLES = (
    "label",
    "header",
    "ignore",
    "keep",
    "category",
    "no_label",
    "ids",
    "carry",
    "group",
    "time",
)


def training_table(path: Path, options: argparse.Namespace, is_split: bool) -> Training:
    if is_libsvm := libsvm.is_libsvm(path):
        refuse_unused(options, _FOR_TABLES, f"{path} is in LIBSVM's format")
        table = libsvm.read_training(path, options.scale)
    else:
        asked = {
            IGNORED: options.ignore,
            tables.KEPT: options.keep,
            CATEGORY: options.category,
            GROUP: options.group and [options.group],
            TIME: options.time and [options.time],
        }
        columns = {role: names or () for role, names in asked.items()}
        layout = options.label, options.header, columns, options.exact_labels
        table = tables.read_training(path, *layout, is_split)
    if options.exact_labels:
        return table
    labels, notes = unified(table.labels, all_numbers=is_libsvm)
    return table._replace(labels=labels, notes=(*table.notes, *notes))


def table_for(fit: Fit, path: Path, options: argparse.Namespace) -> tuple[Table, Fit]:
    """The rows of `path`, and the model in the form that takes them."""
    if libsvm.is_libsvm(path, fit):
        refuse_unused(options, _FOR_TABLES, f"{path} is in LIBSVM's format")
        table, reader = libsvm.read_for_model(path, fit)
        return _noting_outliers(table, fit), reader
    given = vars(options).get
    layout = options.label, options.header, bool(given("no_label"))
    carried = bool(given("ids")), given("carry") or (), given("group")
    if not (recipe := Recipe.of(fit.recipe)).columns:
        recipe = Recipe.plain(fit.features, fit.feature_names)
    table = matching.read_rows(path, recipe, fit.model.classes, *layout, *carried)
    return _noting_outliers(table, fit), fit


def _noting_outliers(table: Table, fit: Fit) -> Table:
    """With a note on values outside the training range by more than its width."""
    if fit.record.ranges is None:
        return table
    low, high = fit.record.ranges
    reach = np.where(high > low, high - low, np.inf)
    rows, columns = 0, np.zeros(fit.features, dtype=int)
    for part in batches(table.X.shape[0], fit.features):
        X = dense(table.X[part])[:, : fit.features]
        far = (low - X > reach) | (X - high > reach)
        rows, columns = rows + int(far.any(axis=1).sum()), columns + far.sum(axis=0)
    if not rows:
        return table
    names = Recipe.of(fit.recipe).feature_names or fit.feature_names
    each = (
        f"{names[k] if names else f'feature {k + 1}'} ({columns[k]:,}; "
        f"trained on {figure(low[k])} to {figure(high[k])})"
        for k in np.flatnonzero(columns)
    )
    note = (
        f"Values far outside the training range, in {counted(rows, 'row')}: "
        f"{listed(each, _SHOWN)}. Check their units; no bound covers such rows."
    )
    return table._replace(notes=(*table.notes, note))


def labelled_rows(
    table: Table, classes: Labels, path: Path
) -> tuple[Points, Labels, Labels | None]:
    """The rows that have a label; it, spelt as these classes are; and any groups."""
    texts = np.array(table.labels or [], dtype=object)
    if not len(rows := np.flatnonzero(texts != "")):
        raise ValueError(f"{path} has no labels; name their column with --label")
    known = positions_among(texts[rows], classes)
    labels = np.where(known < 0, texts[rows], classes.astype(object)[known])
    return table.X[rows], labels, np.array(table.groups)[rows] if table.groups else None


def with_solver(model: SVM, solver: str | None) -> SVM:
    """The same machines, to be evaluated or solved again by another route."""
    params = {**model.fit_.params, "solver": solver}
    return model.from_fit(replace(model.fit_, params=params)) if solver else model


def refuse_unused(
    options: argparse.Namespace, names: tuple[str, ...], reason: str
) -> None:
    """Refuse any of these options that was given, as it would have no effect."""
    for name in names:
        if (value := vars(options).get(name)) is not None:
            flag = ("no-" if value is False else "") + name.replace("_", "-")
            raise ValueError(f"--{flag} would have no effect: {reason}")


def check_output(output: Path, *inputs: Path) -> None:
    """Refuse, before any work, an output that cannot be written or is an input."""
    check_writable(output)
    if output.is_file() and any(p.exists() and output.samefile(p) for p in inputs):
        raise ValueError(f"{output} is also an input, and would be overwritten")
