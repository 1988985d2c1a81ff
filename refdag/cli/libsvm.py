"""LIBSVM's text format: `label index:value index:value ...`, with zeros left out."""

import re
from array import array
from pathlib import Path

import numpy as np
from scipy import sparse

from refdag.cli.columns import as_number
from refdag.cli.tables import Table, opened
from refdag.model.model import Model, Source

MAX_INDEX = 100_000_000

_LINE = re.compile(r"([^\s,;:]+\s+)?(qid:\d+\s+)?\d+:[^\s,;]+(\s+\d+:\S*)*")


def is_libsvm(path: Path) -> bool:
    """Whether the first line that has more than a label is in this format."""
    with opened(path) as file:
        lines = (line.partition("#")[0].strip() for line in file)
        first = next((line for line in lines if re.search(r"[\s,;:|]", line)), "")
        return bool(_LINE.fullmatch(first))


def read_libsvm(path: Path, model: Model | None = None) -> Table:
    """The rows as a sparse matrix. If they are for a model, at least as wide as it.

    Features count from 1, unless this file or the model's uses the index 0.
    """
    labels, starts, columns, values = [], array("q", [0]), array("q"), array("d")
    with opened(path) as file:
        for number, line in enumerate(file, start=1):
            if not (fields := line.partition("#")[0].split()):
                continue
            labels.append("" if ":" in fields[0] else fields.pop(0))
            if model is None and not labels[-1]:
                raise ValueError(f"row {number}: the label is missing")
            row = dict(_entry(field, number) for field in fields)
            if len(row) < len(fields):
                raise ValueError(f"row {number}: an index occurs twice")
            columns.extend(row)
            values.extend(row.values())
            starts.append(len(values))
        indices = np.array(columns, dtype=np.int64)
        first = int(indices.min(initial=1))
        if model and model.source and model.source.first_index is not None:
            if first < model.source.first_index:
                raise ValueError(
                    "it uses the index 0, but the model's features count from 1"
                )
            first = model.source.first_index
    width = max(int(indices.max(initial=0)) + 1 - first, model.features if model else 1)
    entries = np.array(values), indices - first, np.array(starts)
    X = sparse.csr_array(entries, shape=(len(labels), width))
    return Table(X, labels, source=Source(first_index=first))


def _entry(field: str, line: int) -> tuple[int, float]:
    index, _, text = field.partition(":")
    value = as_number(text)
    if not index.isdecimal() or value is None:
        raise ValueError(f"row {line}, column {index}: {field!r} is not index:number")
    if int(index) > MAX_INDEX:
        raise ValueError(
            f"row {line}: index {index} is past the limit of {MAX_INDEX:,}"
        )
    return int(index), value
