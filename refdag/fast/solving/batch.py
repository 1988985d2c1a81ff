"""Many small problems through each stage together, as one costs mostly calls.

They are padded to one size with rows of C = 0. There is no safeguard here: a problem
whose proposal fails the certificate goes on to `search`, from its guess.
"""

from contextlib import suppress

import numpy as np

from refdag._support.arrays import EPS, Floats, times
from refdag.fast.solving.box import Box
from refdag.fast.solving.smo import TARGET, descend_together
from refdag.fast.solving.undecided import centre, certainty, decide

MAX_ROWS = 512
"""Past this size a problem is solved sooner by itself."""

_FINER = 30  # by which each further attempt tightens the guess
_STEPS_PER_ROW = 3  # of SMO in the first attempt; most problems need about one
_COVERED = 0.95  # the share of problems whose undecided rows all go to CVXOPT
_FEWEST_UNDECIDED, _MOST_UNDECIDED = 2, 24  # beside the anchor; the cost is cubic
_RIDGE = 16 * EPS  # keeps a singular system solvable, within the allowance


def guess(
    K: Floats, y: Floats, C: Floats, start: Floats, target: float, passes: int = 1
) -> Floats:
    """A feasible α. K has shape (problems, n, n), and the others (problems, n)."""
    steps = passes * y.shape[1]
    return np.abs(descend_together(K, y, Box.of(y, C), y * start, target, steps))


@np.errstate(all="ignore")  # whatever overflows fails the certificate
def propose(
    K: Floats, y: Floats, C: Floats, start: Floats, attempt: int
) -> tuple[Floats, Floats]:
    """Each problem's α, and the guess that it was made from."""
    box, passes = Box.of(y, C), _STEPS_PER_ROW * (1 + attempt)
    alpha = near = guess(K, y, C, start, TARGET / _FINER**attempt, passes)
    with suppress(np.linalg.LinAlgError):
        alpha = y * box.snapped(_decided(K, y, box, y * near)) + 0.0
    return alpha, near


def _decided(K: Floats, y: Floats, box: Box, beta: Floats) -> Floats:
    (count, n), each = y.shape, np.arange(len(y))[:, None]
    residual, free = y - times(K, beta), box.is_free(beta)
    sure, violation = certainty(box, beta, residual)
    needed = np.sort((sure <= violation).sum(axis=1))[int(_COVERED * count)]
    u = min(n - 1, int(np.clip(needed, _FEWEST_UNDECIDED, _MOST_UNDECIDED)))

    # Lay the rows out as [F and padding, anchor, undecided]. The anchor is the most
    # surely free row, or else the least sure of all.
    anchor = np.where(
        free.any(axis=1), np.where(free, sure, -1).argmax(axis=1), sure.argmin(axis=1)
    )
    sure[each[:, 0], anchor] = -np.inf
    ranked = sure.argsort(axis=1)
    decided, rest = ranked[:, : u + 1], ranked[:, u + 1 :]
    is_clear = free[each, rest]
    f = int(is_clear.sum(axis=1).max())
    front = np.argsort(~is_clear, axis=1, kind="stable")[:, :f]
    rows, used = np.hstack([rest[each, front], decided]), is_clear[each, front]
    # A slot of padding is read as the anchor, whose row of H is zero.
    read = rows.copy()
    read[:, :f] = np.where(used, rows[:, :f], anchor[:, None])
    H = K.reshape(-1).take(((each * n + read) * n)[:, :, None] + read[:, None, :])
    size = np.abs(H.diagonal(axis1=1, axis2=2))
    H, g = centre(H, f), residual[each, read] - residual[each, anchor[:, None]]
    ridge = np.where(
        used, _RIDGE * (size[:, :f] + size[:, f, None]) + np.finfo(float).tiny, 1
    )
    H.reshape(count, -1)[:, : f * (len(H[0]) + 1) : len(H[0]) + 1] += ridge

    def solve_free(right: Floats) -> Floats:
        return np.linalg.solve(H[:, :f, :f], right)

    beta = beta.copy()
    beta[each, rows] = decide(
        H, g, box[each, rows], beta[each, rows], f, solve_free, violation
    )
    return beta
