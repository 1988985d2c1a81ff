"""The kernel that an estimator's parameters mean."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from refdag._support.validation import check_count, check_number
from refdag.reference.kernels import Gaussian, Kernel, Linear, Polynomial
from refdag.training.data import TrainingData
from refdag.training.kernels import BUILT_IN, Custom, Lookup

_SIGMA_RANGE = 1e150  # so that σ² stays within float64


def kernel_of(params: Mapping[str, Any], data: TrainingData) -> tuple[Kernel, bool]:
    """The kernel, and whether the data set its gamma."""
    kernel, gamma, sigma = params["kernel"], params["gamma"], params["sigma"]
    if sigma is not None and (kernel != "rbf" or gamma != "scale"):
        raise ValueError("sigma is for kernel='rbf', in place of gamma: give only one")
    if name := BUILT_IN.get(type(kernel)):
        return kernel_of({**params, **asdict(kernel), "kernel": name}, data)

    degree = check_count("degree", params["degree"])
    coef0 = check_number("coef0", params["coef0"])
    if sigma is not None:
        sigma = check_number("sigma", sigma, above=1 / _SIGMA_RANGE, below=_SIGMA_RANGE)
        gamma = Gaussian.from_sigma(sigma).gamma
    elif not isinstance(gamma, str):
        gamma = check_number("gamma", gamma, above=0)
    elif gamma not in ("scale", "auto"):
        raise ValueError(f"gamma must be 'scale', 'auto' or a number, not {gamma!r}")

    if callable(kernel):
        return Custom(kernel), False
    if data.matrix is not None:
        return Lookup(data.matrix), False
    if not isinstance(kernel, str) or kernel not in BUILT_IN.values():
        raise ValueError(
            "kernel must be 'rbf', 'poly', 'linear', 'precomputed' or a function, "
            f"not {kernel!r}"
        )
    if kernel == "linear":
        return Linear(), False
    from_data = gamma == "scale"
    if isinstance(gamma, str):
        gamma = data.natural_gamma() if from_data else 1 / data.features
    if kernel == "rbf":
        return Gaussian(gamma), from_data
    return Polynomial(gamma, degree, coef0), from_data
