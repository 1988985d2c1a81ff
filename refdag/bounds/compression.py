"""The compression bound for a fitted pairwise model."""

import math

from refdag.bounds.conditions import FIXED, IID, covered, kernel_bits, sample_caveats
from refdag.bounds.formulas import compression_epsilon
from refdag.bounds.result import CompressionBound
from refdag.estimators.pairwise import PairwiseSVM


def compression_bound(
    model: PairwiseSVM, delta: float = 0.05, *, grid_size: int = 1
) -> CompressionBound:
    """A bound on the error from how few training rows decide the model.

    It holds for the DDAG under every order, for Max Wins and for the AND gate at once.
    It is tightest for a `CompressedDAGSVM`. `grid_size` is the number of settings that
    you chose among.
    """
    fitted = covered(
        model, PairwiseSVM, "the compression bound", "a pairwise model"
    ).model_
    record, classes = fitted.record, len(fitted.classes)
    k, m = len(record.picked), record.rows
    bits = kernel_bits(fitted, grid_size)
    if record.balanced:  # the weights follow from the class sizes, which sum to m
        bits += math.log2(math.comb(m + classes - 1, classes - 1))
    caveats = sample_caveats(fitted)
    if record.weighted:
        caveats.append("the sample weights may depend on other rows than their own")
    return CompressionBound(
        value=compression_epsilon(k, m, delta, bits=bits),
        method="compression",
        delta=delta,
        m=m,
        bits=bits,
        assumptions=(IID, FIXED),
        caveats=tuple(caveats),
        k=k,
    )
