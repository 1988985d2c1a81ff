"""The paper's three data sets: where they come from, and how they are prepared."""

import gzip
import hashlib
import os
import sys
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pooch
from scipy.ndimage import gaussian_filter

from refdag._support.arrays import Floats, Labels
from refdag._support.files import replacing

NAMES = ("usps", "letter", "covertype")

_USPS = "https://hastie.su.domains/ElemStatLearn/datasets"
_UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"
_TIMEOUT = 4  # seconds without an answer
_SMOOTHING = 0.75  # pixels; our inference, see paper_repro/README.md


class File(NamedTuple):
    name: str
    sha256: str
    """Of the decompressed bytes, so that a recompressed copy passes too."""
    addresses: tuple[str, ...] = ()
    """None for a file that ships in the package."""


FILES = {
    "usps": (
        File(
            "zip.train.gz",
            "abc9f5c75b997cabe66b5d01727d5a681c69298e1641a8d37b55433a52129dc0",
            (f"{_USPS}/zip.train.gz",),
        ),
        File(
            "zip.test.gz",
            "6bde17b4f1cd68e0630cd2751d6495b5795d9165ab2dc4a0be8b7002b732f4cc",
            (f"{_USPS}/zip.test.gz",),
        ),
    ),
    "letter": (
        File(
            "letter-recognition.data.gz",
            "2b89f3602cf768d3c8355267d2f13f2417809e101fc2b5ceee10db19a60de6e2",
        ),
    ),
    "covertype": (
        File(
            "covtype.data.gz",
            "0a9371cef7c964b5475d6053cc3e0894a5aa6f65ad1ed3ecb01c45aa96217945",
            (
                f"{_UCI}/covtype/covtype.data.gz",
                "https://ndownloader.figshare.com/files/5976039",
            ),
        ),
    ),
}


class UnavailableError(OSError):
    """A data set is neither on this machine nor to be downloaded."""


class Dataset(NamedTuple):
    """One of the paper's sets, prepared.

    Attributes:
        name: "usps", "letter" or "covertype".
        X: The training rows, with their labels in `y`.
        X_test: The test rows, with their labels in `y_test`.
        validation: The (X, y) that the paper tuned on, if they are no training rows.

    >>> load("letter").X.shape
    (16000, 16)
    """

    name: str
    X: Floats
    y: Labels
    X_test: Floats
    y_test: Labels
    validation: tuple[Floats, Labels] | None = None


def load(name: str, offline: bool = True, smooth: bool = True) -> Dataset:
    """A set as the paper prepares it, as a `Dataset`.

    Args:
        name: "usps", "letter" or "covertype". Letter ships in the package; the others
            are looked for in the folder $REFDAG_DATA, and then in the cache.
        offline: False lets a missing set be downloaded.
        smooth: Whether to blur the images of USPS, as the paper seems to have done.

    >>> len(load("letter").y_test)
    4000
    """
    if name not in NAMES:
        raise ValueError(f"name must be one of {', '.join(NAMES)}, not {name!r}")
    paths = locate(name, offline)
    if name == "usps":
        (X, y), (X_test, y_test) = (_images(path, smooth) for path in paths)
        return Dataset(name, X, y, X_test, y_test)
    if name == "letter":
        cells = np.loadtxt(paths[0], dtype="U2", delimiter=",")
        X, y = cells[:, 1:].astype(float) / 7.5 - 1, cells[:, 0].astype("U1")
        return Dataset(name, X[:16000], y[:16000], X[16000:], y[16000:])

    cells = np.loadtxt(paths[0], dtype=np.int16, delimiter=",")
    X, y = cells[:, :-1].astype(float), cells[:, -1].astype(int)
    train, validation, test = slice(11340), slice(11340, 15120), slice(15120, None)
    continuous = X[:, :10]
    continuous -= continuous[train].mean(axis=0)
    continuous /= continuous[train].std(axis=0)
    return Dataset(
        name, X[train], y[train], X[test], y[test], (X[validation], y[validation])
    )


def _images(path: Path, smooth: bool) -> tuple[Floats, Labels]:
    cells = np.loadtxt(path)
    images = cells[:, 1:].reshape(-1, 16, 16)
    if smooth:
        images = gaussian_filter(
            images, _SMOOTHING, mode="constant", cval=-1, axes=(1, 2)
        )
    return images.reshape(-1, 256), cells[:, 0].astype(int)


def available(offline: bool) -> list[str]:
    """The sets that can be had. The others are reported, with where to get them."""
    names = []
    for name in NAMES:
        try:
            locate(name, offline)
            names.append(name)
        except UnavailableError as error:
            print(f"Skipping: {error}", file=sys.stderr)
    return names


def locate(name: str, offline: bool) -> list[Path]:
    """A set's verified files: from the package, $REFDAG_DATA, the cache or the web."""
    store = Path(os.environ.get("REFDAG_CACHE") or pooch.os_cache("refdag"))
    given = os.environ.get("REFDAG_DATA")
    folders = [
        Path(__file__).with_name("data"),
        *([Path(given).expanduser()] if given else []),
        store,
    ]
    paths = []
    for file in FILES[name]:
        path = next(
            (f / file.name for f in folders if (f / file.name).exists()),
            store / file.name,
        )
        failure = None
        if not path.exists():
            failure = "downloading is off" if offline else _download(file, path)
        if failure:
            wanted = " and ".join(f"{f.addresses[0]}" for f in FILES[name])
            raise UnavailableError(
                f"{name} is not available ({failure}). Get {wanted}, and put it in "
                f"{given or store}, or in any folder that you name in REFDAG_DATA."
            )
        if not _is_intact(path, file):
            raise ValueError(f"{path} is corrupt: it fails its checksum. Replace it.")
        paths.append(path)
    return paths


def _download(file: File, path: Path) -> str | None:
    """Fetch the file from the first address that works, or say what went wrong."""
    failure = None
    for address in file.addresses:
        print(f"Downloading {address}", file=sys.stderr)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft:
                pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=_TIMEOUT)(
                    address, str(draft), None
                )
                if not _is_intact(draft, file):
                    raise UnavailableError(f"what {address} sent fails the checksum")
        except UnavailableError as error:
            failure = str(error)
        except OSError as error:
            failure = f"the download failed: {type(error).__name__}"
        else:
            return None
    return failure


def _is_intact(path: Path, file: File) -> bool:
    try:
        with gzip.open(path) as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
    except (gzip.BadGzipFile, EOFError, zlib.error):
        return False
    return digest == file.sha256
