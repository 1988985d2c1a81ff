"""Fitted nodes put together with their support vectors, as a model."""

import math

import numpy as np

from refdag.expansion import gram_of
from refdag.kernels import Gaussian, Kernel, Lookup, Precomputed
from refdag.model.model import Model, Record
from refdag.qp.ball import enclosing_radius
from refdag.qp.cache import CachedGram
from refdag.training.settings import TrainingData
from refdag.training.tasks import Fitted


def assemble(
    data: TrainingData,
    kernel: Kernel,
    fitted: Fitted,
    pairwise: bool,
    gamma_from_data: bool = False,
    measure: bool = True,
) -> Model:
    """The model. `measure=False` takes any enclosing ball, not the least."""
    sample = data.sample
    used = np.concatenate([node.support for node in fitted.nodes])
    support = np.flatnonzero(np.bincount(used))
    points = sample.point_of_row[support]

    picked = fitted.picked
    if data.scaling:
        # The rows that fix the scaling belong to the compression set too.
        ends = np.append(sample.points.argmin(axis=0), sample.points.argmax(axis=0))
        picked = np.union1d(picked, sample.rows[sample.row_starts[ends]])
    radius = 1.0
    if not isinstance(kernel, Gaussian):
        gram = CachedGram(gram_of(kernel, sample.points))
        radius = (
            enclosing_radius(gram)
            if measure and pairwise
            else math.sqrt(gram.diagonal.max())
        )
    record = Record(
        rows=len(sample.rows),
        repeated=int(sample.counts[sample.counts > 1].sum()),
        picked=picked,
        radius=radius,
        gamma_from_data=gamma_from_data,
        balanced=data.balanced,
        weighted=bool(np.ptp(data.sample_weights)),
        dropped=len(data.sample_weights) - len(sample.rows),
    )
    return Model(
        classes=sample.classes,
        pairwise=pairwise,
        nodes=tuple(fitted.nodes),
        kernel=Precomputed() if isinstance(kernel, Lookup) else kernel,
        scaling=data.scaling,
        features=data.features,
        feature_names=data.feature_names,
        support=support,
        vectors=sample.points[points],
        vector_classes=sample.codes[points],
        record=record,
    )
