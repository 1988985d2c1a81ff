"""The Decision DAG and DAGSVM of Platt, Cristianini and Shawe-Taylor, solved exactly.

`refdag.plots` and `refdag.testing` are loaded when first used.
"""

import importlib
from types import ModuleType

from refdag import bounds
from refdag.audit import Audit, audit_svc
from refdag.ddag import DDAG, DecisionPath
from refdag.errors import (
    ModelFileError,
    NotCoveredError,
    NotFittedError,
    SolverError,
    TooLargeError,
)
from refdag.estimators.one_vs_rest import OneVsRestSVM
from refdag.estimators.pairwise import DAGSVM, CompressedDAGSVM, MaxWinsSVM
from refdag.model.node import Node
from refdag.qp.binary import certify, solve
from refdag.qp.certificate import Certificate
from refdag.qp.solver import Solution
from refdag.selection import PAPER_KERNELS, Selection, select
from refdag.storage import load, save

__version__ = "0.1.0"

__all__ = [
    "DAGSVM",
    "DDAG",
    "PAPER_KERNELS",
    "Audit",
    "Certificate",
    "CompressedDAGSVM",
    "DecisionPath",
    "MaxWinsSVM",
    "ModelFileError",
    "Node",
    "NotCoveredError",
    "NotFittedError",
    "OneVsRestSVM",
    "Selection",
    "Solution",
    "SolverError",
    "TooLargeError",
    "audit_svc",
    "bounds",
    "certify",
    "load",
    "save",
    "select",
    "solve",
]


def __getattr__(name: str) -> ModuleType:
    if name in ("plots", "testing"):
        return importlib.import_module(f"refdag.{name}")
    raise AttributeError(f"module 'refdag' has no attribute {name!r}")
