"""The three rules of docs/code.md, and what `help()` shows."""

import inspect
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st
from importlinter.cli import lint_imports

import refdag
from refdag import DAGSVM, CompressedDAGSVM, MaxWinsSVM, OneVsRestSVM, bounds
from refdag.experiments import datasets
from refdag.testing import binary_problems, scaled_problems
from tests.helpers import blobs

ROOT = Path(__file__).parents[1]


def test_imports_point_one_way(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert lint_imports(no_cache=True) == 0


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_textbook_route_calls_nothing_of_the_fast_one(kernel):
    X, y = blobs(3, 10)
    options, files = {"kernel": kernel, "solver": "textbook"}, set()
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        for kind in (OneVsRestSVM, CompressedDAGSVM, MaxWinsSVM, DAGSVM):
            model = kind(**options).fit(X, y)
            for method in (
                model.predict,
                model.decision_function,
                model.kernel_evaluations,
            ):
                method(X)
        bounds.leave_one_out(model, X, y)
        refdag.select(X, y, C=1, kernels=kernel, solver="textbook")
        refdag.solve(np.eye(2), [1, -1], 1, solver="textbook")
    finally:
        sys.setprofile(None)
    assert any("/refdag/reference/" in Path(file).as_posix() for file in files)
    assert not [file for file in files if "/refdag/fast/" in Path(file).as_posix()]


def apart(one, other, longest):
    """How far two certified answers' outputs can differ, where k(x, x) ≤ `longest`.

    With a KKT violation of v, ‖w - w*‖² is at most v·Σα.
    """
    violation = one.certificate.kkt_violation + other.certificate.kkt_violation
    return 1e-8 + 4 * np.sqrt(
        violation * (one.alpha.sum() + other.alpha.sum()) * longest
    )


def by_textbook(call):
    """Unguarded CVXOPT fails on a few degenerate problems; they decide nothing."""
    try:
        return call(solver="textbook")
    except refdag.SolverError:
        reject()


@given(binary_problems(max_rows=150, per_row_C=True) | scaled_problems(), st.booleans())
def test_both_routes_solve_a_problem_alike(problem, screen):
    K, y, C = problem.K, problem.y, problem.C
    plain = by_textbook(lambda **route: refdag.solve(K, y, C, **route))
    fast = refdag.solve(K, y, C, screen=screen)
    allowed = apart(fast, plain, K.diagonal().max())
    assert fast.margins == pytest.approx(plain.margins, abs=allowed)


@st.composite
def samples(draw):
    """Overlapping classes, perhaps on a lattice, which makes duplicates and ties."""
    shape = draw(st.integers(2, 6)), draw(st.integers(1, 40)), draw(st.integers(1, 4))
    X, y = blobs(*shape, draw(st.sampled_from([0.3, 1, 5])), draw(st.integers(0, 999)))
    X = np.round(X) if draw(st.booleans()) else X
    return X, y, np.resize(draw(st.sampled_from([[1], [1, 0.1, 3]])), len(y))


@given(
    samples(),
    st.sampled_from([DAGSVM, MaxWinsSVM, OneVsRestSVM]),
    st.sampled_from(["rbf", "linear", "poly"]),
    st.sampled_from([0.01, 1, 100]),
)
def test_both_routes_fit_and_predict_alike(sample, kind, kernel, C):
    params = {"C": C, "kernel": kernel, "coef0": 1, "scale": True}
    plain = by_textbook(lambda **route: kind(**params, **route).fit(*sample))
    fast = kind(**params).fit(*sample)
    Z = np.vstack(
        [sample[0], np.random.default_rng(0).normal(size=(50, sample[0].shape[1]))]
    )
    points = plain.fit_.evaluator.prepared(Z)
    outputs = fast.model_.outputs(points)
    longest = fast.model_.kernel(points, points).diagonal().max()
    for k, nodes in enumerate(zip(fast.model_.nodes, plain.model_.nodes, strict=True)):
        expected = plain.model_.outputs(points)[:, k]
        assert outputs[:, k] == pytest.approx(expected, abs=apart(*nodes, longest))
    assert np.array_equal(fast.predict(Z), fast.fit_.rule.choose(fast.model_, outputs))
    assert np.array_equal(fast.fit_.record.picked, plain.fit_.record.picked)


def test_the_textbook_route_solves_nearly_all_generated_problems():
    solved = []

    @given(binary_problems(max_rows=60, per_row_C=True))
    def attempt(problem):
        try:
            solved.append(
                refdag.solve(problem.K, problem.y, problem.C, solver="textbook")
            )
        except refdag.SolverError:
            solved.append(None)

    attempt()
    assert solved.count(None) <= 0.03 * len(solved)


def test_only_the_reference_can_issue_a_certificate():
    """The fast route never holds one, so it can neither forge one nor change its α."""
    source = "".join(
        path.read_text("utf-8") for path in ROOT.glob("refdag/fast/**/*.py")
    )
    assert "Problem" in source
    assert not [
        name
        for name in ("Certificate", "Solution", "examine", "judge(")
        if name in source
    ]


PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (refdag, refdag.bounds, refdag.plots, refdag.testing)
    for name in module.__all__
    if callable(getattr(module, name))
} | {"datasets.load": datasets.load}


@pytest.mark.parametrize("name", PUBLIC)
def test_help_stands_alone(name):
    thing = PUBLIC[name]
    assert ">>> " in thing.__doc__
    if not (inspect.isclass(thing) and issubclass(thing, Exception)):
        named = inspect.getdoc(thing)
        if inspect.isclass(thing) and issubclass(thing, bounds.Bound):
            named += "".join(base.__doc__ for base in thing.__mro__[1:])
        assert [p for p in inspect.signature(thing).parameters if p not in named] == []
