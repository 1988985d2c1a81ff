"""Checks that hold the fast route to its word, and the fault that each catches."""

import cvxopt.solvers
import numpy as np
import pytest

import refdag
from refdag.fast.expansion import Expansion
from refdag.fast.predicting.class_sums import ClassSums
from refdag.fast.solving import batch
from refdag.fast.solving.reduction import Reduction
from tests.fast.test_predicting import near_boundaries
from tests.helpers import assert_certified, blobs

X, Y = blobs(3, 40, features=4, spread=2)


def test_a_wrong_kernel_value_earns_no_certificate(monkeypatch):
    assert_certified(refdag.DAGSVM(C=10).fit(X, Y), X, Y)
    monkeypatch.setattr(
        Expansion, "finish", lambda _, products: np.exp(1.001 * products)
    )
    with pytest.raises(refdag.SolverError):
        refdag.DAGSVM(C=10).fit(X, Y)


def test_nor_does_a_wrong_multiplier_from_a_batch(monkeypatch):
    rows, y = blobs(6, 8)
    propose = batch.propose_batch

    def slightly_wrong(K, signs, C):
        return [(alpha, bias + 1e-7) for alpha, bias in propose(K, signs, C)]

    monkeypatch.setattr(batch, "propose_batch", slightly_wrong)
    assert_certified(refdag.DAGSVM(C=10).fit(rows, y), rows, y)


def newton_steps(monkeypatch):
    """How many the safeguard takes, when CVXOPT is given every row of a problem."""
    steps, newton_step = [], Reduction.newton_step
    with monkeypatch.context() as patch:
        patch.setattr(
            Reduction, "newton_step", lambda *a: steps.append(0) or newton_step(*a)
        )
        rows, y = blobs(2, 24, features=4, spread=2)
        refdag.solve(refdag.Gaussian(0.1)(rows, rows), 2 * y - 1, 10, screen=False)
    return len(steps)


def test_cvxopt_decides_the_active_set(monkeypatch):
    assert newton_steps(monkeypatch) == 1
    coneqp = cvxopt.solvers.coneqp
    monkeypatch.setattr(
        cvxopt.solvers, "coneqp", lambda **p: coneqp(**p) | p["initvals"]
    )
    assert newton_steps(monkeypatch) > 10


def labels_that_differ():
    model = refdag.DAGSVM(C=10).fit(X, Y)
    Z = near_boundaries(model, X)
    plain = model.fit_.rule.choose(model.model_, model.model_.outputs(Z))
    return np.sum(model.predict(Z) != plain)


def test_a_float32_bound_that_is_too_small_changes_labels(monkeypatch):
    assert labels_that_differ() == 0
    operands = ClassSums.operands

    def overconfident(sums, points):
        left, relative, absolute = operands(sums, points)
        return left, relative / 1e4, absolute / 1e4

    monkeypatch.setattr(ClassSums, "operands", overconfident)
    assert labels_that_differ() > 0
