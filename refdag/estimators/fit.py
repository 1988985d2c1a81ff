"""Everything that fitting produces, as one immutable value."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from refdag._support.arrays import Floats, Ints, Points, freeze, in_parts
from refdag._support.points import fingerprints
from refdag.estimators.counts import HoldoutCounts, TwoStageCounts
from refdag.estimators.evaluator import Evaluator
from refdag.estimators.splits import ROWS
from refdag.reference.model import Model
from refdag.reference.voting import Rule
from refdag.tables.schema import NO_SCHEMA, Schema
from refdag.training.nodes import Nodes
from refdag.training.scaling import Scaling


class Provenance(NamedTuple):
    """What happened to the rows before `fit`, for the model to remember.

    `Selection.fit` and the command line give one.
    """

    candidates: int = 1
    """How many settings these were chosen from."""
    chosen_on: NDArray[np.uint64] | None = None
    """The fingerprints of all the rows that the choice saw."""
    caveats: tuple[str, ...] = ()
    """Reasons why new rows are not drawn as these were."""
    schema: Schema = NO_SCHEMA
    """How X was made from its source."""
    split_by: str = ROWS
    """Whether the rows are known to come in "groups", or in the order of "time"."""
    labelled_only: bool = False
    """Whether rows without a label were left out."""


class Record(NamedTuple):
    """What the bounds need to know of the training, once its rows are gone."""

    rows: int
    """m: the training rows of positive weight."""
    fingerprints: NDArray[np.uint64]
    """Of those rows, as the kernel sees them; ascending."""
    repeated: int
    """How many rows share such a fingerprint with another."""
    picked: Ints
    """The compression set: rows that alone would give this same model."""
    gamma_from_data: bool
    balanced: bool
    """Whether the class weights came from the class sizes."""
    weighted: bool
    """Whether the rows had unequal sample weights."""
    dropped: int
    """Rows left out for having zero weight."""
    candidates: int
    """How many settings this one was chosen from."""
    validated_elsewhere: bool
    """Whether that choice saw any row besides the training rows."""
    caveats: tuple[str, ...]
    class_sizes: Ints | None = None
    """The training rows of each class, where they are known."""
    ranges: Floats | None = None
    """Each feature's least and greatest value, shape (2, d), for dense rows."""
    split_by: str = ROWS
    labelled_only: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The paper's model, with what it takes to apply it to the caller's rows."""

    params: Mapping[str, Any]
    """The estimator's parameters, as they were when it was fitted."""
    model: Model
    rule: Rule
    scaling: Scaling | None
    features: int
    feature_names: tuple[str, ...] | None
    record: Record
    schema: Schema
    guarantee: HoldoutCounts | TwoStageCounts | None = None
    """It holds for this rule alone."""
    column_numbers: tuple[int, ...] | None = None
    """The labels of a training frame's columns, if they were integers."""

    def __post_init__(self) -> None:
        model, record = self.model, self.record
        arrays = [*vars(model).values(), *record, *(self.scaling or ())]
        for array in arrays:
            freeze(array)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the fields alone, so that using a model leaves no trace in it."""
        return Fit, tuple(getattr(self, field.name) for field in fields(self))

    @property
    def nodes(self) -> Nodes:
        assert isinstance(self.model.nodes, Nodes)
        return self.model.nodes

    @property
    def is_robust(self) -> bool:
        """Whether its scaling uses quantiles."""
        return self.scaling is not None and self.scaling.quantiles is not None

    def fingerprints(self, X: Points) -> NDArray[np.uint64]:
        """Of rows of features, to compare with those in the `record`."""
        width = self.features if isinstance(self.model.vectors, np.ndarray) else 1
        return in_parts(lambda p: fingerprints(self.evaluator.prepared(p)), X, width)

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self.model, self.scaling, self.params["solver"])
