"""Numbers and matrices from users: converted, or refused with the cause."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

from refdag._support.arrays import Floats, Points
from refdag._support.frames import is_frame, numbers_of


def check_number(
    name: str,
    value: Any,
    *,
    above: float = -math.inf,
    least: float = -math.inf,
    below: float = math.inf,
    infinite: bool = False,
) -> float:
    """`value` as a float, if it is a real number in the given range."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if above < number and least <= number and (number < below or infinite):
            return number
    limits = {"above": above, "at least": least, "below": below}
    wanted = " and ".join(f"{k} {v:g}" for k, v in limits.items() if math.isfinite(v))
    kind = "a number" if infinite else "a finite number"
    raise ValueError(f"{name} must be {f'{kind} {wanted}'.strip()}, not {value!r}")


def check_count(name: str, value: Any, least: int = 1) -> int:
    """`value` as an int, if it is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise ValueError(
            f"{name} must be an integer of at least {least}, not {value!r}"
        )
    return int(value)


def as_floats(values: Any, name: str, finite: bool = True) -> Floats:
    """`values` as a float64 array of any shape."""
    array = _numeric(values, name).astype(np.float64, copy=False)
    if finite:
        _check_finite(array, name)
    return array


def as_rows(X: Any) -> Points:
    """X as a finite matrix with a row for each point.

    A dense matrix keeps its number type, so that a large one can be converted in parts.
    """
    X = numbers_of(X) if is_frame(X) else X
    rows = X if sparse.issparse(X) else _numeric(X, "X")
    if rows.shape[:1] == (0,):
        raise ValueError(f"X is empty: it has 0 rows (shape={rows.shape})")
    if rows.ndim != 2:
        raise ValueError(
            f"X must be 2-D, with a row for each point, but has shape {rows.shape}. "
            "Reshape your data: X.reshape(-1, 1) for one feature, X.reshape(1, -1) for "
            "one point."
        )
    if rows.shape[1] == 0:
        raise ValueError(
            f"X is empty: it has 0 feature(s) (shape={rows.shape}) "
            "while a minimum of 1 is required."
        )
    if isinstance(rows, np.ndarray):
        _check_finite(rows, "X")
        return rows
    rows = sparse.csr_array(rows, copy=True)
    rows.data = as_floats(rows.data, "the data of sparse X")
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows


def as_weights(sample_weight: Any, rows: int) -> Floats:
    """One finite, non-negative weight for each row."""
    if sample_weight is None:
        return np.ones(rows)
    weights = as_floats(sample_weight, "sample_weight")
    if weights.shape not in ((), (rows,)):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but X has {rows} rows"
        )
    if (weights < 0).any():
        raise ValueError("sample_weight must not be negative")
    if not weights.any():
        raise ValueError("every sample_weight is zero")
    return np.broadcast_to(weights, (rows,))


def check_kernel_values(values: Floats) -> Floats:
    """Refuse kernel values, or sums of them, that have left float64's range."""
    if not np.isfinite(values).all():
        raise ValueError(
            "the kernel's values are not finite: they overflow float64 or are NaN. "
            "Scale the features to [-1, 1], or lower gamma or the degree."
        )
    return values


def _numeric(values: Any, name: str) -> Floats:
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked (missing) values")
    if sparse.issparse(values):
        values = values.toarray()
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} is ragged: its rows differ in length") from None
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must be real")
    if array.dtype.kind == "O":
        try:
            return array.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{name} must hold only numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold numbers, not text or dates ({array.dtype})")
    return array


def _check_finite(array: Floats, name: str) -> None:
    # A sum is the quickest test that needs no memory, though it can also overflow.
    with np.errstate(all="ignore"):
        if array.dtype.kind != "f" or math.isfinite(array.sum()):
            return
    for fault, test in (("NaN", np.isnan), ("infinity", np.isinf)):
        if (found := test(array)).any():
            index = [int(i) for i in np.unravel_index(found.argmax(), array.shape)]
            where = zip(("row", "column"), index, strict=False)
            place = ", ".join(f"{axis} {i}" for axis, i in where)
            raise ValueError(f"{name} contains {fault}" + (place and f" at {place}"))
