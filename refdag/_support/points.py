"""Arithmetic on rows of features, whether they are stored dense or sparse."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from refdag._support.arrays import CACHE_ENTRIES, Floats, Ints, Points, batches
from refdag._support.validation import check_kernel_values

FAR = 16.0
"""An exponent's terms of this size lose about what the certificate grants: 64·eps."""

UNDERFLOWING = 69.0
"""exp(-69) is 1e-30: too small for its relative error to matter."""

OVERFLOWING = 1e12
"""Terms of this size may leave an exponent wrong by a whole unit."""

FEW_FEATURES = 3
"""With so few, taking all the differences costs about what the product does."""

_LEAST_EXPONENT = -700.0  # exp of it is 1e-304, and of less takes eight times as long
_CANCELLED = 4  # a sum this many times smaller than its terms has lost two bits
_DIAGONAL_BLOCK = 64  # rows: a call then costs about as much as its unused values
_IGNORED_BITS = 16  # of 52, so that a row which was computed again still matches
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio: Fibonacci hashing


def dense(X: Points) -> Floats:
    return X if isinstance(X, np.ndarray) else np.asarray(X.toarray())


def stacked(parts: Sequence[Points]) -> Points:
    """The rows of all the parts."""
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    return sparse.vstack(list(map(sparse.csr_array, parts)), format="csr")


def inner_products(X: Points, Z: Points) -> Floats:
    """⟨x, z⟩ for each pair of rows."""
    if isinstance(X, np.ndarray) or isinstance(Z, np.ndarray):
        return np.asarray(X @ Z.T)
    if X.shape[1] > X.size + Z.size:
        # SciPy's product costs time and memory for every column, used or not.
        used, columns = np.unique(np.append(X.indices, Z.indices), return_inverse=True)
        X, Z = (
            sparse.csr_array((A.data, own, A.indptr), (A.shape[0], len(used) + 1))
            for A, own in zip((X, Z), np.split(columns, [X.size]), strict=True)
        )
    return dense(X @ Z.T)


def squared_norms(X: Points) -> Floats:
    """‖x‖² for each row."""
    if isinstance(X, np.ndarray):
        return np.asarray(np.einsum("ij,ij->i", X, X))
    return np.asarray(X.multiply(X).sum(axis=1))


def extended(X: Points, scale: float, *columns: Floats | float) -> Points:
    """scale·X, with further columns."""
    n, d = X.shape
    out = np.empty((n, d * isinstance(X, np.ndarray) + len(columns)))
    for k, column in enumerate(columns, start=-len(columns)):
        out[:, k] = column
    if not isinstance(X, np.ndarray):
        return sparse.hstack([scale * X, sparse.csr_array(out)], format="csr")
    np.multiply(X, scale, out=out[:, :d])
    return out


@np.errstate(all="ignore")  # an entry that overflows is recomputed
def squared_distances(X: Points, Z: Points, times: float) -> Floats:
    """times·‖x - z‖² for each pair of rows, precise enough to be exponentiated.

    It is one matrix product, of ‖x‖² + ‖z‖² - 2·⟨x, z⟩ about the centre of Z. That sum
    cancels for two points that are near each other and far from the centre, so those
    entries are recomputed from x - z.
    """
    P, Q = X, Z
    if isinstance(X, np.ndarray) and isinstance(Z, np.ndarray):
        if X.shape[1] <= FEW_FEATURES:
            return _from_differences(X, Z, times)
        centre = Z.sum(axis=0) / len(Z)
        P, Q = X - centre, Z - centre
    elif sparse.issparse(X) and sparse.issparse(Z):
        P, Q = _centred_where_common(X, Z)
    p, q = times * squared_norms(P), times * squared_norms(Q)
    out = inner_products(P, -2 * times * Q)
    out += p[:, None]
    out += q
    p, q = np.abs(p), np.abs(q)
    if p.max() < OVERFLOWING and q.max() < OVERFLOWING:
        i, j = np.flatnonzero(p > FAR), np.flatnonzero(q > FAR)
    else:
        i, j = np.arange(len(p)), np.arange(len(q))
    if len(i) and len(j):
        size = p[i, None] + q[j]
        safe = np.minimum(size / _CANCELLED, UNDERFLOWING + size / OVERFLOWING)
        found = np.abs(out if size.shape == out.shape else out[i[:, None], j])
        rows, columns = np.nonzero(~((found >= safe) & (size < np.inf)))
        i, j = i[rows], j[columns]
        out[i, j] = times * _paired_distances(X, Z, i, j)
    if not 2 * (p.max() + q.max()) < -_LEAST_EXPONENT:
        np.maximum(out, _LEAST_EXPONENT, out=out)
    return out


def _centred_where_common(X: sparse.csr_array, Z: sparse.csr_array) -> list[Points]:
    """Both, less Z's mean in the columns that most of its rows use: still sparse."""
    used, place, counts = np.unique(Z.indices, return_inverse=True, return_counts=True)
    common = 2 * counts > Z.shape[0]
    mean = np.bincount(place, Z.data)[common] / Z.shape[0]

    def centre(n: int) -> sparse.csr_array:
        entries = (
            np.tile(mean, n),
            np.tile(used[common], n),
            len(mean) * np.arange(n + 1),
        )
        return sparse.csr_array(entries, shape=(n, Z.shape[1]))

    return [A - centre(A.shape[0]) if common.any() else A for A in (X, Z)]


def _from_differences(X: Floats, Z: Floats, times: float) -> Floats:
    out, columns = np.zeros((len(X), len(Z))), np.ascontiguousarray(Z.T)
    for part in batches(len(X), len(Z), CACHE_ENTRIES):
        for x, z in zip(X[part].T, columns, strict=True):
            differences = x[:, None] - z
            out[part] += np.square(differences, out=differences)
        np.maximum(out[part] * times, _LEAST_EXPONENT, out=out[part])
    return out


def _paired_distances(X: Points, Z: Points, i: Ints, j: Ints) -> Floats:
    """‖X[i] - Z[j]‖², from the differences."""
    if sparse.issparse(X) or sparse.issparse(Z):
        X, Z = sparse.csr_array(X), sparse.csr_array(Z)
    distances = np.empty(len(i))
    for part in batches(len(i), X.size // X.shape[0] + Z.size // Z.shape[0]):
        distances[part] = squared_norms(X[i[part]] - Z[j[part]])
    return distances


def kernel_diagonal(kernel: Callable[[Points, Points], Floats], X: Points) -> Floats:
    """k(x, x) for each row, from small blocks: a kernel takes only whole matrices."""
    parts = batches(X.shape[0], 1, _DIAGONAL_BLOCK)
    with np.errstate(all="ignore"):
        blocks = [kernel(X[part], X[part]).diagonal() for part in parts]
    return check_kernel_values(np.concatenate(blocks))


def row_keys(X: Points) -> NDArray[Any]:
    """Bytes for each row that depend on its values alone. Equal rows share them."""
    if isinstance(X, np.ndarray):
        rows = np.add(X, 0.0, order="C", dtype="<f8")  # -0.0 + 0.0 is 0.0
        return np.ravel(rows.view(f"S{rows.itemsize * rows.shape[1]}"))
    columns = X.indices.astype("<i8")
    keys = [
        columns[start:end].tobytes() + X.data[start:end].tobytes()
        for start, end in zip(X.indptr[:-1], X.indptr[1:], strict=True)
    ]
    return np.array(keys, dtype=object)


def fingerprints(X: Points) -> NDArray[np.uint64]:
    """A 64-bit hash of each row's values. Model files store these, so it cannot change.

    Zeros add nothing, so a dense row and its sparse form agree. docs/format.md has the
    formula.
    """
    if isinstance(X, np.ndarray):
        columns = _column_factors(np.arange(X.shape[1]))
        parts = batches(len(X), X.shape[1], CACHE_ENTRIES)
        return np.concatenate([_value_bits(X[part]) @ columns for part in parts])
    terms = _value_bits(X.data) * _column_factors(X.indices)
    return np.asarray(np.diff(np.append(np.uint64(0), np.cumsum(terms))[X.indptr]))


def _value_bits(values: Floats) -> NDArray[np.uint64]:
    bits = np.add(values, 0.0, dtype=np.float64, order="C").view(np.uint64)
    bits += np.uint64(1 << (_IGNORED_BITS - 1))
    bits >>= np.uint64(_IGNORED_BITS)
    return _mixed(bits)


def _column_factors(columns: Ints) -> NDArray[np.uint64]:
    return _mixed(_mixed(columns.astype(np.uint64) + np.uint64(1))) | np.uint64(1)


def _mixed(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    bits *= _GOLDEN
    bits ^= bits >> np.uint64(32)
    return bits
