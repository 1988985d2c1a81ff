"""For speed only: each rule on low-precision outputs, saying where it is sure.

Where it is sure, its answer is that of `Model.outputs`, because no output that matters
lies within its error bound of zero.
"""

from itertools import pairwise

import numpy as np

from refdag.arrays import Bools, Floats, Ints, Points, batches
from refdag.ddag import Walk, walk
from refdag.model.halves import Halves
from refdag.model.rules import SAME_OUTPUT

_TABLE_ENTRIES = 2**22


def largest(halves: Halves, points: Points) -> tuple[Ints, Bools]:
    """1-v-r: each point's class, and whether it is sure."""
    left, relative, absolute = halves.operands(points)
    own, total = np.zeros((2, len(left), len(halves.bias)))
    for c in range(len(halves.bias)):
        sums = halves.of(left, c)
        own[:, c] = sums[:, c]
        total += sums
    outputs = 2 * own - total + halves.bias[0]
    error = relative[:, None] * np.abs(total) + absolute[:, None] * halves.reach[0]
    error += halves.floor[0] + SAME_OUTPUT * np.abs(outputs)
    chosen, each = outputs.argmax(axis=1), np.arange(len(left))
    at_least = (outputs - error)[each, chosen]
    at_most = outputs + error
    at_most[each, chosen] = -np.inf
    return chosen, (at_least > at_most.max(axis=1)) & np.isfinite(at_least)


def votes(halves: Halves, points: Points) -> tuple[Ints, Ints]:
    """The fewest and the most wins that each class can have, shape (points, N)."""
    left, relative, absolute = halves.operands(points)
    n = len(halves.bias)
    fewest, most = np.zeros((n, len(left)), np.int16), np.full((n, len(left)), n - 1)
    for part in batches(len(left), n * n, _TABLE_ENTRIES):
        x = left[part]
        H = np.empty((n, n, len(x)))
        for c in range(n):
            H[c] = halves.of(x, c).T
        for a in range(n - 1):
            b = slice(a + 1, n)
            outputs = H[a, b] - H[b, a] + halves.bias[a, b, None]
            error = relative[part] * (H[a, b] + H[b, a])  # they are ≥ 0 where it counts
            error += (
                absolute[part] * halves.reach[a, b, None] + halves.floor[a, b, None]
            )
            won, lost = outputs > error, outputs < -error
            fewest[a, part] += won.sum(axis=0)
            fewest[b, part] += lost
            most[a, part] -= lost.sum(axis=0)
            most[b, part] -= won
    return fewest.T, most.T


class _Descent:
    """Points on their way down the DAG.

    At each node one class is the *holder*, which won the test before, and the other a
    *challenger* that the list has just exposed. A holder's halves are all known.
    """

    def __init__(self, halves: Halves, points: Points) -> None:
        self.halves = halves
        self.left, self.relative, self.absolute = halves.operands(points)
        self.each = np.arange(len(self.left))
        self.sure = np.ones(len(self.left), dtype=bool)

    def verdict(self, a: Ints, b: Ints, own: Floats, other: Floats) -> Bools:
        """Whether a beats b, given H_ab and H_ba. Notes where that is in doubt."""
        halves, node = self.halves, a * len(self.halves.bias) + b
        outputs = np.subtract(own, other, dtype=np.float64) + halves.bias.take(node)
        error = self.relative * (own + other) + halves.floor.take(node)
        error += self.absolute * halves.reach.take(node)
        self.sure &= (np.abs(outputs) > error) & np.isfinite(outputs)
        return np.asarray(outputs > 0)


def dag_from_all(halves: Halves, points: Points) -> tuple[Walk, Bools]:
    """The DAG from every kernel value: quickest when few points share each node."""
    n, nodes, sure = len(halves.bias), [], []
    for part in batches(points.shape[0], n * n, 4 * _TABLE_ENTRIES):
        descent = _Descent(halves, points[part])
        H = np.stack([halves.of(descent.left, c) for c in range(n)])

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

    def __init__(self, halves: Halves) -> None:
        self.halves = halves
        self._splits: dict[tuple[int, int], tuple[slice, Ints, Ints]] = {}

    def _split(self, c: int, holder: int) -> tuple[slice, Ints, Ints]:
        """The opponents left to c, its vectors against the holder, and its others."""
        if (c, holder) not in self._splits:
            listed = slice(c + 1, holder + 1) if c < holder else slice(holder, c)
            alpha = self.halves.alpha[c]
            now = alpha[:, holder] > 0
            later = alpha[:, listed].any(axis=1) & ~now
            self._splits[c, holder] = listed, now.nonzero()[0], later.nonzero()[0]
        return self._splits[c, holder]

    def __call__(self, points: Points) -> tuple[Walk, Bools]:
        halves, descent = self.halves, _Descent(self.halves, points)
        left, each, n = descent.left, descent.each, len(halves.bias)
        held = np.zeros((len(left), n))  # the holder's half against each opponent
        holder = np.zeros(len(left), dtype=np.intp)

        # The first class holds the root without having won, so it starts half known.
        listed, now, pending = self._split(0, n - 1)
        held[:, listed] = halves.of(left, 0, now, listed)

        def beats(first: Ints, last: Ints) -> Bools:
            challenger = first + last - holder
            other = held[each, challenger]
            needed = other - halves.bias[challenger, holder]
            own = np.empty(len(left))
            edges = (2 * first + (challenger == first)).astype(np.uint16)
            ranked = np.argsort(edges, kind="stable")
            cuts = np.flatnonzero(np.diff(edges[ranked])) + 1
            for start, end in pairwise([0, *cuts.tolist(), len(left)]):
                rows = ranked[start:end]
                c, h = challenger.item(rows[0]), holder.item(rows[0])
                own[rows] = self._challenge(left, held, rows, c, h, needed[rows])
            descent.verdict(challenger, holder, own, other)
            won = own > needed
            if last[0] - first[0] == n - 1 and len(pending):
                held[~won, listed] += halves.of(left[~won], 0, pending, listed)
            holder[won] = challenger[won]
            return np.asarray(holder == first)

        return walk(n, len(left), beats), descent.sure

    def _challenge(
        self,
        left: Floats,
        held: Floats,
        rows: Ints,
        c: int,
        holder: int,
        needed: Floats,
    ) -> Floats:
        """c's half against the holder. Where it is enough, c's halves become `held`."""
        listed, now, later = self._split(c, holder)
        x = left.take(rows, axis=0)
        sums = self.halves.of(x, c, now, listed)
        own = sums[:, holder - listed.start]
        won = (own > needed).nonzero()[0]
        if len(won):
            sums = sums.take(won, axis=0)
            if len(later):
                sums += self.halves.of(x.take(won, axis=0), c, later, listed)
            held[rows.take(won), listed] = sums
        return own
