"""The exceptions of the package. Plain bad input raises `ValueError` or `TypeError`."""

from collections.abc import Iterator
from contextlib import contextmanager

from refdag._support.arrays import Labels


class SolverError(ValueError):
    """A problem has no solution, is not convex, or its answer could not be certified.

    >>> refdag.solve([[0, 1], [1, 0]], [1, -1], C=1)
    Traceback (most recent call last):
    refdag.SolverError: the kernel matrix is indefinite ...
    """

    __module__ = "refdag"


class TooLargeError(ValueError):
    """A problem is past a stated limit, or needs more memory than there is.

    >>> refdag.DAGSVM().fit([[0]] * 6000, list(range(3000)) * 2)
    Traceback (most recent call last):
    refdag.TooLargeError: 3,000 classes make 4,498,500 pairs, ...
    """

    __module__ = "refdag"


class NotFittedError(ValueError, AttributeError):
    """An estimator was used before `fit`.

    >>> refdag.DAGSVM().predict([[0]])
    Traceback (most recent call last):
    refdag.NotFittedError: this DAGSVM is not fitted yet: call fit first
    """

    __module__ = "refdag"


class ModelFileError(ValueError):
    """A file is damaged, or is not a model that this release can read.

    >>> refdag.load(refdag.__file__)
    Traceback (most recent call last):
    refdag.ModelFileError: ... is not a refdag model, or is truncated or damaged ...
    """

    __module__ = "refdag"


class NotCoveredError(ValueError, TypeError):
    """A bound or a figure was asked of a kind of model that it does not apply to.

    >>> refdag.bounds.ddag_bound(refdag.OneVsRestSVM())
    Traceback (most recent call last):
    refdag.NotCoveredError: Theorem 1 does not cover OneVsRestSVM: ...
    """

    __module__ = "refdag"


@contextmanager
def naming(classes: Labels, a: int, b: int | None) -> Iterator[None]:
    """Put a machine's two sides in front of the message of an error from its solver."""
    try:
        yield
    except (SolverError, TooLargeError) as error:
        other = "the rest" if b is None else classes[b]
        error.args = (f"{classes[a]} against {other}: {error}",)
        raise
