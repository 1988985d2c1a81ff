"""Reading a table for a fitted model: by name if both have names, else by position."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from refdag._support.arrays import Labels
from refdag.estimators.fit import Fit
from refdag.io.cells import Layout, read_cells
from refdag.io.columns import (
    Header,
    Row,
    cells_of,
    find_column,
    is_number,
    starts_with_header,
    void_columns,
)
from refdag.io.lines import rows_of
from refdag.io.recipe import LABEL, NUMBER, Column, Recipe, Table, plain_columns
from refdag.io.spellings import class_positions

_Match = tuple[list[int], int | None]
"""The columns of the features, and that of the labels."""


def read_for_model(
    path: Path, fit: Fit, label: str | None, header: bool | None, unlabelled: bool
) -> Table:
    """The rows of a table, with the model's features in its order."""
    names, classes = fit.feature_names, fit.model.classes
    columns = Recipe.of(fit).columns or plain_columns(fit.features, names)
    label_name = next(column.name for column in columns if column.role == LABEL)
    with rows_of(path) as (top, rest):
        first = Header(top[0][1])
        given = find_column(top, label, header) if label else None
        if header is None and names and all(map(first.find, names)):
            header = True
        matches = _by_position(top, columns, given, unlabelled)
        if header is None:
            # A row that is data under any reading is not a header.
            header = all(
                starts_with_header(
                    top,
                    column,
                    label or label_name,
                    list(map(str, classes)),
                    set(range(len(first.cells))) - set(features),
                )
                for features, column in matches
                or [(list(range(len(first.cells))), given)]
            )
        if header and names:
            features, column = [first.only(name) for name in names], given
            if column is None and not unlabelled:
                column = _label_by_name(first, label_name, features, matches)
            if column in features:
                raise ValueError(
                    f"--label names column {column + 1}, which is a feature"
                )
        elif matches:
            features, column = _likeliest(matches, top[bool(header) :], classes)
        else:
            left_out = len(columns) - 1 - fit.features
            raise ValueError(
                f"it has {len(first.cells)} columns; the model needs {fit.features}"
                + f", or {fit.features + left_out} as in training" * bool(left_out)
                + ", and the labels may be one more" * (not unlabelled)
            )
        shown = [cell.strip() for cell in first.cells] if header else None
        layout = Layout(len(first.cells), shown, features, column)
        return Table(
            *read_cells(chain(top[bool(header) :], rest), layout, labelled=False)
        )


def _label_by_name(
    header: Header, name: str | None, features: list[int], matches: list[_Match]
) -> int | None:
    """The column of that name or, if the model knows none, the one in its place."""
    found = header.find(name) if name else [column for _, column in matches]
    return next((k for k in found if k not in features), None)


def _by_position(
    top: list[Row], columns: Sequence[Column], label: int | None, unlabelled: bool
) -> list[_Match]:
    """Each way to read so many columns: as in training, or with only the features."""
    trained = [column.role for column in columns]
    forms = [trained, [role for role in trained if role in (NUMBER, LABEL)]]
    bare = [[role for role in form if role != LABEL] for form in forms]
    forms = bare if unlabelled or label is not None else bare + forms

    # Empty columns are passed over only as far as is needed: first those at the end.
    void, every = void_columns(top), [k for k in range(len(top[0][1])) if k != label]
    filled = [k for k in every if k not in void]
    for places in (every, [k for k in every if k <= max(filled, default=0)], filled):
        if fitting := dict.fromkeys(tuple(f) for f in forms if len(f) == len(places)):
            return [
                (
                    [k for k, role in zip(places, form, strict=True) if role == NUMBER],
                    places[form.index(LABEL)] if LABEL in form else label,
                )
                for form in fitting
            ]
    return []


def _likeliest(matches: list[_Match], rows: list[Row], classes: Labels) -> _Match:
    """The one reading that has numbers as features, and mostly classes as labels."""

    def is_likely(match: _Match) -> bool:
        features, label = match
        labels = [] if label is None else list(filter(None, cells_of(rows, label)))
        if labels and np.mean(class_positions(labels, classes) >= 0) < 1 / 2:
            return False
        return all(all(map(is_number, cells_of(rows, k))) for k in features)

    likely = list(filter(is_likely, matches)) if len(matches) > 1 else matches
    if len(likely) > 1:
        column = next(label for _, label in likely if label is not None) + 1
        raise ValueError(
            f"column {column} could hold the labels, or the table could have the "
            f"column that training left out. Pass --label {column} or --no-label."
        )
    return (likely or matches)[0]
