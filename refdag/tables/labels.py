"""Labels as files spell them: missing ones, one class in several ways, and numbers."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable
from decimal import Decimal

import numpy as np

from refdag._support.arrays import Labels
from refdag._support.text import as_number, counted
from refdag.tables.cells import bare, is_word
from refdag.tables.schema import RARE

_MOST_FRACTIONS = 10  # distinct labels such as 0.5 that can still be meant as classes
_LARGEST_INTEGER = 2**63 - 1


def missing_labels(
    counts: Counter[str], is_missing: Callable[[str], bool], used: set[str]
) -> tuple[set[str], list[str]]:
    """The labels that are none, and notes on them. "NA" may be North America.

    `used` has the words by which the features mark a missing value.
    """
    doubtful = {text for text in counts if text and is_missing(text)}
    has_words = any(map(is_word, counts.keys() - doubtful))
    missing = doubtful & used if has_words else doubtful
    notes = [
        f"Read the label {text!r} as a class. If it is missing, empty those cells."
        for text in sorted(doubtful - missing)
    ]
    if rows := sum(counts[text] for text in {"", *missing}):
        notes.append(f"Left out {counted(rows, 'row')} without a label.")
    if missing:
        notes[-1] += f" If {min(missing)!r} is a class, pass --exact-labels."
    return {"", *missing}, notes


def unified(labels: Labels, all_numbers: bool) -> tuple[Labels, list[str]]:
    """Each number in its commonest spelling, and a note for each that had several.

    `all_numbers` is for LIBSVM's format. In a table, a label may be a code: "007" is
    then not "7", and whether "1.1" is "1.10" cannot be told.
    """
    counts, spellings, notes = Counter(labels), defaultdict(list), []
    for label, _ in counts.most_common():
        if as_number(label) is not None:
            is_code = not all_numbers and label.isdecimal() and label != str(int(label))
            spellings[label if is_code else Decimal(label)].append(label)
    for first, *others in (group for group in spellings.values() if len(group) > 1):
        if not all_numbers and not float(first).is_integer():
            raise _two_ways(first, others[0], counts)
        labels = np.where(np.isin(labels, others), first, labels)
        notes.append(f"Read {' and '.join(others)} as the label {first}: one number.")

    # Refuse what looks like one class written in two ways. "a" and "A" may be two.
    counts, commonest = Counter(labels), dict[str, str]()
    for label, count in counts.most_common():
        usual = commonest.setdefault(bare(label), label)
        alike = len({unicodedata.normalize("NFC", s) for s in (label, usual)}) == 1
        if usual != label and (alike or RARE * count <= counts[usual]):
            raise _two_ways(usual, label, counts)
    return labels, notes


def _two_ways(usual: str, other: str, counts: Counter[str]) -> ValueError:
    return ValueError(
        f"the labels {usual!a} ({counts[usual]} rows) and {other!a} ({counts[other]}) "
        "look like one class spelt in two ways. "
        "Spell them alike, or pass --exact-labels."
    )


def as_classes(labels: Labels) -> tuple[Labels, list[str] | None]:
    """Integers, if each is plainly one. Other numbers stay text, with their order."""
    numbers = {text: as_number(text) for text in sorted(set(labels))}
    known = {text: number for text, number in numbers.items() if number is not None}
    if len(known) < len(numbers):
        return labels, None
    digits = [text for text in known if text.removeprefix("-").isdecimal()]
    if [str(n) for n in map(int, digits) if abs(n) <= _LARGEST_INTEGER] == list(known):
        return labels.astype(np.int64), None
    if len(known) > _MOST_FRACTIONS and not all(map(float.is_integer, known.values())):
        raise ValueError(
            f"the label column holds {len(known)} different numbers with fractions: "
            "it looks continuous, not like classes. Name the right column with --label."
        )
    return labels, sorted(known, key=known.__getitem__)
