"""The exceptions of the package. Plain bad input raises `ValueError` or `TypeError`."""


class SolverError(ValueError):
    """A problem has no solution, is not convex, or is beyond what float64 resolves."""


class TooLargeError(ValueError):
    """A problem is past a stated limit, or needs more memory than there is."""


class NotFittedError(ValueError, AttributeError):
    """An estimator was used before `fit`."""


class ModelFileError(ValueError):
    """A file is not a model that this release can read."""


class NotCoveredError(ValueError, TypeError):
    """A bound or a figure was asked of a kind of model that it does not apply to."""
