"""`refdag fit`."""

import argparse
import sys
import time
from dataclasses import replace
from typing import Any

import numpy as np

from refdag import bounds
from refdag._support.text import printable
from refdag.cli.inputs import check_output, refuse_unused, training_table
from refdag.cli.summary import describe_model
from refdag.estimators.fit import Provenance
from refdag.estimators.pairwise import DAGSVM, CompressedDAGSVM
from refdag.estimators.selection import select
from refdag.io.model_file import save
from refdag.io.spellings import natural_order

_WORTH_WORKERS = 5000  # rows; for fewer, starting the workers takes longer than the fit
_TUNING_COST = 10  # about how many fits' time a search of the default grid takes

_UNUSED_BY = {
    "rbf": ("degree", "coef0"),
    "poly": ("sigma",),
    "linear": ("gamma", "sigma", "degree", "coef0"),
}


def run(options: argparse.Namespace) -> None:
    check_output(options.output, options.data)
    refuse_unused(
        options, _UNUSED_BY[options.kernel], f"the kernel is {options.kernel}"
    )
    if not options.tune:
        refuse_unused(options, ("folds",), "it needs --tune")
    table = training_table(options)
    for note in table.notes:
        print(printable(note), end="\n\n")
    X, y = table.named, np.array(table.labels, dtype=object)
    kernel = {
        name: getattr(options, name)
        for name in ("kernel", "gamma", "sigma", "degree", "coef0")
        if getattr(options, name) is not None
    }
    large = len(y) * (_TUNING_COST if options.tune else 1) >= _WORTH_WORKERS
    shared: dict[str, Any] = {
        "class_weight": "balanced" if options.balanced else None,
        "scale": options.scale,
        "solver": options.solver,
        "n_jobs": (-1 if large else 1) if options.jobs is None else options.jobs,
        "verbose": sys.stderr.isatty(),
    }
    if options.C is not None:
        shared["C"] = options.C
    kind = CompressedDAGSVM if options.compress else DAGSVM
    model = kind(class_order=natural_order(set(y)))
    origin: dict[str, Any] = {
        "caveats": table.caveats,
        "recipe": table.recipe.as_data(),
    }

    start = time.perf_counter()
    if options.tune:
        search = {"kernels": [kernel], "folds": options.folds, "rules": ["dagsvm"]}
        selection = select(X, y, **search, **shared)
        print(selection, end="\n\n")
        provenance = selection.provenance._replace(**origin)
        replace(selection, provenance=provenance).fit(X, y, estimator=model)
    else:
        model.set_params(**kernel, **shared).fit(X, y, provenance=Provenance(**origin))
    seconds = time.perf_counter() - start
    save(model.set_params(n_jobs=None, verbose=False), options.output)

    print(describe_model(model), bounds.compression_bound(model), sep="\n\n")
    print(f"\nFitted in {seconds:.2f} s. Wrote {options.output}")
