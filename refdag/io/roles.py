"""Whether a column holds numbers or categories, or is no feature as it stands."""

import re

import numpy as np

from refdag.recipes.cells import COMMA_NUMBER, Cells

MAX_CATEGORIES = 1000
"""Of one column. Each becomes a feature."""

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
_DRESSED = re.compile(r"[^\w\s]{0,2} ?\d[\d.,' ]*(\D{1,5})?")  # "$1,200" or "14 kg"
_SENTENCE = re.compile(r"(\S+\s+){4,}\S*[.!?]")


def fault_of(cells: Cells, column: int) -> str | None:
    """Why a column that holds words is not one of categories."""
    has_word = cells.codes[:, column] >= 0
    has_number = ~np.isnan(cells.numbers[:, column])
    texts, which = cells.texts(column)
    counts, row = np.bincount(which[which >= 0]), int(has_word.argmax())
    word = f"{texts[which[row]][:40]!r} in row {cells.lines[row]}"

    def mostly(form: re.Pattern[str]) -> bool:
        matches = [bool(form.fullmatch(text[:_READ])) for text in texts]
        return bool(2 * counts[matches].sum() > counts.sum())

    if COMMA_NUMBER.fullmatch(texts[which[row]]):
        return f"has {word}, with a thousands separator or a doubtful decimal comma"
    if has_number.any():
        row = int(has_number.argmax())
        if has_number.sum() >= has_word.sum():
            return f"holds numbers, but {word}"
        return f"holds words, but {texts[which[row]]} in row {cells.lines[row]}"
    if mostly(_DATE):
        return f"holds dates or times, such as {word}"
    if len(texts) > _FEW and mostly(_DRESSED):
        return f"holds numbers with a sign or a unit, such as {word}"
    if mostly(_SENTENCE):
        return f"is free text, such as {word}"
    if len(texts) > _FEW and np.sum(counts == 1) > _NEW_SHARE * counts.sum():
        return f"is free text, with {len(texts):,} values in {counts.sum():,} rows"
    return None
