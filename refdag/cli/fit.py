"""`refdag fit`."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import Any

from refdag import bounds
from refdag._support.arrays import Labels, Points
from refdag._support.pages import Lines, Part, as_text
from refdag._support.text import listed
from refdag._support.validation import check_number
from refdag.bounds.summary import DELTA
from refdag.cli.inputs import (
    check_output,
    learnt,
    refuse_unused,
    scale_for,
    training_table,
)
from refdag.cli.summary import describe_model, describe_schema
from refdag.estimators.fit import Provenance
from refdag.estimators.pairwise import DAGSVM, CompressedDAGSVM
from refdag.estimators.selection import Selection, select
from refdag.estimators.splits import Grouping
from refdag.storage.model_file import save
from refdag.tables.cells import Table
from refdag.tables.labels import as_classes
from refdag.tables.lines import plain_name
from refdag.tables.training import Training

_WORTH_WORKERS = 5000  # rows; for fewer, starting the workers takes longer than the fit
_SHOWN = 8  # classes: what fits in a line
_TUNING_COST = 10  # about how many fits' time a search of the default grid takes

_UNUSED_BY = {
    "rbf": ("degree", "coef0"),
    "poly": ("sigma",),
    "linear": ("gamma", "sigma", "degree", "coef0"),
}


def run(options: argparse.Namespace) -> None:
    output = options.output or Path(f"{plain_name(options.data).stem}.refdag")
    _check(options, output)
    is_split = options.guarantee or options.tune or options.compress
    table = training_table(options.data, options, is_split)
    for note in table.notes:
        print(as_text([note]), end="\n\n")
    delta = DELTA if options.delta is None else options.delta
    y, order = as_classes(table.labels)
    learner, start = _Learner(table, order, options), perf_counter()
    bound: bounds.Bound | None = None
    if options.guarantee:
        bound = guarantee = bounds.guarantee(
            learner,
            table.source,
            y,
            delta,
            groups=table.groups,
            time=table.time,
            holdout=options.holdout,
            independent=bool(options.independent),
        )
        model = guarantee.model
    else:
        model = learner(table.source, y, table.groups, table.time)
        bound = bounds.compression_bound(model, delta) if options.compress else None
    seconds = perf_counter() - start
    save(model.set_params(n_jobs=None, verbose=False), output)

    found = bounds.Assessment.stored(model)
    parts: list[Part] = [
        *describe_schema(model.fit_.schema),
        *(learner.selection.parts() if learner.selection else ()),
        Lines(describe_model(model)),
        f"Fitted in {seconds:.2f} s. Wrote {output}",
        *(found.sentences() if found else ()),
    ]
    if found and found.never_predicted and not options.balanced:
        parts.append("To give rare classes more weight, fit with --balanced.")
    if options.compress and bound and not options.guarantee:
        parts += bound.parts()
    if isinstance(bound, bounds.Guarantee):
        if absent := [c for c in bound.by_class if c not in model.classes_]:
            parts.append(
                "The model lacks these classes, as all their rows were held back: "
                f"{listed(absent, _SHOWN)}."
            )
        parts += bound.remarks()
    if bound and (bound.guaranteed or options.guarantee):
        parts.append(bound.sentence)
    else:
        parts += [f"Beware: {caveat}." for caveat in table.caveats]
        parts.append("For a bound on the error on new rows, fit with --guarantee.")
    print(as_text(parts))


def _check(options: argparse.Namespace, output: Path) -> None:
    check_output(output, options.data)
    if not options.output and output.exists():
        raise ValueError(f"{output} exists. To replace it, name it with -o.")
    refuse_unused(
        options, _UNUSED_BY[options.kernel], f"the kernel is {options.kernel}"
    )
    if not options.tune:
        refuse_unused(options, ("folds",), "it needs --tune")
    if not options.guarantee:
        refuse_unused(options, ("holdout", "independent"), "it needs --guarantee")
    if not options.guarantee and not options.compress:
        refuse_unused(options, ("delta",), "it needs --guarantee or --compress")
    if options.delta is not None:
        check_number("delta", options.delta, above=0, below=1)


class _Learner:
    """Learns the schema and the model from just the rows that it is given."""

    def __init__(
        self, table: Training, order: list[str] | None, options: argparse.Namespace
    ) -> None:
        self._table, self._order, self._options = table, order, options
        self.selection: Selection | None = None

    def __call__(
        self, source: Table | Points, y: Labels, groups: Any = None, time: Any = None
    ) -> DAGSVM:
        options, present = self._options, set(y)
        X, schema = learnt(self._table.schema, source)
        kernel = {
            name: getattr(options, name)
            for name in ("kernel", "gamma", "sigma", "degree", "coef0")
            if getattr(options, name) is not None
        }
        large = len(y) * (_TUNING_COST if options.tune else 1) >= _WORTH_WORKERS
        shared: dict[str, Any] = {
            "class_weight": "balanced" if options.balanced else None,
            "scale": scale_for(options, schema),
            "solver": options.solver,
            "n_jobs": (-1 if large else 1) if options.jobs is None else options.jobs,
            "verbose": sys.stderr.isatty(),
        }
        if options.C is not None:
            shared["C"] = options.C
        kind = CompressedDAGSVM if options.compress else DAGSVM
        model = kind(
            class_order=self._order and [c for c in self._order if c in present]
        )
        origin: dict[str, Any] = {
            "caveats": self._table.caveats,
            "schema": schema,
            "split_by": Grouping.of(len(y), groups, time).by,
            "labelled_only": self._table.labelled_only,
        }
        if not options.tune:
            model.set_params(**kernel, **shared)
            return model.fit(X, y, provenance=Provenance(**origin))
        search = {"kernels": [kernel], "folds": options.folds, "rules": ["dagsvm"]}
        metric = "balanced" if options.balanced else "error"
        self.selection = select(
            X, y, groups=groups, time=time, metric=metric, **search, **shared
        )
        provenance = self.selection.provenance._replace(**origin)
        replace(self.selection, provenance=provenance).fit(X, y, estimator=model)
        return model
