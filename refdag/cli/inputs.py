"""A file of rows in either format, and its labels set against a model's classes."""

import argparse
from pathlib import Path

import numpy as np
from scipy import sparse

from refdag.arrays import Labels
from refdag.cli.columns import as_number
from refdag.cli.libsvm import is_libsvm, read_libsvm
from refdag.cli.tables import Table, read_for_model, read_training
from refdag.estimators.base import SVM
from refdag.model.scaling import Scaling
from refdag.points import dense


def training_table(options: argparse.Namespace) -> Table:
    if _is_libsvm(options.data):
        return read_libsvm(options.data)
    return read_training(options.data, options.label, options.header, options.ignore)


def table_for(estimator: SVM, path: Path, options: argparse.Namespace) -> Table:
    """The rows of `path`, with the estimator's features in its order."""
    model = estimator.model_
    if not _is_libsvm(path):
        return read_for_model(path, model, options.label, options.header)
    table = read_libsvm(path, model)
    if (
        table.X.shape[1] > model.features
        and model.source
        and model.source.first_index is not None
    ):
        _widen(estimator, table.X.shape[1])
    return table


def _is_libsvm(path: Path) -> bool:
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a regular file")
    return is_libsvm(path)


def _widen(estimator: SVM, features: int) -> None:
    """Add the features that were zero in every training row, and so went unwritten."""
    model = estimator.model_
    vectors, scaling = sparse.csr_array(model.vectors, copy=True), model.scaling
    vectors.resize(vectors.shape[0], features)
    if scaling:
        extra = (0, features - model.features)
        scaling = Scaling(
            np.pad(scaling.centre, extra),
            np.pad(scaling.radius, extra, constant_values=1),
        )
    kept = dense(vectors) if isinstance(model.vectors, np.ndarray) else vectors
    estimator._amended(vectors=kept, scaling=scaling, features=features)


def class_positions(labels: list[str], classes: Labels) -> Labels:
    """Where each label stands among the classes, or -1.

    "1.0" and "+1" are the class 1, unless two classes spell that number.
    """
    numbers = [as_number(label) for label in classes]
    written = {str(label): k for k, label in enumerate(classes)}

    def position(label: str) -> int:
        number = as_number(label)
        if label not in written and number is not None and numbers.count(number) == 1:
            return numbers.index(number)
        return written.get(label, -1)

    known = {label: position(label) for label in set(labels)}
    return np.array([known[label] for label in labels])
