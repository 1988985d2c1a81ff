"""`refdag compare`."""

import argparse
import json
import sys

import numpy as np
from scipy import sparse

from refdag._support.arrays import Labels
from refdag._support.files import write_bytes, write_text
from refdag._support.pages import as_text
from refdag._support.points import extended
from refdag.cli.inputs import labelled_rows, training_table
from refdag.cli.summary import describe_recipe
from refdag.estimators.splits import Grouping, held_out
from refdag.experiments.comparison import compare
from refdag.io import libsvm, matching
from refdag.io.cells import Table, learnt
from refdag.io.spellings import natural_order
from refdag.plots.style import off_screen, png_of
from refdag.recipes.cells import Cells, positions_among
from refdag.recipes.recipe import Recipe

_WORTH_WORKERS = 500  # rows; for fewer, starting them takes longer than the search


def run(options: argparse.Namespace) -> None:
    table = training_table(options.data, options, is_split=True)
    # The classes become their places in the DAG's list: numerical, if it can be.
    classes = natural_order(set(table.labels)) or sorted(set(table.labels))
    source, y, notes = table.source, positions_among(table.labels, classes), table.notes
    grouping = Grouping.of(len(y), table.groups, table.time)
    if options.test:
        split = grouping.keywords(np.arange(len(y)))
        X, recipe = learnt(table.recipe, source)
        test = _test_table(options, recipe, X.shape[1], np.array(classes))
        X_test, labels, groups_test = labelled_rows(
            test, np.array(classes), options.test
        )
        y_test = positions_among(labels, classes)
        notes += tuple(f"{options.test}: {note}" for note in test.notes)
        if sparse.issparse(X) and X_test.shape[1] > X.shape[1]:
            X = extended(sparse.csr_array(X), 1, 0.0)
    else:
        train, held = held_out(y, grouping, options.seed)
        split = grouping.keywords(train)
        groups_test = grouping.keywords(held).get("groups")
        X, recipe = learnt(table.recipe, source[train])
        rows, y, y_test = source[held], y[train], y[held]
        X_test = recipe.applied(rows)[0] if isinstance(rows, Cells) else rows
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
    if said := [*notes, *describe_recipe(recipe)]:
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
        scale=options.scale,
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


def _test_table(
    options: argparse.Namespace, recipe: Recipe, d: int, classes: Labels
) -> Table:
    if libsvm.is_libsvm(options.test):
        return libsvm.read_rows(options.test, recipe, d)
    recipe = recipe if recipe.columns else Recipe.plain(d, None)
    return matching.read_rows(
        options.test, recipe, classes, options.label, options.header
    )
