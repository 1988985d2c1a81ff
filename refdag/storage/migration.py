"""The contents of a model file of any earlier version, as those of the present one."""

import numpy as np

from refdag._support.errors import ModelFileError
from refdag._support.points import fingerprints
from refdag.storage.archive import Arrays, Header, vectors_of
from refdag.tables.schema import Schema

VERSION = 3


def migrated(header: Header, arrays: Arrays) -> tuple[Header, Arrays]:
    if header["version"] > VERSION:
        raise ModelFileError(
            f"has format version {header['version']}, "
            f"newer than the {VERSION} that this release reads. Upgrade refdag."
        )
    if header["version"] == 1:
        header, arrays = _from_version_1(header, arrays)
    if header["version"] <= 2:
        header, arrays = _from_version_2(header, arrays)
    # A fit has always failed unless all its nodes were certified.
    return header, {"optimal": np.ones(np.shape(arrays["bias"]))} | arrays


def _from_version_2(header: Header, arrays: Arrays) -> tuple[Header, Arrays]:
    """Its guarantee is a two-stage one. Only its scaling knows the training ranges."""
    if "scale_centre" in arrays:
        centre, radius = arrays["scale_centre"], arrays["scale_radius"]
        radius = np.nan_to_num(radius, posinf=0)
        arrays = arrays | {"ranges": np.array([centre - radius, centre + radius])}
    if header["recipe"]:  # a point beside semicolons was never a thousands separator
        marks = {"separator": ";", "decimal": "point"}
        header = header | {"recipe": header["recipe"] | marks}
    return header | {"guarantee": None, "two_stage": header["guarantee"]}, arrays


def _from_version_1(header: Header, arrays: Arrays) -> tuple[Header, Arrays]:
    """docs/format.md says what version 1 lacks, and what stands in for it."""
    source, record, recipe = header["source"], header["record"], None
    if source and source["first_index"] is not None:
        recipe = Schema(
            first_index=source["first_index"], unseen_features=True
        ).as_data()
    elif source:
        *columns, label = Schema.plain(
            header["features"], header["feature_names"]
        ).columns
        columns.insert(
            source["label_position"], label._replace(name=source["label_name"])
        )
        recipe = Schema(tuple(columns)).as_data()

    # Of the training rows, only the support vectors are known. Their duplicates are
    # all picked, and a point that has c ≥ 2 rows has at least c/2 beyond its first.
    known = np.unique(fingerprints(vectors_of(header, arrays)))
    record = record | {
        "repeated": min(record["repeated"], 2 * (len(arrays["picked"]) - len(known))),
        # Only the command line is known to have fitted on every row that it tuned on.
        "validated_elsewhere": record["validated_elsewhere"] or not source,
        "caveats": [],
    }
    changes = {"recipe": recipe, "record": record, "guarantee": None}
    params = header["params"] | {"solver": "fast"}
    return header | changes | {"params": params}, arrays | {"fingerprints": known}
