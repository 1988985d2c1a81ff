"""Labels as files spell them: one class in several ways, and numbers as text."""

import unicodedata
from collections import Counter, defaultdict
from decimal import Decimal

from refdag.recipes.cells import as_number, bare
from refdag.recipes.recipe import RARE

_MOST_FRACTIONS = 10  # distinct labels such as 0.5 that can still be meant as classes


def unified(labels: list[str], all_numbers: bool) -> tuple[list[str], list[str]]:
    """Each number in its commonest spelling, and a note for each that had several.

    `all_numbers` is for LIBSVM's format. In a table, a label may be a code: "007" is
    then not "7", and whether "1.1" is "1.10" cannot be told.
    """
    counts = Counter(labels)
    spellings = defaultdict(list)
    for label, _ in counts.most_common():
        if as_number(label) is not None:
            is_code = not all_numbers and label.isdecimal() and label != str(int(label))
            spellings[label if is_code else Decimal(label)].append(label)
    usual: dict[str, str] = {}
    notes = []
    for first, *others in (group for group in spellings.values() if len(group) > 1):
        if not all_numbers and not float(first).is_integer():
            raise _two_ways(first, others[0], counts)
        usual |= dict.fromkeys(others, first)
        notes.append(f"Read {' and '.join(others)} as the label {first}: one number.")
    labels = [usual.get(label, label) for label in labels]
    _check_slips(Counter(labels))
    return labels, notes


def _check_slips(counts: Counter[str]) -> None:
    """Refuse what looks like one class written in two ways. "a" and "A" may be two."""
    commonest: dict[str, str] = {}
    for label, count in counts.most_common():
        usual = commonest.setdefault(bare(label), label)
        alike = len({unicodedata.normalize("NFC", s) for s in (label, usual)}) == 1
        if usual != label and (alike or RARE * count <= counts[usual]):
            raise _two_ways(usual, label, counts)


def _two_ways(usual: str, other: str, counts: Counter[str]) -> ValueError:
    return ValueError(
        f"the labels {usual!a} ({counts[usual]} rows) and {other!a} ({counts[other]}) "
        "look like one class spelt in two ways. "
        "Spell them alike, or pass --exact-labels."
    )


def natural_order(labels: set[str]) -> list[str] | None:
    """Labels that are all numbers in numerical order, as text would put 10 before 2."""
    numbers = {text: n for text in sorted(labels) if (n := as_number(text)) is not None}
    if len(numbers) < len(labels):
        return None
    whole = all(number.is_integer() for number in numbers.values())
    if len(labels) > _MOST_FRACTIONS and not whole:
        raise ValueError(
            f"the label column holds {len(labels)} different numbers with fractions: "
            "it looks continuous, not like classes. Name the right column with --label."
        )
    return sorted(numbers, key=numbers.__getitem__)
