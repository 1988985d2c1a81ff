"""Each column's type, categories and fill value, and the features that they give."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np

from refdag._support.arrays import Floats
from refdag._support.errors import TooLargeError
from refdag._support.limits import has_room
from refdag._support.text import counted, listed
from refdag.tables.cells import Table, bare, positions_among

NUMBER, CATEGORY = FEATURES = "number", "category"
LABEL, IGNORED, ID, GROUP, TIME = "label", "ignored", "id", "group", "time"
ROLES = (*FEATURES, LABEL, IGNORED, ID, GROUP, TIME)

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
    """What a missing value is read as."""
    gaps: int = 0
    """How many values were missing in training."""


class Schema(NamedTuple):
    """How a model's features were made. One that was fitted in Python has none."""

    columns: tuple[Column, ...] = ()
    first_index: int | None = None
    """For LIBSVM's format: whether features count from 0 or from 1."""
    unseen_features: bool = False
    """Whether indices past the training file's play a part in predicting."""
    missing: Sequence[str] | None = None
    """The words for a missing value, if they are not the usual ones."""
    separator: str | None = None
    decimal: str | None = None
    """The training file's decimal mark, for later ones that have its separator."""

    @classmethod
    def of(cls, data: Mapping[str, Any]) -> "Schema":
        columns = tuple(Column(**column) for column in data["columns"])
        return cls(**data)._replace(columns=columns)

    @classmethod
    def plain(cls, features: int, names: Sequence[str] | None) -> "Schema":
        """Numbers, and then a label."""
        columns = [Column(names[k] if names else None, NUMBER) for k in range(features)]
        return cls((*columns, Column(None, LABEL)))

    def as_data(self) -> dict[str, Any]:
        return self._asdict() | {"columns": [c._asdict() for c in self.columns]}

    @property
    def sources(self) -> dict[int, Column]:
        """The columns that give features, by their places."""
        return {k: c for k, c in enumerate(self.columns) if c.role in FEATURES}

    @property
    def feature_names(self) -> list[str]:
        return [
            f"{self.title(k)}={category}" if category else self.title(k)
            for k, column in self.sources.items()
            for category in column.categories or [""]
        ]

    @property
    def frame_names(self) -> tuple[str, ...] | None:
        """The `feature_names`, if the table had a header."""
        return tuple(self.feature_names) if any(c.name for c in self.columns) else None

    def title(self, k: int) -> str:
        return self.columns[k].name or f"column {k + 1}"

    def learnt_from(self, table: Table) -> "Schema":
        """With the categories and fill values of a table of the `sources`."""
        columns = list(self.columns)
        for j, (k, (name, role, *_)) in enumerate(self.sources.items()):
            if role == NUMBER:
                numbers = table.numbers(j)
                known = numbers[~np.isnan(numbers)]
                middle = len(known) // 2
                median = np.partition(known, middle).item(middle) if len(known) else 0.0
                columns[k] = Column(name, role, (), median, len(numbers) - len(known))
            else:
                seen = Counter(dict(sorted(Counter(table.texts(j)).items())))
                gaps, seen = seen.pop("", 0), seen or Counter("?")
                # pandas reads the category "None" as a missing value.
                fill = (
                    "None" if "None" in seen and not gaps else seen.most_common()[0][0]
                )
                columns[k] = Column(name, role, _usual_spellings(seen), fill, gaps)
        return self._replace(columns=tuple(columns))


NO_SCHEMA = Schema()


def _usual_spellings(seen: Counter[str]) -> list[str]:
    """The categories, less any that is a rare spelling of the only one like it."""
    alike, categories = defaultdict(list), []
    for text, _ in seen.most_common():
        alike[bare(text)].append(text)
    for first, *others in alike.values():
        are_slips = all(RARE * seen[other] <= seen[first] for other in others)
        categories += [first] if are_slips else [first, *others]
    return sorted(categories)


def described(k: int, name: str | None) -> str:
    """A column, for a message."""
    return repr(name) if name else f"column {k + 1}"


class Encoder:
    """Makes features of the `sources`, a block at a time, and notes what they lack."""

    def __init__(self, schema: Schema) -> None:
        self.schema, self._sources = schema, schema.sources
        self.width = sum(len(c.categories) or 1 for c in self._sources.values())
        self._filled = Counter[int]()
        self._unseen: dict[int, Counter[str]] = defaultdict(Counter)

    def __call__(self, table: Table) -> Floats:
        n, start = len(table.lines), 0
        if not has_room(8 * n * self.width):
            raise TooLargeError(
                f"{n:,} rows of {self.width:,} features, with one for each category, "
                "do not fit in memory. Leave out the columns with most categories."
            )
        X = np.zeros((n, self.width))
        for j, (k, column) in enumerate(self._sources.items()):
            if column.role == NUMBER:
                X[:, start] = self._numbers(table, j, k)
            else:
                texts = table.texts(j)
                self._filled[k] += int(np.sum(missing := texts == ""))
                texts[missing] = column.fill
                found = positions_among(texts, column.categories)
                self._unseen[k].update(texts[found < 0])
                X[found >= 0, start + found[found >= 0]] = 1
            start += len(column.categories) or 1
        return X

    def _numbers(self, table: Table, j: int, k: int) -> Floats:
        values, (name, _, _, fill, _) = table.numbers(j), self._sources[k]
        if fill is not None:
            self._filled[k] += int(np.sum(missing := np.isnan(values)))
            values[missing] = fill
        if np.isfinite(values).all():
            return values
        row = np.isfinite(values).argmin()
        fault = f"{table.texts(j)[row][:40]!r} is not a number"
        if np.isnan(values[row]):
            fault = "the value is missing, and this model has none to fill in"
        raise ValueError(f"row {table.lines[row]}, {described(k, name)}: {fault}")

    def notes(self) -> list[str]:
        notes, title = [], self.schema.title
        if filled := +self._filled:
            each = listed((f"{title(k)} ({n:,})" for k, n in filled.items()), _SHOWN)
            notes.append(f"Filled {counted(filled.total(), 'missing value')}: {each}")
        for k, unseen in self._unseen.items():
            known = self._sources[k].categories
            hints = (
                f"{text!r} (nearest: {get_close_matches(text, known, 1, 0)[0]!r})"
                for text in unseen
            )
            if unseen:
                notes.append(
                    f"{title(k)}: read {counted(unseen.total(), 'row')} as in no "
                    f"category, since training never saw {listed(hints, _SHOWN)}"
                )
        return notes
