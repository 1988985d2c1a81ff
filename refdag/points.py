"""Arithmetic on rows of features, whether they are stored dense or sparse."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from refdag.arrays import Floats, Points, batches


def dense(X: Points) -> Floats:
    return X if isinstance(X, np.ndarray) else np.asarray(X.toarray())


def stacked(parts: Sequence[Points]) -> Points:
    """The rows of all the parts."""
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    return sparse.vstack(list(map(sparse.csr_array, parts)), format="csr")


def inner_products(X: Points, Z: Points) -> Floats:
    """⟨x, z⟩ for each pair of rows."""
    return dense(X @ Z.T)


def squared_norms(X: Points) -> Floats:
    """‖x‖² for each row."""
    if isinstance(X, np.ndarray):
        return np.asarray(np.einsum("ij,ij->i", X, X))
    return np.asarray(X.multiply(X).sum(axis=1))


def squared_distances(X: Points, Z: Points) -> Floats:
    """‖x - z‖² for each pair of rows, from the differences, so that nothing cancels."""
    from scipy.spatial.distance import cdist  # slow to import, and seldom needed

    if not sparse.issparse(X) and not sparse.issparse(Z):
        return np.asarray(cdist(X, Z, "sqeuclidean"))
    X, Z = sparse.csr_array(X), sparse.csr_array(Z)
    i, j = np.divmod(np.arange(X.shape[0] * Z.shape[0]), Z.shape[0])
    width = X.nnz // X.shape[0] + Z.nnz // Z.shape[0]
    parts = [squared_norms(X[i[p]] - Z[j[p]]) for p in batches(len(i), width)]
    return np.concatenate(parts).reshape(X.shape[0], Z.shape[0])


def row_keys(X: Points) -> list[bytes]:
    """A key for each row that depends on its values alone. Equal rows share one."""
    if isinstance(X, np.ndarray):
        rows = np.add(X, 0.0, order="C", dtype="<f8")  # -0.0 + 0.0 is 0.0
        return list(rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel().tolist())
    columns = X.indices.astype("<i8")
    return [
        columns[start:end].tobytes() + X.data[start:end].tobytes()
        for start, end in zip(X.indptr[:-1], X.indptr[1:], strict=True)
    ]
