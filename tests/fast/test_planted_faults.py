"""Checks that hold the fast route to its word, and the fault that each catches."""

import pkgutil
from contextlib import suppress

import cvxopt.solvers
import numpy as np
import pytest

import refdag
from refdag.fast import solving
from refdag.fast.expansion import Expansion
from refdag.fast.predicting.class_sums import ClassSums
from refdag.fast.solving import (
    active_set,
    cache,
    kernel_matrix,
    reduced_qp,
    schur,
    smo,
    solver,
    tableau,
)
from refdag.fast.solving.box import Box
from refdag.training import solvers
from tests.fast.test_predicting import near_boundaries
from tests.helpers import assert_certified, blobs

X, Y = blobs(3, 40, features=4, spread=2)

# For each module: something that it defines, where that is looked up, and what goes
# wrong with the result.
FAULTS = {
    "active_set": (active_set, "improve", lambda r: (0.999 * r[0], r[1])),
    "box": (Box, "balanced", lambda beta: beta * (1 - 1e-7)),
    "cache": (cache.KernelCache, "times", lambda sums: -sums),
    "cholesky": (schur, "solve_factored", lambda x: 1.1 * x),
    "expansion": (Expansion, "finish", lambda K: K**1.2),
    "interior": (reduced_qp, "interior_point", lambda x: 0 * x),
    "kernel_matrix": (kernel_matrix.KernelMatrix, "squares", lambda K: K**1.2),
    "reduced_qp": (reduced_qp, "solve", lambda x: x / 2),
    "schur": (schur, "optimise", lambda beta: beta * (1 - 1e-7)),
    "smo": (smo, "warm_start", lambda r: (0 * r[0], r[1])),
    "solver": (solver.Solver, "solve", lambda alpha: alpha[:, ::-1]),
    "tableau": (tableau.Tableau, "column", lambda column: 1.1 * column),
}


def plant(monkeypatch, owner, name, spoil):
    """Returns a list that grows with each faulty call."""
    sound, calls = getattr(owner, name), []

    def faulty(*arguments):
        calls.append(name)
        return spoil(sound(*arguments))

    monkeypatch.setattr(owner, name, faulty)
    return calls


def test_every_module_of_the_solver_has_a_fault_here():
    modules = {module.name for module in pkgutil.iter_modules(solving.__path__)}
    assert modules == FAULTS.keys() - {"expansion"} | {"batches"}


@pytest.mark.parametrize("module", FAULTS)
def test_a_fault_earns_no_certificate(monkeypatch, module):
    """Either the last resort makes up for it, or the fit is refused."""
    calls = plant(monkeypatch, *FAULTS[module])
    for sample in (blobs(6, 60, features=4, spread=2), blobs(2, 300, spread=3)):
        with suppress(refdag.SolverError):
            assert_certified(refdag.DAGSVM(C=10).fit(*sample), *sample)
    assert calls


@pytest.mark.parametrize(
    "module", ["box", "expansion", "kernel_matrix", "schur", "solver"]
)
def test_it_is_the_certificate_that_stops_a_wrong_answer(monkeypatch, module):
    monkeypatch.setattr(solvers, "_PROPOSALS", 1)
    refdag.DAGSVM(C=10).fit(X, Y)
    plant(monkeypatch, *FAULTS[module])
    with pytest.raises(refdag.SolverError):
        refdag.DAGSVM(C=10).fit(X, Y)


@pytest.mark.parametrize("kind", [refdag.DAGSVM, refdag.CompressedDAGSVM])
@pytest.mark.parametrize("place", [0, 1])
def test_batches_that_lose_or_repeat_a_pair_give_no_model(monkeypatch, kind, place):
    def spoil(each):
        last = each[-1]
        return [*each[:-1], last[1:] if place else np.append(last[1:], last[-1])]

    plant(monkeypatch, solvers, "batches_of", spoil)
    with pytest.raises(AssertionError, match="one batch"):
        kind().fit(X, Y)


def discard_cvxopts_result(monkeypatch):
    coneqp = cvxopt.solvers.coneqp
    monkeypatch.setattr(
        cvxopt.solvers, "coneqp", lambda **p: coneqp(**p) | p["initvals"]
    )


def test_cvxopt_decides_the_active_set_of_a_problem(monkeypatch, work):
    """Without a guess, it is given every row of so small a problem."""
    rows, y = blobs(2, 5, features=4, spread=2)
    problem = refdag.Gaussian(0.1)(rows, rows), 2 * y - 1, 1
    refdag.solve(*problem, screen=False)
    assert work["sweeps"] == 0
    discard_cvxopts_result(monkeypatch)
    refdag.solve(*problem, screen=False)
    assert work["sweeps"] > 3


def test_cvxopt_decides_the_active_sets_of_a_batch(monkeypatch, work):
    monkeypatch.setattr(smo, "_FIRST_STEPS", 0)  # no warm start
    sample = blobs(20, 5, features=4, spread=2)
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


def test_the_solver_cannot_change_the_problem_that_is_certified(monkeypatch):
    def halving_C(y, C):
        C /= 2
        return box_of(y, C)

    def moving_X(problems):
        problems.X[0] += 1

    box_of = Box.of
    monkeypatch.setattr(Box, "of", halving_C)
    with pytest.raises(refdag.SolverError):
        refdag.DAGSVM().fit(X, Y)
    monkeypatch.setattr(solver, "kernel_matrices", moving_X)
    with pytest.raises(ValueError, match="read-only"):
        refdag.DAGSVM().fit(X, Y)
