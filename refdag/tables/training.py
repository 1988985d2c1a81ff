"""Reading a table to fit on, and its columns' types. Anything ambiguous is an error."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from refdag._support.arrays import Floats, Ints, Labels, Points
from refdag._support.times import as_times
from refdag.tables.cells import COMMA_NUMBER, Table, factorized, folded
from refdag.tables.ids import Candidate, outermost
from refdag.tables.labels import missing_labels
from refdag.tables.matching import find_column, is_header
from refdag.tables.rows import LAST, Layout, rows_of
from refdag.tables.schema import (
    CATEGORY,
    FEATURES,
    GROUP,
    ID,
    IGNORED,
    LABEL,
    NUMBER,
    TIME,
    Column,
    Schema,
    described,
)

Names: TypeAlias = Sequence[str | None]

KEPT = "kept"
"""In place of a role, for a feature that may look like an id."""

MAX_CATEGORIES = 1000
"""Of one column. Each becomes a feature."""

_FAULTS_SHOWN = 20  # beyond which their columns are only listed
_FEW = 10  # distinct values, which are categories whatever they look like
_READ = 400  # characters of a cell that are looked at
_NEW_SHARE = 0.2  # of the cells with a value of their own: new rows will be as new

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"""(\d{{1,4}}([-/.])\d\d?\2\d{{1,4}} | (19|20)\d\d[-/][01]\d\b | \d\d?:\d\d
    | (\w+,?\s)?(\d\d?[-.\s]+{_MONTH}|{_MONTH}\.?\s\d\d?),?[-\s]\d{{2,4}}
    | {_MONTH}[-\s]\d{{4}}) ([\sT:.].*)?""",
    re.IGNORECASE | re.VERBOSE,
)
_WITH_UNIT = re.compile(r"[^\w\s]{0,2} ?\d[\d.,' ]*(\D{1,5})?")  # "$1,200" or "14 kg"
_SENTENCE = re.compile(r"(\S+\s+){4,}\S*[.!?]")
# What stands in the labels' column of a summary, or of Orange's rows of types.
_NO_CLASS = re.compile(r"(grand |sub)?totals?:?|sum|mean|average|discrete|class")


class Training(NamedTuple):
    """A file to fit on. Its schema has the types, and nothing else of the rows yet."""

    source: Table | Points
    labels: Labels
    schema: Schema
    notes: Sequence[str] = ()
    caveats: tuple[str, ...] = ()
    """Reasons why new rows will not be drawn as these were."""
    groups: Ints | None = None
    time: Floats | None = None
    labelled_only: bool = False
    """Whether rows without a label were left out."""


def read_training(
    path: Path,
    layout: Layout,
    asked: Mapping[str, Sequence[str]],
    exact_labels: bool,
    is_split: bool,
) -> Training:
    """`asked` has the columns to be `KEPT`, or to have any other role.

    If the table `is_split`, its groups must be clear.
    """
    with rows_of(path, {*asked.get(CATEGORY, ()), layout.label or LAST}) as rows:
        first, header = rows.top[0][1], layout.header
        # A separator at the end of each line leaves a column with nothing in it.
        last = max(k for _, cells in rows.top for k, cell in enumerate(cells) if cell)
        last = min(last, len(first) - 1)
        label = find_column(first, layout.label, header) if layout.label else last
        given = {label: LABEL}
        for role, listed in asked.items():
            for k in (find_column(first, name, header) for name in listed):
                if given.setdefault(k, role) != role:
                    raise ValueError(
                        f"column {k + 1} is given two roles: {given[k]} and {role}"
                    )
        if header is None:
            unused = [k for k, role in given.items() if role in (IGNORED, GROUP, TIME)]
            header = is_header(rows.top, label, unused, name=layout.label)
        names = [cell.strip() if header else None for cell in first]
        roles = dict.fromkeys(range(last + 1), NUMBER)
        roles |= {k: role for k, role in given.items() if role != KEPT}
        needed = [k for k, role in roles.items() if role != IGNORED]
        table, used = _whole(rows.blocks(header, layout, max(needed) + 1), roles)

        # An id is told by all the rows, as those without a label have one too.
        candidates = {
            k: Candidate(names[k], values)
            for k in _features(roles)
            if (values := np.asarray(table.columns[k])).dtype.hasobject
            or not (values % 1 > 0).any()
        }
        ids = {k for k, candidate in candidates.items() if candidate.is_id}
        notes: list[str] = []
        if not ids - given.keys() >= set(_features(roles)):
            roles |= dict.fromkeys(ids - given.keys(), ID)
            if not {GROUP, TIME} & set(roles.values()):
                free = {k: c for k, c in candidates.items() if k not in given}
                roles |= _group_column(free, names, is_split, notes)

        labels = np.asarray(table.columns[label])
        is_missing = (lambda _: False) if exact_labels else table.is_missing
        missing, more = missing_labels(Counter(labels), is_missing, used)
        kept = np.flatnonzero([text not in missing for text in labels])
        if not len(kept):
            raise ValueError(f"{described(label, names[label])} has no label in it")
        table = table[kept] if len(kept) < len(labels) else table
        if not exact_labels:
            _check_rows(table, label, names)
        roles |= _types(table, roles, names)
        features = _features(roles)
        split = {role: table.columns[k] for k, role in roles.items()}
        time = as_times(list(split[TIME])) if TIME in split else None

    notes += [
        f"Left out {described(k, names[k])}, which looks like an id. "
        f"If it is a feature, pass --keep {_as_option(k, names)}."
        for k, role in roles.items()
        if role == ID
    ]
    columns = tuple(Column(names[k], role) for k, role in roles.items())
    return Training(
        source=table.select(features),
        labels=labels[kept],
        schema=Schema(
            columns,
            missing=layout.missing,
            separator=rows.separator,
            decimal=rows.decimal,
        ),
        notes=notes + more,
        caveats=tuple(
            f"{described(k, names[k])} looks like an id, and new rows will have others"
            for k in features
            if k in ids and candidates[k].is_surely_id
        ),
        groups=factorized(split[GROUP]) if GROUP in split else None,
        time=time,
        labelled_only=len(kept) < len(labels),
    )


def _whole(blocks: Iterable[Table], roles: dict[int, str]) -> tuple[Table, set[str]]:
    """All the rows, and the words by which the features mark a missing value.

    A column is kept as numbers for as long as it can be, which takes far less memory.
    """
    parts: dict[int, list[Labels]] = {k: [] for k in roles}
    as_text = {k for k, role in roles.items() if role != NUMBER}
    lines, used = [], set[str]()
    for block in blocks:
        lines.append(block.lines)
        for k in (k for k, role in roles.items() if role != IGNORED):
            if k not in as_text and np.isinf(values := block.numbers(k)).any():
                as_text.add(k)
                parts[k] = [replace(block, columns=[p]).texts(0) for p in parts[k]]
            if k in as_text:
                values = block.texts(k, verbatim=roles[k] == LABEL)
            parts[k].append(values)
            if roles[k] in FEATURES:
                missing = values == "" if k in as_text else np.isnan(values)
                used.update(
                    block.columns[k][i].strip()
                    for i in np.flatnonzero(missing).tolist()
                )
    nothing = np.full(sum(map(len, lines)), None)
    columns = [np.concatenate(own or [nothing]) for own in parts.values()]
    return replace(block, columns=columns, lines=np.concatenate(lines)), used


def _features(roles: dict[int, str]) -> list[int]:
    if not (places := [k for k, role in roles.items() if role in FEATURES]):
        raise ValueError(
            "it has no column with values besides the labels. Remove any title above "
            "the header, and separate columns by commas, semicolons, tabs or spaces."
        )
    return places


def _group_column(
    candidates: dict[int, Candidate], names: Names, is_split: bool, notes: list[str]
) -> dict[int, str]:
    """The role of the column that marks groups, if one does. It adds to the notes."""
    marking = {k: g for k, c in candidates.items() if (g := c.groups()) is not None}
    if (k := outermost(marking)) is not None:
        notes.append(
            f"Took {described(k, names[k])} for {marking[k].max() + 1:,} groups of "
            "rows. It is no feature, and no split parts a group. If the rows are "
            f"independent, pass --ignore {_as_option(k, names)}."
        )
        return {k: GROUP}
    if marking and is_split:
        each = " and ".join(described(k, names[k]) for k in marking)
        raise ValueError(
            f"{each} each look like groups of rows. Name the one that will be new in "
            "later rows with --group, or --ignore them."
        )
    return {}


def _check_rows(table: Table, label: int, names: Names) -> None:
    """Refuse a row that would pass for one more class."""
    labels = np.asarray(table.columns[label])
    single = [text for text, count in Counter(labels).items() if count == 1]
    totals = [text for text in single if _NO_CLASS.fullmatch(folded(text))]
    is_header_again = np.full(len(labels), names[label] is not None)
    for cells, name in zip(table.columns, names, strict=False):
        if cells[0] is not None:  # an ignored column is not read
            is_header_again &= np.asarray(cells) == name
    if len(rows := np.flatnonzero(is_header_again | np.isin(labels, totals))):
        raise ValueError(
            f"row {table.lines[rows[0]]}, with the label {labels[rows[0]]!r}, looks "
            "like a total or a second header. Remove it, or pass --exact-labels."
        )


def _types(table: Table, roles: dict[int, str], names: Names) -> dict[int, str]:
    """The columns that are empty, or are categories. All faults are raised at once."""
    found, faults, seen = {}, {}, set()
    for k in _features(roles):
        values = np.asarray(table.columns[k])
        is_text = values.dtype.hasobject
        if not (values.any() if is_text else np.isfinite(values).any()):
            found[k] = IGNORED
        elif names[k] == "" or (names[k] and names[k] in seen):
            faults[k] = "has the name of another" if names[k] else "has no name"
        elif is_text and roles[k] == NUMBER and not np.isinf(table.numbers(k)).any():
            continue  # its only words were in rows without a label
        elif is_text and roles[k] == NUMBER and (fault := _not_categories(table, k)):
            faults[k] = fault
        elif is_text:
            found[k] = CATEGORY
            if len(set(values) - {""}) > MAX_CATEGORIES:
                faults[k] = f"is past the limit of {MAX_CATEGORIES:,} categories"
        seen.add(names[k])
    if not faults:
        return found
    each = (f"{described(k, names[k])} {fault}" for k, fault in faults.items())
    advice = "pass --category for a column whose values are all categories"
    if dates := [k for k, fault in faults.items() if fault.startswith("holds dates")]:
        advice += f", pass --time {_as_option(dates[0], names)} to split by time"
    options = " ".join(f"--ignore {_as_option(k, names)}" for k in faults)
    raise ValueError(
        f"{'; '.join(islice(each, _FAULTS_SHOWN))}. Fix the file, {advice}, "
        f"or do without: {options}"
    )


def _not_categories(table: Table, k: int) -> str | None:
    """Why a column that holds words is not one of categories."""
    texts, numbers = table.columns[k], table.numbers(k)
    words = np.flatnonzero(np.isinf(numbers))
    figures = np.flatnonzero(np.isfinite(numbers))
    word = f"{texts[words[0]][:40]!r} in row {table.lines[words[0]]}"
    if COMMA_NUMBER.fullmatch(texts[words[0]]):
        return f"has {word}, with a thousands separator or a comma for --decimal comma"
    if len(figures) >= len(words):
        return f"holds numbers, but {word} (--missing names a word for no value)"
    if len(figures):
        return f"holds words, but {texts[figures[0]]} in row {table.lines[figures[0]]}"
    counts = Counter(filter(None, texts))

    def mostly(form: re.Pattern[str]) -> bool:
        matching = (n for text, n in counts.items() if form.fullmatch(text[:_READ]))
        return 2 * sum(matching) > len(words)

    if mostly(_DATE):
        return f"holds dates or times, such as {word}"
    if len(counts) > _FEW and mostly(_WITH_UNIT):
        return f"holds numbers with a sign or a unit, such as {word}"
    if mostly(_SENTENCE):
        return f"is free text, such as {word}"
    if len(counts) > _FEW and list(counts.values()).count(1) > _NEW_SHARE * len(words):
        return f"is free text, with {len(counts):,} values in {len(words):,} rows"
    return None


def _as_option(k: int, names: Names) -> str:
    """A column as it can be typed in a shell: by its name if that is safe."""
    name = names[k] or ""
    is_plain = re.fullmatch(r"[^\W\d]( ?[\w.()/-])*", name) and names.count(name) == 1
    return shlex.quote(name).replace("'", '"') if is_plain else str(k + 1)
