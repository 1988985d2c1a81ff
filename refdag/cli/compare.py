"""`refdag compare`."""

import argparse
import json
import sys

import numpy as np
from scipy import sparse

from refdag._support.files import write_bytes, write_text
from refdag._support.pages import as_text
from refdag._support.points import extended
from refdag.cli.inputs import (
    LaterFile,
    check_outputs,
    learnt,
    scale_for,
    training_table,
)
from refdag.cli.summary import describe_schema
from refdag.estimators.splits import Grouping, held_out
from refdag.experiments.comparison import compare
from refdag.plots.style import off_screen, png_of
from refdag.tables.cells import Table, positions_among
from refdag.tables.labels import as_classes
from refdag.tables.schema import Encoder

_FILES = "table.md", "table.tex", "table.json", "table.png"
_WORTH_WORKERS = 500  # rows; for fewer, starting them takes longer than the search


def run(options: argparse.Namespace) -> None:
    if options.out:
        check_outputs(options.out, _FILES, options.data, options.test)
    table = training_table(options.data, options, is_split=True)
    # The classes become their places in the DAG's list: numerical, if it can be.
    labels, order = as_classes(table.labels)
    classes = np.array(order) if order else np.unique(labels)
    source, y, notes = table.source, positions_among(table.labels, classes), table.notes
    grouping = Grouping.of(len(y), table.groups, table.time)
    if options.test:
        split = grouping.keywords(np.arange(len(y)))
        X, schema = learnt(table.schema, source)
        test = LaterFile(options.test, options, schema, classes, X.shape[1])
        X_test, labels, groups_test, _ = test.labelled()
        y_test = positions_among(map(str, labels), classes)
        notes = [*notes, *(f"{options.test}: {note}" for note in test.notes())]
        if sparse.issparse(X) and X_test.shape[1] > X.shape[1]:
            X = extended(sparse.csr_array(X), 1, 0.0)
    else:
        train, held = held_out(y, grouping, options.seed)
        split = grouping.keywords(train)
        groups_test = grouping.keywords(held).get("groups")
        X, schema = learnt(table.schema, source[train])
        rows, y, y_test = source[held], y[train], y[held]
        X_test = Encoder(schema)(rows) if isinstance(rows, Table) else rows
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
    if said := [*notes, *describe_schema(schema)]:
        print(as_text(said), end="\n\n", file=sys.stderr)

    jobs = -1 if len(y) >= _WORTH_WORKERS else 1
    grid = {
        name: getattr(options, name)
        for name in ("C", "sigma")
        if getattr(options, name)
    }
    found = compare(
        X,
        y,
        X_test,
        y_test,
        groups_test=groups_test,
        scale=scale_for(options, schema),
        seed=options.seed,
        n_jobs=jobs if options.jobs is None else options.jobs,
        verbose=sys.stderr.isatty(),
        solver=options.solver,
        **split,
        **grid,
    )
    print(found)
    if options.out:
        write_text(options.out / "table.md", found.to_markdown())
        write_text(options.out / "table.tex", found.to_latex())
        write_text(options.out / "table.json", json.dumps(found.as_data(), indent=1))
        with off_screen():
            write_bytes(options.out / "table.png", png_of(found.plot()))
