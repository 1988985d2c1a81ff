"""Whether the parts of a model file, whose checksums hold, make a model together."""

import math
from itertools import chain
from typing import Any

import numpy as np

from refdag._support.arrays import Labels
from refdag._support.errors import ModelFileError
from refdag.estimators.counts import HoldoutCounts, TwoStageCounts
from refdag.estimators.splits import GROUPS, ROWS, TIME
from refdag.storage.archive import Arrays, Header, vectors_of
from refdag.tables.schema import CATEGORY, LABEL, NUMBER, ROLES, Schema
from refdag.training.nodes import NUMBERS
from refdag.training.scaling import QUANTILES


def check_consistent(header: Header, arrays: Arrays, is_pairwise: bool) -> None:
    """Raise `ModelFileError`, naming the first part that is wrong."""
    classes = arrays["classes"].tolist() if "classes" in arrays else header["classes"]
    N, d, record = len(classes), header["features"], header["record"]
    K, S = N * (N - 1) // 2 if is_pairwise else N, len(arrays["support"])
    rows = record["rows"] + record["dropped"]

    def require(part: str, condition: Any) -> None:
        if not condition:
            raise ModelFileError(f"is damaged: its {part} cannot be right")

    def numbers(name: str, shape: tuple[int, ...], least: float = -math.inf) -> Labels:
        array = arrays[name]
        require(name, array.dtype.kind == "f" and array.shape == shape)
        require(name, (np.isfinite(array) & (array >= least)).all())
        return array

    def indices(name: str, count: int, below: int, ascending: bool = False) -> Labels:
        array = arrays[name]
        require(name, array.dtype.kind == "i" and array.shape == (count,) and count)
        require(name, array.min() >= 0 and array.max() < below)
        require(name, not ascending or (np.diff(array) > 0).all())
        return array

    require("classes", N > 1 and all(map(_precedes, classes, classes[1:])))
    require(
        "order", header["order"] is None or sorted(header["order"]) == list(range(N))
    )
    require("order", all(type(place) is int for place in header["order"] or ()))
    names = header["feature_names"]
    require("features", type(d) is int and d > 0 and (names is None or len(names) == d))
    require("kernel", _is_kernel(**header["kernel"]))
    require("solver", header["params"]["solver"] in ("fast", "textbook"))
    counts = [record[key] for key in ("rows", "candidates", "repeated", "dropped")]
    require("record", _are_counts(*counts) and min(counts[:2]))
    if header["recipe"]:
        require("recipe", _is_schema(Schema.of(header["recipe"]), d))
    if header["guarantee"]:
        require(
            "guarantee", _is_holdout(HoldoutCounts.from_data(header["guarantee"]), N)
        )
    if header["two_stage"]:
        require("guarantee", _is_two_stage(TwoStageCounts(**header["two_stage"]), N))
    require("record", record.get("split_by", ROWS) in (ROWS, GROUPS, TIME))
    if "class_sizes" in arrays:
        require("class_sizes", indices("class_sizes", N, rows).sum() == record["rows"])

    support = indices("support", S, rows, ascending=True)
    owners = indices("vector_classes", S, N)
    require(
        "picked",
        len(indices("picked", len(arrays["picked"]), rows, True)) <= record["rows"],
    )
    require("fingerprints", arrays["fingerprints"].dtype.kind == "u")
    numbers("radius", (), least=0)
    if header["kernel"]["name"] == "precomputed":
        require("vectors", np.array_equal(numbers("vectors", (S, 1))[:, 0], support))
        require("vectors", rows == d)
    elif "vectors" in arrays:
        numbers("vectors", (S, d))
    else:
        numbers("vector_data", (vectors_of(header, arrays).size,))
    if arrays.keys() & {"scale_centre", "scale_radius"}:
        radius = arrays["scale_radius"]
        require("scale_radius", radius.shape == numbers("scale_centre", (d,)).shape)
        require("scale_radius", "vectors" in arrays and (radius > 0).all())

    if header["params"]["scale"] == "robust" or "scale_quantiles" in arrays:
        quantiles = numbers("scale_quantiles", (QUANTILES, d))
        is_sorted = (quantiles[1:] >= quantiles[:-1]).all()
        require("scale_quantiles", is_sorted and "scale_centre" in arrays)
    if "ranges" in arrays:
        require("ranges", arrays["ranges"].shape == (2, d))

    entries = len(arrays["node_support"])
    starts = indices("node_starts", K + 1, entries + 1, ascending=True)
    require("node_starts", starts[0] == 0 and starts[-1] == entries)
    used = indices("node_support", entries, rows)
    beta = numbers("node_beta", (entries,))
    require("node_support", np.array_equal(np.unique(used), support))
    for name in NUMBERS:
        if name.endswith("objective"):  # a huge C can make one overflow
            require(
                name, arrays[name].shape == (K,) and not np.isnan(arrays[name]).any()
            )
        else:
            numbers(name, (K,), least=0 if name.startswith("squared") else -math.inf)

    # A multiplier's sign says which side of its node its vector's class is on.
    owner = owners[np.searchsorted(support, used)]
    node = np.repeat(range(K), np.diff(starts))
    first, second = np.triu_indices(N, 1) if is_pairwise else (np.arange(N), None)
    other_side = owner != first[node] if second is None else owner == second[node]
    require(
        "node_beta",
        np.where(beta > 0, owner == first[node], other_side & (beta < 0)).all(),
    )


def _is_schema(schema: Schema, features: int) -> bool:
    roles = [column.role for column in schema.columns]
    if not roles:
        return schema.first_index in (0, 1)
    for _, role, categories, fill, _ in schema.columns:
        if role not in ROLES or (role == CATEGORY) != (fill in categories):
            return False
        if role == NUMBER and (categories or not math.isfinite(float(fill or 0))):
            return False
    shape = schema.first_index, len(schema.feature_names), roles.count(LABEL)
    return shape == (None, features, 1)


def _is_holdout(counts: HoldoutCounts, model_classes: int) -> bool:
    N = model_classes + len(counts.classes)
    errors = [counts.total, *counts.by_class, *(e for _, _, e in counts.by_coverage)]
    return (
        _are_counts(*chain(*errors, *counts.confusion), counts.candidates - 1)
        and all(e.errors <= e.rows >= e.unseen_rows >= e.unseen_errors for e in errors)
        and all(max(cell[:2]) < N for cell in counts.confusion)
        and all(math.isfinite(threshold) for _, threshold, _ in counts.by_coverage)
        and np.shape(counts.effective_rows) == (len(counts.by_class), 2) == (N, 2)
        and counts.split_by in (ROWS, GROUPS, TIME)
        and counts.total.rows > 0
        and 0 < counts.delta < 1
    )


def _is_two_stage(counts: TwoStageCounts, classes: int) -> bool:
    cells = chain(*counts.confusion)
    if not _are_counts(*cells, *counts.late_errors, counts.first_classes - 1):
        return False
    early, late, n = counts.by_class.T
    return (
        0 < counts.delta < 1
        and len(n) >= classes
        and n.any()
        and all(early + late <= n)
    )


def _are_counts(*numbers: Any) -> bool:
    return all(type(n) is int and n >= 0 for n in numbers)


def _precedes(a: Any, b: Any) -> bool:
    return bool(a < b)


def _is_kernel(name: str, gamma: float = 1, degree: int = 1, coef0: float = 0) -> bool:  # noqa: ARG001
    return (
        0 < gamma < math.inf
        and type(degree) is int
        and degree > 0
        and math.isfinite(coef0)
    )
