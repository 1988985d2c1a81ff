"""A fitted model in a few lines."""

from refdag._support.text import listed
from refdag.estimators.base import SVM
from refdag.estimators.kernels import BUILT_IN
from refdag.estimators.selection import describe

_SHOWN = 12  # classes: what fits in a line


def describe_model(estimator: SVM) -> str:
    fit, model = estimator.fit_, estimator.model_
    name = BUILT_IN.get(type(model.kernel), "precomputed")
    settings = describe({"kernel": name, **vars(model.kernel), "C": fit.params["C"]})
    certificates = [node.certificate for node in model.nodes]
    certified = sum(certificate.optimal for certificate in certificates)
    worst = max(certificate.kkt_violation for certificate in certificates)
    scaled = ", scaled to [-1, 1]" if fit.scaling else ""
    return (
        f"{type(estimator).__name__} ({settings}) "
        f"on {fit.record.rows:,} rows of {fit.features:,} features{scaled}\n"
        f"{len(model.classes)} classes: {listed(model.classes, _SHOWN)}\n"
        f"{len(model.support):,} support vectors; "
        f"{certified:,} of {len(certificates):,} nodes certified optimal, "
        f"worst KKT violation {worst:.1e}"
    )
