"""The KKT conditions at a user's tolerance, for an α that is never quite 0 or C.

An interior-point or first-order solver only approaches its bounds, so the exact
conditions would hold each of its rows to y·f(x) = 1. But the duality gap is the sum of

    α_i·max(0, y_i·f_i - 1)  +  (C_i - α_i)·max(0, 1 - y_i·f_i),

so a row's error counts only as far as α_i is from the bound that would excuse it. That
distance is measured in A_i, the less of C_i and the largest α, and is cut off at 1. A
pass then leaves a gap of at most tolerance·Σ C_i, as LIBSVM's own stopping rule does.
The constraints may be missed by tolerance·A, which moves the objective by as little.
"""

import numpy as np

from refdag._support.arrays import Floats
from refdag.reference.certificate import Certificate, Problem, examine


@np.errstate(all="ignore")  # whatever overflows fails a condition
def certificate_within(
    tolerance: float, problem: Problem, alpha: Floats, bias: float
) -> Certificate:
    """Its `kkt_violation` is that of the discounted errors."""
    exact, C = examine(problem, alpha, bias, tolerance), problem.C
    largest = max(float(alpha.max()), np.finfo(float).tiny)
    unit = np.where(C > 0, np.minimum(C, largest), largest)
    above_zero, below_C = np.clip(alpha / unit, 0, 1), np.clip((C - alpha) / unit, 0, 1)
    kkt = np.maximum(above_zero * (exact.margins - 1), below_C * (1 - exact.margins))
    broken = ~((kkt <= exact.allowed) & np.isfinite(exact.allowed))
    outside, found = exact.box > tolerance * unit, exact.solution.certificate
    fails = {
        "box": outside.any(),
        "equality": exact.fails["equality"]
        and found.equality_violation > tolerance * largest,
        "kkt": broken.any(),
    }
    worst = np.flatnonzero(broken | outside)
    worst = worst[np.argsort(-(kkt + exact.box)[worst], kind="stable")]
    return found._replace(
        optimal=not any(fails.values()),
        kkt_violation=float(kkt.max(initial=0)),
        worst_rows=tuple(worst.tolist()),
        failures=tuple(name for name in fails if fails[name]),
    )
