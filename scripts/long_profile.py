"""Solve many generated problems, and count the outcomes. See docs/oracle.md.

python scripts/long_profile.py [--problems 100000] [--jobs 2]
"""

import argparse
import faulthandler
import sys
import time
from collections import Counter

import numpy as np
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from joblib import Parallel, delayed
from tqdm import tqdm

import refdag
from refdag._support.arrays import EPS
from refdag.testing import BinaryProblem, extreme_problems, scaled_problems

ROUND = 1000
HANG_SECONDS = 60


def outcome(problem: BinaryProblem, screen: bool) -> str:
    K, y, C = problem.K, problem.y, problem.C
    try:
        answer = refdag.solve(K, y, C, screen=screen)
    except refdag.SolverError:
        if np.isinf(C).any():
            return "refused, C = inf"
        blur = 64 * EPS * (np.abs(K) @ (C * np.ones(len(y)))).max()
        return (
            "refused, beyond float64" if blur >= 1 else "FAULT: refused without cause"
        )
    verdict = refdag.certify(K, y, C, answer.alpha, answer.bias)
    return "certified" if verdict.optimal else "FAULT: uncertified"


def one_round(number: int) -> tuple[Counter[str], float]:
    """The outcomes of a round of problems, and the longest that one took."""
    kind, problems = (("scaled", scaled_problems()), ("extreme", extreme_problems()))[
        number % 2
    ]
    counts: Counter[str] = Counter()
    times = []

    @seed(number)
    @settings(
        max_examples=ROUND,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(problems, st.booleans())
    def run(problem: BinaryProblem, screen: bool) -> None:
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        start = time.perf_counter()
        result = outcome(problem, screen)
        times.append(time.perf_counter() - start)
        faulthandler.cancel_dump_traceback_later()
        if kind == "scaled" and result.startswith("refused"):
            result = "FAULT: refused"
        if result.startswith("FAULT"):
            print(f"{result}, in round {number}, screen={screen}: {problem!r}")
        counts[f"{kind}: {result}"] += 1

    run()
    return counts, max(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=100_000)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    rounds = max(1, options.problems // ROUND)
    tasks = (delayed(one_round)(number) for number in range(rounds))
    done = list(
        tqdm(Parallel(options.jobs, return_as="generator")(tasks), total=rounds)
    )
    total = sum((counts for counts, _ in done), Counter[str]())
    for name, count in sorted(total.items()):
        print(f"{count:8,} {name}")
    print(f"The slowest took {max(longest for _, longest in done):.2f} s.")
    return any("FAULT" in name for name in total)


if __name__ == "__main__":
    sys.exit(main())
