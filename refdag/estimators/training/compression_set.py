"""The rows without which a node might differ. bounds/README.md has the proof."""

import numpy as np

from refdag._support.arrays import Bools, Floats
from refdag.reference.dual import bias_limits

ON_MARGIN = 1e-6
"""A row counts as on the margin if y·f(x) is within this of 1, far above the solver's
error. A wider band would only make the compression set larger."""


def decisive(y: Floats, C: Floats, alpha: Floats, margins: Floats) -> Bools:
    """The rows on or inside the margin, and any that bound a bias left open."""
    matters = (margins <= 1 + ON_MARGIN) | (alpha > 0)
    if not (matters.all() or fixes_bias(C, alpha)):
        at_least, at_most = bias_limits(y, C, alpha, y * margins)
        matters |= at_least >= at_least.max() - ON_MARGIN
        matters |= at_most <= at_most.min() + ON_MARGIN
    return np.asarray(matters)


def fixes_bias(C: Floats, alpha: Floats) -> bool:
    """Whether there is a free support vector."""
    return bool(((alpha > 0) & (alpha < C)).any())
