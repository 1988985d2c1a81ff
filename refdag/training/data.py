"""The caller's rows, labels and weights, checked and made ready for training."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from refdag._support.arrays import CACHE_ENTRIES, Floats, Ints, Labels, Points, batches
from refdag._support.frames import column_names
from refdag._support.labels import as_labels, encode
from refdag._support.points import dense, squared_norms
from refdag._support.validation import as_rows, as_weights, check_number
from refdag.reference.kernels import Linear
from refdag.training.kernels import BUILT_IN
from refdag.training.sample import Sample
from refdag.training.scaling import Scaling

_MOST_SCALED_ENTRIES = 2**26  # of a sparse X, which scaling makes dense: 0.5 GB

# A dense product is some 20 times quicker for each entry than a sparse one. So sparse
# rows are made dense if they have this share of non-zeros, or only this many features.
_WELL_FILLED = 0.05
_NARROW = 256


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The caller's rows, ready for any C and any parameters of the kernel."""

    given: Points
    """X as it came."""
    sample_weights: Floats
    """For every row of X."""
    all_classes: Labels
    """Those of zero weight too."""
    rows: Ints
    """The rows of positive weight. The next three fields have an entry for each."""
    points: Points
    """As the kernel sees them: for a precomputed kernel, row numbers."""
    codes: Ints
    """Positions in `classes`."""
    weights: Floats
    """Each row's C, as a multiple of the model's."""
    classes: Labels
    feature_names: tuple[str, ...] | None
    scaling: Scaling | None
    matrix: Floats | None
    """A precomputed kernel."""
    balanced: bool

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        sample_weight: Any,
        params: Mapping[str, Any],
        scaling: Scaling | None = None,
    ) -> "TrainingData":
        """`scaling` is a fitted model's, to use in place of that of X."""
        kernel, class_weight, scale = map(
            params.get, ("kernel", "class_weight", "scale")
        )
        given = as_rows(X)
        n, d = given.shape
        all_classes, codes = encode(as_labels(y, n))
        sample_weights = as_weights(sample_weight, n)
        by_class = _class_weights(class_weight, all_classes, codes, sample_weights)
        weights = sample_weights * by_class[codes]
        rows = np.flatnonzero(weights)
        present, codes = np.unique(codes[rows], return_inverse=True)
        if len(present) < 2:
            count = "only one class" if len(present) else "no class"
            weighted = " of positive weight" if len(rows) < n else ""
            raise ValueError(
                f"y has {count}{weighted}; at least two classes are needed"
            )
        is_robust = isinstance(scale, str) and scale == "robust"
        if not is_robust and not isinstance(scale, bool | np.bool_):
            raise ValueError(f"scale must be True, False or 'robust', not {scale!r}")

        matrix = None
        if isinstance(kernel, str) and kernel == "precomputed":
            if n != d or scale:
                raise ValueError(
                    f"a precomputed kernel must be square, of shape {(n, n)}, and "
                    f"cannot be scaled; X has shape {(n, d)} and scale is {scale}"
                )
            matrix = np.asarray(dense(given), dtype=np.float64)
            points: Points = rows[:, None].astype(np.float64)
        else:
            is_function = callable(kernel) and type(kernel) not in BUILT_IN
            points = _stored(given if len(rows) == n else given[rows], is_function)
        is_linear = isinstance(kernel, Linear) or kernel == "linear"
        if scale:
            if not isinstance(points, np.ndarray) and n * d > _MOST_SCALED_ENTRIES:
                raise ValueError(
                    "scaling would make this wide, sparse X dense: use scale=False"
                )
            points = dense(points)
            if scaling is None:
                scaling = Scaling.of(points, given.dtype == np.float32)
                if is_robust:
                    scaling = scaling.robust(points, sample_weights[rows])
        elif scaling is None and is_linear and isinstance(points, np.ndarray):
            scaling = Scaling.centring(points)
        if scaling:
            points = scaling.apply(dense(points))
        return cls(
            given=given,
            sample_weights=sample_weights,
            all_classes=all_classes,
            rows=rows,
            points=points,
            codes=codes,
            weights=weights[rows],
            classes=all_classes[present],
            feature_names=column_names(X) if matrix is None else None,
            scaling=scaling,
            matrix=matrix,
            balanced=isinstance(class_weight, str),
        )

    @property
    def features(self) -> int:
        return int(self.given.shape[1])

    @cached_property
    def sample(self) -> Sample:
        """The same rows in an order of their own, with duplicates merged."""
        return Sample.of(self.points, self.classes, self.codes, self.rows, self.weights)

    def natural_gamma(self) -> float:
        """scikit-learn's "scale": 1/(d·variance of all entries), with rows weighted."""
        sample, d = self.sample, self.features
        X = sample.points
        weights = np.add.reduceat(
            self.sample_weights[sample.rows], sample.row_starts[:-1]
        )
        weights /= weights.sum()
        with np.errstate(all="ignore"):
            mean = (
                (weights @ X).sum() / d
                if isinstance(X, np.ndarray)
                else weights @ X.sum(axis=1) / d
            )
            if isinstance(X, np.ndarray):
                parts = batches(len(X), d, CACHE_ENTRIES)
                spread = sum(weights[p] @ squared_norms(X[p] - mean) for p in parts)
            else:
                spread = weights @ squared_norms(X) - d * mean**2
            gamma = 1 / spread if X.max() > X.min() else 1.0
        if not 0 < gamma < np.inf:
            raise ValueError(
                "the variance of X overflows or underflows float64, "
                "so gamma='scale' has no value. Scale the features to [-1, 1]."
            )
        return float(gamma)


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
