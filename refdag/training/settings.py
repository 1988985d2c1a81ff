"""An estimator's parameters and data, checked and turned into what training needs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from refdag.arrays import Floats, Ints, Labels, Points, batches
from refdag.kernels import Custom, Gaussian, Kernel, Linear, Lookup, Polynomial
from refdag.labels import as_labels, encode, positions
from refdag.model.scaling import Scaling
from refdag.points import dense, squared_norms
from refdag.training.sample import Sample
from refdag.validation import (
    as_rows,
    as_weights,
    check_count,
    check_number,
    column_names,
)

_MOST_SCALED_ENTRIES = 2**26  # of a sparse X, which scaling makes dense
_NARROW = 256  # sparse rows of at most this many features are made dense
_WELL_FILLED = 0.05  # and so are those with this share of non-zeros


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The caller's rows, ready for any C and any parameters of the kernel."""

    sample: Sample
    all_classes: Labels
    """Those of zero weight too."""
    sample_weights: Floats
    """For every one of the caller's rows."""
    features: int
    feature_names: tuple[str, ...] | None
    scaling: Scaling | None
    matrix: Floats | None
    """A precomputed kernel. The sample's points are then row numbers."""
    balanced: bool

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        sample_weight: Any,
        kernel: Any,
        class_weight: Any,
        scale: Any,
    ) -> "TrainingData":
        given = as_rows(X)
        n, d = given.shape
        all_classes, codes = encode(as_labels(y, n))
        sample_weights = as_weights(sample_weight, n)
        weights = (
            sample_weights
            * _class_weights(class_weight, all_classes, codes, sample_weights)[codes]
        )
        rows = np.flatnonzero(weights)
        present, codes = np.unique(codes[rows], return_inverse=True)
        if len(present) < 2:
            count = "only one class" if len(present) else "no class"
            weighted = " of positive weight" if len(rows) < n else ""
            raise ValueError(
                f"y has {count}{weighted}; at least two classes are needed"
            )
        if not isinstance(scale, bool | np.bool_):
            raise ValueError(f"scale must be True or False, not {scale!r}")

        matrix = scaling = None
        if isinstance(kernel, str) and kernel == "precomputed":
            if n != d or scale:
                raise ValueError(
                    f"a precomputed kernel must be a square matrix of shape {(n, n)}, "
                    "and "
                    f"cannot be scaled; X has shape {(n, d)} and scale is {scale}"
                )
            matrix = np.asarray(dense(given), dtype=np.float64)
            points: Points = rows[:, None].astype(np.float64)
        else:
            points = _stored(given if len(rows) == n else given[rows], callable(kernel))
        if scale:
            if n * d <= _MOST_SCALED_ENTRIES:
                points = dense(points)
            if not isinstance(points, np.ndarray):
                raise ValueError(
                    "scaling would make this wide, sparse X dense: use scale=False, "
                    "or --no-scale"
                )
            scaling = Scaling.of(points)
            points = scaling.apply(points)
        sample = Sample.of(points, all_classes[present], codes, rows, weights[rows])
        names = column_names(X) if matrix is None else None
        balanced = isinstance(class_weight, str)
        return cls(
            sample, all_classes, sample_weights, d, names, scaling, matrix, balanced
        )

    def kernel(
        self, kernel: Any, gamma: Any, sigma: Any, degree: Any, coef0: Any
    ) -> tuple[Kernel, bool]:
        """The kernel that these parameters mean, and whether the data set its gamma."""
        degree, coef0 = check_count("degree", degree), check_number("coef0", coef0)
        by_name = isinstance(gamma, str)
        if by_name and gamma not in ("scale", "auto"):
            raise ValueError(
                f"gamma must be 'scale', 'auto' or a number, not {gamma!r}"
            )
        if sigma is not None:
            if kernel != "rbf" or gamma != "scale":
                raise ValueError(
                    "sigma is for kernel='rbf', in place of gamma: give only one"
                )
            gamma = Gaussian.from_sigma(
                check_number("sigma", sigma, above=1e-150, below=1e150)
            ).gamma
        elif not by_name:
            gamma = check_number("gamma", gamma, above=0)

        if callable(kernel):
            return Custom(kernel), False
        if not isinstance(kernel, str) or kernel not in (
            "rbf",
            "poly",
            "linear",
            "precomputed",
        ):
            raise ValueError(
                "kernel must be 'rbf', 'poly', 'linear', 'precomputed' or a function, "
                f"not {kernel!r}"
            )
        if self.matrix is not None:
            return Lookup(self.matrix), False
        if kernel == "linear":
            return Linear(), False
        from_data = gamma == "scale"
        if isinstance(gamma, str):
            gamma = self.natural_gamma() if from_data else 1 / self.features
        return (
            Gaussian(gamma) if kernel == "rbf" else Polynomial(gamma, degree, coef0)
        ), from_data

    def natural_gamma(self) -> float:
        """scikit-learn's "scale": 1/(d·variance of all entries), with rows weighted."""
        sample, d = self.sample, self.features
        X = sample.points
        weights = np.add.reduceat(
            self.sample_weights[sample.rows], sample.row_starts[:-1]
        )
        weights /= weights.sum()
        with np.errstate(all="ignore"):
            mean = (weights @ X).sum() / d
            if isinstance(X, np.ndarray):
                parts = batches(len(X), d, 2**16)
                spread = sum(weights[p] @ squared_norms(X[p] - mean) for p in parts)
            else:
                spread = weights @ squared_norms(X) - d * mean**2
            gamma = 1 / spread if X.max() > X.min() else 1.0
        if not 0 < gamma < np.inf:
            raise ValueError(
                "the variance of X overflows or underflows float64, so gamma='scale' "
                "has "
                "no value. Scale the features to [-1, 1]."
            )
        return float(gamma)

    def order(self, class_order: Any) -> tuple[int, ...]:
        """The DAG's list, as positions among the sample's classes."""
        return class_positions(class_order, self.sample.classes, self.all_classes)


def class_positions(
    class_order: Any, classes: Labels, known: Labels
) -> tuple[int, ...]:
    """`class_order` as positions in `classes`. Other `known` classes are skipped."""
    if class_order is None:
        return tuple(range(len(classes)))
    try:
        listed = positions(known, class_order)
    except (TypeError, ValueError) as error:
        raise ValueError(f"class_order must list the classes: {error}") from None
    place = {k: i for i, k in enumerate(positions(known, classes))}
    order = tuple(place[k] for k in listed if k in place)
    if sorted(order) != list(range(len(classes))):
        raise ValueError(
            f"class_order must list each of the {len(classes)} classes once"
        )
    return order


def _stored(X: Points, as_given: bool) -> Points:
    n, d = X.shape
    if isinstance(X, np.ndarray) or not (
        as_given or (d > _NARROW and X.nnz < _WELL_FILLED * n * d)
    ):
        return np.asarray(dense(X), dtype=np.float64)
    return X


def _class_weights(
    class_weight: Any, classes: Labels, codes: Ints, sample_weights: Floats
) -> Floats:
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(codes, sample_weights)
        share = totals.sum() / np.count_nonzero(totals)
        return np.asarray(share / np.where(totals > 0, totals, np.inf))
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            f"class_weight must be a dict, 'balanced' or None, not {class_weight!r}"
        )
    # A fold may lack a class. But a stray key beside a class without one is a slip.
    strays = set(class_weight) - set(classes)
    if strays and set(classes) - set(class_weight):
        raise ValueError(
            f"class_weight names {strays.pop()!r}, which is not a class in y"
        )
    return np.array(
        [
            check_number(f"class_weight[{c}]", class_weight.get(c, 1), least=0)
            for c in classes
        ]
    )
