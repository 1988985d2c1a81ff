"""Reading a table to fit on, and its columns' roles. Anything ambiguous is an error."""

import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from refdag._support.arrays import Ints
from refdag._support.text import counted
from refdag.io.cells import Layout, Training, read_cells
from refdag.io.columns import find_column, starts_with_header, void_columns
from refdag.io.ids import Candidate, outermost
from refdag.io.roles import MAX_CATEGORIES, fault_of
from refdag.io.rows import rows_of
from refdag.recipes.cells import Cells, is_gap, is_word
from refdag.recipes.recipe import (
    CATEGORY,
    FEATURES,
    GROUP,
    ID,
    IGNORED,
    LABEL,
    NUMBER,
    TIME,
    Column,
    Recipe,
    described,
)
from refdag.recipes.times import as_times

KEPT = "kept"
"""In place of a role, for a feature that may look like an id."""

_FAULTS_SHOWN = 20  # beyond which their columns are only listed


def read_training(
    path: Path,
    label: str | None,
    header: bool | None,
    asked: Mapping[str, Sequence[str]],
    exact_labels: bool,
    is_split: bool,
) -> Training:
    """`asked` has the columns to be `KEPT`, or to have any other role.

    Columns are given by name or by number from 1. By default the label is last. If the
    table `is_split`, its groups must be clear.
    """
    with rows_of(path) as (top, rest, decimal_comma):
        first, void = top[0][1], void_columns(top)
        column = find_column(top, label, header)
        if header is None:
            unused = [*asked[IGNORED], *asked[GROUP], *asked[TIME]]
            skipped = {int(name) - 1 for name in unused if name.isdecimal()}
            header = starts_with_header(top, column, label, skipped=skipped)
        names = [cell.strip() if header else None for cell in first]
        given = {column: LABEL}
        for role, listed in asked.items():
            for k in (find_column(top, name, header) for name in listed):
                if given.setdefault(k, role) != role:
                    raise ValueError(
                        f"column {k + 1} is given two roles: {given[k]} and {role}"
                    )
        roles = dict.fromkeys(range(len(first)), NUMBER) | dict.fromkeys(void, IGNORED)
        roles |= {k: role for k, role in given.items() if role != KEPT}
        places = _features(roles)
        verbatim = {r: k for k, r in given.items() if r in (LABEL, GROUP, TIME)}
        layout = Layout(
            len(first), decimal_comma, places, verbatim.values(), [*void - {*given}]
        )
        cells, texts, gaps = read_cells(chain(top[bool(header) :], rest), layout)

        # An id is told by all the rows, as those without a label have one too.
        candidates = {
            k: Candidate(names[k], _codes(cells.texts(j)[1]), cells.numbers[:, j])
            for j, k in enumerate(places)
            if not (cells.numbers[:, j] % 1 > 0).any()
        }
        ids = {k for k, c in candidates.items() if c.is_id}
        if not ids - {*given} >= {*places}:
            roles |= dict.fromkeys(ids - {*given}, ID)
        missing, notes = _missing_labels(texts[column], gaps, exact_labels)
        groups = time = None
        marking = {
            k: c.codes
            for k, c in candidates.items()
            if k not in given and c.marks_groups
        }
        if GROUP in verbatim:
            groups = _codes(texts[verbatim[GROUP]])
        elif TIME in verbatim:
            time = np.array(texts[verbatim[TIME]], dtype=object)
        elif marking and len(places) > 1 and outermost(marking) is not None:
            k = outermost(marking) or 0
            roles[k], groups = GROUP, marking[k]
            notes.append(
                f"Took {described(k, names[k])} for {groups.max() + 1:,} groups of "
                "rows. It is no feature, and no split parts a group. If the rows are "
                f"independent, pass --ignore {_as_option(k, names)}."
            )
        elif len(marking) > 1 and is_split:
            each = " and ".join(described(k, names[k]) for k in marking)
            raise ValueError(
                f"{each} each look like groups of rows. Name the one that will be new "
                "in later rows with --group, or --ignore them."
            )
        labelled = np.flatnonzero([text not in missing for text in texts[column]])
        if not len(labelled):
            raise ValueError(f"{described(column, names[column])} has no label in it")
        if len(labelled) < len(cells.lines):
            cells = cells[labelled]
        time = None if time is None else as_times(time[labelled].tolist())
        roles |= _roles_by_content(cells, places, roles, names)
        features = set(_features(roles))

    while len(roles) - 1 in void:  # left by a separator at the end of each line
        roles.popitem()
    notes += [
        f"Left out {described(k, names[k])}, which looks like an id. "
        f"If it is a feature, pass --keep {_as_option(k, names)}."
        for k in sorted(ids - features)
        if roles[k] == ID
    ]
    used = [j for j, k in enumerate(places) if k in features]
    return Training(
        cells.columns(used) if len(used) < len(places) else cells,
        [texts[column][row] for row in labelled],
        Recipe(tuple(Column(names[k], role) for k, role in roles.items())),
        tuple(notes),
        tuple(
            f"{described(k, names[k])} looks like an id, and new rows will have others"
            for k in sorted(ids & features)
            if candidates[k].leaks
        ),
        None if groups is None else groups[labelled],
        time,
        len(labelled) < len(texts[column]),
    )


def _codes(values: Sequence[str] | Ints) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def _missing_labels(
    labels: list[str], gaps: set[str], exact: bool
) -> tuple[set[str], list[str]]:
    """The labels that are none, and notes on them. "NA" may be North America."""
    counts = Counter(labels)
    doubtful = {text for text in counts if text and is_gap(text) and not exact}
    missing = doubtful & gaps if any(map(is_word, counts)) else doubtful
    notes = [
        f"Read the label {text!r} as a class. If it is a gap, empty those cells."
        for text in sorted(doubtful - missing)
    ]
    if rows := sum(counts[text] for text in {"", *missing}):
        advice = (
            f" If {min(missing)!r} is a class, pass --exact-labels." if missing else ""
        )
        notes.append(f"Left out {counted(rows, 'row')} without a label.{advice}")
    return {"", *missing}, notes


def _features(roles: dict[int, str]) -> list[int]:
    if not (places := [k for k, role in roles.items() if role in FEATURES]):
        raise ValueError(
            "it has no column with values besides the labels. Remove any title above "
            "the header, and separate columns by commas, semicolons, tabs or spaces."
        )
    return places


def _roles_by_content(
    cells: Cells, places: list[int], roles: dict[int, str], names: list[str | None]
) -> dict[int, str]:
    """The columns that are empty, or are categories. All faults are raised at once."""
    has_word, has_number = (cells.codes >= 0).sum(0), np.isfinite(cells.numbers).sum(0)
    found, faults, seen = {}, {}, set()
    for j, k in enumerate(places):
        if roles[k] not in FEATURES:
            continue
        if not has_word[j] and not has_number[j]:
            found[k] = IGNORED
        elif names[k] == "" or (names[k] and names[k] in seen):
            faults[k] = "has the name of another" if names[k] else "has no name"
        elif has_word[j] and roles[k] == NUMBER and (fault := fault_of(cells, j)):
            faults[k] = fault
        elif has_word[j] or roles[k] == CATEGORY:
            found[k] = CATEGORY
            if len(cells.texts(j)[0]) > MAX_CATEGORIES:
                faults[k] = f"is past the limit of {MAX_CATEGORIES:,} categories"
        seen.add(names[k])
    if faults:
        each = [f"{described(k, names[k])} {fault}" for k, fault in faults.items()]
        more = "; and so on" * (len(each) > _FAULTS_SHOWN)
        dates = [k for k, fault in faults.items() if fault.startswith("holds dates")]
        time = ""
        if dates:
            time = f", pass --time {_as_option(dates[0], names)} to split by time"
        options = " ".join(f"--ignore {_as_option(k, names)}" for k in faults)
        raise ValueError(
            f"{'; '.join(each[:_FAULTS_SHOWN])}{more}. Mend the file, pass --category "
            f"for a column whose values are all categories{time}, "
            f"or do without: {options}"
        )
    return found


def _as_option(k: int, names: list[str | None]) -> str:
    """A column as it can be typed in a shell: by its name if that is safe."""
    name = names[k] or ""
    is_plain = re.fullmatch(r"[^\W\d]( ?[\w.()/-])*", name) and names.count(name) == 1
    return shlex.quote(name).replace("'", '"') if is_plain else str(k + 1)
