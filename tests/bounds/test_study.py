"""A short run of the validity study in bounds/study.py."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import refdag

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "bounds" / "study.py"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "trials"),
    [
        ("noisy labels", 30),
        ("very noisy labels", 80),
        ("unequal groups", 30),
        ("pasted three times", 30),
        ("a third pasted", 30),
        ("discrete rows", 30),
    ],
)
def test_the_bounds_pass_and_the_controls_fail(name, trials):
    outcomes = SCRIPT["study"](name, trials, n_jobs=1)
    failing = [bound for bound, o in outcomes.items() if not SCRIPT["passes"](o)]
    assert failing
    assert failing == [bound for bound in outcomes if bound.startswith("control")]
    assert all(np.isfinite(o).all() for o in outcomes.values())


def test_a_change_of_pick_is_what_refits_show():
    X, y = SCRIPT["population"]("separated")
    model = refdag.DAGSVM(C=100, gamma=1).fit(X[:100], y[:100])
    picked, new = model.fit_.record.picked, np.arange(100, 160)
    predicted = SCRIPT["changes_pick"](model, X[new], y[new])
    for row, changes in zip(new, predicted, strict=True):
        rows = np.append(picked, row)
        again = rows[model.fit(X[rows], y[rows]).fit_.record.picked]
        assert changes == (again.tolist() != picked.tolist())
    assert 0.1 < predicted.mean() < 0.9
