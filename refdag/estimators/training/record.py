"""Fitted machines put together with their support vectors and their record."""

import math
from collections import Counter

import numpy as np

from refdag._support.points import dense, fingerprints, kernel_diagonal
from refdag.estimators.fit import Provenance, Record
from refdag.estimators.kernels import Lookup, Precomputed
from refdag.estimators.nodes import Nodes
from refdag.estimators.training.ball import enclosing_radius
from refdag.estimators.training.data import TrainingData
from refdag.estimators.training.tasks import Machines
from refdag.reference.kernels import Gaussian, Kernel
from refdag.reference.model import Model


def model_of(
    data: TrainingData, kernel: Kernel, nodes: Nodes, pairwise: bool, least_ball: bool
) -> Model:
    """The model. Without `least_ball`, its R is that of a ball about the origin."""
    if isinstance(kernel, Gaussian):
        R = 1.0
    elif least_ball:
        R = enclosing_radius(kernel, data.sample.points)
    else:
        R = math.sqrt(kernel_diagonal(kernel, data.sample.points).max())
    kept = np.searchsorted(data.rows, nodes.used_rows)
    kernel = Precomputed() if isinstance(kernel, Lookup) else kernel
    return nodes.model(
        kernel, data.classes, pairwise, data.points[kept], data.codes[kept], R
    )


def record_of(
    data: TrainingData, fitted: Machines, gamma_from_data: bool, provenance: Provenance
) -> Record:
    """What the bounds will ask of the training rows."""
    picked = fitted.picked
    if data.scaling:  # the rows that fix the scaling belong to the compression set too
        by_value = data.sample.rows
        picked = np.union1d(
            picked, by_value[data.scaling.ends(dense(data.given[by_value]))]
        )
    if data.matrix is None:
        prints = fingerprints(data.points)
    else:
        prints = fingerprints(data.matrix)[data.rows]
    counts = np.unique(prints, return_counts=True)[1]
    elsewhere = False
    if provenance.chosen_on is not None:
        own = Counter(fingerprints(data.given)[data.rows].tolist())
        elsewhere = not Counter(provenance.chosen_on.tolist()) <= own
    ranges = None
    if data.matrix is None and isinstance(data.points, np.ndarray):
        ends = data.given.min(axis=0), data.given.max(axis=0)
        ranges = np.array([dense(end).ravel() for end in ends], dtype=np.float64)
    return Record(
        rows=len(data.rows),
        fingerprints=np.sort(prints),
        repeated=int(counts[counts > 1].sum()),
        picked=picked,
        gamma_from_data=gamma_from_data,
        balanced=data.balanced,
        weighted=bool(np.ptp(data.sample_weights)),
        dropped=len(data.sample_weights) - len(data.rows),
        candidates=provenance.candidates,
        validated_elsewhere=elsewhere,
        caveats=provenance.caveats,
        class_sizes=np.bincount(data.codes),
        ranges=ranges,
        split_by=provenance.split_by,
        labelled_only=provenance.labelled_only,
    )
