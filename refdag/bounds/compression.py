"""The compression bound for a fitted pairwise model."""

import math

from refdag.bounds.conditions import (
    FIXED,
    IID,
    covered,
    kernel_bits,
    new_rows,
    sample_caveats,
    scaling_bits,
    schema_terms,
)
from refdag.bounds.formulas import compression_epsilon
from refdag.bounds.result import CompressionBound
from refdag.estimators.pairwise import PairwiseSVM
from refdag.estimators.splits import ROWS


def compression_bound(
    model: PairwiseSVM, delta: float = 0.05, *, grid_size: int = 1
) -> CompressionBound:
    """A bound on the error from how few training rows decide the model.

    It holds for the DDAG under every order, for Max Wins and for the AND gate at once.
    It is tightest for a `CompressedDAGSVM`. Returns a `CompressionBound`.

    Args:
        model: Any fitted pairwise model.
        delta: The chance, over the training rows, that the bound is wrong.
        grid_size: The number of settings that you chose among by hand.

    >>> X, y = np.arange(200.0)[:, None], np.arange(200) >= 100
    >>> model = refdag.DAGSVM(C=100, kernel="linear").fit(X, y)
    >>> round(compression_bound(model).value, 3)
    0.043
    """
    record = covered(
        model, PairwiseSVM, "the compression bound", "a pairwise model"
    ).fit_.record
    k, m, N = len(record.picked), record.rows, len(model.classes_)
    bits = kernel_bits(record, grid_size)
    if record.balanced:
        # The weights follow from the sizes of the N classes, which sum to m. Each N
        # gets the share 1/(N(N-1)) of delta, and those shares sum to 1.
        bits += math.log2(N * (N - 1) * math.comb(m - 1, N - 1))
    # Scaling by range picks a row at each end of each feature, and so one of each
    # category. Quantiles depend on every row, and must be paid for instead.
    fit = model.fit_
    if fit.is_robust:
        bits += scaling_bits(fit)
    assumptions, caveats = schema_terms(fit, bool(fit.scaling) and not fit.is_robust)
    caveats += sample_caveats(record)
    if record.weighted:
        caveats.append("the sample weights may depend on other rows than their own")
    return CompressionBound(
        value=compression_epsilon(k, m, delta, bits=bits),
        method="compression",
        population=new_rows(ROWS, record.labelled_only),
        delta=delta,
        m=m,
        bits=bits,
        assumptions=(IID, FIXED, *assumptions),
        caveats=tuple(caveats),
        k=k,
    )
