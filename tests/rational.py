"""The SVM's dual solved in exact arithmetic, by trying every active set."""

from fractions import Fraction
from itertools import product


def solve_linear(rows):
    """Gauss-Jordan elimination on an augmented matrix. None if it is singular."""
    n = len(rows)
    for k in range(n):
        pivot = next((i for i in range(k, n) if rows[i][k]), None)
        if pivot is None:
            return None
        rows[k], rows[pivot] = rows[pivot], rows[k]
        rows[k] = [value / rows[k][k] for value in rows[k]]
        for i in set(range(n)) - {k}:
            rows[i] = [
                a - rows[i][k] * b for a, b in zip(rows[i], rows[k], strict=True)
            ]
    return [row[-1] for row in rows]


def solve_exactly(K, y, C):
    """The optimal objective, and f(x) at each row with the bias mid-interval."""
    n, one = len(y), Fraction(1)
    K = [[Fraction(value) for value in row] for row in K]
    y, C = [int(label) for label in y], Fraction(C)
    for states in product(("zero", "free", "C"), repeat=n):
        beta = [y[i] * C * (states[i] == "C") for i in range(n)]
        free = [i for i in range(n) if states[i] == "free"]
        if free:
            system = [
                [
                    *(K[i][j] for j in free),
                    one,
                    y[i] - sum(map(Fraction.__mul__, K[i], beta)),
                ]
                for i in free
            ]
            solution = solve_linear(
                [*system, [*[one] * len(free), 0 * one, -sum(beta)]]
            )
            if solution is None:
                continue
            for i, value in zip(free, solution, strict=False):
                beta[i] = value
        alpha = [y[i] * beta[i] for i in range(n)]
        if sum(beta) or min(alpha) < 0 or max(alpha) > C:
            continue
        sums = [sum(map(Fraction.__mul__, K[i], beta)) for i in range(n)]
        low = max(
            y[i] - sums[i] for i in range(n) if alpha[i] != (C if y[i] > 0 else 0)
        )
        high = min(
            y[i] - sums[i] for i in range(n) if alpha[i] != (0 if y[i] > 0 else C)
        )
        if low <= high:
            objective = sum(alpha) - sum(map(Fraction.__mul__, beta, sums)) / 2
            return float(objective), [float(s + (low + high) / 2) for s in sums]
    raise AssertionError("a convex problem with finite C has an optimum")
