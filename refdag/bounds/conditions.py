"""When a number is a guarantee: what a model's training costs a bound, or denies it."""

import math
from typing import Any, TypeVar

from refdag.errors import NotCoveredError
from refdag.estimators.base import SVM
from refdag.model.model import Model
from refdag.validation import check_count

FLOAT_BITS = 63
"""There are fewer than 2^63 positive float64 numbers."""

IID = "the rows are drawn independently from the distribution of future rows"
FIXED = "settings and outside preprocessing were fixed before the rows were seen"

Covered = TypeVar("Covered", bound=SVM)


def covered(estimator: Any, kind: type[Covered], bound: str, needs: str) -> Covered:
    """The estimator, if it is of the kind that a bound covers."""
    if not isinstance(estimator, kind):
        raise NotCoveredError(
            f"{bound} does not cover {type(estimator).__name__}: it needs {needs}"
        )
    return estimator


def kernel_bits(model: Model, grid_size: int) -> float:
    """The price of gamma="scale", and of tuning by the user or by `refdag.select`."""
    tried = check_count("grid_size", grid_size) * model.record.candidates
    return math.log2(tried) + FLOAT_BITS * model.record.gamma_from_data


def sample_caveats(model: Model) -> list[str]:
    """Reasons why the training rows may not stand for the distribution."""
    if dropped := model.record.dropped:
        return [
            f"{dropped:,} rows had zero weight, so the rest may not be a fair sample"
        ]
    return []
