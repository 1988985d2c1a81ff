"""A fitted model in a few lines."""

from dataclasses import asdict

from refdag.estimators.base import SVM
from refdag.selection import describe
from refdag.text import printable

_SHOWN = 12


def describe_model(estimator: SVM) -> str:
    model = estimator.model_
    names = [printable(label) for label in model.classes]
    listed = ", ".join(names[:_SHOWN]) + (", ..." if len(names) > _SHOWN else "")
    settings = describe(
        {"kernel": estimator.kernel, **asdict(model.kernel), "C": estimator.C}
    )
    certificates = [node.certificate for node in model.nodes]
    certified = sum(certificate.optimal for certificate in certificates)
    worst = max(certificate.kkt_violation for certificate in certificates)
    scaled = ", scaled to [-1, 1]" if model.scaling else ""
    return (
        f"{type(estimator).__name__} ({settings}) on {model.record.rows:,} rows of "
        f"{model.features:,} features{scaled}\n"
        f"{len(names)} classes: {listed}\n"
        f"{len(model.support):,} support vectors; {certified:,} of "
        f"{len(certificates):,} "
        f"nodes certified optimal, worst KKT violation {worst:.1e}"
    )
