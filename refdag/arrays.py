"""Names for the array types that the package passes around, and two helpers."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Labels: TypeAlias = NDArray[Any]
Index: TypeAlias = Ints | slice
Points: TypeAlias = Floats | csr_array
"""One point a row. Sparse only where the dense form would be wastefully large."""

ALL = slice(None)
EPS = float(np.finfo(np.float64).eps)

BLOCK_ENTRIES = 2**20
"""Entries of a temporary array: large enough for BLAS, small enough for the cache."""


def batches(count: int, width: int, entries: int = BLOCK_ENTRIES) -> Iterator[slice]:
    """Cut `count` rows of `width` entries into slices of about `entries` entries."""
    step = max(1, entries // max(1, width))
    return (slice(start, start + step) for start in range(0, count, step))


def freeze(*arrays: object) -> None:
    """Make each NumPy array among `arrays` read-only."""
    for array in arrays:
        if isinstance(array, np.ndarray):
            array.setflags(write=False)
