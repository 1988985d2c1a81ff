"""Linear algebra on a subproblem's rows, laid out as [anchor, head, tail].

A step Δ must keep Σβ, so the anchor's step is minus the sum of the others. Substituting
that moves the origin of feature space to the anchor, row 0. With r the residual,
the objective changes by ½·ΔᵀHΔ - gᵀΔ, where

    H_ij = K_ij - K_i0 - K_0j + K_00,    g_i = r_i - r_0.

Rows of the head F are taken to be free, so they can be minimised out. With
H_FF = L·Lᵀ, B = L⁻¹·H_FT and u = L⁻¹·g_F, a step Δ_T of the tail is best met by

    Δ_F = L⁻ᵀ·(u - B·Δ_T),

which leaves ½·Δ_Tᵀ·(H_TT - BᵀB)·Δ_T - (g_T - Bᵀu)ᵀ·Δ_T. The head may be empty.
"""

import numpy as np

from refdag._support.arrays import Bools, Floats
from refdag.fast.solving.cholesky import backward, cholesky, forward, solve_factored
from refdag.fast.solving.interior import BoxQP, DenseHessian, interior_point
from refdag.fast.solving.subproblem import Subproblem

_COARSEST = 1e-4  # below this an active bound's slack and multiplier are plainly apart
_FINEST = 1e-13  # what float64 can reach


def _precision(doubt: float) -> float:
    """By how much CVXOPT is to shrink the duality gap, given how many rows are unsure.

    A misread bound costs the polish one more factorisation, which is worth avoiding
    only where there are many rows.
    """
    return min(_COARSEST, max(_FINEST, _COARSEST * 3 / doubt**3))


class Reduction:
    """K with its first `eliminated` rows, the anchor and the head, minimised out."""

    def __init__(self, K: Floats, eliminated: int) -> None:
        self.eliminated = eliminated = max(1, eliminated)
        self.head = head = slice(1, eliminated)
        self.tail = tail = slice(eliminated, None)
        self.size = np.abs(K.diagonal()) + abs(K[0, 0])

        def centred(rows: slice, columns: slice) -> Floats:
            H = K[rows, columns] - K[rows, :1]
            H -= K[:1, columns] - K[0, 0]
            return H

        self.L = cholesky(centred(head, head), self.size[head])
        self.B = forward(self.L, centred(tail, head).T)
        self.schur = centred(tail, tail) - self.B.T @ self.B

    def newton_step(self, residual: Floats, free: Bools) -> Floats:
        """The step to the minimum over the `free` rows, ignoring their bounds."""
        u, gradient = self._gradient(residual)
        moving = np.flatnonzero(free[self.tail])
        L = cholesky(self.schur[moving[:, None], moving], self.size[self.tail][moving])
        step = np.zeros(len(gradient))
        step[moving] = solve_factored(L, gradient[moving])
        return self._completed(u, step)

    def estimate(
        self, problem: Subproblem, beta: Floats, distance: float, error: float = 1.0
    ) -> Floats:
        """CVXOPT's solution, with the rows at active bounds set exactly on them.

        Its variables are the steps of the anchor and the tail from `beta`, which is
        about `distance` from the optimum, or `error` times a typical multiplier.
        The head follows, and may leave its box.
        """
        u, gradient = self._gradient(problem.residual(beta))
        rows = np.append(0, np.arange(self.eliminated, len(beta)))
        box, start = problem.box[rows], beta[rows]
        P = np.zeros((len(rows), len(rows)))
        P[1:, 1:] = self.schur
        # ΣΔ = 0, with Δ_F written out.
        ones = forward(self.L, np.ones(len(u)))
        a = np.append(1.0, 1 - ones @ self.B)
        qp = BoxQP(
            P=DenseHessian(P[None], self.size[None, rows]),
            q=np.append(0.0, -gradient)[None],
            lower=(box.lower - start)[None],
            upper=(box.upper - start)[None],
            a=a[None],
            b=np.array([-ones @ u]),
        )
        (x,) = interior_point(qp, distance, _precision(error * len(rows)))
        beta = beta + self._completed(u, x[1:])
        beta[rows] = np.select(
            [x == qp.lower[0], x == qp.upper[0]], [box.lower, box.upper], start + x
        )
        return beta

    def _gradient(self, residual: Floats) -> tuple[Floats, Floats]:
        g = residual - residual[0]
        u = forward(self.L, g[self.head])
        return u, g[self.tail] - u @ self.B

    def _completed(self, u: Floats, tail: Floats) -> Floats:
        head = backward(self.L, u - self.B @ tail)
        return np.concatenate([[-head.sum() - tail.sum()], head, tail])
