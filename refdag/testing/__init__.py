"""The oracle: checks to run on your own SVM solver or DDAG evaluator.

All but `audit_svc` need Hypothesis, which the `oracle` extra installs, and are loaded
when first used. See docs/oracle.md.
"""

import importlib
from typing import TYPE_CHECKING, Any

from refdag.testing.audit import audit_svc

if TYPE_CHECKING:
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


def __getattr__(name: str) -> Any:
    for module in ("checks", "strategies") if name in __all__ else ():
        if found := getattr(
            importlib.import_module(f"{__name__}.{module}"), name, None
        ):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
