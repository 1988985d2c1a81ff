"""Node outputs in low precision, with a proven bound on their error.

The output of the a-b node is H_ab - H_ba + bias, where the *class sum* H_ab adds
α·k(x, z) over the node's support vectors z of class a. One matrix product over a
class's vectors gives its sums against every opponent. docs/prediction.md derives the
bound.
"""

from typing import Any

import numpy as np

from refdag._support.arrays import ALL, EPS, Floats, Index, Points, batches
from refdag._support.points import dense
from refdag.fast.expansion import Expansion
from refdag.reference.kernels import Gaussian, Polynomial
from refdag.reference.model import Model

_TILE = 256  # vectors summed in low precision; the tiles are added in float64
_TILE_ENTRIES = 2**17  # float32 values that stay in a core's own cache
_SHORTEST = 1e-10  # of ℓ, so that a kernel value that underflows is within its bound
_CUTOFF_MARGIN = 3  # so that the values counted as all error add a tenth of a rounding
_SPARE_ROUNDINGS = 8  # the inputs, α, and exp, which NumPy has within 3 ulp


class ClassSums:
    """A model's vectors and multipliers, class by class in the given order."""

    def __init__(
        self,
        model: Model,
        expansion: Expansion,
        order: tuple[int, ...],
        dtype: type[np.floating[Any]],
    ) -> None:
        self.dtype, self._expansion = dtype, expansion
        places = np.array(order)
        n = len(places)
        members = [np.flatnonzero(model.vector_classes == c) for c in places]
        right = dense(self._expansion.right)
        self.vectors = [right[rows].astype(dtype) for rows in members]

        alpha = model.coefficients.copy()
        alpha.data = np.abs(alpha.data)
        nodes = model.node_of[np.ix_(places, places)]
        if not model.pairwise:
            nodes = np.tile(places, (n, 1))
        self.alpha = [
            alpha[nodes[c]][:, rows].T.toarray(order="C").astype(dtype)
            for c, rows in enumerate(members)
        ]
        """For each class, shape (its vectors, N): their α against each opponent."""

        reach: Floats = np.ones(len(right))
        if isinstance(model.kernel, Polynomial):
            reach = self._lengths(model.kernel, self._expansion.size)
        sign = np.sign(places[None, :] - places[:, None]) if model.pairwise else 1
        self.bias = model.biases[nodes] * sign
        self.reach = (alpha @ reach)[nodes]
        underflow = len(right) * float(np.finfo(dtype).tiny)
        floor = model.negligible + 4 * EPS * np.abs(model.biases) + underflow
        self.floor = floor[nodes]
        """An output within this of zero may be a tie, or have underflowed."""
        if model.pairwise:
            for c, table in enumerate(self.alpha):
                table[:, c] = 0

    @staticmethod
    def _lengths(kernel: Polynomial, size: Floats) -> Floats:
        """Numbers ℓ with |k(x, z)| ≤ ℓ(x)·ℓ(z), kept clear of underflow."""
        return np.asarray(np.maximum(size ** (kernel.degree / 2), _SHORTEST))

    def operands(self, points: Points) -> tuple[Floats, Floats, Floats]:
        """The extended rows, and two numbers for each that bound an output's error:

        relative·(|H_ab| + |H_ba|) + absolute·reach[a, b] + floor[a, b].
        """
        expansion = self._expansion
        left, size = expansion.left(points)
        unit = float(np.finfo(self.dtype).eps) / 2 + EPS
        product = (left.shape[1] + _SPARE_ROUNDINGS) * unit
        longest = max(map(len, self.vectors))
        summation = (min(_TILE, longest) + _SPARE_ROUNDINGS) * unit + longest * EPS
        if isinstance(expansion.kernel, Gaussian):
            # Values below exp(-cutoff) count as all error.
            cutoff = _CUTOFF_MARGIN - np.log(unit)
            x = np.sqrt(size)
            z = np.minimum(np.sqrt(expansion.largest), x + np.sqrt(cutoff))
            error = np.expm1(product * (x + z) ** 2 + summation)
            relative = np.where(error < 0.5, error / (1 - error), np.inf)
            absolute = np.full(len(size), 2 * np.exp(-cutoff))
        else:
            assert isinstance(expansion.kernel, Polynomial)
            error = np.expm1(expansion.kernel.degree * (product + unit) + summation)
            relative = np.zeros(len(size))
            absolute = error * self._lengths(expansion.kernel, size)
        return dense(left).astype(self.dtype), relative, absolute

    def of(
        self, left: Floats, c: int, vectors: Index = ALL, opponents: slice = ALL
    ) -> Floats:
        """Class c's sums, over some of its vectors: shape (points, opponents)."""
        Z, alpha = self.vectors[c], self.alpha[c]
        if not isinstance(vectors, slice):
            Z, alpha = Z.take(vectors, axis=0), alpha.take(vectors, axis=0)
        alpha, finish = alpha[:, opponents], self._expansion.finish
        if len(Z) <= _TILE and len(Z) * len(left) <= _TILE_ENTRIES:
            return np.asarray(finish(left @ Z.T) @ alpha)
        total = np.zeros((len(left), alpha.shape[1]))
        for part in batches(len(left), min(len(Z), _TILE), _TILE_ENTRIES):
            for tile in batches(len(Z), 1, _TILE):
                total[part] += finish(left[part] @ Z[tile].T) @ alpha[tile]
        return total
