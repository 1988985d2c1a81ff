"""The laws, and the search for the smallest input on which a function breaks one."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from random import Random
from typing import Any, TypeVar

import numpy as np
from hypothesis import HealthCheck, find, settings
from hypothesis.errors import NoSuchExample
from hypothesis.strategies import SearchStrategy
from numpy.typing import ArrayLike

from refdag._support.arrays import Floats
from refdag._support.validation import check_number
from refdag.estimators.binary import certify
from refdag.reference.ddag import strike_out
from refdag.testing.diagnosis import diagnose, non_degenerate
from refdag.testing.strategies import (
    BinaryProblem,
    Tournament,
    binary_problems,
    tournaments,
)
from refdag.testing.timeout import NoAnswer, within

Solver = Callable[[Floats, Floats, Any], Sequence[Any]]
"""(K, y, C) -> (alpha, bias), where f = K·(alpha·y) + bias."""

Evaluator = Callable[[list[int], Callable[[int, int], bool]], int]
"""(order, beats) -> the winning class, where beats(a, b) says whether a beats b."""

Example = TypeVar("Example")

_TIMEOUT = 30.0  # seconds; the problems are small, but a solver may compile first
_ENDS = "the solver ends"
_LAWS = {
    "box": "0 <= alpha <= C",
    "equality": "sum(alpha * y) = 0",
    "kkt": "y*f >= 1 wherever alpha < C, and y*f <= 1 wherever alpha > 0",
}


class OracleFailure(AssertionError):
    """A law was broken. The message ends in a test that shows it.

    Attributes:
        law: The law.
        evidence: What the function did. For a solver, also a right answer, whether
            alpha or the bias is at fault, and any usual mistake that fits.
        test: The source of that test.

    >>> assert_solves(lambda K, y, C: ([0, 0], 0), np.eye(2), [1, -1], 1)
    Traceback (most recent call last):
    refdag.testing.checks.OracleFailure: Broken law: y*f >= 1 wherever alpha < C, ...
    """

    def __init__(self, law: str, evidence: str, test: str) -> None:
        super().__init__(law, evidence, test)
        self.law, self.evidence, self.test = law, evidence, test

    def __str__(self) -> str:
        return f"Broken law: {self.law}\n{self.evidence}\n\n{self.test}"


def check_solver(
    solver: Solver,
    tolerance: float = 1e-3,
    *,
    problems: SearchStrategy[BinaryProblem] | None = None,
    max_examples: int = 300,
    seed: int = 0,
    timeout: float | None = _TIMEOUT,
) -> None:
    """Raise `OracleFailure` with the smallest problem found that `solver` gets wrong.

    A problem with a non-singular K is preferred, if the same law breaks on one.

    Args:
        solver: A function (K, y, C) -> (alpha, bias), with f = K·(alpha·y) + bias.
        tolerance: The KKT violation that the solver is allowed.
        problems: A Hypothesis strategy; by default `binary_problems()`.
        max_examples: How many to try.
        seed: Of their choice.
        timeout: Seconds for each problem, or None. A hang is reported at once.

    >>> check_solver(refdag.solve, tolerance=1e-9, max_examples=10)
    """
    check_number("tolerance", tolerance, least=0)
    problems = binary_problems() if problems is None else problems

    def check(problem: BinaryProblem) -> None:
        assert_solves(solver, problem.K, problem.y, problem.C, tolerance, timeout)

    if not (found := _search(problems, check, max_examples, seed)):
        return
    failure = found[-1][1]
    if failure.law == _ENDS:
        raise failure
    for K, y, C in non_degenerate([problem for problem, _ in found]):
        try:
            assert_solves(solver, K, y, C, tolerance, timeout)
        except OracleFailure as plainer:
            if plainer.law in (failure.law, _ENDS):
                raise
    raise failure


def check_ddag(
    evaluator: Evaluator, *, lazy: bool = True, max_examples: int = 300, seed: int = 0
) -> None:
    """Raise `OracleFailure` with the smallest tournament that `evaluator` gets wrong.

    Args:
        evaluator: A function (order, beats) -> the winning class, where beats(a, b)
            says whether a beats b.
        lazy: False judges only its answers, and not which tests it asks for.
        max_examples: How many to try.
        seed: Of their choice.

    >>> def evaluate(order, beats):
    ...     while len(order) > 1:
    ...         order.pop(-1 if beats(order[0], order[-1]) else 0)
    ...     return order[0]
    >>> check_ddag(evaluate, max_examples=10)
    """

    def check(tournament: Tournament) -> None:
        assert_evaluates(evaluator, tournament.order, tournament.results, lazy)

    if found := _search(tournaments(), check, max_examples, seed):
        raise found[-1][1]


def assert_solves(
    solver: Solver,
    K: ArrayLike,
    y: ArrayLike,
    C: ArrayLike,
    tolerance: float = 1e-3,
    timeout: float | None = _TIMEOUT,
) -> None:
    """Raise `OracleFailure` unless `solver` solves this one problem.

    Args:
        solver: A function (K, y, C) -> (alpha, bias), with f = K·(alpha·y) + bias.
        K: The kernel matrix, shape (n, n).
        y: The labels, -1 and +1.
        C: A number, or one for each row.
        tolerance: The KKT violation that the solver is allowed.
        timeout: Seconds to wait for it, or None.

    >>> assert_solves(refdag.solve, [[1, -1], [-1, 1]], [-1, 1], 10)
    """
    K, y, C = (np.array(value, dtype=np.float64) for value in (K, y, C))
    bounds = repr(C.tolist()).replace("inf", 'float("inf")')
    test = _as_test(
        "assert_solves",
        solver,
        K=K.tolist(),
        y=y.tolist(),
        C=bounds,
        tolerance=tolerance,
        **({} if timeout == _TIMEOUT else {"timeout": timeout}),
    )
    call = partial(solver, K.copy(), y.copy(), C.copy() if C.ndim else float(C))
    try:
        alpha, bias = within(timeout, call)[:2]
    except NoAnswer:
        raise OracleFailure(_ENDS, f"It hung: no answer in {timeout} s", test) from None
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(f"The solver was at work on this:\n\n{test}")
        raise
    except Exception as error:
        raise OracleFailure(
            "the solver returns (alpha, bias)", f"It raised {error!r}", test
        ) from error
    alpha = np.ravel(alpha)
    answer = f"It returned alpha = {alpha.tolist()}, bias = {bias}"
    if (
        alpha.shape != y.shape
        or np.size(bias) != 1
        or not np.isfinite(np.append(alpha, bias)).all()
    ):
        raise OracleFailure(
            "there is one finite alpha for each row, and a finite bias", answer, test
        )
    certificate = certify(K, y, C, alpha, bias, tolerance=tolerance)
    if not certificate.optimal:
        causes = diagnose(K, y, C, alpha, np.ravel(bias).item(), tolerance, certificate)
        evidence = "\n".join([answer, str(certificate), *causes])
        raise OracleFailure(_LAWS[certificate.failures[0]], evidence, test)


def assert_evaluates(
    evaluator: Evaluator,
    order: Sequence[int],
    results: Iterable[tuple[int, int]],
    lazy: bool = True,
) -> None:
    """Raise `OracleFailure` unless `evaluator` is right on this one tournament.

    Args:
        evaluator: A function (order, beats) -> the winning class, where beats(a, b)
            says whether a beats b.
        order: The list of classes.
        results: The (winner, loser) of each pair.
        lazy: False judges only its answers, and not which tests it asks for.

    >>> def evaluate(order, beats):
    ...     while len(order) > 1:
    ...         order.pop(-1 if beats(order[0], order[-1]) else 0)
    ...     return order[0]
    >>> assert_evaluates(evaluate, [0, 1, 2], [(0, 1), (1, 2), (2, 0)])
    """
    won = set(results)
    test = _as_test(
        "assert_evaluates", evaluator, order=list(order), results=sorted(won), lazy=lazy
    )

    def run(evaluate: Evaluator) -> tuple[int, list[set[int]]]:
        asked = []

        def beats(a: int, b: int) -> bool:
            asked.append({a, b})
            return (a, b) in won

        return evaluate(list(order), beats), asked

    expected, path = run(strike_out)
    try:
        winner, asked = run(evaluator)
    except Exception as error:
        raise OracleFailure(
            "the evaluator returns a class", f"It raised {error!r}", test
        ) from error
    evidence = (
        f"It tested {asked} and returned {winner}; the path is {path}, to {expected}"
    )
    if lazy and len(asked) != len(path):
        raise OracleFailure("there are exactly N-1 tests", evidence, test)
    if lazy and asked != path:
        raise OracleFailure(
            "each test is of the first and last class not yet struck out",
            evidence,
            test,
        )
    if winner != expected:
        raise OracleFailure(
            "the class that is never struck out is returned", evidence, test
        )


def _as_test(check: str, function: object, **arguments: object) -> str:
    name = getattr(function, "__name__", "")
    name = name if name.isidentifier() else "function"
    lines = [f"def test_{name}():", f"    refdag.testing.{check}(", f"        {name},"]
    lines += [f"        {key}={value}," for key, value in arguments.items()]
    return "\n".join([*lines, "    )"])


def _search(
    examples: SearchStrategy[Example],
    check: Callable[[Example], None],
    max_examples: int,
    seed: int,
) -> list[tuple[Example, OracleFailure]]:
    """The examples that failed, with the smallest last."""

    def fails(example: Example) -> bool:
        if failures and failures[-1][1].law == _ENDS:
            return True  # each smaller example that hung too would cost the whole wait
        try:
            check(example)
        except OracleFailure as failure:
            failures.append((example, failure))
            return True
        return False

    failures: list[tuple[Example, OracleFailure]] = []
    limits = settings(
        max_examples=max_examples,
        deadline=None,
        database=None,
        derandomize=False,
        suppress_health_check=list(HealthCheck),
    )
    try:
        find(examples, fails, settings=limits, random=Random(seed))
    except NoSuchExample:
        return []
    return failures
