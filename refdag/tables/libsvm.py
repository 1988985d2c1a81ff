"""LIBSVM's text format: `label index:value index:value ...`, with zeros left out."""

import re
from array import array
from pathlib import Path

import numpy as np
from scipy import sparse

from refdag._support.arrays import Labels
from refdag._support.points import dense, extended, squared_norms
from refdag._support.text import as_number
from refdag.tables.cells import positions_among
from refdag.tables.later import Block
from refdag.tables.lines import MAX_COLUMNS, check_width, lines_of
from refdag.tables.schema import Schema
from refdag.tables.training import Training

MAX_INDEX = 100_000_000
"""Several times the width of the largest hashed feature spaces."""

_START = re.compile(r"([^\s;:]+\s+)?(qid:\d+(\s|$)|\d+:[^\s,;:]+(\s+\d+:|$))")
_SAME_ENTRY = 1e-4  # two entries of a kernel matrix, each printed to a few digits


def is_libsvm(path: Path, schema: Schema, features: int, classes: Labels) -> bool:
    """Whether the first line that has more than a label is in this format.

    If none has, whether the lines are labels for a model that was fitted on it.
    """
    alone = set()
    with lines_of(path) as lines:
        for text in (line.partition("#")[0].strip() for line in lines):
            if re.search(r"[\s,;:|]", text):
                return bool(_START.match(text))
            alone.add(text)
    if schema.first_index is None or not alone - {""}:
        return False
    return features > 1 or bool((positions_among(alone - {""}, classes) >= 0).all())


def read_training(path: Path, scale: bool) -> Training:
    """Features count from 1, unless the file uses the index 0."""
    X, labels = _read(path, labelled=True)
    first = int(X.indices.min(initial=1))
    if first == 0 and _is_kernel_matrix(X):
        raise ValueError(
            f"{path} is in LIBSVM's precomputed kernel form, where index 0 numbers the "
            "rows. Fit on the features, or in Python with kernel='precomputed'."
        )
    return Training(_counted_from(first, X), labels, Schema((), first, not scale))


def read_rows(path: Path, schema: Schema, d: int) -> Block:
    """Rows for a model of d features.

    Features that training never saw are 0 in every support vector, so only their
    length can matter. If it does, it becomes one more feature.
    """
    if any(column.categories for column in schema.columns):
        raise ValueError(f"{path} is in LIBSVM's format, which has no categories")
    X, labels = _read(path, labelled=False)
    lowest = int(X.indices.min(initial=1))
    first = lowest if schema.first_index is None else schema.first_index
    if lowest < first:
        raise ValueError(
            f"{path} uses the index 0, but the model's features count from 1"
        )
    X = _counted_from(first, X)
    if X.shape[1] > d and schema.first_index is None:
        raise ValueError(
            f"{path} has {X.shape[1]:,} features, and the model only {d:,}"
        )
    unseen = sparse.csr_array((X.data * (X.indices >= d), X.indices, X.indptr), X.shape)
    lengths = np.sqrt(squared_norms(unseen))
    X.resize(len(labels), d)
    if schema.unseen_features and lengths.any():
        return Block(extended(X, 1, lengths), labels)
    return Block(X, labels)


def _read(path: Path, labelled: bool) -> tuple[sparse.csr_array, Labels]:
    labels, starts, columns, values = [], array("q", [0]), array("q"), array("d")
    with lines_of(path) as lines:
        for number, line in enumerate(lines, start=1):
            if not (fields := line.partition("#")[0].split(maxsplit=MAX_COLUMNS + 2)):
                continue
            labels.append("" if ":" in fields[0] else fields.pop(0))
            if labelled and not labels[-1]:
                raise ValueError(f"row {number}: the label is missing")
            if "," in labels[-1]:
                raise ValueError(
                    f"row {number} has several labels, {labels[-1]!r}, or a decimal "
                    "comma. Each row must belong to one class."
                )
            if fields and re.fullmatch(r"qid:\d+", fields[0]):
                del fields[0]
            check_width(len(fields), number)
            row = dict(_entry(field, number) for field in fields)
            if len(row) < len(fields):
                raise ValueError(f"row {number}: an index occurs twice")
            columns.extend(row)
            values.extend(row.values())
            starts.append(len(values))
    entries = np.array(values), np.array(columns), np.array(starts)
    X = sparse.csr_array(entries, shape=(len(labels), max(columns, default=1) + 1))
    X.sort_indices()
    return X, np.array(labels, dtype=object)


def _entry(field: str, line: int) -> tuple[int, float]:
    index, _, text = field.partition(":")
    value = as_number(text)
    if not index.isdecimal() or value is None:
        raise ValueError(f"row {line}, column {index}: {field!r} is not index:number")
    if float(index) > MAX_INDEX:
        raise ValueError(
            f"row {line}: index {index} is past the limit of {MAX_INDEX:,}"
        )
    return int(index), value


def _counted_from(first: int, X: sparse.csr_array) -> sparse.csr_array:
    shape = X.shape[0], X.shape[1] - first
    return sparse.csr_array((X.data, X.indices - first, X.indptr), shape=shape)


def _is_kernel_matrix(X: sparse.csr_array) -> bool:
    """Whether index 0 gives each row a column, and those columns are symmetric."""
    serials = dense(X[:, :1]).ravel()
    own = np.unique(serials[(serials >= 1) & (serials < X.shape[1])].astype(np.intp))
    if not np.array_equal(own, np.sort(serials)):
        return False
    K = X[:, serials.astype(np.intp)]
    return bool(abs(K - K.T).max() < _SAME_ENTRY * abs(K).max())
