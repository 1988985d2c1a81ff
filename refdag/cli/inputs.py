"""A file of rows in either format, as the options describe it."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from refdag._support.arrays import Labels, Points
from refdag._support.files import check_writable
from refdag.estimators.base import SVM
from refdag.estimators.fit import Fit
from refdag.io import libsvm, matching, tables
from refdag.io.cells import Table, Training
from refdag.io.spellings import unified
from refdag.recipes.cells import positions_among
from refdag.recipes.recipe import CATEGORY, IGNORED, Recipe

_FOR_TABLES = (
    "label",
    "header",
    "ignore",
    "keep",
    "category",
    "no_label",
    "ids",
    "carry",
)


def training_table(path: Path, options: argparse.Namespace) -> Training:
    if is_libsvm := libsvm.is_libsvm(path):
        refuse_unused(options, _FOR_TABLES, f"{path} is in LIBSVM's format")
        table = libsvm.read_training(path, options.scale)
    else:
        asked = {
            IGNORED: options.ignore,
            tables.KEPT: options.keep,
            CATEGORY: options.category,
        }
        columns = {role: names or () for role, names in asked.items()}
        layout = options.label, options.header, columns, options.exact_labels
        table = tables.read_training(path, *layout)
    if options.exact_labels:
        return table
    labels, notes = unified(table.labels, all_numbers=is_libsvm)
    return table._replace(labels=labels, notes=(*table.notes, *notes))


def table_for(fit: Fit, path: Path, options: argparse.Namespace) -> tuple[Table, Fit]:
    """The rows of `path`, and the model in the form that takes them."""
    if libsvm.is_libsvm(path, fit):
        refuse_unused(options, _FOR_TABLES, f"{path} is in LIBSVM's format")
        return libsvm.read_for_model(path, fit)
    given = vars(options).get
    layout = options.label, options.header, bool(given("no_label"))
    carried = bool(given("ids")), given("carry") or ()
    if not (recipe := Recipe.of(fit.recipe)).columns:
        recipe = Recipe.plain(fit.features, fit.feature_names)
    return matching.read_rows(path, recipe, fit.model.classes, *layout, *carried), fit


def labelled_rows(table: Table, classes: Labels, path: Path) -> tuple[Points, Labels]:
    """The rows that have a label, spelt as these classes are."""
    texts = np.array(table.labels or [], dtype=object)
    if not len(rows := np.flatnonzero(texts != "")):
        raise ValueError(f"{path} has no labels; name their column with --label")
    known = positions_among(texts[rows], classes)
    return table.X[rows], np.where(
        known < 0, texts[rows], classes.astype(object)[known]
    )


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
