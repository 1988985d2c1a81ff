"""The Decision DAG of the paper's Definition 1, over any pairwise decisions.

It has two equivalent forms. As a graph: N(N-1)/2 nodes in a triangle, in which node i
of a layer leads to nodes i and i+1 of the next, and N leaves. As a list: test the
first class against the last, strike out the loser, and repeat. The node that tests
class i against class j is the *ij-node*, and the N-1 nodes that a point visits are its
*evaluation path*.
"""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from refdag._support.arrays import Bools, Ints

Class = TypeVar("Class")


def wins(a: Any, b: Any, output: Any) -> Any:
    """Whether a beats b, given an output that is positive for the one that sorts first.

    This is the tie rule: an output of exactly 0 goes to the class that sorts first.
    """
    return (output >= 0) == (a < b)


def strike_out(order: Iterable[Class], beats: Callable[[Class, Class], bool]) -> Class:
    """The list form, for one point: the class that is left."""
    remaining = deque(order)
    while len(remaining) > 1:
        if beats(remaining[0], remaining[-1]):
            remaining.pop()
        else:
            remaining.popleft()
    return remaining[0]


class Walk(NamedTuple):
    """The evaluation paths of many points. A class is named by its place in the list.

    Node i of a layer tests the class in place i against the last one still listed.
    """

    nodes: Ints
    """Shape (points, N): the node visited in each layer, and last of all the leaf."""

    @property
    def winner(self) -> Ints:
        return self.nodes[:, -1]

    @property
    def first(self) -> Ints:
        """The first class of each test, shape (points, N-1)."""
        return self.nodes[:, :-1]

    @property
    def last(self) -> Ints:
        """The last class of each test, shape (points, N-1)."""
        return self.first + np.arange(self.first.shape[1], 0, -1)

    @property
    def struck(self) -> Ints:
        """The loser of each test, shape (points, N-1)."""
        return np.where(self.nodes[:, 1:] == self.first, self.last, self.first)


def walk(classes: int, points: int, beats: Callable[[Ints, Ints], Bools]) -> Walk:
    """The graph form, a layer at a time for all points.

    `beats(first, last)` gets each point's two classes and says where the first wins.
    Those points leave by the left edge, and the others by the right.
    """
    nodes = np.zeros((classes, points), dtype=np.intp)
    for layer in range(classes - 1):
        first = nodes[layer]
        last = first + (classes - 1 - layer)
        nodes[layer + 1] = first + ~beats(first, last)
    return Walk(nodes.T)
