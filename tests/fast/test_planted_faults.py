"""Checks that hold the fast route to its word, and the fault that each catches."""

from contextlib import suppress

import cvxopt.solvers
import numpy as np
import pytest

import refdag
from refdag.estimators.training import groups
from refdag.fast.expansion import Expansion
from refdag.fast.predicting.class_sums import ClassSums
from refdag.fast.solving import batch, search
from refdag.fast.solving.box import Box
from refdag.fast.solving.gram import Gram
from tests.fast.test_predicting import near_boundaries
from tests.helpers import assert_certified, blobs

X, Y = blobs(3, 40, features=4, spread=2)


def test_a_wrong_kernel_value_earns_no_certificate(monkeypatch):
    X, Y = blobs(2, 40, features=4, spread=2)
    assert_certified(refdag.DAGSVM(C=10).fit(X, Y), X, Y)
    block = Gram.block
    monkeypatch.setattr(Gram, "block", lambda *arguments: block(*arguments) ** 1.001)
    # The search may still find the optimum, from the reference's own residuals.
    with suppress(refdag.SolverError):
        assert_certified(refdag.DAGSVM(C=10).fit(X, Y), X, Y)
    monkeypatch.setattr(search, "_PROPOSALS", 1)
    with pytest.raises(refdag.SolverError):
        refdag.DAGSVM(C=10).fit(X, Y)


def test_nor_does_a_wrong_multiplier_from_a_batch(monkeypatch):
    rows, y = blobs(6, 8)
    propose, calls = batch.propose, []

    def slightly_wrong(*problems):
        alpha, guess = propose(*problems)
        calls.append(len(alpha))
        return alpha * (1 - 1e-7), guess

    monkeypatch.setattr(batch, "propose", slightly_wrong)
    assert_certified(refdag.DAGSVM(C=10).fit(rows, y), rows, y)
    assert calls[0] == 15


def discard_cvxopts_result(monkeypatch):
    coneqp = cvxopt.solvers.coneqp
    monkeypatch.setattr(
        cvxopt.solvers, "coneqp", lambda **p: coneqp(**p) | p["initvals"]
    )


def test_cvxopt_decides_the_active_set_of_a_problem(monkeypatch, work):
    """Without a guess, it is given every row of so small a problem."""
    rows, y = blobs(2, 12, features=4, spread=2)
    problem = refdag.Gaussian(0.1)(rows, rows), 2 * y - 1, 1
    refdag.solve(*problem, screen=False)
    assert work["sweeps"] < 5
    discard_cvxopts_result(monkeypatch)
    refdag.solve(*problem, screen=False)
    assert work["sweeps"] > 15


def test_cvxopt_decides_the_active_sets_of_a_batch(monkeypatch, work):
    monkeypatch.setattr(groups, "_ATTEMPTS", 1)
    monkeypatch.setattr(batch, "_STEPS_PER_ROW", 0)  # no guess
    sample = blobs(20, 10, features=4, spread=2)
    refdag.DAGSVM().fit(*sample)
    assert work["factorisations"] < 40
    discard_cvxopts_result(monkeypatch)
    refdag.DAGSVM().fit(*sample)
    assert work["factorisations"] > 150


def labels_that_differ():
    model = refdag.DAGSVM(C=10).fit(X, Y)
    Z = near_boundaries(model, X)
    plain = model.fit_.rule.choose(model.model_, model.model_.outputs(Z))
    return np.sum(model.predict(Z) != plain)


def test_a_wrong_kernel_value_in_predicting_changes_labels(monkeypatch):
    monkeypatch.setattr(Expansion, "finish", lambda _, sums: np.exp(1.001 * sums))
    assert labels_that_differ() > 0


def test_a_float32_bound_that_is_too_small_changes_labels(monkeypatch):
    assert labels_that_differ() == 0
    operands = ClassSums.operands

    def overconfident(sums, points):
        left, relative, absolute = operands(sums, points)
        return left, relative / 1e4, absolute / 1e4

    monkeypatch.setattr(ClassSums, "operands", overconfident)
    assert labels_that_differ() > 0


def test_the_problem_that_is_judged_cannot_be_changed(monkeypatch):
    def halving(y, C):
        C /= 2

    monkeypatch.setattr(Box, "of", halving)
    for sample in (blobs(2, 40), blobs(6, 8)):
        with pytest.raises(ValueError, match="read-only"):
            refdag.DAGSVM().fit(*sample)
