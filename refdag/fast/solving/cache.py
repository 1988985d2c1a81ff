"""A kernel matrix that remembers the rows it has computed."""

import numpy as np

from refdag._support import memory
from refdag._support.arrays import Floats, Ints
from refdag._support.limits import CACHE_SHARE, NOT_WORTH_ASKING
from refdag.fast.solving.gram import Gram

STORE_ENTRIES = 25_000_000
"""200 MB in float64 and 100 MB in float32: together 1.5 times LIBSVM's default."""

_BYTES_PER_ENTRY = 8 + 4  # a search has one store in each precision
_GATHER_COST = 3  # of copying a row and then reading it, against only reading it


class CachedRows:
    """`source`, keeping whole rows that `times` needed, up to `STORE_ENTRIES`."""

    def __init__(self, source: Gram) -> None:
        n, dtype = len(source.diagonal), source.diagonal.dtype
        self.source = source
        entries = min(n * n * (not source.has_w), STORE_ENTRIES)
        if entries * _BYTES_PER_ENTRY > NOT_WORTH_ASKING:
            entries = min(entries, int(CACHE_SHARE * memory.room() / _BYTES_PER_ENTRY))
        self._store = np.empty((entries // n, n), dtype)
        self._slot = np.full(n, -1)
        self._used = 0

    def times(self, rows: Ints, beta: Floats) -> Floats:
        """Σ_j β_j·K[j, :] over the given rows j, shape (n,)."""
        if self.source.has_w:
            return self.source.times(rows, beta)
        self._keep(rows)
        slots = self._slot[rows]
        if (missing := slots < 0).any():
            rest = self.source.times(rows[missing], beta[missing])
            return rest + self._stored_times(slots[~missing], beta[~missing])
        return self._stored_times(slots, beta)

    def _stored_times(self, slots: Ints, beta: Floats) -> Floats:
        if _GATHER_COST * len(slots) < self._used:
            return beta.astype(self._store.dtype) @ self._store.take(slots, axis=0)
        padded = np.zeros(self._used, self._store.dtype)
        padded[slots] = beta
        return padded @ self._store[: self._used]

    def _keep(self, rows: Ints) -> None:
        """Store as many of these rows as fit. A store full of others starts afresh."""
        new = rows[self._slot[rows] < 0]
        if (
            len(new) > len(self._store) - self._used
            and 2 * (len(rows) - len(new)) < self._used
        ):
            self._slot[:], self._used, new = -1, 0, rows
        new = new[: len(self._store) - self._used]
        vacant = self._store[self._used : self._used + len(new)]
        self.source.fill(vacant, new)
        self._slot[new] = self._used + np.arange(len(new))
        self._used += len(new)
