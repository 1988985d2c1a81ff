"""Which column is what, with its categories and fill value. A model carries this."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from refdag._support.arrays import Floats
from refdag._support.errors import TooLargeError
from refdag._support.limits import has_room
from refdag._support.text import counted, listed
from refdag.recipes.cells import Cells, meaning, positions_among

NUMBER, CATEGORY, LABEL, IGNORED, ID, GROUP, TIME = ROLES = (
    "number",
    "category",
    "label",
    "ignored",
    "id",
    "group",
    "time",
)
FEATURES = NUMBER, CATEGORY

RARE = 5
"""A spelling this many times rarer than another is taken for a slip."""

_SHOWN = 5  # values or columns: what fits in a line


class Column(NamedTuple):
    """One column of the table that a model was fitted on."""

    name: str | None
    role: str
    categories: Sequence[str] = ()
    """Each becomes a feature that is 1 for its rows, and else 0."""
    fill: float | str | None = None
    """What a gap is read as."""
    gaps: int = 0
    """How many there were in the training rows."""


class Recipe(NamedTuple):
    """The columns of a table, or the numbering of a file in LIBSVM's format."""

    columns: tuple[Column, ...] = ()
    first_index: int | None = None
    """For LIBSVM's format: whether features count from 0 or from 1."""
    unseen_features: bool = False
    """Whether indices past the training file's play a part in predicting."""

    @classmethod
    def of(cls, data: Mapping[str, Any] | None) -> "Recipe":
        """From `as_data`. A model that was fitted in Python has none."""
        if not data:
            return cls()
        columns = tuple(Column(**column) for column in data["columns"])
        return cls(columns, data["first_index"], data["unseen_features"])

    @classmethod
    def plain(
        cls,
        features: int,
        names: Sequence[str] | None,
        label_name: str | None = None,
        label_position: int | None = None,
    ) -> "Recipe":
        """Numbers and a label, which by default comes last."""
        columns = [Column(names[k] if names else None, NUMBER) for k in range(features)]
        place = features if label_position is None else label_position
        columns.insert(place, Column(label_name, LABEL))
        return cls(tuple(columns))

    def as_data(self) -> dict[str, Any]:
        return self._asdict() | {"columns": [c._asdict() for c in self.columns]}

    @property
    def sources(self) -> dict[int, Column]:
        """The columns that give features, by their places. `Cells` has just these."""
        return {k: c for k, c in enumerate(self.columns) if c.role in FEATURES}

    @property
    def feature_names(self) -> list[str]:
        return [
            f"{self.title(k)}={category}" if category else self.title(k)
            for k, column in self.sources.items()
            for category in column.categories or [""]
        ]

    def title(self, k: int) -> str:
        return self.columns[k].name or f"column {k + 1}"

    def learnt_from(self, cells: Cells) -> "Recipe":
        """These roles, with the categories and the fill values of these rows.

        A gap gets the median, or the commonest category. A column without a value
        gets a constant.
        """
        columns = list(self.columns)
        for j, (k, column) in enumerate(self.sources.items()):
            learn = _learnt_number if column.role == NUMBER else _learnt_category
            columns[k] = learn(column.name, cells, j)
        return self._replace(columns=tuple(columns))

    def applied(self, cells: Cells) -> tuple[Floats, list[str]]:
        """The features of these rows, and notes on what they lacked."""
        sources, n = self.sources, len(cells.lines)
        self._check_numbers(cells)
        widths = [len(column.categories) or 1 for column in sources.values()]
        if not has_room(8 * n * sum(widths)):
            raise TooLargeError(
                f"{n:,} rows of {sum(widths):,} features, with one for each category, "
                "do not fit in memory. Leave out the columns with most categories."
            )
        X, starts = np.zeros((n, sum(widths))), np.cumsum([0, *widths[:-1]])
        is_gap = np.isnan(cells.numbers) & (cells.codes < 0)
        fills = [c.fill if c.role == NUMBER else 0 for c in sources.values()]
        X[:, starts] = np.where(is_gap, np.array(fills, dtype=float), cells.numbers)
        gaps = dict(zip(sources, is_gap.sum(axis=0).tolist(), strict=True))
        gapped = [f"{self.title(k)} ({count:,})" for k, count in gaps.items() if count]
        total = counted(sum(gaps.values()), "gap")
        notes = [f"Filled {total}: {listed(gapped, _SHOWN)}"] if gapped else []
        for j, (k, column) in enumerate(sources.items()):
            if column.role == CATEGORY:
                texts, which = cells.texts(j)
                found = positions_among([*texts, str(column.fill)], column.categories)
                own = X[:, starts[j] : starts[j] + widths[j]]
                own[:] = found[which, None] == np.arange(widths[j])
                if count := int(np.sum(found[which] < 0)):
                    new = listed(
                        (repr(texts[i]) for i in np.flatnonzero(found < 0)), _SHOWN
                    )
                    notes.append(
                        f"{self.title(k)}: read {counted(count, 'row')} as in no "
                        f"category, since training never saw {new}"
                    )
        return X, notes

    def _check_numbers(self, cells: Cells) -> None:
        faults, has_gap = [], np.isnan(cells.numbers).sum(axis=0)
        for j, (k, column) in enumerate(self.sources.items()):
            if column.role != NUMBER or not has_gap[j]:
                continue
            if cells.codes[row := int((cells.codes[:, j] >= 0).argmax()), j] >= 0:
                fault = f"{cells.words[cells.codes[row, j]][:40]!r} is not a number"
            elif column.fill is None:
                row = int(np.isnan(cells.numbers[:, j]).argmax())
                fault = "the value is missing, and this model has none to fill in"
            else:
                continue
            faults.append(
                f"row {cells.lines[row]}, {described(k, column.name)}: {fault}"
            )
        if faults:
            raise ValueError("; ".join(faults))


def described(k: int, name: str | None) -> str:
    """A column, for a message."""
    return repr(name) if name else f"column {k + 1}"


def _learnt_number(name: str | None, cells: Cells, j: int) -> Column:
    values = cells.numbers[~np.isnan(cells.numbers[:, j]), j]
    middle = len(values) // 2
    median = np.partition(values, middle).item(middle) if len(values) else 0.0
    return Column(name, NUMBER, (), median, len(cells.lines) - len(values))


def _learnt_category(name: str | None, cells: Cells, j: int) -> Column:
    texts, which = cells.texts(j)
    counts, gaps = np.bincount(which[which >= 0]).tolist(), int(np.sum(which < 0))
    seen = Counter(dict(sorted(zip(texts, counts, strict=True))) or {"?": 1})
    # pandas reads the category "None" as a gap.
    usual = "None" if "None" in seen and not gaps else seen.most_common()[0][0]
    return Column(name, CATEGORY, _usual_spellings(seen), usual, gaps)


def _usual_spellings(seen: Counter[str]) -> list[str]:
    """The categories, less any that is a rare spelling of the only one like it."""
    alike = defaultdict(list)
    for text, _ in seen.most_common():
        alike[meaning(text)].append(text)
    return sorted(
        text
        for first, *others in alike.values()
        for text in [first, *others * any(RARE * seen[o] > seen[first] for o in others)]
    )
