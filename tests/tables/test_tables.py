"""Tables: ids, columns left out, quotes, labels and limits."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import refdag
from refdag.tables import matching
from refdag.tables.ids import Candidate
from tests.commands import fails, lines, predictions, run, write
from tests.helpers import blobs

X, Y = blobs(3, 50, features=3, spread=2)
X, Y = X[np.argsort(Y)].round(3), np.array(list("abc"))[np.sort(Y)]
EXPECTED = refdag.DAGSVM(scale="robust").fit(X, Y)
HEADERLESS = "101,1,1,a / 102,2,1,a / 103,1,2,a / 104,8,9,b / 105,9,8,b"

IDS = {
    "counting": np.arange(150) + 1,
    "in tens": 10 * np.arange(150),
    "with gaps": np.sort(np.random.default_rng(0).choice(215, 150, replace=False)),
    "in blocks": np.arange(150) + 10_000 * (np.arange(150) // 50),
    "with repeats": np.arange(150) - (np.arange(150) % 40 == 1),
}


def table(first, name=None, order=range(150), separator=","):
    rows = [[first[k], *X[k], Y[k]] for k in order]
    rows = rows if name is None else [[name, "u", "v", "w", "kind"], *rows]
    return write("".join(separator.join(map(str, row)) + "\n" for row in rows))


@pytest.mark.parametrize("kind", IDS)
@pytest.mark.parametrize("name", [None, "", "rownames", "Id", "Unnamed: 0", "case"])
@pytest.mark.parametrize("shuffled", [False, True])
def test_an_id_is_left_out(kind, name, shuffled, capsys):
    order = np.random.default_rng(0).permutation(150) if shuffled else range(150)
    run(f"fit {table(IDS[kind], name, order)} -o m")
    assert "which looks like an id" in capsys.readouterr().out
    assert predictions(table(IDS[kind][::-1], name)) == EXPECTED.predict(X).tolist()


@pytest.mark.parametrize("name", ["ID", "patient_id", "SampleNo"])
def test_an_id_of_any_form_is_known_by_its_name(name):
    run(f"fit {table([f'P-{k**3}' for k in range(150)], name)} -o m")
    assert refdag.load("m").feature_names_in_.tolist() == ["u", "v", "w"]


@pytest.mark.parametrize(
    ("name", "values"),
    [("ID", X[:, 0] / 7), ("uv_index", np.arange(150) % 11), ("acid", X[:, 0] * 1e7)],
)
def test_a_measurement_is_kept_whatever_its_name(name, values):
    run(f"fit {table(values.round(3), name)} -o m")
    assert refdag.load("m").n_features_in_ == 4


@pytest.mark.parametrize("n", [5, 20, 100, 2000])
def test_whole_measurements_are_seldom_taken_for_ids(n):
    random, taken = np.random.default_rng(n), 0
    for _ in range(200):
        spreads = n ** random.uniform(0, 3, 10)
        taken += any(
            Candidate(None, values).is_id
            for values in np.round(random.normal(size=(n, 10)) * spreads).T
        )
    assert taken <= 2


def test_an_id_that_is_kept_earns_no_guarantee(capsys):
    run(f"fit {table(IDS['counting'], 'Id')} -o m --keep Id --tune --guarantee")
    assert capsys.readouterr().out.splitlines()[-1].startswith("NOT A GUARANTEE")
    model = refdag.load("m")
    assert model.n_features_in_ == 4
    assert not any(bound.guaranteed for bound in refdag.bounds.report(model).bounds)


@pytest.mark.parametrize(
    "later",
    ["106,1,1 / 107,9,9", "106,1,1,a / 107,9,9,b", "1,1 / 9,9", "1,1,a / 9,9,b"],
)
def test_an_ignored_column_is_remembered_without_a_header(later):
    run(f"fit {lines(HEADERLESS)} -o m --ignore 1")
    refdag.save(refdag.load("m"), "m")
    assert predictions(lines(later)) == ["a", "b"]


def test_two_readings_by_position_are_asked_about(capsys):
    run(f"fit {lines(HEADERLESS.replace('a', '1').replace('b', '9'))} -o m --ignore 1")
    lines("9,1,1 / 1,9,9")
    assert "--label 3 or --no-label" in fails("predict m table.csv", capsys)
    assert predictions("table.csv", "--no-label") == ["1", "9"]
    assert predictions(lines("1,1,9 / 9,9,1"), "--label 3") == ["1", "9"]


def test_an_empty_feature_never_shifts_the_label_into_its_place(capsys):
    run(f"fit {lines('1,1,1 / 2,1,1 / 8,9,2 / 9,8,2')} -o m")
    assert predictions(lines("1,,2 / 9,,1")) == predictions(lines("1,8 / 9,8"))
    assert "Filled 2 missing values: column 2 (2)" in capsys.readouterr().out


def test_text_in_ignored_columns_does_not_make_the_first_row_a_header():
    lines("x,y,3,rare / x,y,5,a / x,y,6,b")
    run("fit table.csv -o m --ignore 1 --ignore 2")
    assert len(predictions("table.csv")) == refdag.load("m").fit_.record.rows == 3


def test_a_version_1_model_reads_tables_as_it_did():
    kept = Path(__file__).parents[1] / "data" / "table-version-1.refdag"
    for text in ("v,id,u / 1,7,1 / 9,8,9", "1,1 / 9,9", "1,b,1 / 9,a,9"):
        assert predictions(lines(text), model=kept) == ["a", "b"]


def with_notes(notes, place, separator):
    rows = [["u", "v", "w", "kind"], *([*x, y] for x, y in zip(X, Y, strict=True))]
    for k, row in enumerate(rows):
        row.insert(place, notes.get(k, "fine" if k else "note"))
    write("".join(separator.join(map(str, row)) + "\n" for row in rows))
    return "fit table.csv -o m --label kind --ignore note"


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("place", [0, 2, 4])
@pytest.mark.parametrize("closed", [None, 101, 140])
def test_a_stray_quote_is_an_error_with_its_line(separator, place, closed, capsys):
    command = with_notes({100: '"big', closed: '5"'}, place, separator)
    assert "row 101 opens a quote" in fails(command, capsys)


@pytest.mark.parametrize("place", [0, 4])
def test_notes_may_be_long_or_have_line_breaks(place):
    notes = {3: '"two,\nlines, 5, or so"', 9: "x" * 200_000, 11: '5" wide'}
    run(with_notes(notes, place, ","))
    assert predictions("table.csv") == EXPECTED.predict(X).tolist()


def test_one_number_in_two_spellings(capsys):
    run(f"fit {lines('0,1 / 1,1.0 / 0.5,1 / 5,7 / 9,007')} -o m")
    assert refdag.load("m").classes_.tolist() == ["007", "1", "7"]
    assert "Read 1.0 as the label 1" in capsys.readouterr().out
    assert "two ways" in fails(f"fit {lines('0,1.1 / 1,1.10 / 5,2')} -o m", capsys)


def test_digits_with_an_underscore_are_no_number(capsys):
    assert "'2020_01'" in fails(f"fit {lines('1,1,a / 2,2020_01,a')} -o m", capsys)


def test_matching_names_is_linear_in_the_columns(monkeypatch):
    names, calls = [f"gene{k}" for k in range(2000)], []
    values = np.random.default_rng(0).random((4, 2000)).round(2)
    rows = [",".join(map(str, [*row, k % 2])) for k, row in enumerate(values)]
    run(f"fit {write(chr(10).join([','.join([*names, 'y']), *rows]))} -o m")
    write(Path("table.csv").read_text().upper())
    monkeypatch.setattr(matching, "folded", lambda s: calls.append(s) or s.lower())
    assert predictions("table.csv") == ["0", "1", "0", "1"]
    assert len(calls) < 10 * len(names)


CAPPED = """
import resource, sys, psutil
import refdag.cli.fit
from refdag.cli.main import main
cap = psutil.Process().memory_info().vms + 400 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
sys.exit(main("fit table.csv -o m".split()))
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's address-space limit")
@pytest.mark.parametrize(
    ("start", "cell", "limit"),
    [
        ("", None, "33,554,432 characters"),
        ("a,b\n1,2\n", None, "33,554,432 characters"),
        ("", "1,", "1,000,000 columns"),
        ("1 ", "1:1 ", "1,000,000 columns"),
    ],
)
def test_past_a_limit_the_refusal_needs_little_memory(start, cell, limit):
    with Path("table.csv").open("w") as file:
        file.write(start + (cell or "") * 8_000_000)
        if cell is None:
            file.truncate(2**30)  # a hole, which takes no disk
    result = subprocess.run(
        [sys.executable, "-c", CAPPED], capture_output=True, text=True
    )
    assert f"past the limit of {limit}" in result.stderr
