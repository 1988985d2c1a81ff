"""A fitted scikit-learn `SVC`, certified pair by pair."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from refdag.arrays import EPS, Floats, Labels, Points
from refdag.expansion import gram_of
from refdag.kernels import Lookup, is_surely_convex
from refdag.labels import as_labels
from refdag.points import dense
from refdag.qp.certificate import Certificate, examine
from refdag.qp.convexity import check_convex
from refdag.text import table
from refdag.training.settings import TrainingData
from refdag.validation import as_rows, check_number

_SHOWN = 10


@dataclass(frozen=True, repr=False)
class Audit:
    """A certificate for each pair of classes. Their `worst_rows` index the given X."""

    certificates: dict[tuple[Any, Any], Certificate]
    tolerance: float

    @property
    def optimal(self) -> bool:
        """Whether every pair is optimal within the tolerance."""
        return all(certificate.optimal for certificate in self.certificates.values())

    @property
    def kkt_violation(self) -> float:
        """The worst of any pair."""
        return max(
            certificate.kkt_violation for certificate in self.certificates.values()
        )

    def __repr__(self) -> str:
        worst = sorted(
            self.certificates.items(),
            key=lambda item: (item[1].optimal, -item[1].kkt_violation),
        )
        rows = [
            (
                f"{a}/{b}",
                ", ".join(c.failures) or "nothing",
                f"{c.kkt_violation:.2g}",
                f"{c.duality_gap:.2g}",
            )
            for (a, b), c in worst[:_SHOWN]
        ]
        passed = sum(c.optimal for _, c in worst)
        head = f"{passed} of {len(worst)} pairs are optimal within {self.tolerance:g}."
        header = ("Worst pairs", "Fails", "KKT violation", "Duality gap")
        return f"{head}\n{table(header, rows, 2)}"


def audit_svc(
    svc: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    tolerance: float | None = None,
) -> Audit:
    """Certify each pair of an `SVC`, given the arguments of its `fit`.

    The tolerance is by default the one that the `SVC` was asked for.
    """
    if not all(
        hasattr(svc, name) for name in ("dual_coef_", "classes_", "class_weight_")
    ) or (hasattr(svc, "nu") and not svc.C):
        raise ValueError("audit_svc needs a fitted sklearn.svm.SVC")
    tolerance = check_number(
        "tolerance", svc.tol if tolerance is None else tolerance, least=0
    )
    data = TrainingData.of(X, y, sample_weight, svc.kernel, None, False)
    kernel, _ = data.kernel(
        svc.kernel, svc._gamma or "auto", None, svc.degree, svc.coef0
    )
    points: Points = as_rows(X).astype(np.float64, copy=False)
    labels = as_labels(y, points.shape[0])
    if isinstance(kernel, Lookup):
        points = np.arange(len(labels), dtype=np.float64)[:, None]

    # LIBSVM drops the rows of zero weight, and numbers its support among the rest.
    kept = np.flatnonzero(data.sample_weights)
    classes = svc.classes_.tolist()
    if (
        svc.shape_fit_[0] != len(labels)
        or svc.support_.max() >= len(kept)
        or [np.sum(labels[kept[svc.support_]] == c) for c in svc.classes_]
        != list(svc.n_support_)
    ):
        raise ValueError(
            "X, y and sample_weight are not those that this SVC was fitted on"
        )
    support = kept[svc.support_]
    weights = (
        data.sample_weights * svc.class_weight_[np.searchsorted(svc.classes_, labels)]
    )

    certificates = {}
    for k, (a, b) in enumerate(combinations(range(len(classes)), 2)):
        first, second = labels == svc.classes_[a], labels == svc.classes_[b]
        rows = np.flatnonzero((first | second) & (weights > 0))
        alpha = np.zeros(len(labels))
        alpha[support] = _multipliers(svc, labels[support], a, b)
        C = svc.C * weights[rows]
        # LIBSVM multiplies out C in another order, which can differ in the last bit.
        own = np.where(np.isclose(alpha[rows], C, rtol=4 * EPS, atol=0), C, alpha[rows])
        bias = svc.intercept_[k] * (-1 if len(classes) == 2 else 1)
        gram = gram_of(kernel, points[rows])
        if not is_surely_convex(kernel):
            check_convex(gram)
        certificate, _ = examine(
            gram, np.where(first[rows], 1.0, -1.0), C, own, bias, tolerance
        )
        worst = tuple(rows[list(certificate.worst_rows)].tolist())
        certificates[classes[a], classes[b]] = certificate._replace(worst_rows=worst)
    return Audit(certificates, tolerance)


def _multipliers(svc: Any, owner: Labels, a: int, b: int) -> Floats:
    """The α of every support vector at the a-b node, for a < b.

    A vector's column of `dual_coef_` lists its α·y against each other class in turn.
    With two classes, scikit-learn negates these and the intercept.
    """
    packed = dense(svc.dual_coef_) * (-1 if len(svc.classes_) == 2 else 1)
    return np.asarray(
        np.select(
            [owner == svc.classes_[a], owner == svc.classes_[b]],
            [packed[b - 1], -packed[a]],
        )
    )
