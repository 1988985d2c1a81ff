"""`refdag compare`."""

import argparse
import json
import sys

import numpy as np

from refdag._support.files import write_bytes, write_text
from refdag._support.pages import as_text
from refdag._support.points import extended
from refdag.cli.inputs import labelled_rows, training_table
from refdag.cli.summary import describe_recipe
from refdag.estimators.splits import held_out
from refdag.experiments.comparison import compare
from refdag.io import libsvm, matching
from refdag.io.cells import learnt
from refdag.io.spellings import natural_order
from refdag.plots.style import off_screen, png_of
from refdag.recipes.cells import Cells
from refdag.recipes.recipe import Recipe

_WORTH_WORKERS = (
    500  # rows; for fewer, starting the workers takes longer than the search
)


def run(options: argparse.Namespace) -> None:
    table = training_table(options.data, options)
    source, y, notes = (
        table.source,
        np.array(table.labels, dtype=object),
        [*table.notes],
    )
    natural_order(set(y))  # refuses a measurement
    if options.test:
        X, recipe = learnt(table.recipe, source)
        classes, d = np.unique(y), np.shape(X)[1]
        if libsvm.is_libsvm(options.test):
            test = libsvm.read_rows(options.test, recipe, d)
            X = extended(X, 1, 0.0) if test.X.shape[1] > d else X
        else:
            recipe_of_rows = recipe if recipe.columns else Recipe.plain(d, None)
            test = matching.read_rows(
                options.test, recipe_of_rows, classes, options.label, options.header
            )
        X_test, y_test = labelled_rows(test, classes, options.test)
        notes += [f"{options.test}: {note}" for note in test.notes]
    else:
        train, held = held_out(y, options.seed)
        X, recipe = learnt(table.recipe, source[train])
        X_test = (
            recipe.applied(source[held])[0]
            if isinstance(source, Cells)
            else source[held]
        )
        y, y_test = y[train], y[held]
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
        scale=options.scale,
        seed=options.seed,
        n_jobs=jobs if options.jobs is None else options.jobs,
        verbose=sys.stderr.isatty(),
        solver=options.solver,
        **grid,
    )
    print(found)
    if options.out:
        write_text(options.out / "table.md", found.to_markdown())
        write_text(options.out / "table.tex", found.to_latex())
        write_text(options.out / "table.json", json.dumps(found.as_data(), indent=1))
        with off_screen():
            write_bytes(options.out / "table.png", png_of(found.plot()))
