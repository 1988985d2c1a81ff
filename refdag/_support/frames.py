"""Data frames of pandas, polars and pyarrow, read alike through narwhals."""

from numbers import Integral
from typing import Any

import numpy as np

from refdag._support.arrays import Labels


def is_frame(X: Any) -> bool:
    if not hasattr(X, "columns"):
        return False
    from narwhals.dependencies import is_into_dataframe  # slow to import

    return is_into_dataframe(X)


def column_labels(X: Any) -> list[Any]:
    """What X calls its columns, if anything. pyarrow's `columns` are the data."""
    if hasattr(type(X), "column_names"):
        return list(X.column_names)
    return list(getattr(X, "columns", ()))


def column_names(X: Any) -> tuple[str, ...] | None:
    """A data frame's column names. Columns that are only numbered have none."""
    labels = column_labels(X)
    if all(isinstance(label, Integral) for label in labels):
        return None
    return tuple(map(str, labels))


def column_numbers(X: Any) -> tuple[int, ...] | None:
    """The labels of a data frame's columns, if they are all integers."""
    return None if column_names(X) else tuple(map(int, column_labels(X))) or None


def columns_of(frame: Any) -> list[Labels]:
    """Each column as an array of numbers, or of objects with None for a missing one."""
    import narwhals as nw

    # narwhals refuses repeated names, so the columns are numbered.
    numbered = [str(k) for k in range(len(column_labels(frame)))]
    if hasattr(frame, "set_axis"):
        frame = frame.set_axis(numbered, axis=1)
    elif hasattr(frame, "rename_columns"):
        frame = frame.rename_columns(numbered)

    def values(column: Any) -> Labels:
        dtype, missing = column.dtype, column.is_null().to_numpy()
        is_exact = (dtype.is_integer() or dtype == nw.Boolean) and not missing.any()
        if is_exact or dtype.is_float():
            return np.asarray(column.to_numpy())
        objects = np.fromiter(column.to_list(), dtype=object)
        objects[missing] = None
        return objects

    return list(map(values, nw.from_native(frame, eager_only=True).iter_columns()))


def numbers_of(frame: Any) -> Labels:
    """The frame as a matrix. An error names a column that holds no numbers."""
    # pandas is quick at this. polars would make numbers of its dates.
    if hasattr(frame, "iloc") and (array := np.asarray(frame)).dtype.kind not in "OmM":
        return array
    columns = columns_of(frame)
    for k, name in enumerate(column_labels(frame)):
        try:
            if columns[k].dtype.hasobject:
                columns[k] = columns[k].astype(np.float64)
        except (TypeError, ValueError) as error:
            raise type(error)(
                f"X must hold numbers, not text or dates, but see its column {name!r}: "
                f"{error}. Encode that column, or leave it out."
            ) from None
    return np.column_stack(columns) if columns else np.empty((len(frame), 0))
