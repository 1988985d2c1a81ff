"""`refdag predict`."""

import argparse
import csv
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from refdag._support.arrays import Bools, Ints, Points, batches
from refdag._support.files import replacing
from refdag._support.text import as_number, figure, printable
from refdag.bounds import CoverageBound
from refdag.bounds.held_back import guarantee_from
from refdag.cli.inputs import LaterFile, check_output, taking, with_solver
from refdag.estimators.base import SVM
from refdag.estimators.pairwise import DAGSVM
from refdag.storage.model_file import load
from refdag.tables.cells import positions_among
from refdag.tables.later import Block
from refdag.tables.lines import opener, plain_name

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
    file, score = LaterFile.of(options.data, options, model.fit_), _Score()
    labels = np.array([spreadsheet_text(str(c)) for c in model.classes_], dtype=object)
    with _csv_writer(options.output) as writer:
        for block in file:
            model = taking(block.X, model)
            chosen = model.fit_.evaluator.classes(block.X, model.fit_.rule, None)
            margins = model.margins(block.X) if options.margin or bound else np.empty(0)
            answered = margins > bound.threshold if bound else chosen >= 0
            columns: dict[str, Iterable[str]] = {
                "prediction": np.where(answered, labels[chosen], "")
            }
            if options.margin:
                columns["margin"] = map("{:.4g}".format, margins)
            if options.explain and isinstance(model, DAGSVM):
                columns["path"] = _explanations(model, block.X)
            columns = _with_carried(block, columns)
            if not score.rows:
                writer.writerow(columns)
            writer.writerows(zip(*columns.values(), strict=True))
            score.add(model, block, chosen, answered)

    said = file.notes()
    if bound:
        said.append(
            f"Left {score.unanswered:,} of {score.rows:,} predictions empty, as their "
            f"margins are not above {figure(bound.threshold)}. {bound.sentence}"
        )
    said += score.sentences()
    if options.output:
        said.append(f"Wrote {score.rows:,} predictions to {options.output}")
    for line in said:
        print(printable(line), file=sys.stdout if options.output else sys.stderr)


class _Score:
    """Counts over all the blocks of rows."""

    def __init__(self) -> None:
        self.rows = self.unanswered = self._labelled = self._wrong = self._seen = 0
        self._unknown = Counter[str]()

    def add(self, model: SVM, block: Block, chosen: Ints, answered: Bools) -> None:
        self.rows += len(chosen)
        self.unanswered += int(np.sum(~answered))
        if not len(rows := np.flatnonzero((block.labels != "") & answered)):
            return
        truth = positions_among(block.labels[rows], model.classes_)
        self._labelled += len(rows)
        self._wrong += int(np.sum(truth != chosen[rows]))
        self._unknown.update(block.labels[rows[truth < 0]])
        trained, own = model.fit_.record.fingerprints, model.fit_.fingerprints(block.X)
        nearest = trained.take(np.searchsorted(trained, own[rows]), mode="clip")
        self._seen += int(np.sum(nearest == own[rows]))

    def sentences(self) -> list[str]:
        wrong, n = self._wrong, self._labelled
        if not n:
            return []
        said = [f"Error: {wrong / n:.2%} ({wrong:,} of {n:,} labelled rows)"]
        if self._seen:
            said.append(
                f"{self._seen:,} of those equal a training row, "
                "and so may flatter the model"
            )
        if self._unknown:
            said.append(
                f"{self._unknown.total():,} of those have a label that the model "
                f"lacks, such as '{next(iter(self._unknown))}'"
            )
        return said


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


def _with_carried(
    block: Block, columns: dict[str, Iterable[str]]
) -> dict[str, Iterable[str]]:
    carried: dict[str, Iterable[str]] = {}
    for name, texts in block.carried:
        while (name := spreadsheet_text(name)) in carried.keys() | columns.keys():
            name += " (input)"
        carried[name] = map(spreadsheet_text, texts)
    return carried | columns


@contextmanager
def _csv_writer(path: Path | None) -> Iterator[Any]:
    """To a file, compressed if its name says so, or else to standard output."""

    def writer(file: Any, separator: str) -> Any:
        # The csv module quotes a carriage return only if its lines end with one.
        lines = SimpleNamespace(write=lambda line: file.write(line[:-2] + "\n"))
        return csv.writer(lines, delimiter=separator, lineterminator="\r\n")

    if path is None:
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(encoding="utf-8")
        yield writer(sys.stdout, ",")
        return
    with (
        replacing(path) as draft,
        opener(path)(draft, "wt", encoding="utf-8", newline="") as file,
    ):
        yield writer(file, "\t" if plain_name(path).suffix.lower() == ".tsv" else ",")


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
