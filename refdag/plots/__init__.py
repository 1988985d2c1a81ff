"""Figures. Each draws on the Matplotlib axes `ax`, or new ones, and returns them."""

from refdag.plots.curves import plot_bounds
from refdag.plots.dag import plot_dag
from refdag.plots.matrices import plot_confusion, plot_grid, plot_margins
from refdag.plots.regions import plot_pair, plot_regions

__all__ = [
    "plot_bounds",
    "plot_confusion",
    "plot_dag",
    "plot_grid",
    "plot_margins",
    "plot_pair",
    "plot_regions",
]
