"""The Decision DAG and DAGSVM of Platt, Cristianini and Shawe-Taylor, solved exactly.

Start with `DAGSVM`. `refdag.reference` is the paper as plain code, `refdag.bounds` has
its theory, `refdag.plots` the figures and `refdag.testing` the oracle.
"""

import importlib
from types import ModuleType

from refdag import bounds, testing
from refdag._support.errors import (
    ModelFileError,
    NotCoveredError,
    NotFittedError,
    SolverError,
    TooLargeError,
)
from refdag.estimators.binary import certify, dual_qp, solve
from refdag.estimators.classifier import DDAGClassifier
from refdag.estimators.ddag import DDAG, DecisionPath
from refdag.estimators.one_vs_rest import OneVsRestSVM
from refdag.estimators.pairwise import DAGSVM, CompressedDAGSVM, MaxWinsSVM
from refdag.estimators.selection import PAPER_KERNELS, Selection, select
from refdag.experiments.comparison import compare
from refdag.experiments.results import Comparison
from refdag.reference.certificate import Certificate, Solution
from refdag.reference.kernels import Gaussian, Linear, Polynomial
from refdag.reference.node import Node
from refdag.storage.model_file import load, save
from refdag.testing.audit import Audit, audit_svc

__version__ = "0.3.0"

__all__ = [
    "DAGSVM",
    "DDAG",
    "PAPER_KERNELS",
    "Audit",
    "Certificate",
    "Comparison",
    "CompressedDAGSVM",
    "DDAGClassifier",
    "DecisionPath",
    "Gaussian",
    "Linear",
    "MaxWinsSVM",
    "ModelFileError",
    "Node",
    "NotCoveredError",
    "NotFittedError",
    "OneVsRestSVM",
    "Polynomial",
    "Selection",
    "Solution",
    "SolverError",
    "TooLargeError",
    "audit_svc",
    "bounds",
    "certify",
    "compare",
    "dual_qp",
    "load",
    "save",
    "select",
    "solve",
    "testing",
]


def __getattr__(name: str) -> ModuleType:
    if name == "plots":  # Matplotlib is slow to import
        return importlib.import_module("refdag.plots")
    raise AttributeError(f"module 'refdag' has no attribute {name!r}")
