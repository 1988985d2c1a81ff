"""Bounds on a model's error: the paper's, and tighter ones that users can quote."""

from refdag.bounds.assessment import Assessment
from refdag.bounds.compression import compression_bound
from refdag.bounds.formulas import (
    clopper_pearson,
    compression_epsilon,
    sample_size,
    theorem_1,
    theorem_2,
    two_stage_bound,
)
from refdag.bounds.held_back import disagreement_bound, guarantee
from refdag.bounds.holdout import holdout_bound
from refdag.bounds.margin import class_bound, ddag_bound
from refdag.bounds.refits import leave_one_out
from refdag.bounds.result import (
    Bound,
    CompressionBound,
    CoverageBound,
    DisagreementBound,
    Guarantee,
    HoldoutBound,
    MarginBound,
)
from refdag.bounds.summary import Report, report
from refdag.bounds.sweeping import Sweep, sweep

__all__ = [
    "Assessment",
    "Bound",
    "CompressionBound",
    "CoverageBound",
    "DisagreementBound",
    "Guarantee",
    "HoldoutBound",
    "MarginBound",
    "Report",
    "Sweep",
    "class_bound",
    "clopper_pearson",
    "compression_bound",
    "compression_epsilon",
    "ddag_bound",
    "disagreement_bound",
    "guarantee",
    "holdout_bound",
    "leave_one_out",
    "report",
    "sample_size",
    "sweep",
    "theorem_1",
    "theorem_2",
    "two_stage_bound",
]
