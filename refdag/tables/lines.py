"""A text file as lines, within stated limits."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TextIO

MAX_LINE = 2**25
"""Characters: room for the widest table, with every number written in full."""

MAX_COLUMNS = 1_000_000
"""Of a table, and the entries of one row in LIBSVM's format."""

_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_OTHER_FORMATS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "a spreadsheet's workbook"),
    **dict.fromkeys((".npz", ".npy"), "NumPy's binary format"),
    ".arff": "Weka's ARFF",
    ".parquet": "Parquet",
    ".json": "JSON",
    ".zip": "a zip archive",
}
_NOT_UTF8 = (
    "its encoding is not UTF-8. Save it as UTF-8 text (in a spreadsheet, 'CSV UTF-8')."
)


def plain_name(path: Path) -> Path:
    """The path without the suffix of its compression."""
    return path.with_suffix("") if path.suffix.lower() in _OPENERS else path


def opener(path: Path) -> Callable[..., Any]:
    return _OPENERS[suffix] if (suffix := path.suffix.lower()) in _OPENERS else open


@contextmanager
def lines_of(path: Path) -> Iterator[Iterator[str]]:
    """The file's lines. A `ValueError` raised inside gets the file's name."""
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a regular file")
    if kind := _OTHER_FORMATS.get(suffix := plain_name(path).suffix.lower()):
        raise ValueError(
            f"{path}: refdag does not read {suffix} files ({kind}). "
            "Save the table as CSV."
        )
    with opener(path)(path, "rt", encoding="utf-8-sig", newline="") as file:
        try:
            yield _limited(file)
        except UnicodeDecodeError:
            raise ValueError(f"{path}: {_NOT_UTF8}") from None
        except (ValueError, OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise ValueError(f"{path}: {error}") from None


def _limited(file: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
        if len(line) > MAX_LINE:
            raise ValueError(
                f"row {number} is past the limit of {MAX_LINE:,} characters"
            )
        if number == 1 and "\0" in line:
            raise ValueError(_NOT_UTF8)
        yield line


def check_width(cells: int, line: int) -> None:
    if cells > MAX_COLUMNS:
        raise ValueError(f"row {line} is past the limit of {MAX_COLUMNS:,} columns")
