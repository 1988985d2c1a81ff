"""Finding a column by its name."""

from collections import defaultdict

from refdag._support.text import listed
from refdag.recipes.cells import folded

_NAMES_SHOWN = 12  # what fits in a line


class Header:
    """A first row, in which to look up names: exactly, or failing that in any case."""

    def __init__(self, cells: list[str]) -> None:
        self.cells = cells
        self._exact: dict[str, list[int]] = defaultdict(list)
        self._folded: dict[str, list[int]] = defaultdict(list)
        for k, cell in enumerate(cells):
            self._exact[cell.strip()].append(k)
            self._folded[folded(cell)].append(k)

    def find(self, name: str) -> list[int]:
        return self._exact.get(name) or self._folded.get(folded(name), [])

    def only(self, name: str) -> int:
        if len(found := self.find(name)) != 1:
            fault = f"{len(found)} columns are" if found else "no column is"
            shown = listed(self.cells, _NAMES_SHOWN)
            raise ValueError(f"{fault} named {name!r}; the columns are: {shown}")
        return found[0]
