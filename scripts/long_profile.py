"""Solve many generated problems, and count the outcomes. See docs/oracle.md.

python scripts/long_profile.py [--problems 100000] [--large 400] [--jobs 2]
"""

import argparse
import faulthandler
import sys
import time
from collections import Counter
from itertools import combinations

import numpy as np
from benchmark_cases import clusters, noisy, weak
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from joblib import Parallel, delayed
from tqdm import tqdm

import refdag
from refdag import Gaussian, Linear, Polynomial
from refdag._support.arrays import EPS
from refdag.testing import BinaryProblem, extreme_problems, scaled_problems

ROUND = 1000
SLOW_SECONDS = 5
HANG_SECONDS = 120


def outcome(problem: BinaryProblem, screen: bool) -> str:
    K, y, C = problem.K, problem.y, problem.C
    try:
        answer = refdag.solve(K, y, C, screen=screen)
    except refdag.SolverError:
        if np.isinf(C).any():
            return "refused, C = inf"
        blur = 64 * EPS * (np.abs(K) @ (C * np.ones(len(y)))).max()
        return (
            "refused, beyond float64"
            if blur >= 1e-3
            else "FAULT: refused without cause"
        )
    verdict = refdag.certify(K, y, C, answer.alpha, answer.bias)
    return "certified" if verdict.optimal else "FAULT: uncertified"


def degenerate(number: int) -> BinaryProblem:
    """500 to 5,000 rows of weak signal, a rare class or a narrow Gaussian."""
    random = np.random.default_rng(number)
    n, d = round(500 * 10 ** random.random()), int(random.choice([1, 2, 2, 3, 5, 10]))
    kernels = Gaussian(1 / d), Linear(), Polynomial(1 / d, 3, random.choice([0, 1]))
    kernel = kernels[random.integers(len(kernels))]
    if number % 3 == 2:
        X, y = noisy(n, min(d, 2), number)
        kernel = Gaussian(10 ** random.uniform(1, 3))
    else:
        share = random.uniform(0.1, 0.5) if number % 3 else random.uniform(0.01, 0.03)
        X, y = weak(n, d, share, random.choice([0, 0.3, 1]), number)
    X = X.round(1) if random.random() < 0.2 else X
    return BinaryProblem(X, np.where(y, 1.0, -1.0), 10 ** random.uniform(-2, 3), kernel)


def one_large(number: int) -> tuple[Counter[str], float]:
    """The outcome of a large degenerate problem, and how long its fit took."""
    X, y, C, kernel = problem = degenerate(number)
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
    start = time.perf_counter()
    try:
        node = refdag.DAGSVM(float(C), kernel).fit(X, y).node(1, -1)
    except refdag.SolverError:
        result = "FAULT: refused"
        seconds = time.perf_counter() - start
    else:
        seconds = time.perf_counter() - start
        alpha = np.bincount(node.support, node.alpha, len(y)).astype(float)
        verdict = refdag.certify(problem.K, y, C, alpha, node.bias)
        result = "certified" if verdict.optimal else "FAULT: uncertified"
    faulthandler.cancel_dump_traceback_later()
    if result != "certified" or seconds > SLOW_SECONDS:
        print(f"{result} in {seconds:.1f} s: large problem {number}")
    return Counter([f"large: {result}"]), seconds


def one_of_many_classes(number: int) -> tuple[Counter[str], float]:
    """The same for 6 to 15 classes of up to 400 rows, whose pairs share batches."""
    random = np.random.default_rng([1, number])
    sizes = random.choice([1, 20, 100]), random.choice([100, 200, 400])
    apart, d = random.choice([0.3, 1, 3]), random.choice([1, 2, 5, 20])
    X, y = clusters(int(random.integers(6, 16)), *sizes, apart, d)
    X, C = X.round() if random.random() < 0.2 else X, 10 ** random.uniform(-2, 3)
    kernel = (Gaussian(1 / d), Linear(), Polynomial(0.1 / d, 3, 1))[number % 3]
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
    start = time.perf_counter()
    model = refdag.DAGSVM(C, kernel).fit(X, y)
    seconds, result = time.perf_counter() - start, "certified"
    faulthandler.cancel_dump_traceback_later()
    for a, b in combinations(model.classes_, 2):
        node, own = model.node(a, b), np.isin(y, (a, b))
        alpha = np.bincount(node.support, node.alpha, len(y))[own].astype(float)
        problem = kernel(X[own], X[own]), np.where(y[own] == a, 1, -1), C
        if not refdag.certify(*problem, alpha, node.bias).optimal:
            print(result := "FAULT: uncertified", f"in sample {number} of many classes")
    return Counter([f"many classes: {result}"]), seconds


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
    parser.add_argument("--large", type=int, default=400)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    tasks = [delayed(one_large)(number) for number in range(options.large)]
    tasks += [delayed(one_of_many_classes)(k) for k in range(options.large // 2)]
    tasks += [delayed(one_round)(number) for number in range(options.problems // ROUND)]
    results = Parallel(options.jobs, return_as="generator")(tasks)
    done = list(tqdm(results, total=len(tasks), disable=None))
    total = sum((counts for counts, _ in done), Counter[str]())
    for name, count in sorted(total.items()):
        print(f"{count:8,} {name}")
    print(f"The slowest took {max(longest for _, longest in done):.2f} s.")
    return any("FAULT" in name for name in total)


if __name__ == "__main__":
    sys.exit(main())
