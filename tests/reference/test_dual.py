"""The textbook route, where CVXOPT's answer is the answer."""

import cvxopt.solvers
import numpy as np
import pytest

import refdag
from refdag.reference import dual
from refdag.reference.train import train
from tests.helpers import blobs

X, Y = blobs(2, 20, spread=2)
K, SIGNS = refdag.Gaussian(0.5)(X, X), 2.0 * Y - 1


def test_the_qp_of_three_points_by_hand():
    qp = refdag.dual_qp(
        [[1, -1, -3], [-1, 1, 3], [-3, 3, 9]], [-1, 1, 1], [2, np.inf, 5]
    )
    assert {
        name: np.array(cvxopt.matrix(M)).tolist() for name, M in qp._asdict().items()
    } == {
        "P": [[1, 1, 3], [1, 1, 3], [3, 3, 9]],
        "q": [[-1], [-1], [-1]],
        "G": [[-1, 0, 0], [0, -1, 0], [0, 0, -1], [1, 0, 0], [0, 0, 1]],
        "h": [[0], [0], [0], [2], [5]],
        "A": [[-1, 1, 1]],
        "b": [[0]],
    }


def test_the_answer_is_that_of_plain_cvxopt():
    options = {"abstol": 1e-12, "reltol": 1e-12, "show_progress": False}
    plain = cvxopt.solvers.qp(*refdag.dual_qp(K, SIGNS, 3), options=options)
    solution = refdag.solve(K, SIGNS, 3, solver="textbook")
    assert solution.alpha == pytest.approx(np.ravel(plain["x"]), abs=1e-7)
    assert solution.bias == pytest.approx(plain["y"][0], abs=1e-7)
    assert {0, 3} < set(solution.alpha)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda qp, P, q, *rest, **o: qp(P, 0.1 * q, *rest, **o), "NOT optimal"),
        (lambda *_, **__: 1 / 0, "broke down"),
        (lambda qp, *a, **o: qp(*a, **o) | {"x": [np.nan] * 40}, "diverged"),
    ],
)
def test_nothing_rescues_a_wrong_answer(monkeypatch, fault, cause):
    qp = cvxopt.solvers.qp
    monkeypatch.setattr(cvxopt.solvers, "qp", lambda *a, **o: fault(qp, *a, **o))
    with pytest.raises(refdag.SolverError, match=f"0 against 1: CVXOPT.*{cause}"):
        refdag.DAGSVM(C=3, gamma=0.5, solver="textbook").fit(X, Y)


@pytest.mark.parametrize("kind", [refdag.DAGSVM, refdag.OneVsRestSVM])
def test_a_problem_too_large_is_refused_before_any_is_solved(monkeypatch, kind):
    monkeypatch.delattr(dual, "solve")
    y = np.repeat([0, 1, 2], [5, 5, 50_000])
    with pytest.raises(refdag.TooLargeError, match="10,000.*solver='fast'"):
        kind(solver="textbook").fit(np.arange(len(y))[:, None], y)


@pytest.mark.parametrize("kind", [refdag.DAGSVM, refdag.OneVsRestSVM])
def test_the_estimators_give_the_references_own_bits(iris, kind):
    rows, y = iris
    fitted = kind(C=2, gamma=0.5, solver="textbook").fit(rows, y)
    model = train(
        refdag.Gaussian(0.5),
        rows,
        np.arange(3),
        y,
        np.full(150, 2.0),
        kind is refdag.DAGSVM,
    )
    assert np.array_equal(fitted.model_.outputs(rows), model.outputs(rows))
