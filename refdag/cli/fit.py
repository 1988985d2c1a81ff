"""`refdag fit`."""

import argparse
import sys
import time
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from refdag import bounds
from refdag.cli.columns import as_number
from refdag.cli.inputs import training_table
from refdag.cli.summary import describe_model
from refdag.estimators.pairwise import DAGSVM, CompressedDAGSVM
from refdag.files import check_writable
from refdag.selection import select
from refdag.storage import save

_WORTH_WORKERS = 5000  # rows; for fewer, starting the workers takes longer than the fit
_RARE = 5  # a spelling this many times rarer than another is taken for a slip
_MOST_FRACTIONS = 10  # distinct labels such as 0.5 that can still be meant as classes


def run(options: argparse.Namespace) -> None:
    check_output(options.output, options.data)
    if options.folds is not None and not options.tune:
        raise ValueError("--folds needs --tune")
    table = training_table(options)
    y = np.array(table.labels, dtype=object)
    kernel = {
        name: getattr(options, name)
        for name in ("kernel", "gamma", "sigma", "degree", "coef0")
        if getattr(options, name) is not None
    }
    large = len(y) * (10 if options.tune else 1) >= _WORTH_WORKERS
    shared: dict[str, Any] = {
        "class_weight": "balanced" if options.balanced else None,
        "scale": options.scale,
        "n_jobs": (-1 if large else 1) if options.jobs is None else options.jobs,
        "verbose": sys.stderr.isatty(),
    }
    if options.C is not None:
        shared["C"] = options.C
    if not options.exact_labels:
        _check_spellings(Counter(y))
    order = _natural_order(set(y))
    model = (CompressedDAGSVM if options.compress else DAGSVM)(class_order=order)

    start = time.perf_counter()
    if options.tune:
        selection = select(
            table.X,
            y,
            kernels=[kernel],
            folds=options.folds,
            rules=["dagsvm"],
            **shared,
        )
        print(selection, end="\n\n")
        selection.fit(table.X, y, estimator=model)
    else:
        model.set_params(**kernel, **shared).fit(table.X, y)
    seconds = time.perf_counter() - start
    model._amended(feature_names=table.names, source=table.source)
    save(model.set_params(n_jobs=None, verbose=False), options.output)

    print(describe_model(model), bounds.compression_bound(model), sep="\n\n")
    print(f"\nFitted in {seconds:.2f} s. Wrote {options.output}")


def check_output(output: Path, *inputs: Path) -> None:
    """Refuse, before any work, an output that cannot be written or is an input."""
    check_writable(output)
    if output.is_file() and any(
        path.exists() and output.samefile(path) for path in inputs
    ):
        raise ValueError(f"{output} is also an input, and would be overwritten")


def _natural_order(labels: set[str]) -> list[str] | None:
    """Labels that are all numbers in numerical order, as text would put 10 before 2."""
    numbers = {
        label: n for label in sorted(labels) if (n := as_number(label)) is not None
    }
    if len(numbers) < len(labels):
        return None
    if len(labels) > _MOST_FRACTIONS and not all(
        map(float.is_integer, numbers.values())
    ):
        raise ValueError(
            f"the label column holds {len(labels)} different numbers with fractions: "
            "it "
            "looks continuous, not like classes. Name the right column with --label."
        )
    return sorted(numbers, key=numbers.__getitem__)


def _check_spellings(counts: Counter[str]) -> None:
    """Refuse what looks like one class written in two ways. "a" and "A" may be two."""
    commonest: dict[str, str] = {}
    for label, count in counts.most_common():
        key = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        usual = commonest.setdefault(key, label)
        look_alike = (
            len({unicodedata.normalize("NFC", text) for text in (label, usual)}) == 1
        )
        if usual != label and (look_alike or _RARE * count <= counts[usual]):
            raise ValueError(
                f"the labels {usual!a} ({counts[usual]} rows) and {label!a} ({count}) "
                "look "
                "like one class spelt in two ways. Spell them alike, or pass "
                "--exact-labels."
            )
