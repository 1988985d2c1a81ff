"""A fitted scikit-learn `SVC`, certified pair by pair."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from refdag._support.arrays import EPS, Floats, Ints, Labels, Points
from refdag._support.convexity import check_convex
from refdag._support.labels import as_labels
from refdag._support.pages import Part, Shown, Table
from refdag._support.points import dense
from refdag._support.validation import as_rows, as_weights, check_number
from refdag.reference.certificate import Certificate, Problem, examine
from refdag.reference.kernels import Gaussian, Kernel, Linear, Polynomial
from refdag.training.kernels import Custom, Lookup, is_surely_convex

_FLOAT32 = 1e-6  # intelex may keep its vectors in that precision
_SHOWN = 10  # pairs: what fits on a screen


@dataclass(frozen=True, repr=False)
class Audit(Shown):
    """What `audit_svc` found. Printing it shows the worst pairs.

    Attributes:
        certificates: One for each pair. Their `worst_rows` index the given X.
        tolerance: The KKT violation that was allowed.

    >>> from sklearn.svm import SVC
    >>> X, y = [[0], [1], [2]], ["a", "b", "b"]
    >>> list(audit_svc(SVC().fit(X, y), X, y).certificates)
    [('a', 'b')]
    """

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

    @property
    def _verdict(self) -> str:
        each = [certificate.optimal for certificate in self.certificates.values()]
        return f"{sum(each)} of {len(each)} pairs are optimal within {self.tolerance:g}"

    def __repr__(self) -> str:
        return f"<Audit: {self._verdict}>"

    def parts(self) -> list[Part]:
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
        header = ("Worst pairs", "Fails", "KKT violation", "Duality gap")
        return [f"{self._verdict}.", Table(header, rows, 2)]


def audit_svc(
    svc: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    tolerance: float | None = None,
) -> Audit:
    """Certify each pair of a fitted scikit-learn `SVC`. Returns an `Audit`.

    Args:
        svc: The fitted `SVC`, or scikit-learn-intelex's; or a pipeline that ends in
            one, or a search that has chosen one.
        X: The rows that it was fitted on.
        y: Their labels.
        sample_weight: Their weights in that fit.
        tolerance: The KKT violation to allow; by default the `SVC`'s own `tol`.

    >>> from sklearn.svm import SVC
    >>> X, y = [[0], [1], [2]], ["a", "b", "b"]
    >>> audit_svc(SVC().fit(X, y), X, y).optimal
    True
    """
    svc = getattr(svc, "best_estimator_", svc)
    if hasattr(svc, "steps"):
        X = svc[:-1].transform(X) if len(svc) > 1 else X
        return audit_svc(svc[-1], X, y, sample_weight, tolerance=tolerance)
    fitted = all(hasattr(svc, name) for name in ("dual_coef_", "class_weight_"))
    if not fitted or (hasattr(svc, "nu") and not svc.C):
        raise ValueError(
            f"audit_svc needs a fitted sklearn.svm.SVC, not {svc!r}. "
            "A refdag model has node(a, b).certificate, and refdag.certify judges any "
            "other solver."
        )
    tolerance = svc.tol if tolerance is None else tolerance
    tolerance = check_number("tolerance", tolerance, least=0)
    given = as_rows(X).astype(np.float64, copy=False)
    labels = as_labels(y, given.shape[0])
    weights = as_weights(sample_weight, len(labels))
    kernel = _kernel(svc, given)
    points = kernel.points if isinstance(kernel, Lookup) else given
    support = _support(svc, labels, weights, given)
    weights = weights * svc.class_weight_[np.searchsorted(svc.classes_, labels)]

    certificates, classes = {}, svc.classes_.tolist()
    for k, (a, b) in enumerate(combinations(range(len(classes)), 2)):
        first, second = labels == svc.classes_[a], labels == svc.classes_[b]
        rows = np.flatnonzero((first | second) & (weights > 0))
        alpha = np.zeros(len(labels))
        alpha[support] = _multipliers(svc, labels[support], a, b)
        C = svc.C * weights[rows]
        # LIBSVM multiplies out C in another order, which can differ in the last bit.
        own = np.where(np.isclose(alpha[rows], C, rtol=4 * EPS, atol=0), C, alpha[rows])
        bias = svc.intercept_[k] * (-1 if len(classes) == 2 else 1)
        problem = Problem(kernel, points[rows], np.where(first[rows], 1.0, -1.0), C)
        if not is_surely_convex(kernel):
            check_convex(kernel, problem.X, whole=points)
        certificate = examine(problem, own, bias, tolerance).solution.certificate
        worst = tuple(rows[list(certificate.worst_rows)].tolist())
        certificates[classes[a], classes[b]] = certificate._replace(worst_rows=worst)
    return Audit(certificates, tolerance)


def _kernel(svc: Any, X: Points) -> Kernel:
    if callable(svc.kernel):
        return Custom(svc.kernel)
    if svc.kernel == "precomputed":
        return Lookup(dense(X))
    kernels: dict[str, Kernel] = {
        "rbf": Gaussian(svc._gamma),
        "poly": Polynomial(svc._gamma, svc.degree, svc.coef0),
        "linear": Linear(),
    }
    if svc.kernel not in kernels:
        raise ValueError(
            f"the {svc.kernel} kernel is indefinite, so no answer can be certified"
        )
    return kernels[svc.kernel]


def _support(svc: Any, labels: Labels, weights: Floats, X: Points) -> Ints:
    """The rows of X that are the support vectors."""
    mismatch = "X, y and sample_weight are not those that this SVC was fitted on"
    if tuple(svc.shape_fit_) != X.shape or not np.isin(labels, svc.classes_).all():
        raise ValueError(mismatch)
    for label, factor in zip(svc.classes_, svc.class_weight_, strict=True):
        if not (factor and weights[labels == label].any()):
            raise ValueError(
                f"class {label} has zero weight. SVC keeps it in classes_ but fits no "
                "machines for it, and so mislabels others. Fit again without its rows."
            )
    # LIBSVM numbers its support among the rows that have weight; intelex among all.
    for rows in (np.flatnonzero(weights), np.arange(len(labels))):
        if svc.support_.max() < len(rows):
            support, vectors = rows[svc.support_], svc.support_vectors_
            sizes = [np.sum(labels[support] == label) for label in svc.classes_]
            if sizes == list(svc.n_support_) and (
                0 in vectors.shape
                or abs(X[support] - vectors).max() <= _FLOAT32 * abs(X).max()
            ):
                return np.asarray(support)
    raise ValueError(mismatch)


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
