"""A fitted model, and its schema, in a few lines."""

from refdag._support.pages import Part, Table
from refdag._support.text import figure, listed
from refdag.estimators.base import SVM
from refdag.estimators.selection import describe
from refdag.tables.schema import CATEGORY, NUMBER, Column, Schema
from refdag.training.kernels import BUILT_IN

_SHOWN = 12  # classes: what fits in a line
_CATEGORIES_SHOWN = 4  # what fits in a cell
_LONGEST = 16  # characters of a category
_COLUMNS_SHOWN = 30  # what fits on a screen


def describe_model(estimator: SVM) -> str:
    fit, model = estimator.fit_, estimator.model_
    name = BUILT_IN.get(type(model.kernel), "precomputed")
    settings = describe({"kernel": name, **vars(model.kernel), "C": fit.params["C"]})
    certificates = [node.certificate for node in model.nodes]
    certified = sum(certificate.optimal for certificate in certificates)
    worst = max(certificate.kkt_violation for certificate in certificates)
    scaled = ", scaled to [-1, 1]" if fit.params["scale"] else ""
    scaled += " by rank and range" if fit.is_robust else ""
    return (
        f"{type(estimator).__name__} ({settings}) "
        f"on {fit.record.rows:,} rows of {fit.features:,} features{scaled}\n"
        f"{len(model.classes)} classes: {listed(model.classes, _SHOWN)}\n"
        f"{len(model.support):,} support vectors; "
        f"{certified:,} of {len(certificates):,} nodes certified optimal, "
        f"worst KKT violation {worst:.1e}"
    )


def describe_schema(schema: Schema) -> list[Part]:
    """A row for each column. In a wide table, plain numbers share one."""
    columns = dict(enumerate(schema.columns))
    plain = [k for k, c in columns.items() if c.role == NUMBER and not c.gaps]
    merged = set(plain if len(columns) > _COLUMNS_SHOWN and len(plain) > 1 else ())
    rows = [
        (schema.title(k), *_reading(c)) for k, c in columns.items() if k not in merged
    ]
    if merged:
        rows.append((f"{len(merged):,} others", NUMBER, ""))
    return [Table(("Column", "Read as", "Missing values"), rows, 3)] if rows else []


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 3]}..."


def _reading(column: Column) -> tuple[str, str]:
    role, fill = column.role, column.fill
    if role == CATEGORY:
        count = len(column.categories)
        shown = listed(map(_short, column.categories), _CATEGORIES_SHOWN)
        role = f"{count:,} {'categories' if count > 1 else role}: {shown}"
    value = figure(fill) if isinstance(fill, float) else _short(str(fill))
    return role, f"{column.gaps:,}, filled with {value}" if column.gaps else ""
