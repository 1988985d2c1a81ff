from collections import Counter

import pytest

from refdag.fast.solving.solver import Solver
from refdag.fast.solving.tableau import Tableau


@pytest.fixture
def work(monkeypatch):
    """Counts of what the active-set method does."""
    counts = Counter()

    def count(kind, name, key):
        method = getattr(kind, name)

        def counted(*arguments, **options):
            counts[key] += 1
            return method(*arguments, **options)

        monkeypatch.setattr(kind, name, counted)

    count(Solver, "correct", "last resorts")
    count(Tableau, "__init__", "factorisations")
    count(Tableau, "sweep", "sweeps")
    count(Tableau, "column", "steps")
    return counts
