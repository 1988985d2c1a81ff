"""A file of rows in either format, as the options describe it."""

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from refdag._support.arrays import Floats, Labels, Points, batches
from refdag._support.files import check_writable
from refdag._support.points import dense, extended, stacked
from refdag._support.text import counted, figure, listed
from refdag.estimators.base import SVM
from refdag.estimators.fit import Fit
from refdag.tables import libsvm
from refdag.tables.cells import Table, positions_among
from refdag.tables.labels import unified
from refdag.tables.later import Block, read_blocks
from refdag.tables.rows import Layout
from refdag.tables.schema import (
    CATEGORY,
    GROUP,
    IGNORED,
    NO_SCHEMA,
    TIME,
    Encoder,
    Schema,
)
from refdag.tables.training import KEPT, Training, read_training
from refdag.training.scaling import Scaling

_SHOWN = 5  # columns: what fits in a line
_ROLES = {
    "ignore": IGNORED,
    "keep": KEPT,
    "category": CATEGORY,
    "group": GROUP,
    "time": TIME,
}
_FOR_TABLES = (*_ROLES, *(name for name in Layout._fields if name != "keep_empty"))


def _layout(options: argparse.Namespace) -> Layout:
    layout = Layout._make(map(vars(options).get, Layout._fields))
    missing = layout.missing and [word.strip().casefold() for word in layout.missing]
    return layout._replace(missing=missing, keep_empty=options.command == "predict")


def training_table(path: Path, options: argparse.Namespace, is_split: bool) -> Training:
    if is_libsvm := libsvm.is_libsvm(path, NO_SCHEMA, 0, np.empty(0)):
        refuse_unused(options, _FOR_TABLES, f"{path} is in LIBSVM's format")
        table = libsvm.read_training(path, not options.no_scale)
    else:
        asked = {
            role: [names] if isinstance(names, str) else names
            for option, role in _ROLES.items()
            if (names := getattr(options, option))
        }
        layout = _layout(options)
        table = read_training(path, layout, asked, options.exact_labels, is_split)
    if options.exact_labels:
        return table
    labels, notes = unified(table.labels, all_numbers=is_libsvm)
    return table._replace(labels=labels, notes=(*table.notes, *notes))


def learnt(schema: Schema, source: Table | Points) -> tuple[Points, Schema]:
    """The features of these training rows, and the schema that gives them."""
    if not isinstance(source, Table):
        return source, schema
    schema = schema.learnt_from(source)
    return Encoder(schema)(source), schema


def scale_for(options: argparse.Namespace, schema: Schema) -> bool | str:
    """An estimator's `scale`: robust, unless something needs a linear map."""
    needs_range = {
        "--compress": vars(options).get("compress"),
        "a linear kernel": vars(options).get("kernel") == "linear",
        "LIBSVM's format": schema.first_index is not None,
    }
    reasons = [reason for reason, holds in needs_range.items() if holds]
    if options.scale == "robust" and reasons:
        raise ValueError(f"--scale robust does not go with {reasons[0]}")
    if options.no_scale:
        return False
    return True if reasons or options.scale == "range" else "robust"


class LaterFile:
    """A file of rows for a model that is fitted, or is about to be."""

    def __init__(
        self,
        path: Path,
        options: argparse.Namespace,
        schema: Schema,
        classes: Labels,
        features: int,
        fit: Fit | None = None,
    ) -> None:
        self._path, self._classes = path, classes
        self._ranges = fit.record.ranges if fit else None
        self._far_rows, self._far_cells = 0, Counter[int]()
        names = fit.feature_names if fit else None
        if libsvm.is_libsvm(path, schema, features, classes):
            refuse_unused(options, _FOR_TABLES, f"{path} is in LIBSVM's format")
            self._encoder = Encoder(schema)
            self._blocks = iter([libsvm.read_rows(path, schema, features)])
        else:
            plain = not schema.columns
            self._encoder = Encoder(Schema.plain(features, names) if plain else schema)
            self._blocks = read_blocks(path, self._encoder, classes, _layout(options))

    @classmethod
    def of(cls, path: Path, options: argparse.Namespace, fit: Fit) -> "LaterFile":
        return cls(path, options, fit.schema, fit.model.classes, fit.features, fit)

    def __iter__(self) -> Iterator[Block]:
        for block in self._blocks:
            if self._ranges is not None:
                self._count_far(block.X, self._ranges)
            yield block

    def labelled(self) -> tuple[Points, Labels, Labels | None, bool]:
        """The rows that have a label; it, spelt as the classes are; and any groups.

        The last is whether other rows were left out.
        """
        X, labels, groups, _ = zip(*self, strict=True)
        texts = np.concatenate(labels)
        if not len(rows := np.flatnonzero(texts != "")):
            raise ValueError(
                f"{self._path} has no labels; name their column with --label"
            )
        known = positions_among(texts[rows], self._classes)
        return (
            stacked(X)[rows],
            np.where(known < 0, texts[rows], self._classes.astype(object)[known]),
            None if groups[0] is None else np.concatenate(groups)[rows],
            len(rows) < len(texts),
        )

    def _count_far(self, X: Points, ranges: Floats) -> None:
        """The values that lie outside their training range by more than its width."""
        low, high = ranges
        width = np.where(high > low, high - low, np.inf)
        for part in batches(X.shape[0], len(low)):
            rows = dense(X[part])[:, : len(low)]
            far = (rows < low - width) | (rows > high + width)
            self._far_rows += int(far.any(axis=1).sum())
            self._far_cells.update(far.nonzero()[1].tolist())

    def notes(self) -> list[str]:
        """On the rows that have been read."""
        notes, names = self._encoder.notes(), self._encoder.schema.feature_names
        if self._ranges is not None and self._far_rows:
            low, high = self._ranges
            each = (
                f"{names[k] if names else f'feature {k + 1}'} ({self._far_cells[k]:,}; "
                f"trained on {figure(low[k])} to {figure(high[k])})"
                for k in sorted(self._far_cells)
            )
            notes.append(
                "Values far outside the training range, in "
                f"{counted(self._far_rows, 'row')}: {listed(each, _SHOWN)}. "
                "Check their units."
            )
        return notes


def taking(X: Points, model: SVM) -> SVM:
    """The model, with one more feature if a file in LIBSVM's format needs that."""
    fit, old, scaling = model.fit_, model.model_, model.fit_.scaling
    if X.shape[1] == fit.features:
        return model
    vectors = extended(old.vectors, 1, 0.0)
    wider = fit.nodes.model(
        old.kernel, old.classes, old.pairwise, vectors, old.vector_classes, old.R
    )
    if scaling:
        scaling = Scaling(np.append(scaling.centre, 0), np.append(scaling.radius, 1))
    fit = replace(fit, model=wider, scaling=scaling, features=fit.features + 1)
    return model.from_fit(fit)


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


def check_output(output: Path, *inputs: Path | None) -> None:
    """Refuse, before any work, an output that cannot be written or is an input."""
    check_writable(output)
    if output.is_file() and any(
        p and p.exists() and output.samefile(p) for p in inputs
    ):
        raise ValueError(f"{output} is also an input, and would be overwritten")


def check_outputs(folder: Path, names: Iterable[str], *inputs: Path | None) -> None:
    """The same for these files of a folder, if that exists yet."""
    if folder.is_dir():
        for name in names:
            check_output(folder / name, *inputs)
