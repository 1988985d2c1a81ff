"""A data frame read by a model's recipe, as the commands read a file."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np

from refdag._support.arrays import Floats, Ints
from refdag.recipes.cells import Cells, parsed
from refdag.recipes.names import Header
from refdag.recipes.recipe import FEATURES, LABEL, Recipe


def features_of(frame: Any, recipe: Recipe) -> Floats:
    """Columns are matched by name if both have names, and else by position."""
    labels, words = list(frame.columns), dict[str, int]()
    numbers, codes = [], []
    for k in _places(labels, recipe):
        column = frame.iloc[:, k] if hasattr(frame, "iloc") else frame[labels[k]]
        values = np.asarray(column)
        if values.dtype.kind in "iuf" and not np.isinf(values).any():
            own: tuple[Floats, Ints] = (
                values.astype(np.float64),
                np.full(len(values), -1),
            )
        else:
            own = parsed(["" if v is None else str(v) for v in values.tolist()], words)
        numbers.append(own[0])
        codes.append(own[1])
    matrices = np.column_stack(numbers), np.column_stack(codes)
    X, notes = recipe.applied(Cells(*matrices, list(words), np.arange(len(codes[0]))))
    for note in notes:
        warnings.warn(note, stacklevel=4)
    return X


def _places(labels: list[Any], recipe: Recipe) -> list[int]:
    names = [column.name for column in recipe.sources.values() if column.name]
    if names and not all(isinstance(label, Integral) for label in labels):
        return list(map(Header(list(map(str, labels))).only, names))
    roles = [column.role for column in recipe.columns]
    forms = [r for r in roles if r in FEATURES], [r for r in roles if r != LABEL], roles
    for form in forms:
        if len(form) == len(labels):
            return [k for k, role in enumerate(form) if role in FEATURES]
    raise ValueError(
        f"X has {len(labels)} columns, which are matched by position. The model needs "
        f"{len(forms[0])}, or all the {len(roles)} of its training table."
    )
