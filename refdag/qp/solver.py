"""The exact solution of one soft-margin SVM's dual:

    maximise    Σ α_i - ½·ΣΣ α_i·α_j·y_i·y_j·K_ij
    subject to  0 ≤ α_i ≤ C_i,    Σ α_i·y_i = 0.

The code works in β = y·α, which keeps the labels out of the matrix: minimise
½·βᵀKβ - yᵀβ over a box, subject to Σβ = 0.
"""

from itertools import count
from typing import NamedTuple

import numpy as np

from refdag.arrays import Floats, Ints
from refdag.errors import SolverError
from refdag.limits import check_working_rows
from refdag.qp.cache import CachedGram
from refdag.qp.certificate import Certificate, examine
from refdag.qp.guess import Guess
from refdag.qp.polish import polish
from refdag.qp.reduction import Reduction
from refdag.qp.screen import screen
from refdag.qp.subproblem import Box, Subproblem

_FRESH_GUESSES = 30  # after these the working set only grows, so the search ends


class Solution(NamedTuple):
    """A certified optimum. The decision function is Σ alpha·y·K + bias."""

    alpha: Floats
    """Shape (n,). Exactly 0 or exactly C wherever a bound is active."""
    bias: float
    """The middle of the optimal interval, if no free support vector fixes it."""
    certificate: Certificate
    margins: Floats
    """y·f(x) for each row, shape (n,)."""


def solve_dual(
    gram: CachedGram,
    y: Floats,
    C: Floats,
    start: Floats | None = None,
    screening: bool = True,
) -> Solution:
    """Solve and certify. `start` is any α within [0, C] that has Σ α·y = 0."""
    box = Box.of(y, C)
    beta = np.zeros(len(y)) if start is None else y * start
    with np.errstate(all="ignore"):  # whatever overflows fails the certificate
        guess = screen(gram, y, box, beta) if screening else Guess.blind(y, box, beta)
        for attempt in count():
            try:
                guess, bias = _solve_working_set(gram, y, box, guess)
            except ArithmeticError:
                break
            alpha = np.abs(guess.beta)
            certificate, margins = examine(gram, y, C, alpha, bias)
            if certificate.optimal:
                return Solution(alpha, bias, certificate, margins)

            violators = np.array(certificate.worst_rows, dtype=np.intp)
            violators = violators[~np.isin(violators, guess.working)]
            if len(violators) == 0:
                break
            if screening and attempt < _FRESH_GUESSES and guess.is_far(violators):
                guess = screen(gram, y, box, guess.beta, first=False)
            else:
                guess = guess.joined_by(violators)
    raise _unresolved(gram, C)


def _solve_working_set(
    gram: CachedGram, y: Floats, box: Box, guess: Guess
) -> tuple[Guess, float]:
    """The optimum over the guess's working set, and its bias."""
    while True:
        guess = guess.anchored(gram.diagonal)
        working, beta = guess.working, guess.beta.copy()
        check_working_rows(len(working))
        gram.keep(np.flatnonzero(beta))
        problem = Subproblem.of(gram, y, box, beta, working)
        reduction = Reduction(problem.K, len(guess.free))
        distance = guess.distance(box, gram.diagonal)
        estimate = reduction.estimate(problem, beta[working], distance, guess.error)
        if problem.box.is_free(estimate)[: len(guess.free)].all():
            break
        guess = guess.humbled(box, estimate)
        del problem, reduction

    beta[working] = polish(problem, estimate, reduction)
    return guess._replace(beta=beta), _bias(gram, y, box, beta, problem, working)


def _bias(
    gram: CachedGram,
    y: Floats,
    box: Box,
    beta: Floats,
    problem: Subproblem,
    working: Ints,
) -> float:
    """The bias that the free rows fix, or else the middle of the interval left open."""
    residual = problem.residual(beta[working])
    tolerance = problem.tolerance(beta[working])
    free = problem.box.is_free(beta[working])
    if free.any():
        bias = np.average(residual[free], weights=tolerance[free] ** -2.0)
    else:
        support = np.flatnonzero(beta)
        at_least, at_most = box.demands(beta, y - gram.times(support, beta[support]))
        bias = (at_least.max() + at_most.min()) / 2
    # Rounding hits some rows harder than others: the bias must suit the precise ones.
    at_least, at_most = problem.box.demands(beta[working], residual)
    bias = np.clip(bias, (at_least - tolerance).max(), (at_most + tolerance).min())

    # Where rounding is as wide as the margin, any answer would pass the certificate.
    blur = problem.allowance(beta[working])
    if not np.all(blur < np.maximum(1, np.abs(residual - bias))):
        raise ArithmeticError("rounding hides the margin")
    return float(bias)


def _unresolved(gram: CachedGram, C: Floats) -> SolverError:
    if np.isinf(C).any():
        return SolverError(
            "the classes are not separable with this kernel, or only by a margin that "
            "float64 cannot resolve, so C = inf has no solution. Use a finite C, and "
            "scale the features to [-1, 1]."
        )
    return SolverError(
        f"float64 cannot resolve this problem: kernel values reach "
        f"{gram.diagonal.max():.3g} and C reaches {C.max():.3g}, so rounding hides the "
        "margin. Centre and scale the features to [-1, 1], or use a smaller C."
    )
