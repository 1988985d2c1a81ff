"""Class labels from users: any one sortable type, checked to be classes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from refdag._support.arrays import Bools, Ints, Labels
from refdag._support.text import listed

# y is an id column if it has many classes, and most rows have a class to themselves.
_MANY_CLASSES = 30
_MOSTLY = 0.9


def label_array(labels: Any) -> Labels:
    """An array of the labels as they are: no tuple unpacked, no number made text."""
    if not isinstance(labels, list | tuple):
        return np.asarray(labels)
    types = set(map(type, labels))
    is_text = {issubclass(kind, str | bytes) for kind in types}
    if tuple in types or len(is_text) > 1:
        return np.fromiter(labels, dtype=object, count=len(labels))
    return np.asarray(labels)


def as_labels(y: Any, rows: int) -> Labels:
    """y with shape (rows,), and no label missing."""
    if y is None:
        raise ValueError("this requires y to be passed, but the target y is None")
    labels = label_array(y)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(
            f"y should be a 1d array of labels, but has shape {labels.shape}"
        )
    if len(labels) != rows:
        raise ValueError(
            f"X and y differ in length: X has {rows} rows, y has {len(labels)} labels"
        )
    if (missing := missing_among(labels)).any():
        raise ValueError(f"y contains NaN or a missing label at row {missing.argmax()}")
    return labels


def missing_among(labels: Labels) -> Bools:
    if labels.dtype.kind == "O":
        return np.fromiter(map(_is_missing, labels), dtype=bool)
    return np.asarray(labels != labels)


def encode(labels: Labels) -> tuple[Labels, Ints]:
    """The sorted classes, and each row's position among them."""
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError:
        kinds = sorted({type(label).__name__ for label in labels})
        raise ValueError(
            f"the labels in y cannot be sorted: their types are {', '.join(kinds)}"
        ) from None
    for label in classes.tolist():
        if isinstance(label, float | complex) and not label.real.is_integer():
            raise ValueError(
                f"Unknown label type: continuous. y holds {label}, which is no class. "
                "Use integers or text as labels."
            )
    alone = np.count_nonzero(np.bincount(codes) == 1)
    if len(classes) > _MANY_CLASSES and alone > _MOSTLY * len(labels):
        raise ValueError(
            f"y has {len(classes):,} classes in {len(labels):,} rows, "
            "so it looks like an id column or a measurement, not class labels"
        )
    return classes, codes


def positions(classes: Labels, wanted: Iterable[Any]) -> list[int]:
    """Where each wanted label stands in `classes`."""
    position = {label: i for i, label in enumerate(classes)}
    try:
        return [position[label] for label in wanted]
    except KeyError as error:
        known = listed(classes, _MANY_CLASSES)
        raise ValueError(f"{error} is not a class; the classes are {known}") from None


def _is_missing(label: Any) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas.NA has no truth value
        return True


def class_positions(
    class_order: Any, classes: Labels, known: Labels
) -> tuple[int, ...]:
    """`class_order` as positions in `classes`. Other `known` classes are skipped."""
    if class_order is None:
        return tuple(range(len(classes)))
    try:
        listed = positions(known, class_order)
    except (TypeError, ValueError) as error:
        raise ValueError(f"class_order must list the classes: {error}") from None
    place = {k: i for i, k in enumerate(positions(known, classes))}
    order = tuple(place[k] for k in listed if k in place)
    if sorted(order) != list(range(len(classes))):
        raise ValueError(
            f"class_order must list each of the {len(classes)} classes once"
        )
    return order
