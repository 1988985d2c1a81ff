"""The model file: a zip of NumPy arrays and one JSON header. See docs/format.md."""

import math
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from refdag._support.errors import ModelFileError
from refdag.estimators.base import SVM
from refdag.estimators.counts import HoldoutCounts, TwoStageCounts
from refdag.estimators.fit import Fit, Record
from refdag.estimators.one_vs_rest import OneVsRestSVM
from refdag.estimators.pairwise import DAGSVM, CompressedDAGSVM, MaxWinsSVM
from refdag.reference.model import Model
from refdag.reference.voting import Dag, Largest, MaxWins, Rule
from refdag.storage.archive import (
    Arrays,
    Header,
    read_archive,
    vectors_of,
    write_archive,
)
from refdag.storage.consistency import check_consistent
from refdag.storage.migration import VERSION, migrated
from refdag.tables.schema import NO_SCHEMA, Schema
from refdag.training.kernels import BUILT_IN, Precomputed
from refdag.training.nodes import NUMBERS, Nodes
from refdag.training.scaling import Scaling

_ESTIMATORS: dict[str, type[SVM]] = {
    kind.__name__: kind for kind in (CompressedDAGSVM, DAGSVM, MaxWinsSVM, OneVsRestSVM)
}
_RECORD_ARRAYS = "picked", "fingerprints", "class_sizes", "ranges"
_KERNEL_NAMES = BUILT_IN | {Precomputed: "precomputed"}


def save(model: SVM, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a file that holds no code.

    Args:
        model: A fitted refdag estimator. Its parameters are saved as they were fitted.
        path: Where to write. A file that is there survives a failure.

    >>> save(refdag.DAGSVM().fit([[0], [1]], ["a", "b"]), "model.refdag")
    """
    if type(model) not in _ESTIMATORS.values():
        raise TypeError(
            f"save takes one of {', '.join(_ESTIMATORS)}, not {type(model).__name__}. "
            "Store any other model with joblib.dump, which keeps code too."
        )
    write_archive(path, _header(model), _arrays(model.fit_))


def load(path: str | os.PathLike[str]) -> Any:
    """The estimator that `save` wrote, in this release or an earlier one.

    Args:
        path: The file. No code in it is run.

    Raises:
        ModelFileError: The file is damaged, is no model, or is from a later release.

    >>> save(refdag.DAGSVM().fit([[0], [1]], ["a", "b"]), "model.refdag")
    >>> load("model.refdag").predict([[0.9]]).tolist()
    ['b']
    """
    with Path(path).open("rb") as file:
        try:
            header, arrays = migrated(*read_archive(file))
            kind = _ESTIMATORS[header["estimator"]]
            check_consistent(header, arrays, is_pairwise=kind is not OneVsRestSVM)
            return kind.from_fit(_fit(kind, header, arrays))
        except ModelFileError as error:
            raise ModelFileError(f"{path} {error}") from None
        except Exception as error:  # a foreign file can break any step, in any way
            raise ModelFileError(
                f"{path} is not a refdag model, or is truncated or damaged ({error})"
            ) from error


def _header(estimator: SVM) -> Header:
    fit, classes = estimator.fit_, estimator.classes_
    if type(fit.model.kernel) not in _KERNEL_NAMES:
        raise ValueError(
            "a callable kernel cannot be saved, because the file holds no code. "
            "Use a built-in kernel or kernel='precomputed'."
        )
    # These two change no result, so they are saved as they are now.
    params = {**fit.params, "n_jobs": estimator.n_jobs, "verbose": estimator.verbose}
    if hasattr(params["class_weight"], "items"):
        params["class_weight"] = list(params["class_weight"].items())
    if params["C"] == math.inf:
        params["C"] = "inf"
    record = fit.record._asdict()
    for name in _RECORD_ARRAYS:
        del record[name]
    return {
        "format": "refdag",
        "version": VERSION,
        "estimator": type(estimator).__name__,
        "params": {name: _plain(value) for name, value in params.items()},
        "kernel": _plain(fit.model.kernel),
        "order": fit.rule.order if isinstance(fit.rule, Dag) else None,
        "classes": _plain(list(classes)) if classes.dtype.hasobject else None,
        "features": fit.features,
        "feature_names": fit.feature_names,
        "column_numbers": fit.column_numbers,
        "recipe": None if fit.schema == NO_SCHEMA else fit.schema.as_data(),
        "record": record,
        "guarantee": _counts(fit, HoldoutCounts),
        "two_stage": _counts(fit, TwoStageCounts),
    }


def _counts(fit: Fit, kind: type[HoldoutCounts | TwoStageCounts]) -> Header | None:
    if not isinstance(fit.guarantee, kind):
        return None
    fields = fit.guarantee._asdict()
    if "classes" in fields:  # the model's own are stored already
        fields["classes"] = fields["classes"][len(fit.model.classes) :]
    return {name: _plain(value) for name, value in fields.items()}


def _plain(value: Any) -> Any:
    """A parameter or a label as JSON: a list for a tuple, and a dict for a kernel."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, tuple | list):
        return [_plain(part) for part in value]
    if name := _KERNEL_NAMES.get(type(value)):
        return {"name": name} | {k: _plain(v) for k, v in asdict(value).items()}
    if value is None or type(value) in (bool, int, float, str):
        return value
    raise ValueError(
        f"{value!r} cannot be saved: "
        "labels and parameters must be text, numbers or tuples of them"
    )


def _restored(value: Any) -> Any:
    if isinstance(value, dict):
        kind = {name: kind for kind, name in _KERNEL_NAMES.items()}[value["name"]]
        return kind(**{k: v for k, v in value.items() if k != "name"})
    return tuple(map(_restored, value)) if isinstance(value, list) else value


def _arrays(fit: Fit) -> Arrays:
    model, nodes = fit.model, fit.nodes
    arrays: Arrays = {
        "support": model.support,
        "vector_classes": model.vector_classes,
        "radius": np.array(model.R),
        "node_starts": nodes.starts.astype(np.int64),
        "node_support": nodes.support.astype(np.int64),
        "node_beta": nodes.beta,
        **dict(zip(NUMBERS, nodes.numbers, strict=True)),
    }
    if not model.classes.dtype.hasobject:
        arrays["classes"] = model.classes
    for name in _RECORD_ARRAYS:
        if (array := getattr(fit.record, name)) is not None:
            arrays[name] = array
    if fit.scaling:
        arrays |= {
            "scale_centre": fit.scaling.centre,
            "scale_radius": fit.scaling.radius,
        }
    if fit.scaling and fit.scaling.quantiles is not None:
        arrays["scale_quantiles"] = fit.scaling.quantiles
    if isinstance(V := model.vectors, np.ndarray):
        return arrays | {"vectors": V}
    return arrays | {
        "vector_data": V.data,
        "vector_indices": V.indices,
        "vector_starts": V.indptr,
    }


def _fit(kind: type[SVM], header: Header, arrays: Arrays) -> Fit:
    params = {name: _restored(value) for name, value in header["params"].items()}
    params["C"] = math.inf if params["C"] == "inf" else params["C"]
    if isinstance(params["class_weight"], tuple):
        params["class_weight"] = dict(params["class_weight"])
    model = _model(header, arrays, is_pairwise=kind is not OneVsRestSVM)
    rule: Rule = MaxWins() if model.pairwise else Largest()
    if issubclass(kind, DAGSVM):
        rule = Dag(tuple(header["order"]))
    scaling = None
    if "scale_centre" in arrays:
        scaling = Scaling(arrays["scale_centre"], arrays["scale_radius"])
        if "scale_quantiles" in arrays:
            scaling = scaling.with_quantiles(arrays["scale_quantiles"])
    record = {name: _restored(value) for name, value in header["record"].items()}
    record |= {name: arrays.get(name) for name in _RECORD_ARRAYS}
    guarantee = header["two_stage"] and TwoStageCounts(**header["two_stage"])
    if counts := header["guarantee"]:
        classes = [*model.classes.tolist(), *_restored(counts["classes"])]
        guarantee = HoldoutCounts.from_data(counts | {"classes": classes})
    return Fit(
        params=params,
        model=model,
        rule=rule,
        scaling=scaling,
        features=header["features"],
        feature_names=_restored(header["feature_names"]),
        record=Record(**record),
        schema=Schema.of(header["recipe"]) if header["recipe"] else NO_SCHEMA,
        column_numbers=_restored(header.get("column_numbers")),
        guarantee=guarantee,
    )


def _model(header: Header, arrays: Arrays, is_pairwise: bool) -> Model:
    classes = arrays.get("classes")
    if classes is None:
        classes = np.fromiter(_restored(header["classes"]), dtype=object)
    packed = arrays["node_starts"], arrays["node_support"], arrays["node_beta"]
    nodes = Nodes(*packed, np.array([arrays[name] for name in NUMBERS]))
    kernel, vectors = _restored(header["kernel"]), vectors_of(header, arrays)
    owners, R = arrays["vector_classes"], float(arrays["radius"])
    return nodes.model(kernel, classes, is_pairwise, vectors, owners, R)
