"""The smallest ball around some points in feature space.

Its centre is Σ λ_i·φ(x_i), where λ minimises ½·λᵀKλ - ½·Σ λ_i·K_ii subject to λ ≥ 0
and Σλ = 1: a problem of the SVM's own form.
"""

from contextlib import suppress

import numpy as np

from refdag.arrays import Floats
from refdag.qp.gram import Gram
from refdag.qp.polish import polish
from refdag.qp.reduction import Reduction
from refdag.qp.subproblem import Box, Subproblem

MAX_SURFACE_POINTS = 512
"""With more points than this on its surface, the ball is a little larger than least."""

_BATCH = 32
_SLACK = 1e-8  # of the squared radius


def enclosing_radius(gram: Gram) -> float:
    """The radius. The ball that it belongs to holds every point in any case."""
    diagonal = gram.diagonal
    best = float(diagonal.max())  # the squared radius of the ball about the origin
    working = np.array([diagonal.argmax()])
    weights: Floats = np.ones(1)
    with np.errstate(all="ignore"), suppress(ArithmeticError):
        while best > 0 and len(working) <= MAX_SURFACE_POINTS:
            held = weights > 0
            pull = gram.times(working[held], weights[held])
            distances = diagonal - 2 * pull + weights @ pull[working]
            best = min(best, float(distances.max()))
            outside = np.flatnonzero(
                distances > distances[working].max() * (1 + _SLACK)
            )
            outside = np.setdiff1d(outside, working)
            if len(outside) == 0:
                break
            farthest = outside[np.argsort(-distances[outside], kind="stable")]
            working = np.append(working, farthest[: max(_BATCH, int(held.sum()))])
            n = len(working)
            K = gram.block(working, working) / distances.max()
            box = Box(np.zeros(n), np.full(n, 2.0))  # the upper bound is never reached
            problem = Subproblem(K, K.diagonal() / 2, box, 1.0, np.zeros(n))
            reduction = Reduction(K, 0)
            start = np.append(weights, np.zeros(n - len(weights)))
            weights = polish(
                problem, reduction.estimate(problem, start, 1 / n), reduction
            )
    return float(np.sqrt(max(best, 0.0)))
