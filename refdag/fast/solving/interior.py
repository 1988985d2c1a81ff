"""The call to CVXOPT. It is imported only when solving.

The problem is

    minimise ½·xᵀPx + qᵀx    subject to    lower ≤ x ≤ upper,  aᵀx = b.

Every array has a leading axis over independent problems of one size, which CVXOPT
sees as a single block-diagonal problem.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from refdag._support.arrays import Floats, times

# The gap must shrink by this over n² for n variables, whose least slack is then about
# 1/n: enough to tell nearly all the active bounds.
_PRECISION = 0.01
_MAX_ITERATIONS = 12  # twice the usual number; more means that some problem has stalled
_FURTHEST = 1e6  # stands in for a bound that is infinite, or as good as


class BoxQP(NamedTuple):
    """The data above. `b` has shape (problems,), the vectors (problems, n)."""

    P: Floats
    q: Floats
    lower: Floats
    upper: Floats
    a: Floats
    b: Floats


def interior_point(qp: BoxQP) -> Floats:
    """Run CVXOPT from near x = 0. Each problem's optimum should be about 1 from there.

    Its status is not consulted: the certificate judges the answer. In the x that is
    returned, each variable whose bound is active lies exactly on it.
    """
    from cvxopt import matrix, solvers

    lower, upper = np.maximum(qp.lower, -_FURTHEST), np.minimum(qp.upper, _FURTHEST)
    # The start is well inside the box, and each slack s times its multiplier z is 1.
    inset = np.minimum(1, (upper - lower) / 2)
    x = np.clip(0.0, lower + inset, upper - inset)
    s = np.stack([x - lower, upper - x])
    x, s, z = start = x, s, 1 / s
    maps = _LinearMaps(qp)
    # CVXOPT raises only if it breaks down; the search then sets out from the start.
    with suppress(ArithmeticError, ValueError):
        result = solvers.coneqp(
            P=maps.P,
            q=matrix(qp.q.ravel()),
            G=maps.G,
            h=matrix(np.stack([-lower, upper]).ravel()),
            A=maps.A,
            b=matrix(qp.b),
            kktsolver=maps.kktsolver,
            initvals={k: matrix(v.ravel()) for k, v in zip("xsz", start, strict=True)},
            options={
                "show_progress": False,
                "maxiters": _MAX_ITERATIONS,
                # The residuals fall at least as fast as the gap.
                "abstol": _PRECISION / x.shape[1] ** 2 * s.size,
                "reltol": 0.0,
                "feastol": np.inf,
            },
        )
        if np.isfinite(result["x"]).all():
            x = maps.vector(result["x"])
            s, z = maps.pair(result["s"]), maps.pair(result["z"])

    # Complementary slackness: of a bound's slack s and its multiplier z, one tends to
    # zero. The bound is active if the slack is the one that has shrunk more.
    active = s / start[1] < z / start[2]
    at_lower = active[0] & (s[0] <= s[1]) & (lower == qp.lower)
    at_upper = active[1] & (s[0] > s[1]) & (upper == qp.upper)
    return np.where(
        at_lower, lower, np.where(at_upper, upper, np.clip(x, lower, upper))
    )


class _LinearMaps:
    """P, G = [-I; I] and A in the form that CVXOPT calls: v := α·M·u + β·v."""

    def __init__(self, qp: BoxQP) -> None:
        self.qp = qp

    def vector(self, u: Any) -> Floats:
        """A view of a CVXOPT matrix with one entry per variable."""
        return np.asarray(u).reshape(self.qp.q.shape)

    def pair(self, u: Any) -> Floats:
        """A view of a CVXOPT matrix with one entry per bound, lower bounds first."""
        return np.asarray(u).reshape(2, *self.qp.q.shape)

    @staticmethod
    def _update(v: Any, product: Floats, alpha: float, beta: float) -> None:
        out = np.asarray(v)[:, 0]
        out *= beta
        out += alpha * product.ravel()

    def P(self, u: Any, v: Any, alpha: float = 1.0, beta: float = 0.0) -> None:
        self._update(v, times(self.qp.P, self.vector(u)), alpha, beta)

    def G(
        self, u: Any, v: Any, trans: str = "N", alpha: float = 1.0, beta: float = 0.0
    ) -> None:
        if trans == "N":
            x = self.vector(u)
            self._update(v, np.concatenate([-x, x]), alpha, beta)
        else:
            z = self.pair(u)
            self._update(v, z[1] - z[0], alpha, beta)

    def A(
        self, u: Any, v: Any, trans: str = "N", alpha: float = 1.0, beta: float = 0.0
    ) -> None:
        if trans == "N":
            self._update(v, np.vecdot(self.qp.a, self.vector(u)), alpha, beta)
        else:
            self._update(v, self.qp.a * np.asarray(u), alpha, beta)

    def kktsolver(self, W: dict[str, Any]) -> Callable[[Any, Any, Any], None]:
        # With W = diag(1/w), each iteration solves
        #
        #     P·ux + a·uy + Gᵀ·uz = bx,    aᵀ·ux = by,    G·ux - W²·uz = bz.
        #
        # The last gives uz = w²·(G·ux - bz). As Gᵀ·w²·G is diagonal, the first becomes
        #
        #     M·ux = bx + Gᵀ·w²·bz - a·uy,    M = P + diag(w²_lower + w²_upper),
        #
        # and the second then fixes uy. CVXOPT wants ux, uy and W·uz left in place.
        a, w = self.qp.a, self.pair(W["di"])
        squared = w * w
        M = self.qp.P.copy()
        M.reshape(len(M), -1)[:, :: M.shape[1] + 1] += squared[0] + squared[1]
        inverse = np.linalg.inv(M)
        along = times(inverse, a)
        curvature = np.vecdot(a, along)

        def solve(bx: Any, by: Any, bz: Any) -> None:
            x, y, z = self.vector(bx), np.asarray(by)[:, 0], self.pair(bz)
            pull = squared * z
            unconstrained = times(inverse, x + pull[1] - pull[0])
            y[:] = (np.vecdot(a, unconstrained) - y) / curvature
            x[:] = unconstrained - along * y[:, None]
            z[0] += x
            z[1] -= x
            z *= -w

        return solve
