"""Bounds against the size of the sample."""

import numpy as np
from matplotlib.axes import Axes

from refdag.bounds import Bound, compression_bound, compression_epsilon, ddag_bound
from refdag.estimators.pairwise import DAGSVM
from refdag.plots import style

_TARGET = 0.05  # the curves go on until Theorem 1 reaches this error
_MOST_ROWS = 300_000  # the compression bound costs time in proportion to m


def plot_bounds(
    model: DAGSVM,
    delta: float = 0.05,
    ax: Axes | None = None,
    *,
    R: float | None = None,
    grid_size: int = 1,
) -> Axes:
    """Theorem 1 and the compression bound at other m, with margins and k held.

    The dots are the model's own bounds. The curves only show how far those are from
    being useful: with more rows, margins shrink and k grows.

    Args:
        model: A fitted `DAGSVM`.
        delta: The chance that a bound is wrong.
        ax: The axes to draw on; by default new ones. They are returned.
        R: As for `ddag_bound`, and so is `grid_size`.

    >>> X, y = [[0, 0], [2, 1], [6, 0]], ["a", "b", "c"]
    >>> plot_bounds(refdag.DAGSVM().fit(X, y)).figure.savefig("figure.png")
    """
    margin = ddag_bound(model, delta, R=R, grid_size=grid_size)
    compression = compression_bound(model, delta, grid_size=grid_size)
    ax = style.axes_or_new(ax, 7.5, 4.8)

    def draw(bound: Bound, sizes: list[int], values: list[float], held: str) -> None:
        standing = "" if bound.guaranteed else " (not a guarantee)"
        (line,) = ax.loglog(
            np.array(sizes, dtype=float),
            values,
            label=f"{bound.method}, {held} held{standing}",
        )
        ax.plot(bound.m, bound.value, "o", color=line.get_color())

    m, k = margin.m, compression.k
    sizes = [
        int(n)
        for n in np.geomspace(m, float(max(margin.sample_size(_TARGET), 10 * m)), 60)
    ]
    draw(margin, sizes, [margin.at(n) for n in sizes], "margins")
    sizes = [round(n) for n in np.geomspace(k, max(_MOST_ROWS, m), 25)]
    draw(
        compression,
        sizes,
        [compression_epsilon(k, n, delta, bits=compression.bits) for n in sizes],
        f"k = {k:,}",
    )
    ax.axhline(1, color="0.4", ls=":", label="above this line a bound says nothing")
    ax.set(
        xlabel="training rows m (dots: this model)",
        ylabel=f"bound on the error, δ = {delta:g}",
    )
    ax.set_title("The bounds from training rows, against their number")
    ax.legend(frameon=False, fontsize=9)
    return ax
