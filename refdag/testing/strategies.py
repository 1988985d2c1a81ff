"""Hypothesis strategies for binary SVM problems and for tournaments."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

from refdag._support.arrays import Floats
from refdag.reference.kernels import Gaussian, Linear, Polynomial

_GRID = 4  # lattice points per unit: they make ties and singular matrices common


class BinaryProblem(NamedTuple):
    """The rows behind a problem, as well as its K, y and C.

    Attributes:
        X: The rows, shape (n, d).
        y: Their labels, -1 and +1.
        C: A number, or one for each row.
        kernel: What gives `K` from X.

    >>> BinaryProblem(np.eye(2), np.array([1.0, -1.0]), 1.0, Linear()).K.tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """

    X: Floats
    y: Floats
    C: float | Floats
    kernel: Gaussian | Polynomial | Linear

    @property
    def K(self) -> Floats:
        return self.kernel(self.X, self.X)


class Tournament(NamedTuple):
    """Who beats whom.

    Attributes:
        order: A list of the classes.
        results: The (winner, loser) of each pair.

    >>> Tournament((0, 1), frozenset({(1, 0)})).beats(1, 0)
    True
    """

    order: tuple[int, ...]
    results: frozenset[tuple[int, int]]

    def beats(self, a: int, b: int) -> bool:
        return (a, b) in self.results


def _decades(low: int, high: int) -> st.SearchStrategy[float]:
    """Numbers from 10^low to 10^high, whose exponents shrink towards 0."""
    return st.integers(2 * low, 2 * high).map(lambda halves: 10 ** (halves / 2))


@st.composite
def _labelled_rows(draw: st.DrawFn, max_rows: int) -> tuple[Floats, Floats]:
    """Points in [-1, 1]^d with both labels. Duplicates may agree or contradict."""
    d = draw(st.integers(1, 4))
    coordinate = st.integers(-_GRID, _GRID).map(lambda k: k / _GRID)
    row = st.tuples(st.tuples(*[coordinate] * d), st.sampled_from([1.0, -1.0]))
    rows = draw(st.lists(row, min_size=2, max_size=min(max_rows, 12)))
    X, y = np.array([x for x, _ in rows]), np.array([label for _, label in rows])

    # Rows that are drawn one by one shrink well. Larger problems add seeded ones.
    if extra := draw(st.just(0) | st.integers(0, max_rows - len(rows))):
        random = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
        more = random.uniform(-1, 1, (extra, d))
        if draw(st.booleans()):
            more = np.round(more * _GRID) / _GRID
        if draw(st.booleans()):  # almost duplicates of the first rows
            nudge = random.normal(size=more[::2].shape) * draw(_decades(-14, -2))
            more[::2] = np.clip(random.choice(X, len(nudge)) + nudge, -1, 1)
        noise = random.normal(size=extra) * draw(st.sampled_from([0, 0.3, 10]))
        X = np.vstack([X, more])
        y = np.append(y, np.where(more.sum(axis=1) + noise > 0, 1.0, -1.0))
    if np.ptp(y) == 0:
        y[-1] *= -1
    return X, y


def _kernels(
    gamma: st.SearchStrategy[float], max_degree: int
) -> st.SearchStrategy[Gaussian | Polynomial | Linear]:
    coef0 = st.sampled_from([1.0, 0.0])
    polynomials = st.builds(Polynomial, gamma, st.integers(1, max_degree), coef0)
    return st.just(Linear()) | st.builds(Gaussian, gamma) | polynomials


@st.composite
def _per_row(draw: st.DrawFn, C: float, rows: int, decades: int) -> float | Floats:
    if not decades or not draw(st.booleans()):
        return C
    weights = draw(st.lists(_decades(-decades, 0), min_size=1, max_size=8))
    return np.asarray(C * np.resize(weights, rows))


@st.composite
def binary_problems(
    draw: st.DrawFn, max_rows: int = 12, per_row_C: bool = False
) -> BinaryProblem:
    """Small, well-scaled problems that any sound solver passes: C from 1e-6 to 100.

    Args:
        max_rows: The most rows that a `BinaryProblem` has.
        per_row_C: Whether each row may have its own C.

    >>> from hypothesis import find
    >>> find(binary_problems(), lambda problem: True).K.shape
    (2, 2)
    """
    X, y = draw(_labelled_rows(max_rows))
    C = draw(_per_row(draw(_decades(-6, 2)), len(y), 2 if per_row_C else 0))
    return BinaryProblem(X, y, C, draw(_kernels(_decades(-1, 0), max_degree=3)))


@st.composite
def scaled_problems(draw: st.DrawFn, max_rows: int = 150) -> BinaryProblem:
    """Features in [-1, 1], C up to 1e5, and weights over seven decades.

    float64 resolves all of these, so refdag's default route never refuses one.

    Args:
        max_rows: The most rows that a `BinaryProblem` has.

    >>> from hypothesis import find
    >>> find(scaled_problems(), lambda problem: True).K.shape
    (2, 2)
    """
    X, y = draw(_labelled_rows(max_rows))
    C = draw(_per_row(draw(_decades(-6, 5)), len(y), 7))
    kernels = _kernels(_decades(-4, 0), max_degree=6) | st.builds(
        Gaussian, _decades(0, 4)
    )
    return BinaryProblem(X, y, C, draw(kernels))


@st.composite
def extreme_problems(draw: st.DrawFn, max_rows: int = 150) -> BinaryProblem:
    """Scales and offsets over twelve decades, and C up to 1e8 or infinite.

    Some have no solution, and some are beyond float64.

    Args:
        max_rows: The most rows that a `BinaryProblem` has.

    >>> from hypothesis import find
    >>> find(extreme_problems(), lambda problem: True).K.shape
    (2, 2)
    """
    X, y = draw(_labelled_rows(max_rows))
    scales = np.resize(
        draw(st.lists(_decades(-6, 6), min_size=1, max_size=4)), X.shape[1]
    )
    X = X * scales + draw(st.just(0.0) | _decades(-6, 6))
    C = draw(_per_row(draw(_decades(-6, 8) | st.just(math.inf)), len(y), 7))
    gamma = _decades(-2, 2).map(lambda g: g / float(scales.max()) ** 2) | _decades(
        -2, 2
    )
    return BinaryProblem(X, y, C, draw(_kernels(gamma, max_degree=5)))


def class_orders(
    min_classes: int = 2, max_classes: int = 9
) -> st.SearchStrategy[tuple[int, ...]]:
    """The classes 0 to N-1, in any order.

    Args:
        min_classes: The least N.
        max_classes: The greatest N.

    >>> from hypothesis import find
    >>> find(class_orders(), lambda order: len(order) == 3)
    (0, 1, 2)
    """
    sizes = st.integers(min_classes, max_classes)
    return sizes.flatmap(lambda n: st.permutations(range(n))).map(tuple)


@st.composite
def tournaments(
    draw: st.DrawFn, min_classes: int = 2, max_classes: int = 9
) -> Tournament:
    """Any order of the classes, and any winner for each pair: cycles included.

    Args:
        min_classes: The least N.
        max_classes: The greatest N.

    >>> from hypothesis import find
    >>> find(tournaments(), lambda t: t.beats(1, 0)).order
    (0, 1)
    """
    order = draw(class_orders(min_classes, max_classes))
    pairs = combinations(sorted(order), 2)
    results = frozenset((b, a) if draw(st.booleans()) else (a, b) for a, b in pairs)
    return Tournament(order, results)
