"""A short run of the validity study in bounds/study.py."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import refdag

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "bounds" / "study.py"))


@pytest.mark.slow
def test_the_bounds_pass_and_the_controls_fail():
    outcomes = SCRIPT["study"]("noisy labels", trials=30, n_jobs=1)
    failing = [
        name for name, trials in outcomes.items() if not SCRIPT["passes"](trials)
    ]
    assert failing == list(SCRIPT["CONTROLS"][:2])  # the third is for the worst learner
    assert all(np.isfinite(trials).all() for trials in outcomes.values())


def test_the_worst_learner_breaks_the_control_alone():
    random = np.random.default_rng(0)
    trials = [list(SCRIPT["against_adversary"](random).values()) for _ in range(1000)]
    assert list(map(SCRIPT["passes"], np.swapaxes(trials, 0, 1))) == [True, False]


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
