"""The search for one problem's optimum, a working set at a time.

The code works in β = y·α, which keeps the labels out of the matrix: minimise
½·βᵀKβ - yᵀβ over a box, subject to Σβ = 0.
"""

from collections.abc import Generator
from itertools import count

import numpy as np

from refdag._support.arrays import Floats, Ints
from refdag._support.limits import check_working_rows
from refdag.fast.solving.cache import CachedGram
from refdag.fast.solving.guess import Guess
from refdag.fast.solving.polish import polish
from refdag.fast.solving.reduction import Reduction
from refdag.fast.solving.screen import screen
from refdag.fast.solving.subproblem import Box, Subproblem

_FRESH_GUESSES = 30  # after these the working set only grows, so the search ends


def proposals(
    gram: CachedGram, y: Floats, C: Floats, start: Floats | None, screening: bool
) -> Generator[tuple[Floats, float], tuple[int, ...], None]:
    """Yield (α, bias), and be sent the rows that it fails on, until none is new.

    `start` is any α near the optimum.
    """
    box = Box.of(y, C)
    beta = box.balanced(y * np.minimum(0 if start is None else start, C), 0)
    guess = screen(gram, y, box, beta) if screening else Guess.initial(y, box, beta)
    for attempt in count():
        try:
            guess, bias = _solve_working_set(gram, y, box, guess)
        except ArithmeticError:
            return
        violators = np.array((yield np.abs(guess.beta), bias), dtype=np.intp)
        violators = violators[~np.isin(violators, guess.working)]
        if len(violators) == 0:
            return
        if screening and attempt < _FRESH_GUESSES and guess.is_far(violators):
            guess = screen(gram, y, box, guess.beta, first=False)
        else:
            guess = guess.joined_by(violators)


def _solve_working_set(
    gram: CachedGram, y: Floats, box: Box, guess: Guess
) -> tuple[Guess, float]:
    """The optimum over the guess's working set, and its bias."""
    while True:
        guess = guess.anchored(gram.diagonal)
        working, beta = guess.working, guess.beta.copy()
        check_working_rows(len(working))
        problem = Subproblem.of(gram, y, box, beta, working)
        reduction = Reduction(problem.K, len(guess.free))
        distance = guess.distance(box, gram.diagonal)
        estimate = reduction.estimate(problem, beta[working], distance, guess.error)
        if problem.box.is_free(estimate)[: len(guess.free)].all():
            break
        guess = guess.demoted(box, estimate)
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
        at_least, at_most = box.bias_limits(
            beta, y - gram.times(support, beta[support])
        )
        bias = (at_least.max() + at_most.min()) / 2
    # Rounding hits some rows harder than others: the bias must suit the precise ones.
    at_least, at_most = problem.box.bias_limits(beta[working], residual)
    bias = np.clip(bias, (at_least - tolerance).max(), (at_most + tolerance).min())

    return float(bias)
