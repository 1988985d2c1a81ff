"""Each rule on low-precision outputs, saying where it is sure.

Where it is sure, its answer is that of `Model.outputs`, because no output that matters
lies within its error bound of zero.
"""

from itertools import pairwise

import numpy as np

from refdag._support.arrays import Bools, Floats, Ints, Points, batches
from refdag.fast.predicting.class_sums import ClassSums
from refdag.reference.ddag import Walk, walk
from refdag.reference.voting import SAME_OUTPUT

_TABLE_ENTRIES = 2**22  # 32 MB of class sums at once


def largest(sums: ClassSums, points: Points) -> tuple[Ints, Bools]:
    """1-v-r: each point's class, and whether it is sure."""
    left, relative, absolute = sums.operands(points)
    own, total = np.zeros((2, len(left), len(sums.bias)))
    for c in range(len(sums.bias)):
        H = sums.of(left, c)
        own[:, c] = H[:, c]
        total += H
    outputs = 2 * own - total + sums.bias[0]
    error = relative[:, None] * np.abs(total) + absolute[:, None] * sums.reach[0]
    error += sums.floor[0] + SAME_OUTPUT * np.abs(outputs)
    chosen, each = outputs.argmax(axis=1), np.arange(len(left))
    at_least = (outputs - error)[each, chosen]
    at_most = outputs + error
    at_most[each, chosen] = -np.inf
    return chosen, (at_least > at_most.max(axis=1)) & np.isfinite(at_least)


def votes(sums: ClassSums, points: Points) -> tuple[Ints, Ints]:
    """The fewest and the most wins that each class can have, shape (points, N)."""
    left, relative, absolute = sums.operands(points)
    n = len(sums.bias)
    fewest, most = np.zeros((n, len(left)), np.int16), np.full((n, len(left)), n - 1)
    for part in batches(len(left), n * n, _TABLE_ENTRIES):
        x = left[part]
        H = np.empty((n, n, len(x)))
        for c in range(n):
            H[c] = sums.of(x, c).T
        for a in range(n - 1):
            b = slice(a + 1, n)
            outputs = H[a, b] - H[b, a] + sums.bias[a, b, None]
            error = relative[part] * (H[a, b] + H[b, a])  # they are ≥ 0 where it counts
            error += absolute[part] * sums.reach[a, b, None] + sums.floor[a, b, None]
            won, lost = outputs > error, outputs < -error
            fewest[a, part] += won.sum(axis=0)
            fewest[b, part] += lost
            most[a, part] -= lost.sum(axis=0)
            most[b, part] -= won
    return fewest.T, most.T


class _Descent:
    """Points on their way down the DAG.

    At each node one class is the *incumbent*, which won the test before, and the other
    a *challenger* that the list has just exposed. An incumbent's sums are all known.
    """

    def __init__(self, sums: ClassSums, points: Points) -> None:
        self.sums = sums
        self.left, self.relative, self.absolute = sums.operands(points)
        self.each = np.arange(len(self.left))
        self.sure = np.ones(len(self.left), dtype=bool)

    def verdict(self, a: Ints, b: Ints, own: Floats, other: Floats) -> Bools:
        """Whether a beats b, given H_ab and H_ba. Notes where that is in doubt."""
        sums, node = self.sums, a * len(self.sums.bias) + b
        outputs = np.subtract(own, other, dtype=np.float64) + sums.bias.take(node)
        error = self.relative * (own + other) + sums.floor.take(node)
        error += self.absolute * sums.reach.take(node)
        self.sure &= (np.abs(outputs) > error) & np.isfinite(outputs)
        return np.asarray(outputs > 0)


def dag_from_all(sums: ClassSums, points: Points) -> tuple[Walk, Bools]:
    """The DAG from every kernel value: quickest when few points share each node."""
    n, nodes, sure = len(sums.bias), [], []
    for part in batches(points.shape[0], n * n, 4 * _TABLE_ENTRIES):
        descent = _Descent(sums, points[part])
        H = np.stack([sums.of(descent.left, c) for c in range(n)])

        def beats(a: Ints, b: Ints, H: Floats = H, d: _Descent = descent) -> Bools:
            return d.verdict(a, b, H[a, d.each, b], H[b, d.each, a])

        nodes.append(walk(n, len(descent.each), beats).nodes)
        sure.append(descent.sure)
    return Walk(np.concatenate(nodes)), np.concatenate(sure)


class Paths:
    """The DAG from little more than the kernel values on each point's path.

    Most challengers lose at once, so a challenger is first evaluated on the vectors of
    that one node. Only where it wins are the vectors added that it has against the
    classes still listed. No kernel value is computed twice.
    """

    def __init__(self, sums: ClassSums) -> None:
        self.sums = sums
        self._splits: dict[tuple[int, int], tuple[slice, Ints, Ints]] = {}

    def _split(self, c: int, incumbent: int) -> tuple[slice, Ints, Ints]:
        """c's remaining opponents, its vectors against the incumbent, and the rest."""
        if (c, incumbent) not in self._splits:
            listed = (
                slice(c + 1, incumbent + 1) if c < incumbent else slice(incumbent, c)
            )
            alpha = self.sums.alpha[c]
            now = alpha[:, incumbent] > 0
            later = alpha[:, listed].any(axis=1) & ~now
            self._splits[c, incumbent] = listed, now.nonzero()[0], later.nonzero()[0]
        return self._splits[c, incumbent]

    def __call__(self, points: Points) -> tuple[Walk, Bools]:
        sums, descent = self.sums, _Descent(self.sums, points)
        left, each, n = descent.left, descent.each, len(sums.bias)
        held = np.zeros((len(left), n))  # the incumbent's sum against each opponent
        incumbent = np.zeros(len(left), dtype=np.intp)

        # The first class holds the root without having won, so it starts partly known.
        listed, now, pending = self._split(0, n - 1)
        held[:, listed] = sums.of(left, 0, now, listed)

        def beats(first: Ints, last: Ints) -> Bools:
            challenger = first + last - incumbent
            other = held[each, challenger]
            needed = other - sums.bias[challenger, incumbent]
            own = np.empty(len(left))
            edges = (2 * first + (challenger == first)).astype(np.uint16)
            ranked = np.argsort(edges, kind="stable")
            cuts = np.flatnonzero(np.diff(edges[ranked])) + 1
            for start, end in pairwise([0, *cuts.tolist(), len(left)]):
                rows = ranked[start:end]
                c, h = challenger.item(rows[0]), incumbent.item(rows[0])
                own[rows] = self._challenge(left, held, rows, c, h, needed[rows])
            descent.verdict(challenger, incumbent, own, other)
            won = own > needed
            if last[0] - first[0] == n - 1 and len(pending):
                held[~won, listed] += sums.of(left[~won], 0, pending, listed)
            incumbent[won] = challenger[won]
            return np.asarray(incumbent == first)

        return walk(n, len(left), beats), descent.sure

    def _challenge(
        self,
        left: Floats,
        held: Floats,
        rows: Ints,
        c: int,
        incumbent: int,
        needed: Floats,
    ) -> Floats:
        """c's sum against the incumbent. Where it is enough, c's sums become `held`."""
        listed, now, later = self._split(c, incumbent)
        x = left.take(rows, axis=0)
        H = self.sums.of(x, c, now, listed)
        own = H[:, incumbent - listed.start]
        won = (own > needed).nonzero()[0]
        if len(won):
            H = H.take(won, axis=0)
            if len(later):
                H += self.sums.of(x.take(won, axis=0), c, later, listed)
            held[rows.take(won), listed] = H
        return own
