"""How the cells of a file become rows of features. A model carries its recipe."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from refdag._support.arrays import Points
from refdag.estimators.fit import Fit

NUMBER, LABEL, IGNORED, ID = ROLES = "number", "label", "ignored", "id"


class Column(NamedTuple):
    """One column of the table that a model was fitted on."""

    name: str | None
    role: str


class Recipe(NamedTuple):
    """The columns of a table, or the numbering of a file in LIBSVM's format."""

    columns: tuple[Column, ...] = ()
    first_index: int | None = None
    """For LIBSVM's format: whether features count from 0 or from 1."""
    unseen_features: bool = False
    """Whether indices past the training file's play a part in predicting."""

    @classmethod
    def of(cls, fit: Fit) -> "Recipe":
        """The model's recipe. One that was fitted in Python has only its features."""
        return cls.from_data(fit.recipe) if fit.recipe else cls()

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Recipe":
        columns = tuple(Column(c["name"], c["role"]) for c in data["columns"])
        return cls(columns, data["first_index"], data["unseen_features"])

    def as_data(self) -> dict[str, Any]:
        return self._asdict() | {"columns": [c._asdict() for c in self.columns]}


def plain_columns(
    features: int,
    names: tuple[str, ...] | None,
    label_name: str | None = None,
    label_position: int | None = None,
) -> tuple[Column, ...]:
    """The features and a label, which by default comes last."""
    columns = [Column(name, NUMBER) for name in names or [None] * features]
    place = features if label_position is None else label_position
    columns.insert(place, Column(label_name, LABEL))
    return tuple(columns)


class Table(NamedTuple):
    """Features and labels as a file gave them."""

    X: Points
    labels: list[str] | None
    """As written, less surrounding space. An empty one is unknown."""
    recipe: Recipe = Recipe()
    notes: tuple[str, ...] = ()
    """What the reader decided, for the user to see."""
    caveats: tuple[str, ...] = ()
    """Reasons why new rows will not be drawn as these were."""

    @property
    def named(self) -> "Points | _Frame":
        """X, with the names of its columns if the file gave any."""
        names = [c.name for c in self.recipe.columns if c.role == NUMBER and c.name]
        return _Frame(self.X, names) if names else self.X


@dataclass(frozen=True)
class _Frame:
    """As much of a data frame as `fit` looks at."""

    values: Points
    columns: list[str]

    def __array__(self, *_: object, **__: object) -> Points:
        return self.values
