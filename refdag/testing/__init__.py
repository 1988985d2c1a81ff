"""The oracle: checks to run on your own SVM solver or DDAG evaluator.

It needs Hypothesis, which the `oracle` extra installs. See docs/oracle.md.
"""

from refdag.audit import audit_svc
from refdag.testing.checks import (
    OracleFailure,
    assert_evaluates,
    assert_solves,
    check_ddag,
    check_solver,
)
from refdag.testing.strategies import (
    BinaryProblem,
    Tournament,
    binary_problems,
    class_orders,
    extreme_problems,
    scaled_problems,
    tournaments,
)

__all__ = [
    "BinaryProblem",
    "OracleFailure",
    "Tournament",
    "assert_evaluates",
    "assert_solves",
    "audit_svc",
    "binary_problems",
    "check_ddag",
    "check_solver",
    "class_orders",
    "extreme_problems",
    "scaled_problems",
    "tournaments",
]
