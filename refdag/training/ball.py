"""The smallest ball around some points in feature space: the R of the theorems.

Its centre is Σ λ_i·φ(x_i), where λ minimises λᵀKλ - Σ λ_i·K_ii subject to λ ≥ 0 and
Σλ = 1. That QP is solved on a growing set of the farthest points.
"""

from contextlib import suppress

import numpy as np

from refdag._support.arrays import Floats, Points, in_parts
from refdag._support.points import kernel_diagonal
from refdag.reference.kernels import Kernel

MAX_SURFACE_POINTS = 100
"""With more points than this on its surface, the ball is a little larger than least."""

_ROUNDS = 12  # twice what the surface needs to double from the first points to its most
_NEGLIGIBLE = 1e-7  # a weight that an interior point leaves on a point inside the ball
_FIRST_POINTS = 32  # about what CVXOPT solves at its fixed cost
_PRECISION = 1e-9  # of the squared radius; a given R is checked to 1e-6
_OPTIONS = {"abstol": _PRECISION, "reltol": _PRECISION, "show_progress": False}


@np.errstate(all="ignore")
def enclosing_radius(kernel: Kernel, X: Points) -> float:
    """The radius. The ball that it belongs to holds every point in any case."""
    diagonal = kernel_diagonal(kernel, X)
    best = float(diagonal.max())  # the squared radius of the ball about the origin
    working = np.array([diagonal.argmax()])
    weights: Floats = np.ones(1)
    with suppress(ArithmeticError, ValueError):  # CVXOPT broke down
        for rounds_left in reversed(range(_ROUNDS)):
            pull = _inner_products(kernel, X, X[working], weights)
            distances = diagonal - 2 * pull + weights @ pull[working]
            best = min(best, float(distances.max()))
            inner = distances[working].max() * (1 + _PRECISION)
            outside = np.flatnonzero(distances > inner)
            surface = working[weights > _NEGLIGIBLE]
            if not (
                len(outside) and rounds_left and len(surface) <= MAX_SURFACE_POINTS
            ):
                break
            farthest = outside[np.argsort(-distances[outside], kind="stable")]
            working = np.append(surface, farthest[: max(_FIRST_POINTS, len(surface))])
            weights = _centre(kernel(X[working], X[working]))
    return float(np.sqrt(max(best, 0.0)))


def _inner_products(kernel: Kernel, X: Points, Z: Points, weights: Floats) -> Floats:
    return in_parts(lambda part: kernel(part, Z) @ weights, X, len(weights))


def _centre(K: Floats) -> Floats:
    """λ for these points."""
    from cvxopt import matrix, solvers, spdiag

    n = len(K)
    K = K - K[:1] - K[:, :1] + K[0, 0]  # about the first point, and then of size 1
    K /= K.diagonal().max()
    problem = (
        matrix(2 * K),
        matrix(-K.diagonal()),
        spdiag([-1.0] * n),
        matrix(0.0, (n, 1)),
    )
    answer = solvers.qp(*problem, matrix(1.0, (1, n)), matrix(1.0), options=_OPTIONS)
    return np.ravel(answer["x"]) / sum(answer["x"])
