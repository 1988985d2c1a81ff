"""A short run of the validity study in bounds/study.py."""

import runpy
from pathlib import Path


def test_the_bounds_pass_and_the_control_fails():
    script = runpy.run_path(str(Path(__file__).parents[1] / "bounds" / "study.py"))
    outcomes = script["study"]("noisy labels", trials=15, n_jobs=1)
    failing = [
        bound for bound, trials in outcomes.items() if not script["passes"](trials)
    ]
    assert failing == [script["CONTROL"]]
