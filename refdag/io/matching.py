"""Reading a table for a fitted model: by name if both have names, else by position."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from refdag._support.arrays import Labels
from refdag.io.cells import Layout, Table, read_cells
from refdag.io.columns import (
    Row,
    cells_of,
    find_column,
    starts_with_header,
    void_columns,
)
from refdag.io.rows import rows_of
from refdag.recipes.cells import is_gap, is_word, positions_among
from refdag.recipes.names import Header
from refdag.recipes.recipe import FEATURES, GROUP, ID, LABEL, NUMBER, Column, Recipe


class _Match(NamedTuple):
    """The columns of the features, of the labels, of the ids and of any groups."""

    features: list[int]
    label: int | None
    ids: list[int]
    groups: list[int]


def read_rows(
    path: Path,
    recipe: Recipe,
    classes: Labels,
    label: str | None,
    header: bool | None,
    unlabelled: bool = False,
    with_ids: bool = False,
    carry: Sequence[str] = (),
    group: str | None = None,
) -> Table:
    """The rows of a table as the model's features, and any columns to carry."""
    names = [column.name for column in recipe.sources.values() if column.name]
    label_name = next(c.name for c in recipe.columns if c.role == LABEL)
    with rows_of(path) as (top, rest, decimal_comma):
        first = Header(top[0][1])
        width = len(first.cells)
        given = find_column(top, label, header) if label else None
        if header is None and names and all(map(first.find, names)):
            header = True
        matches = _by_position(top, recipe.columns, given, unlabelled)
        if header is None:
            known, every = list(map(str, classes)), set(range(width))
            # A row that is data under any reading is not a header.
            header = not any(
                _is_known(first.cells, m, recipe) for m in matches
            ) and all(
                starts_with_header(
                    top, m.label, label or label_name, known, every - {*m.features}
                )
                for m in matches or [_Match([*every], given, [], [])]
            )
        if header and names:
            match = _by_name(first, recipe, matches, given, unlabelled)
        elif matches:
            match = _likeliest(matches, top[bool(header) :], recipe, classes)
        else:
            needed, trained = len(recipe.sources), len(recipe.columns) - 1
            raise ValueError(
                f"it has {width} columns; the model needs {needed}"
                + f", or {trained} as in training" * (trained > needed)
                + ", and the labels may be one more" * (not unlabelled)
            )
        if with_ids and not match.ids:
            raise ValueError(
                "it has no column that fit took for an id: use --carry NAME"
            )
        carried = match.ids * with_ids + [find_column(top, c, header) for c in carry]
        grouped = [find_column(top, group, header)] if group else match.groups
        verbatim = [k for k in (*carried, *grouped, match.label) if k is not None]
        layout = Layout(width, decimal_comma, match.features, verbatim)
        cells, texts, _ = read_cells(chain(top[bool(header) :], rest), layout)
        X, notes = recipe.applied(cells)

    labels = None
    if match.label is not None:
        gaps = set(filter(is_gap, set(texts[match.label]))) - set(map(str, classes))
        labels = ["" if text in gaps else text for text in texts[match.label]]
    titles = [cell.strip() * bool(header) for cell in first.cells]
    kept = [(titles[k] or f"column {k + 1}", texts[k]) for k in dict.fromkeys(carried)]
    return Table(X, labels, tuple(notes), kept, texts[grouped[0]] if grouped else None)


def _is_known(cells: list[str], match: _Match, recipe: Recipe) -> bool:
    """Whether a row has categories, and all of them are the model's."""
    known = [
        positions_among([cells[k].strip()], column.categories)[0] >= 0
        for k, column in zip(match.features, recipe.sources.values(), strict=True)
        if column.categories
    ]
    return bool(known) and all(known)


def _by_name(
    header: Header,
    recipe: Recipe,
    matches: list[_Match],
    label: int | None,
    unlabelled: bool,
) -> _Match:
    """If the model's labels had no name, they are found by their place."""
    features = [header.only(column.name or "") for column in recipe.sources.values()]
    if label in features:
        raise ValueError(f"--label names column {label + 1}, which is a feature")
    if label is None and not unlabelled:
        name = next(c.name for c in recipe.columns if c.role == LABEL)
        found = header.find(name) if name else [match.label for match in matches]
        label = next((k for k in found if k not in features), None)

    def having(*roles: str) -> list[int]:
        names = (c.name or "" for c in recipe.columns if c.role in roles)
        return [k for name in names for k in header.find(name)[:1]]

    return _Match(features, label, having(ID, GROUP), having(GROUP))


def _by_position(
    top: list[Row], columns: Sequence[Column], label: int | None, unlabelled: bool
) -> list[_Match]:
    """Each way to read so many columns: as in training, or with only the features."""
    trained = [column.role for column in columns]
    forms = [trained, [role for role in trained if role in (*FEATURES, LABEL)]]
    bare = [[role for role in form if role != LABEL] for form in forms]
    forms = bare if unlabelled or label is not None else bare + forms

    # Empty columns are passed over only as far as is needed: first those at the end.
    void, every = void_columns(top), [k for k in range(len(top[0][1])) if k != label]
    filled = [k for k in every if k not in void]
    last = max(filled, default=0)
    for places in (every, [k for k in every if k <= last], filled):
        if fitting := dict.fromkeys(tuple(f) for f in forms if len(f) == len(places)):
            return [
                _Match(
                    [k for k, r in zip(places, form, strict=True) if r in FEATURES],
                    places[form.index(LABEL)] if LABEL in form else label,
                    [k for k, r in zip(places, form, strict=True) if r in (ID, GROUP)],
                    [k for k, r in zip(places, form, strict=True) if r == GROUP],
                )
                for form in fitting
            ]
    return []


def _likeliest(
    matches: list[_Match], rows: list[Row], recipe: Recipe, classes: Labels
) -> _Match:
    """The one reading with numbers where they belong, and mostly classes as labels."""

    def is_likely(match: _Match) -> bool:
        features, label = match[:2]
        labels = [] if label is None else list(filter(None, cells_of(rows, label)))
        if labels and np.mean(positions_among(labels, classes) >= 0) < 1 / 2:
            return False
        roles = zip(features, recipe.sources.values(), strict=True)
        numbers = (cells_of(rows, k) for k, c in roles if c.role == NUMBER)
        return not any(map(is_word, chain.from_iterable(numbers)))

    likely = list(filter(is_likely, matches)) if len(matches) > 1 else matches
    if len(likely) > 1:
        column = next(m.label for m in likely if m.label is not None) + 1
        raise ValueError(
            f"column {column} could hold the labels, or the table could have the "
            f"column that training left out. Pass --label {column} or --no-label."
        )
    return (likely or matches)[0]
