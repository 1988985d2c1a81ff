"""The tableau after any sweeps, against one made afresh by inverting a matrix."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from refdag import Gaussian
from refdag.fast.solving import tableau
from refdag.fast.solving.active_set import centre

X = np.random.default_rng(0).normal(size=(9, 5))
K = Gaussian(0.3)(X, X)


def afresh(basis):
    F, T = sorted(basis), sorted(set(range(9)) - basis)
    bordered = np.block([[K, np.ones((9, 1))], [np.ones(9), 0]])
    inverse = np.linalg.inv(bordered[np.ix_([*F, 9], [*F, 9])])
    border = bordered[np.ix_([*F, 9], T)]
    M = np.empty((9, 9))
    M[np.ix_(F, F)] = -inverse[:-1, :-1]
    M[np.ix_(F, T)] = (inverse @ border)[:-1]
    M[np.ix_(T, F)] = M[np.ix_(F, T)].T
    M[np.ix_(T, T)] = K[np.ix_(T, T)] - border.T @ inverse @ border
    return M


@pytest.mark.parametrize("solve_cost", [1, 20])  # columns one by one, or all at once
@given(st.integers(0, 8), st.lists(st.integers(0, 8), max_size=70))
def test_sweeps(monkeypatch, solve_cost, f, rows):
    monkeypatch.setattr(tableau, "_SOLVE_COST", solve_cost)
    H, basis = K.copy(), set(range(f + 1))
    centre(H, f)
    kept = tableau.Tableau(H, np.asfortranarray(np.linalg.cholesky(H[:f, :f])))
    for k in rows:
        if basis != {k}:
            kept.sweep(k, kept.column(k))
            basis ^= {k}
    columns = np.array([kept.column(k) for k in range(9)])
    assert columns == pytest.approx(afresh(basis), abs=1e-9)
