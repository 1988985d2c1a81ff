"""Names for the array types that the package passes around, and helpers for arrays."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, TypeVar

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

Array = TypeVar("Array")

ALL = slice(None)
EPS = float(np.finfo(np.float64).eps)

BLOCK_ENTRIES = 2**20
"""Entries of a temporary array that BLAS fills: enough for it to run at full speed."""

CACHE_ENTRIES = 2**16
"""Entries of one that is passed over several times: it stays in a core's own cache."""


def batches(count: int, width: int, entries: int = BLOCK_ENTRIES) -> Iterator[slice]:
    """Cut `count` rows of `width` entries into slices of about `entries` entries."""
    step = max(1, entries // max(1, width))
    return (slice(start, start + step) for start in range(0, count, step))


def in_parts(function: Callable[[Points], Labels], X: Points, width: int) -> Labels:
    """`function` of the rows of X, a few at a time: it needs `width` entries a row."""
    if X.shape[0] * width <= BLOCK_ENTRIES:
        return function(X)
    return np.concatenate([function(X[part]) for part in batches(X.shape[0], width)])


def times(matrices: Floats, vectors: Floats) -> Floats:
    """Each matrix of a stack times its own vector."""
    return np.asarray(np.matmul(matrices, vectors[..., None])[..., 0])


def freeze(array: Array) -> Array:
    """The same object, made read-only if it is a NumPy array."""
    if isinstance(array, np.ndarray):
        array.setflags(write=False)
    return array


def power(base: Floats, degree: int) -> Floats:
    """base^degree in place, by repeated squaring: many times faster than `np.power`."""
    if degree < 2:
        return base if degree else np.ones_like(base)
    if degree % 2 == 0:
        return power(np.square(base, out=base), degree // 2)
    return np.multiply(base, power(base * base, degree // 2), out=base)


def exp(exponent: Floats) -> Floats:
    """e^exponent in place. In float64, NumPy takes powers of 2 much faster."""
    if exponent.dtype != np.float64:
        return np.exp(exponent, out=exponent)
    exponent *= np.log2(np.e)
    return np.exp2(exponent, out=exponent)
