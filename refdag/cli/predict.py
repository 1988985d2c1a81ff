"""`refdag predict`."""

import argparse
import csv
import sys
from collections.abc import Iterable, Iterator
from typing import TextIO

import numpy as np

from refdag._support.arrays import Points, batches
from refdag._support.files import replacing
from refdag._support.text import figure, printable
from refdag.bounds import CoverageBound
from refdag.bounds.held_back import guarantee_from
from refdag.cli.inputs import check_output, table_for, with_solver
from refdag.estimators.base import SVM
from refdag.estimators.pairwise import DAGSVM
from refdag.io.model_file import load
from refdag.recipes.cells import as_number, positions_among

_STEPS_AT_ONCE = 2**18  # about 50 MB of text objects


def run(options: argparse.Namespace) -> None:
    if options.output:
        check_output(options.output, options.data, options.model)
    model = with_solver(load(options.model), options.solver)
    if options.explain and not isinstance(model, DAGSVM):
        raise ValueError(
            f"--explain needs a DAGSVM, and this is a {type(model).__name__}"
        )
    bound = None if options.coverage is None else _bound_at(options.coverage, model)
    table, fit = table_for(model.fit_, options.data, options)
    model = model.from_fit(fit)
    chosen = model.fit_.evaluator.classes(table.X, model.fit_.rule, None)

    cells = np.array(
        [spreadsheet_text(str(label)) for label in model.classes_], dtype=object
    )
    margins = model.margins(table.X) if options.margin or bound else np.empty(0)
    answered = margins > bound.threshold if bound else np.full(len(chosen), True)
    columns: dict[str, Iterable[str]] = {
        "prediction": np.where(answered, cells[chosen], "")
    }
    if options.margin:
        columns["margin"] = map("{:.4g}".format, margins)
    if options.explain and isinstance(model, DAGSVM):
        columns["path"] = _explanations(model, table.X)
    carried: dict[str, Iterable[str]] = {}
    for name, texts in table.carried:
        while (name := spreadsheet_text(name)) in carried.keys() | columns.keys():
            name += " (input)"
        carried[name] = map(spreadsheet_text, texts)
    columns = carried | columns
    if options.output:
        with (
            replacing(options.output) as draft,
            draft.open("w", encoding="utf-8", newline="") as file,
        ):
            _write(
                file, columns, "\t" if options.output.suffix.lower() == ".tsv" else ","
            )
    else:
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(encoding="utf-8")
        _write(sys.stdout, columns, ",")

    messages = sys.stdout if options.output else sys.stderr
    for note in table.notes:
        print(printable(note), file=messages)
    if bound:
        print(
            f"Left {np.sum(~answered):,} of {len(chosen):,} predictions empty, as "
            f"their margins are not above {figure(bound.threshold)}. {bound.sentence}",
            file=messages,
        )
    given = (np.array(table.labels or "", dtype=object) != "") & answered
    if table.labels and given.any():
        truth = positions_among(table.labels, model.classes_)
        wrong, n = int(np.sum((truth != chosen) & given)), int(given.sum())
        print(
            f"Error: {wrong / n:.2%} ({wrong:,} of {n:,} labelled rows)", file=messages
        )
        hashes = fit.fingerprints(table.X)[given]
        if seen := np.isin(hashes, fit.record.fingerprints).sum():
            fault = "equal a training row, and so may flatter the model"
            print(f"{seen:,} of those {fault}", file=messages)
        if len(unknown := np.flatnonzero(given & (truth < 0))):
            example = printable(table.labels[unknown[0]])
            fault = f"have a label that the model lacks, such as '{example}'"
            print(f"{len(unknown):,} of those {fault}", file=messages)
    if options.output:
        print(f"Wrote {len(chosen):,} predictions to {options.output}")


def _bound_at(coverage: float, model: SVM) -> CoverageBound:
    counts = model.fit_.guarantee
    if not counts or not (available := guarantee_from(counts, model).by_coverage):
        raise ValueError(
            "this model has no bound for any coverage: fit it again with --guarantee. "
            "--margin shows how sure any model is."
        )
    if coverage not in available:
        raise ValueError(
            f"--coverage must be one of {', '.join(map(str, available))}, "
            f"not {coverage:g}"
        )
    return available[coverage]


def spreadsheet_text(text: str) -> str:
    """With an apostrophe in front, if a spreadsheet would run it as a formula."""
    is_formula = len(text) > 1 and text[0] in "=+-@\t\r" and as_number(text) is None
    return f"'{text}" if is_formula else text


def _write(file: TextIO, columns: dict[str, Iterable[str]], separator: str) -> None:
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))


def _explanations(model: DAGSVM, X: Points) -> Iterator[str]:
    """Each row's tests, as "winner beats loser (output)"."""
    for part in batches(X.shape[0], len(model.classes_), _STEPS_AT_ONCE):
        path = model.decision_path(X[part])
        winners = np.where(path.struck == path.first, path.last, path.first)
        for row in zip(
            winners.tolist(),
            path.struck.tolist(),
            np.abs(path.value).tolist(),
            strict=True,
        ):
            steps = (
                f"{won} beats {lost} ({by:.3g})"
                for won, lost, by in zip(*row, strict=True)
            )
            yield spreadsheet_text(" > ".join(steps))
