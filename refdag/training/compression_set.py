"""The rows without which a node might differ. bounds/README.md has the proof."""

import numpy as np

from refdag._support.arrays import Bools, Floats
from refdag.reference.certificate import bias_limits

ON_MARGIN = 1e-6
"""A row counts as on the margin if y·f(x) is within this of 1, far above the solver's
error. A wider band would only make the compression set larger."""


def decisive(y: Floats, C: Floats, alpha: Floats, margins: Floats) -> Bools:
    """The rows on or inside the margin, and any that bound a bias left open."""
    matters = (margins <= 1 + ON_MARGIN) | (alpha > 0)
    if (is_open := ~fixes_bias(C, alpha)[..., None]).any():
        at_least, at_most = bias_limits(y, C, alpha, y * margins)
        matters |= is_open & (at_least >= at_least.max(-1, keepdims=True) - ON_MARGIN)
        matters |= is_open & (at_most <= at_most.min(-1, keepdims=True) + ON_MARGIN)
    return np.asarray(matters & (C > 0))


def fixes_bias(C: Floats, alpha: Floats) -> Bools:
    """Whether there is a free support vector. A leading axis runs over problems."""
    return np.asarray(((alpha > 0) & (alpha < C)).any(axis=-1))
