"""What the bounds will ask of the training rows, measured while those are at hand."""

from collections import Counter

import numpy as np

from refdag._support.points import dense, fingerprints
from refdag.estimators.fit import Provenance, Record
from refdag.training.data import TrainingData
from refdag.training.tasks import Machines


def record_of(
    data: TrainingData, fitted: Machines, gamma_from_data: bool, provenance: Provenance
) -> Record:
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
