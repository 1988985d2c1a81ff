"""A file of rows in either format, as the options describe it."""

import argparse
from dataclasses import replace
from pathlib import Path

from refdag._support.files import check_writable
from refdag.estimators.base import SVM
from refdag.io import libsvm, matching, tables
from refdag.io.recipe import Table
from refdag.io.spellings import unified

_FOR_TABLES = ("label", "header", "ignore", "keep", "no_label")


def training_table(options: argparse.Namespace) -> Table:
    path = options.data
    if is_libsvm := libsvm.is_libsvm(path):
        refuse_unused(options, _FOR_TABLES, f"{path} is in LIBSVM's format")
        table = libsvm.read_training(path, options.scale)
    else:
        columns = options.ignore or (), options.keep or ()
        table = tables.read_training(path, options.label, options.header, *columns)
    if options.exact_labels:
        return table
    labels, notes = unified(table.labels or [], all_numbers=is_libsvm)
    return table._replace(labels=labels, notes=(*table.notes, *notes))


def table_for(model: SVM, path: Path, options: argparse.Namespace) -> tuple[Table, SVM]:
    """The rows of `path`, and the model in the form that takes them."""
    if libsvm.is_libsvm(path, model.fit_):
        refuse_unused(options, _FOR_TABLES, f"{path} is in LIBSVM's format")
        table, fit = libsvm.read_for_model(path, model.fit_)
        return table, model.from_fit(fit)
    unlabelled = bool(vars(options).get("no_label"))
    layout = options.label, options.header, unlabelled
    return matching.read_for_model(path, model.fit_, *layout), model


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
