"""A guess for problems whose kernel matrix has low rank.

Pairwise steps crawl on these, because most directions are flat. But with K ≈ V·Vᵀ for
a V of few columns, CVXOPT can take all the rows at once, in linear time.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from refdag._support.arrays import BLOCK_ENTRIES, EPS, Floats, Ints
from refdag.fast.solving.cholesky import cholesky, forward, solve_factored
from refdag.fast.solving.gram import Gram
from refdag.fast.solving.interior import BoxQP, interior_point
from refdag.fast.solving.subproblem import Box

_MAX_RANK = 400  # past this an iteration, n·rank², costs more than SMO would
_MAX_ENTRIES = 32 * BLOCK_ENTRIES  # of V: about the memory of the kernel caches
_SAMPLE = 512  # rows to choose the pivots among; it must exceed the rank
_PASSES = 4  # each adds the rows that V fits worst
_OUTPUT_ERROR = 1e-4  # that the part of K which V leaves out may cause
_PRECISION = 1e-11  # of CVXOPT's gap, which must tell the bounds of very many rows
_TINY = 1e-6  # a diagonal below this share of its row's K_ii is not divided by


def low_rank_factor(gram: Gram, C: float) -> Floats | None:
    """A V of few columns with K ≈ V·Vᵀ, by Nyström's method, if the rank is low."""
    n, diagonal = len(gram), gram.diagonal
    enough = max(_OUTPUT_ERROR / (C * np.sqrt(n)), 64 * EPS * diagonal.max())
    rows: Ints = np.unique(np.arange(_SAMPLE) * n // _SAMPLE)
    for _ in range(_PASSES):
        L, pivots, rank, _ = lapack.dpstrf(gram.block(rows, rows), tol=enough, lower=1)
        if not 0 < rank <= min(_MAX_RANK, n // 3, _MAX_ENTRIES // n):
            return None
        rows = rows[pivots[:rank] - 1]
        V = forward(L[:rank, :rank], gram.block(rows)).T
        left_out = diagonal - np.einsum("ij,ij->i", V, V)
        if left_out.max() < 16 * enough:
            break
        rows = np.union1d(rows, np.argsort(-left_out)[: _SAMPLE // 2])
    return V


def solve_low_rank(V: Floats, y: Floats, box: Box) -> Floats:
    """A feasible β near the optimum for K = V·Vᵀ. Every C must be finite."""
    rows = np.flatnonzero(box.lower < box.upper)
    part, V = box[rows], V[rows]
    V -= V.mean(axis=0)  # Σβ = 0, so the origin is ours to choose
    P = _LowRankHessian(V, np.einsum("ij,ij->i", V, V))
    ones = np.ones((1, len(rows)))
    qp = BoxQP(P, -y[None, rows], part.lower[None], part.upper[None], ones, np.zeros(1))
    beta = np.zeros(len(y))
    beta[rows] = interior_point(
        qp, float(np.mean(part.upper - part.lower)), _PRECISION
    )[0]
    return box.balanced(beta, 0.0)


@dataclass(frozen=True)
class _LowRankHessian:
    """P = V·Vᵀ, for one problem."""

    V: Floats
    diagonal: Floats

    def times(self, x: Floats) -> Floats:
        return (x @ self.V) @ self.V.T

    def inverse(self, d: Floats) -> Callable[[Floats], Floats]:
        # To solve (V·Vᵀ + D)·x = b, let w = Vᵀx, so that x = (b - V·w)/d. That division
        # would ruin the few rows T whose d is tiny, so they stay as unknowns. With R
        # the other rows, A = I + V_Rᵀ·D_R⁻¹·V_R and t = V_Rᵀ·D_R⁻¹·b_R,
        #
        #     (D_T + V_T·A⁻¹·V_Tᵀ)·x_T = b_T - V_T·A⁻¹·t,    w = A⁻¹·(t + V_Tᵀ·x_T).
        V, rank = self.V, self.V.shape[1]
        T = np.flatnonzero(d[0] < _TINY * self.diagonal)
        T = T[np.argsort(d[0, T])[: 2 * rank + 2]]
        reciprocal = 1 / d[0]
        reciprocal[T] = 0
        scaled = V * np.sqrt(reciprocal)[:, None]
        A = scaled.T @ scaled
        LA = cholesky(A, A.diagonal().copy(), 1.0)
        B = forward(LA, V[T].T)
        S = B.T @ B
        LS = cholesky(S, S.diagonal().copy(), d[0, T])

        def solve(b: Floats) -> Floats:
            t = (b[0] * reciprocal) @ V
            x_T = solve_factored(LS, b[0, T] - forward(LA, t) @ B)
            x = (b - V @ solve_factored(LA, t + x_T @ V[T])) * reciprocal
            x[0, T] = x_T
            return np.asarray(x)

        return solve
