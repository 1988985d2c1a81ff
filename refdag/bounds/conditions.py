"""When a number is a guarantee: what a model's training costs a bound, or denies it."""

import math
from typing import Any, TypeVar

from refdag._support.errors import NotCoveredError
from refdag._support.validation import check_count
from refdag.estimators.base import SVM
from refdag.estimators.fit import Fit, Record
from refdag.estimators.foreign import advice_for
from refdag.estimators.splits import GROUPS, ROWS, TIME
from refdag.training.scaling import QUANTILES

FLOAT_BITS = 63
"""There are fewer than 2^63 positive float64 numbers."""

IID = "the rows are drawn independently from the distribution of future rows"
IID_GROUPS = "the groups are drawn independently from the distribution of future groups"
IN_TIME_ORDER = "the rows are in time order, and later ones may differ"
FIXED = "settings and outside preprocessing were fixed before the rows were seen"

Covered = TypeVar("Covered", bound=SVM)


def covered(estimator: Any, kind: type[Covered], bound: str, needs: str) -> Covered:
    """The estimator, if it is of the kind that a bound covers."""
    if not isinstance(estimator, kind):
        raise NotCoveredError(
            f"{bound} does not cover {type(estimator).__name__}: it needs {needs}."
            + advice_for(estimator)
        )
    return estimator


def kernel_bits(record: Record, grid_size: int) -> float:
    """The price of gamma="scale", and of tuning by the user or by `refdag.select`."""
    tried = check_count("grid_size", grid_size) * record.candidates
    return math.log2(tried) + FLOAT_BITS * record.gamma_from_data


def scaling_bits(fit: Fit) -> int:
    """The price of a scaling, as one choice among all that float64 can write."""
    if not fit.scaling:
        return 0
    centre_and_radius = (FLOAT_BITS + 1) + FLOAT_BITS
    quantiles = QUANTILES * (FLOAT_BITS + 1) if fit.is_robust else 0
    return (centre_and_radius + quantiles) * fit.features


def sample_caveats(record: Record) -> list[str]:
    """Reasons why the training rows may not stand for the distribution."""
    caveats = list(record.caveats)
    if record.dropped:
        caveats.append(
            f"{record.dropped:,} rows had zero weight, "
            "so the rest may be no fair sample"
        )
    if record.split_by == GROUPS:
        caveats.append("the training rows come in groups, and so are not independent")
    if record.split_by == TIME:
        caveats.append(IN_TIME_ORDER)
    return caveats


def dependence_ignored(record: Record, split_by: str) -> list[str]:
    """A caveat, if the training rows had groups or times and later ones lack them."""
    if record.split_by in (ROWS, split_by):
        return []
    if record.split_by == TIME:
        return [IN_TIME_ORDER]
    return ["the training rows came in groups, and these rows' groups were not given"]


def new_rows(split_by: str, labelled_only: bool) -> str:
    """The rows that a bound is about, in words."""
    rows = "a random row of a new group" if split_by == GROUPS else "new rows"
    return f"{rows} that would have a label" if labelled_only else rows


def schema_terms(fit: Fit, categories_are_free: bool) -> tuple[list[str], list[str]]:
    """What a bound from the training rows assumes of a schema, and its caveats."""
    columns = fit.schema.columns
    learnt = {
        "fill values": any(column.gaps for column in columns),
        "categories": any(c.categories for c in columns) and not categories_are_free,
    }
    caveats = [f"the {k} were learnt from these same rows" for k in learnt if learnt[k]]
    return ["new rows have no missing values"] * bool(columns and not caveats), caveats
