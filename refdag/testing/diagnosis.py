"""What is wrong with a solver's answer, and which usual mistake would explain it."""

from collections.abc import Sequence

import numpy as np

from refdag._support.arrays import Floats
from refdag._support.errors import SolverError
from refdag.estimators.binary import certify, solve
from refdag.reference.certificate import Certificate, bias_limits
from refdag.testing.strategies import BinaryProblem

_RIDGES = (0, 1, 2, 4, 0.5)  # in units of 1/C, at which multipliers leave C
_LARGEST_CONDITION = 1e6  # of a kernel matrix whose α is clearly unique


def non_degenerate(
    failing: Sequence[BinaryProblem],
) -> list[tuple[Floats, Floats, Floats | float]]:
    """(K, y, C) with a non-singular K, which may show the same fault: smallest first.

    They are the last of these problems, that one with more on its diagonal, and then
    the others.
    """
    last = failing[-1]
    unit = 1 if np.isinf(last.C).any() else 1 / np.max(last.C)
    diagonals = (ridge * unit * np.eye(len(last.y)) for ridge in _RIDGES)
    problems = [(last.K + diagonal, last.y, last.C) for diagonal in diagonals]
    problems += [(p.K, p.y, p.C) for p in sorted(failing, key=lambda p: len(p.y))]
    return [p for p in problems if np.linalg.cond(p[0]) < _LARGEST_CONDITION]


def diagnose(
    K: Floats,
    y: Floats,
    C: Floats,
    alpha: Floats,
    bias: float,
    tolerance: float,
    certificate: Certificate,
) -> list[str]:
    """Sentences about an answer that has failed this certificate."""
    try:
        right = solve(K, y, C)
    except SolverError as error:
        return [f"refdag has no answer to compare it with: {error}"]

    def passes(alpha: Floats, bias: float, C: Floats | float = C) -> bool:
        return certify(K, y, C, alpha, bias, tolerance=tolerance).optimal

    at_least, at_most = bias_limits(y, C, right.alpha, K @ (right.alpha * y))
    low, high = _number(at_least.max()), _number(at_most.min())
    should = f"should be {low}" if low == high else f"should be from {low} to {high}"
    listed = ", ".join(map(_number, right.alpha))
    said = [f"A right answer is alpha = [{listed}], bias = {_number(right.bias)}"]

    if passes(alpha, right.bias):
        said.append(f"alpha is right, and the bias is at fault: the bias {should}")
        if passes(alpha, -bias):
            said.append("The bias has the wrong sign: f adds it, where LIBSVM has -rho")
        return said

    said.append("alpha is at fault")
    failures, largest = certificate.failures, float(alpha.max())
    if passes(alpha * y, right.bias):
        said.append("It is alpha*y, like SVC's dual_coef_: return its absolute value")
    elif largest > np.max(C) and passes(alpha, bias, largest):
        said.append("It solves the problem for a larger C: is the bound at C ignored?")
    elif failures == ("equality",):
        said.append("It meets all else, so sum(alpha * y) = 0 seems to be ignored")
    elif failures == ("kkt",):
        reached, best = certificate.dual_objective, right.certificate.dual_objective
        said.append(
            f"It is feasible, but its dual objective is {_number(reached)} and the "
            f"optimum is {_number(best)}: did the solver stop early?"
        )
    return said


def _number(value: float) -> str:
    """Six significant digits, and 0 for what is only rounding."""
    return f"{round(value, 14) + 0.0:.6g}"
