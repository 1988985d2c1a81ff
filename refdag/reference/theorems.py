"""The generalisation bounds of Section 3.

Suppose that m rows are drawn independently from a distribution that lies in a ball of
radius R in feature space, and that every node separates its two classes on them, with
margin γ (`Node.margin`).

Theorem 1. With probability above 1 - δ, the DDAG's error is below `margin_bound` of the
margins of all its K = N(N-1)/2 nodes.

Theorem 2. The *j-nodes* are the N-1 nodes that involve class j, and ε_j is the chance
that a row of class j is missed or another row is called j. The paper bounds ε_j by
`margin_bound` of the j-nodes' margins. That holds for the first and last class of the
list. For the others, only the chance that a j-node errs on a row of its own two
classes is bounded: `bounds/README.md` has the counter-example.
"""

import math

import numpy as np

from refdag._support.arrays import Floats


def margin_bound(
    margins: Floats, m: float, R: float, log_inverse_delta: float
) -> float:
    """(130·R²/m) · (D′·log(4em)·log(4m) + log(2·(2m)^K/δ)), where D′ = Σ 1/γ².

    Logarithms are to base 2, in which the paper's proof counts. δ is given as log(1/δ).
    """
    K, D_prime = len(margins), float(np.sum(margins**-2.0))
    capacity = R**2 * D_prime * math.log2(4 * math.e * m) * math.log2(4 * m)
    confidence = 1 + K * math.log2(2 * m) + log_inverse_delta
    # The proof does not let R < 1 shrink the confidence term, so such a ball is first
    # rescaled to R = 1, and the margins with it. That leaves R²·D′ as it is.
    return 130 / m * (capacity + max(R**2, 1) * confidence)
