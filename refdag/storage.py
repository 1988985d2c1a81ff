"""The model file: a zip of NumPy arrays and one JSON header. See docs/format.md."""

import json
import math
import os
import zipfile
import zlib
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from refdag.arrays import Labels
from refdag.errors import ModelFileError
from refdag.estimators.base import SVM
from refdag.estimators.one_vs_rest import OneVsRestSVM
from refdag.estimators.pairwise import DAGSVM, CompressedDAGSVM, MaxWinsSVM
from refdag.files import replacing
from refdag.kernels import Gaussian, Linear, Polynomial, Precomputed
from refdag.model.model import Model, Record, Source
from refdag.model.node import Node
from refdag.model.rules import Dag, Largest, MaxWins, Rule
from refdag.model.scaling import Scaling
from refdag.qp.certificate import Certificate

VERSION = 1

_HEADER = "header.json"
_ESTIMATORS: dict[str, type[SVM]] = {
    kind.__name__: kind for kind in (CompressedDAGSVM, DAGSVM, MaxWinsSVM, OneVsRestSVM)
}
_KERNELS = {
    "rbf": Gaussian,
    "poly": Polynomial,
    "linear": Linear,
    "precomputed": Precomputed,
}
_NODE_FIELDS = ("bias", "squared_norm", "least_output", "squared_slack")
_CERTIFICATE_FIELDS = (
    "kkt_violation",
    "box_violation",
    "equality_violation",
    "primal_objective",
    "dual_objective",
)


def save(model: SVM, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to `path`. An existing file survives a failure."""
    if type(model) not in _ESTIMATORS.values():
        raise TypeError(
            f"save takes one of {', '.join(_ESTIMATORS)}, not {type(model).__name__}"
        )
    header, arrays = (
        json.dumps(_header(model), indent=1, allow_nan=False),
        _arrays(model.model_),
    )
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), header)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(path: str | os.PathLike[str]) -> Any:
    """The estimator that `save` wrote. No code in the file is run."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                header = _checked_header(archive)
                arrays = {
                    name.removesuffix(".npy"): np.lib.format.read_array(
                        archive.open(name)
                    )
                    for name in archive.namelist()
                    if name != _HEADER
                }
            return _estimator(header, arrays)
        except ModelFileError as error:
            raise ModelFileError(f"{path} {error}") from None
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            RuntimeError,
            LookupError,
            TypeError,
            ValueError,
            AttributeError,
        ) as error:
            raise ModelFileError(
                f"{path} is not a refdag model, or is truncated or damaged ({error})"
            ) from error


def _header(estimator: SVM) -> dict[str, Any]:
    model, rule = estimator.model_, estimator.rule_
    names = [name for name, kind in _KERNELS.items() if isinstance(model.kernel, kind)]
    if not names or callable(estimator.kernel):
        raise ValueError(
            "a callable kernel cannot be saved, because the file holds no code. Use a "
            "built-in kernel or kernel='precomputed'."
        )
    params = estimator.get_params()
    if hasattr(params["class_weight"], "items"):
        params["class_weight"] = list(params["class_weight"].items())
    if params.get("class_order") is not None:
        params["class_order"] = list(params["class_order"])
    if params["C"] == math.inf:
        params["C"] = "inf"
    record = model.record._asdict()
    del record["picked"], record["radius"]
    return {
        "format": "refdag",
        "version": VERSION,
        "estimator": type(estimator).__name__,
        "params": {name: _plain(value) for name, value in params.items()},
        "kernel": {"name": names[0], **asdict(model.kernel)},
        "order": rule.order if isinstance(rule, Dag) else None,
        "classes": _plain(list(model.classes))
        if model.classes.dtype.hasobject
        else None,
        "features": model.features,
        "feature_names": model.feature_names,
        "source": model.source and model.source._asdict(),
        "record": record,
    }


def _plain(value: Any) -> Any:
    """A parameter or a label as JSON, in which a list stands for a tuple."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, tuple | list):
        return [_plain(part) for part in value]
    if value is None or type(value) in (bool, int, float, str):
        return value
    raise ValueError(
        f"{value!r} cannot be saved: labels and parameters must be text, numbers or "
        "tuples of them"
    )


def _tupled(value: Any) -> Any:
    return tuple(map(_tupled, value)) if isinstance(value, list) else value


def _arrays(model: Model) -> dict[str, Labels]:
    nodes = model.nodes
    arrays = {
        "support": model.support,
        "vector_classes": model.vector_classes,
        "picked": model.record.picked,
        "radius": np.array(model.record.radius),
        "node_starts": np.cumsum([0] + [len(node.support) for node in nodes]),
        "node_support": np.concatenate([node.support for node in nodes]),
        "node_beta": np.concatenate([node.alpha * node.y for node in nodes]),
    }
    for name in _NODE_FIELDS:
        arrays[name] = np.array([getattr(node, name) for node in nodes])
    for name in _CERTIFICATE_FIELDS:
        arrays[name] = np.array([getattr(node.certificate, name) for node in nodes])
    if not model.classes.dtype.hasobject:
        arrays["classes"] = model.classes
    if model.scaling:
        arrays |= {
            "scale_centre": model.scaling.centre,
            "scale_radius": model.scaling.radius,
        }
    if isinstance(V := model.vectors, np.ndarray):
        return arrays | {"vectors": V}
    return arrays | {
        "vector_data": V.data,
        "vector_indices": V.indices,
        "vector_starts": V.indptr,
    }


def _checked_header(archive: zipfile.ZipFile) -> dict[str, Any]:
    header = (
        json.loads(archive.read(_HEADER)) if _HEADER in archive.namelist() else None
    )
    if not isinstance(header, dict) or header.get("format") != "refdag":
        raise ModelFileError("is not a refdag model")
    if header["version"] > VERSION:
        raise ModelFileError(
            f"has format version {header['version']}, newer than the {VERSION} that "
            "this "
            "release reads. Upgrade refdag."
        )
    return header


def _estimator(header: dict[str, Any], arrays: dict[str, Labels]) -> SVM:
    kind = _ESTIMATORS[header["estimator"]]
    params = {name: _tupled(value) for name, value in header["params"].items()}
    params["C"] = math.inf if params["C"] == "inf" else params["C"]
    if isinstance(params["class_weight"], tuple):
        params["class_weight"] = dict(params["class_weight"])
    if params.get("class_order") is not None:
        params["class_order"] = list(params["class_order"])
    model = _model(header, arrays, pairs=kind is not OneVsRestSVM)
    rule: Rule = MaxWins() if model.pairwise else Largest()
    if issubclass(kind, DAGSVM):
        rule = Dag(tuple(header["order"]))
        _require(
            sorted(header["order"]) == list(range(len(model.classes))),
            "the class order",
        )
    return kind(**params)._holding(model, rule)


def _model(header: dict[str, Any], arrays: dict[str, Labels], pairs: bool) -> Model:
    classes = arrays.get("classes")
    if classes is None:
        classes = np.fromiter(_tupled(header["classes"]), dtype=object)
    kernel = dict(header["kernel"])
    name, support, d = kernel.pop("name"), arrays["support"], header["features"]
    if "vectors" in arrays:
        vectors = arrays["vectors"]
    else:
        parts = arrays["vector_data"], arrays["vector_indices"], arrays["vector_starts"]
        vectors = sparse.csr_array(parts, shape=(len(support), d))
        vectors.check_format()
    scaling = None
    if "scale_centre" in arrays:
        scaling = Scaling(arrays["scale_centre"], arrays["scale_radius"])

    nodes, n = _nodes(arrays), len(classes)
    _require(len(nodes) == (n * (n - 1) // 2 if pairs else n), "the number of nodes")
    _require(
        vectors.shape == (len(support), 1 if name == "precomputed" else d),
        "the vectors",
    )
    _require(np.array_equal(np.unique(arrays["node_support"]), support), "the support")
    _require(arrays["vector_classes"].shape == support.shape, "the vectors' classes")
    return Model(
        classes=classes,
        pairwise=pairs,
        nodes=nodes,
        kernel=_KERNELS[name](**kernel),
        scaling=scaling,
        features=d,
        feature_names=_tupled(header["feature_names"]),
        support=support,
        vectors=vectors,
        vector_classes=arrays["vector_classes"],
        record=Record(
            picked=arrays["picked"], radius=float(arrays["radius"]), **header["record"]
        ),
        source=Source(**header["source"]) if header["source"] else None,
    )


def _nodes(arrays: dict[str, Labels]) -> tuple[Node, ...]:
    rows, beta = arrays["node_support"], arrays["node_beta"]
    _require(len(rows) == len(beta) == arrays["node_starts"][-1], "the multipliers")
    alpha, y = np.abs(beta), np.sign(beta)
    nodes = []
    for k, (start, end) in enumerate(pairwise(arrays["node_starts"])):
        verdict = {name: arrays[name].item(k) for name in _CERTIFICATE_FIELDS}
        certificate = Certificate(optimal=True, worst_rows=(), failures=(), **verdict)
        numbers = {name: arrays[name].item(k) for name in _NODE_FIELDS}
        own = slice(start, end)
        nodes.append(
            Node(rows[own], alpha[own], y[own], certificate=certificate, **numbers)
        )
    return tuple(nodes)


def _require(condition: bool, part: str) -> None:
    if not condition:
        raise ModelFileError(f"is damaged: {part} and the rest of it disagree")
