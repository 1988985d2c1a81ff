"""The inverse of the free rows' system, kept up to date as single rows come and go.

With F the *basis*, a linearly independent set of free rows, and T the other rows of the
working set, the tableau is the symmetric matrix

    M_FF = -H_FF⁻¹,    M_FT = H_FF⁻¹·H_FT,    M_TT = H_TT - H_TF·H_FF⁻¹·H_FT,

with the anchor's entries added so that steps keep Σβ. When a row j of T rises by 1, the
basis stays on the margin by moving -M_Fj, and the gradients of T fall by M_Tj.

Moving a row k into or out of the basis is Beaton's sweep: with p = M_kk, every other
entry loses M_ik·M_kj/p, row and column k are divided by |p|, and M_kk becomes -1/p.
These updates of rank one are stored, and applied many at a time as one matrix product.
"""

import sys

import numpy as np
from scipy.linalg import blas, lapack

from refdag._support.arrays import Floats, batches
from refdag._support.linalg import AT_ONCE
from refdag.fast.solving.cholesky import solve_factored

_STORED = 48  # updates at the least: enough for their product to run at full speed
_ROWS_PER_STORED = 16  # a larger tableau stores more, as a pass over it is dearer
_SOLVE_COST = 20  # of a column by itself, against one of many
_FLOPS_AT_ONCE = 2**34  # about a third of a second, so that Ctrl-C is answered


class Tableau:
    """M for rows in the order [F, anchor, T], where H_FF = L·Lᵀ."""

    def __init__(self, H: Floats, L: Floats) -> None:
        self._H, self._L, n = H, L, len(H)
        self._whole: Floats | None = None  # until it pays, a column is solved for
        # M_ij = scale_i·scale_j·(base_ij - Σ_k U_ki·U_kj/p_k), but for swept diagonals.
        self._scale, self._swept = np.ones(n), np.full(n, np.nan)
        self._U, self._weighted = np.empty((2, max(_STORED, n // _ROWS_PER_STORED), n))
        self._count, self._room = 0, n // _SOLVE_COST
        # A basis too large to invert at once is factorised afresh instead.
        self.most_sweeps = self._room if len(L) > AT_ONCE else sys.maxsize

    def response(self, right: Floats, total: Floats | float) -> Floats:
        """The basis's steps that meet a force and sum to `total`; what T is left."""
        f = len(self._L)
        z = solve_factored(self._L, right[:f])
        left = right[f:] - self._H[f:, :f] @ z
        left[0] = total - z.sum(axis=0)
        return np.concatenate([z, left])

    def column(self, k: int) -> Floats:
        """Column k of M, as a new array."""
        if self._count >= self._room:
            self._apply_updates()
        base = self._base(k) if self._whole is None else self._whole[k]
        column = base - self._weighted[: self._count, k] @ self._U[: self._count]
        column *= self._scale
        column *= self._scale[k]
        if (own := self._swept[k]) == own:
            column[k] = own
        return np.asarray(column)

    def sweep(self, k: int, column: Floats) -> None:
        """Move row k into the basis, or out of it, given its present column."""
        p, update = column[k], self._U[self._count]
        self._swept -= column * column / p
        self._swept[k] = -1 / p
        np.divide(column, self._scale, out=update)
        update[k] = 0
        np.divide(update, p, out=self._weighted[self._count])
        self._scale[k] /= abs(p)
        self._count += 1

    def _base(self, k: int) -> Floats:
        f = len(self._L)
        if k > f:
            return self.response(self._H[k], 1)
        force = np.full(len(self._H), float(k == f))  # it is relative to the anchor's
        force[k] = -1
        return self.response(force, 0)

    def _apply_updates(self) -> None:
        if self._whole is None:
            self._whole = self._first_tableau()
        if self._count:
            U, weighted = self._U[: self._count].T, self._weighted[: self._count].T
            blas.dgemm(-1, U, weighted, 1, self._whole.T, trans_b=1, overwrite_c=1)
        self._count, self._room = 0, len(self._U)

    def _first_tableau(self) -> Floats:
        n, f = len(self._H), len(self._L)
        M = np.empty((n, n))
        if f:
            M[:f, :f] = lapack.dpotri(self._L, lower=1)[0].T  # the upper triangle
        for part in batches(f, f):
            own = M[:f, :f][part]
            own[:, : part.start] = M[: part.start, :f][:, part].T
            own[:, part] = np.triu(own[:, part]) + np.triu(own[:, part], 1).T
        M[:f, :f] *= -1
        M[:f, f] = M[f, :f] = -M[:f, :f].sum(axis=1)
        M[f, f] = -M[f, :f].sum()
        for part in batches(n - f - 1, 2 * f * n, _FLOPS_AT_ONCE):
            M[f + 1 :][part] = self.response(self._H[f + 1 :][part].T, 1).T
        M[: f + 1, f + 1 :] = M[f + 1 :, : f + 1].T
        return M
