"""A later table, from a file or a data frame, as a fitted model's features."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from refdag._support.arrays import Floats, Labels, Points
from refdag._support.frames import column_labels, columns_of
from refdag.tables.cells import MISSING, Table, is_word
from refdag.tables.matching import find_column, is_header, match_names, matches
from refdag.tables.rows import Layout, Row, rows_of
from refdag.tables.schema import FEATURES, GROUP, ID, LABEL, NUMBER, Encoder, Schema


class Block(NamedTuple):
    """Some rows of a file."""

    X: Points
    labels: Labels
    """As written. An empty one is unknown."""
    groups: Labels | None = None
    carried: Sequence[tuple[str, Labels]] = ()
    """Columns to be written out again, with their names."""


def features_of(frame: Any, schema: Schema, classes: Labels) -> Floats:
    """The frame's features. What it lacked is reported in warnings."""
    table = Table(columns_of(frame), np.arange(len(frame)), schema.missing or MISSING)
    match = matches(schema, list(map(str, column_labels(frame))), table, classes)[0]
    encoder = Encoder(schema)
    X = encoder(table.select(match.having(*FEATURES)))
    for note in encoder.notes():
        warnings.warn(note, stacklevel=4)
    return X


def read_blocks(
    path: Path, encoder: Encoder, classes: Labels, layout: Layout
) -> Iterator[Block]:
    schema, class_names = encoder.schema, set(map(str, classes))
    names = [column.name for column in schema.sources.values()]
    categorical = {
        column.name or str(k + 1)
        for k, column in enumerate(schema.columns)
        if column.role != NUMBER
    }
    with rows_of(path, categorical, names[0] if len(names) == 1 else None) as rows:
        first, header = rows.top[0][1], layout.header
        label = find_column(first, layout.label, header) if layout.label else None
        if header is None:
            header = _has_header(rows.top, schema, label, class_names)
        layout = layout._replace(missing=layout.missing or schema.missing)
        if rows.separator == schema.separator:
            rows.usual_decimal = schema.decimal
        table = rows.table(rows.top[header:], layout)

        others = [k for k in range(rows.width) if k != label]
        titles = [first[k] for k in others] if header else None
        if titles and label in match_names(schema, first).having(*FEATURES):
            raise ValueError(f"--label names {layout.label!r}, which is a feature")
        is_settled = bool(layout.no_label) or label is not None
        match, *rivals = matches(
            schema, titles, table.select(others), classes, is_settled
        )
        if rivals:
            column = rivals[0].having(LABEL)[0] + 1
            raise ValueError(
                f"column {column} could hold the labels, or the table could have the "
                f"column that training left out. Pass --label {column} or --no-label."
            )

        def having(*roles: str) -> list[int]:
            return [others[k] for k in match.having(*roles)]

        features, carried = having(*FEATURES), having(ID, GROUP) if layout.ids else []
        if layout.ids and not carried:
            raise ValueError("it has no column that fit took for an id: use --carry")
        carried += [find_column(first, name, header) for name in layout.carry or ()]
        groups = [find_column(first, layout.group, header)] if layout.group else []
        groups = groups or having(GROUP)
        labels = [] if is_settled else having(LABEL)
        labels = labels if label is None else [label]
        titles = [cell.strip() if header else "" for cell in first]
        needed = max(features + carried + groups + labels) + 1
        # A class may be named as a missing value is.
        unknown = set(table.missing) - set(map(str.casefold, class_names))
        for block in rows.blocks(header, layout, needed, encoder.width):
            texts = np.full(len(block.lines), "", dtype=object)
            if labels:
                texts = replace(block, missing=list(unknown)).texts(labels[0])
            yield Block(
                encoder(block.select(features)),
                texts,
                block.texts(groups[0]) if groups else None,
                [
                    (titles[k] or f"column {k + 1}", block.texts(k, verbatim=True))
                    for k in dict.fromkeys(carried)
                ],
            )


def _has_header(
    top: list[Row], schema: Schema, label: int | None, classes: set[str]
) -> bool:
    """The model knows the names, the categories and the columns that hold anything."""
    first, columns = top[0][1], schema.columns
    found = match_names(schema, first).places
    if schema.sources.keys() <= found.keys() and (
        len(found) == len(columns) or any(is_word(first[k]) for k in found.values())
    ):
        return True
    roles = [column.role for column in columns]
    if len(first) < len(roles):
        roles.remove(LABEL)
    skipped = [k for k, role in enumerate(roles) if role not in (*FEATURES, LABEL)]
    if len(first) < len(roles):
        skipped = []
    if label is None:
        label = roles.index(LABEL) if LABEL in roles else -1
    known = classes.union(*(column.categories for column in columns))
    return is_header(top, label, skipped, known)
