"""The four laws of docs/tables.md, on generated tables."""

import csv
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import refdag
from refdag.cli.main import main
from tests.commands import column, predictions, run

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
few = settings(max_examples=settings().max_examples // 2)

SEPARATORS = st.sampled_from(",;\t|")
WORDS = [
    "red",
    "# 1",
    "#2",
    "dark red",
    "<LOD>",
    "<ULOQ>",
    "a,b",
    'say "x"',
    "é",
    "R&D;",
]
CODES = ["1.1", "1.10", "01", "1", "1e0", "1234567890123456788", "1234567890123456789"]
NUMBERS = st.integers(-400, 400).map(lambda quarters: quarters / 4)


def saved(rows, separator=",", name="table.csv"):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    return name


def fit_mixed(names):
    """A model of a column of words and two of numbers, or of the first few of those."""
    random = np.random.default_rng(0)
    rows = [
        [*[word, *random.normal(size=2) * 50][: len(names)], f"class {k % 3}"]
        for k, word in enumerate(WORDS * 3)
    ]
    run(f"fit {saved([[*names, 'y'], *rows])} -o m -C 10")
    return refdag.load("m")


@st.composite
def later_rows(draw, width):
    """Rows for `fit_mixed`, with None where a value is missing."""
    cells = [st.sampled_from(WORDS), NUMBERS, NUMBERS][:width]
    row = st.tuples(*(cell | st.none() for cell in cells))
    rows = draw(st.lists(row | st.just((None,) * width), max_size=8))
    return [*rows, draw(st.tuples(*cells))]  # empty rows at the very end are no rows


@few
@given(st.data(), st.integers(1, 3), SEPARATORS)
def test_every_data_row_gives_one_output_row_in_order(data, width, separator):
    names = ["c", "u", "v"][:width]
    model, rows = fit_mixed(names), data.draw(later_rows(width))
    empty = [[None] * width] * data.draw(st.integers(0, 2)) if width > 1 else []
    found = predictions(saved([names, *rows, *empty], separator), "--carry c")
    assert column("c") == [row[0] or "" for row in rows]
    assert found == [model.predict(pd.DataFrame([r], columns=names))[0] for r in rows]


@few
@given(st.lists(st.sampled_from(WORDS + CODES), min_size=2, max_size=6, unique=True))
def test_texts_that_differ_stay_different(texts):
    rows = [["c", "y"], *([text, text] for text in texts * 2)]
    run(f"fit {saved(rows)} -o m -C 100 --category c --exact-labels --header")
    model = refdag.load("m")
    assert sorted(model.feature_names_in_) == sorted(f"c={text}" for text in texts)
    assert predictions("table.csv") == texts * 2
    frame = pd.DataFrame({"c": texts})
    assert model.score(frame, texts) == 1
    assert model.score(frame, np.roll(texts, 1)) == 0
    for other in set(WORDS + CODES[-2:]) - set(texts):
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            assert not model.rows_of(pd.DataFrame({"c": [other]})).any()
        assert repr(other) in str(said[0].message)
        assert model.score(frame, [other] * len(texts)) == 0


@few
@given(later_rows(3), st.permutations(range(3)), SEPARATORS)
def test_a_file_and_every_frame_give_the_same_predictions(rows, order, separator):
    model = fit_mixed(names := ["c", "u", "v"])
    columns = {names[k]: [row[k] for row in rows] for k in order}
    shuffled = [list(columns), *zip(*columns.values(), strict=True)]
    expected = predictions(saved(shuffled, separator), "--margin")
    margins = list(map(float, column("margin")))
    for library in (pd.DataFrame, pl.DataFrame, pa.table):
        assert model.predict(library(columns)).tolist() == expected
        assert model.margins(library(columns)) == pytest.approx(margins, rel=1e-3)


SPELLINGS = ["ab", "Ab", "aB", "AB"]


@few
@given(
    st.lists(st.sampled_from(SPELLINGS), min_size=2, max_size=3, unique=True),
    st.lists(st.sampled_from(SPELLINGS), min_size=1, max_size=3, unique=True),
)
def test_a_column_feeds_at_most_one_and_exact_names_come_first(trained, later):
    *features, label = trained
    rows = [[*(k + j + 0.5 for j in range(len(features))), k % 2] for k in range(4)]
    run(f"fit {saved([trained, *rows])} -o m")
    values = {name: 10.0 + k for k, name in enumerate(later)}
    status = main(["predict", "m", saved([later, values.values()]), "-o", "out.csv"])
    try:
        (fed,) = refdag.load("m").rows_of(pd.DataFrame([values])).tolist()
    except ValueError:
        assert status == 1
        assert not set(features) <= set(later)
        return
    assert status == 0
    assert len(set(fed)) == len(fed)
    assert values.get(label) not in fed
    assert fed == [values.get(name, x) for name, x in zip(features, fed, strict=True)]
