"""Reading a table to fit on, and its recipe. Anything ambiguous is an error."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from refdag.io.cells import Layout, read_cells
from refdag.io.columns import (
    cells_of,
    check_names,
    find_column,
    starts_with_header,
    void_columns,
)
from refdag.io.ids import is_named_as_id, numbering_columns
from refdag.io.lines import rows_of
from refdag.io.recipe import ID, IGNORED, LABEL, NUMBER, Column, Recipe, Table


def read_training(
    path: Path,
    label: str | None,
    header: bool | None,
    ignore: Sequence[str],
    keep: Sequence[str],
) -> Table:
    """Columns are given by name or by number from 1. By default the label is last."""
    with rows_of(path) as (top, rest):
        first, void = top[0][1], void_columns(top)
        column = find_column(top, label, header)
        if header is None:
            skipped = {int(name) - 1 for name in ignore if name.isdecimal()}
            header = starts_with_header(top, column, label, skipped=skipped)
        names = [cell.strip() for cell in first] if header else None
        ignored = {find_column(top, name, header, guess=False) for name in ignore}
        kept = {find_column(top, name, header, guess=False) for name in keep}
        if twice := ignored & kept | (ignored | kept) & {column}:
            raise ValueError(
                f"column {min(twice) + 1} is given two roles: label, ignored or kept"
            )
        roles = dict.fromkeys(range(len(first)), NUMBER)
        roles |= dict.fromkeys(void | ignored, IGNORED) | {column: LABEL}
        features = [k for k, role in roles.items() if role == NUMBER]
        if not features:
            raise ValueError(
                "it has no column besides the labels. Remove any title above the "
                "header, and separate columns by commas, tabs or semicolons."
            )
        ids = {
            k
            for k in features
            if names and is_named_as_id(names[k], cells_of(top[1:], k))
        }
        features = _without(features, ids - kept)
        if names:
            check_names(names, features)
        layout = Layout(len(first), names, features, column, sorted(void - ignored))
        X, labels = read_cells(chain(top[bool(header) :], rest), layout, labelled=True)

    ids |= {features[k] for k in numbering_columns(X)}
    left_out = ids - set(_without(features, ids - kept))
    roles |= dict.fromkeys(left_out, ID)
    while len(roles) - 1 in void:  # left by a separator at the end of each line
        roles.popitem()
    return Table(
        X[:, ~np.isin(features, list(left_out))],
        labels,
        Recipe(tuple(Column(names[k] if names else None, r) for k, r in roles.items())),
        notes=tuple(
            f"Left out {layout.describe(k)}, which looks like an id. "
            f"If it is a feature, pass --keep {k + 1}."
            for k in sorted(left_out)
        ),
        caveats=tuple(
            f"{layout.describe(k)} looks like an id, and new rows will have other ids"
            for k in sorted(ids - left_out)
        ),
    )


def _without(features: list[int], ids: set[int]) -> list[int]:
    """The features less the ids, unless nothing else is left."""
    return [k for k in features if k not in ids] or features
