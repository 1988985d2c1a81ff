"""The container of a model file: a JSON header and arrays, each under a checksum."""

import io
import json
import math
import os
import zipfile
from typing import IO, Any, TypeAlias

import numpy as np
from scipy import sparse

from refdag._support import memory
from refdag._support.arrays import Labels, Points
from refdag._support.errors import ModelFileError
from refdag._support.files import replacing

Header: TypeAlias = dict[str, Any]
Arrays: TypeAlias = dict[str, Labels]

_HEADER = "header.json"


def write_archive(path: str | os.PathLike[str], header: Header, arrays: Arrays) -> None:
    text = json.dumps(header, indent=1, allow_nan=False)
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), text)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read_archive(file: IO[bytes]) -> tuple[Header, Arrays]:
    """Each member is read to its end, which is where zipfile checks its sum."""
    with zipfile.ZipFile(file) as archive:
        names = archive.namelist()
        if _HEADER not in names:
            raise ModelFileError("is not a refdag model")
        size = sum(entry.file_size for entry in archive.infolist())
        if size > memory.room():
            raise ModelFileError(
                f"is damaged, or too large: it holds {size / 1e9:.2f} GB"
            )
        header = json.loads(archive.read(_HEADER))
        if not isinstance(header, dict) or header.get("format") != "refdag":
            raise ModelFileError("is not a refdag model")
        members = (name for name in names if name != _HEADER)
        return header, {
            n.removesuffix(".npy"): _array(archive.read(n)) for n in members
        }


def _array(content: bytes) -> Labels:
    """NumPy would allocate whatever shape is declared, so that is checked first."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    if math.prod(shape) * dtype.itemsize != len(content) - stream.tell():
        raise ModelFileError(f"is damaged: an array of shape {shape} has another size")
    array: Labels = np.load(io.BytesIO(content))
    return array


def vectors_of(header: Header, arrays: Arrays) -> Points:
    """The support vectors, which are stored dense or in three parts."""
    if "vectors" in arrays:
        return arrays["vectors"]
    parts = arrays["vector_data"], arrays["vector_indices"], arrays["vector_starts"]
    vectors = sparse.csr_array(
        parts, shape=(len(arrays["support"]), header["features"])
    )
    vectors.check_format()
    return vectors
