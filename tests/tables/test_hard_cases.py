"""Files and frames that are easily misread, or refused though they are ordinary."""

import gzip
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import refdag
from tests.commands import column, fails, lines, predictions, run, write
from tests.helpers import blobs

pytestmark = [
    pytest.mark.fast_route,
    pytest.mark.filterwarnings("ignore:Filled"),
]

A = "a,b,y / 1.5,1,p / 2.5,1,p / 1.5,2,p / 8.5,9,q / 9.5,8,q / 8.5,8,q"
LIBRARIES = [pd.DataFrame, pl.DataFrame, pa.table]


def fit(table=A, options=""):
    run(f"fit {lines(table, 'train.csv')} -o m {options}")
    return refdag.load("m")


@pytest.mark.parametrize(
    ("table", "later"),
    [
        (A, "a,b / 1,1 / , / 9,9"),
        (A, "a,b / 1,1 / , / 9,9 / , / ,"),
        ("a,y / 1,p / 2,p / 8,q / 9,q", 'a / 1 / "" / 9'),
    ],
)
def test_a_row_of_missing_values_is_predicted(table, later):
    fit(table)
    first, _, last = predictions(lines(later))
    assert (first, last) == ("p", "q")


@pytest.mark.parametrize("start", ["# 1", "#1"])
def test_a_row_that_starts_like_a_comment(start):
    table = f"c,a,y / {start},1,p / u,2,p / u,8,q / {start},9,q"
    assert fit(table).fit_.record.rows == 4
    assert predictions(lines(f"c,a / {start},1 / u,9")) == ["p", "q"]


def test_an_extra_cell_is_no_row_name(capsys):
    fit()
    later = lines("a,b / 1,1,50 / 9,9,-50")
    assert "row 2 has 3 cells" in fails(f"predict m {later}", capsys)
    table = lines("a,y / 1,p,note / 2,p,note / 8,q,x / 9,q,x")
    assert "row 2 has 3 cells" in fails(f"fit {table} -o m", capsys)


def test_one_column_of_decimal_commas():
    fit("a;y / 1,5;p / 2,5;p / 8,5;q / 9,5;q")
    assert predictions(lines("a / 1,9 / 9,1")) == ["p", "q"]


@pytest.mark.parametrize(
    ("header", "later", "absent"),
    [("T,t,y", "t / 1", "T"), ("a,t,T", "a,T / 1,p", "t")],
)
def test_names_that_differ_in_case_are_two(header, later, absent, capsys):
    fit(A.replace("a,b,y", header))
    assert f"no column is named '{absent}'" in fails(
        f"predict m {lines(later)}", capsys
    )


def test_integers_as_names():
    frame = pd.DataFrame({0: [1, 2, 8, 9], 1: [9, 8, 2, 1]})
    from_file = fit("0,1,y / 1,9,p / 2,8,p / 8,2,q / 9,1,q", "--header")
    for model in (from_file, refdag.DAGSVM().fit(frame, list("ppqq"))):
        refdag.save(model, "again")
        assert refdag.load("again").predict(frame[[1, 0]]).tolist() == list("ppqq")


@pytest.mark.parametrize(
    ("first", "second"),
    [("1.1", "1.10"), ("01", "1"), ("1234567890123456788", "1234567890123456789")],
)
def test_codes_that_are_equal_as_numbers_are_two(first, second, capsys):
    rows = f" / {first},{first} / {second},{second}" * 2
    fit(f"c,y{rows}", "--category c --exact-labels")
    swapped = lines(f"c,y / {first},{second} / {second},{first}")
    assert predictions(swapped) == [first, second]
    assert "Error: 100.00%" in capsys.readouterr().out
    run(f"report m --test {swapped}")
    assert "100 %" in Path("m-report/report.txt").read_text("utf-8")


def test_no_rule_deletes_a_word(capsys):
    fit("c,y / <LOD>,<LOD> / <LOD>,<LOD> / high,q / high,q")
    predictions(lines("c,y / <ULOQ>,<ULOQ>"))
    out = capsys.readouterr().out
    assert "never saw '<ULOQ>' (nearest: '<LOD>')" in out
    assert "a label that the model lacks" in out


def test_a_point_that_may_mark_thousands(capsys):
    table = "w;y / 980;p / 940;p / 1.020;q / 1.150;q"
    error = fails(f"fit {lines(table)} -o m", capsys)
    assert "1.02 or 1020" in error
    assert "--decimal comma" in error
    fit(table, "--decimal comma")
    assert predictions(lines("w;note / 950;x / 1.140;x")) == ["p", "q"]


@pytest.mark.parametrize(
    ("table", "line"),
    [
        (f"{A} / 32,29,Total", 8),
        ("c,y / u,p / u,p / v,q / c,y / v,q", 5),
        ("c,y / discrete,discrete / ,class / u,p / u,p / v,q / v,q", 2),
    ],
)
def test_a_total_or_a_second_header_is_no_class(table, line, capsys):
    assert f"row {line}, with the label" in fails(f"fit {lines(table)} -o m", capsys)


def test_missing_replaces_the_usual_words():
    table = "region,x,y / NA,1,p / EU,-999,p / AS,8,q / ,9,q / NA,2,p"
    model = fit(table, "--missing -999")
    region, x, _ = model.fit_.schema.columns
    assert (region.categories, region.gaps, x.gaps) == (["AS", "EU", "NA"], 1, 1)
    frame = pd.DataFrame({"region": ["NA"], "x": [-999.0]})
    assert model.rows_of(frame).tolist() == [[0, 0, 1, 8]]


def with_copies(values, copies):
    return np.append(values[copies:], values[-copies:]).astype(int)


random = np.random.default_rng(0)
MEASUREMENTS = {
    "price": with_copies(random.integers(100_000, 900_000, 300), 5),
    "weight": with_copies(np.exp(random.normal(12, 0.55, 1000)), 20),
    "exhaled_NO": random.integers(5, 301, 300),
    "cell_number": random.integers(5, 301, 300),
    "first": np.array([120, 135, 180, 210, 450, 520, 700]),
}


@pytest.mark.parametrize("name", MEASUREMENTS)
def test_whole_measurements_are_features(name):
    values = MEASUREMENTS[name]
    k = np.arange(len(values))
    frame = pd.DataFrame({name: values, "x": np.sin(k), "y": k % 2})
    run(f"fit {write(frame.to_csv(index=False))} -o m")
    assert refdag.load("m").feature_names_in_.tolist() == [name, "x"]


@pytest.mark.parametrize("fault", ["slip", "sentinel", "heavy tail"])
def test_the_default_scaling_survives_a_bad_column(fault):
    random = np.random.default_rng(0)
    y = np.arange(2600) % 3
    x = 3.2 * y + random.normal(size=len(y))
    if fault == "slip":
        x[7] = 9999
    elif fault == "sentinel":
        x[random.random(len(y)) < 0.02] = -999
    else:
        x = 10**x
    frame = pd.DataFrame({"x": x, "noise": random.normal(size=len(y)), "y": y})
    write(frame[:600].to_csv(index=False))
    errors = []
    for options in ("", "--scale range"):
        run(f"fit table.csv -o m {options}")
        errors.append(1 - refdag.load("m").score(frame[600:], y[600:]))
    assert errors[0] < 0.15 < errors[1]


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("other", [[datetime(2020, 1, 1)] * 2, ["u", "v"]])
def test_an_estimator_names_a_column_of_dates_or_text(library, other):
    with pytest.raises((TypeError, ValueError), match="column 'other'"):
        refdag.DAGSVM().fit(library({"x": [0.5, 1.5], "other": other}), [0, 1])


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_library_gives_its_names_and_the_same_results(library):
    X, y = blobs(3, 20)
    frame, grid = library({"u": X[:, 0], "v": X[:, 1]}), {"C": [1], "sigma": [1]}
    model = refdag.select(frame, y, **grid).fit(frame, y)
    assert model.feature_names_in_.tolist() == ["u", "v"]
    assert np.array_equal(model.predict(frame), model.predict(X))
    found = refdag.compare(frame, y, frame, y, **grid)
    expected = refdag.compare(X, y, X, y, **grid)
    assert found.rows["dagsvm"][:4] == expected.rows["dagsvm"][:4]
    with pytest.raises(ValueError, match="in their order"):
        refdag.compare(frame, y, library({"v": X[:, 1], "u": X[:, 0]}), y, **grid)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("texts", "values"),
    [(("1", "0"), np.array([True, False])), (("0.1", "0.2"), np.float32([0.1, 0.2]))],
)
def test_a_frame_has_the_files_categories(library, texts, values):
    model = fit("c,y" + " / {},p / {},q".format(*texts) * 2, "--category c")
    assert model.predict(library({"c": values})).tolist() == ["p", "q"]


def test_plain_integers_are_integer_labels():
    assert fit("x,y / 1.5,0 / 9,1").predict([[1], [9]]).tolist() == [0, 1]
    assert fit("x,y / 1.5,00 / 9,1").predict([[1], [9]]).tolist() == ["00", "1"]


def test_the_output_is_quoted_and_compressed():
    fit()
    write('a,b,note\n1,1,"x\ry"\n9,9,z\n')
    predictions("table.csv", "--carry note")
    assert column("note") == ["x\ry", "z"]
    run("predict m table.csv --carry note -o p.csv.gz")
    assert (
        gzip.decompress(Path("p.csv.gz").read_bytes()) == Path("out.csv").read_bytes()
    )


@pytest.mark.parametrize(
    ("command", "source", "file"),
    [
        ("report m --test {} -o d", "train.csv", "report.txt"),
        ("report {} -o d", "m", "report.json"),
        ("compare {} -o d", "train.csv", "table.md"),
        ("compare train.csv {} -o d", "train.csv", "table.tex"),
    ],
)
def test_an_input_is_never_overwritten(command, source, file, capsys):
    fit()
    Path("d").mkdir()
    path = Path(write(content := Path(source).read_bytes(), f"d/{file}"))
    assert "would be overwritten" in fails(command.format(path), capsys)
    assert path.read_bytes() == content


def test_a_title_with_a_separator_in_it():
    fit("|batch two / 1,1,p / 9,9,q")
    assert predictions("train.csv") == ["p", "q"]


def test_a_number_that_could_be_a_name(capsys):
    table = lines("u,x,1,p / v,x,5,q / u,x,2,p")
    assert "--no-header" in fails(f"fit {table} -o m --ignore 1", capsys)
    run(f"fit {table} -o m --ignore 1 --no-header")
    assert refdag.load("m").fit_.schema.columns[0].role == "ignored"


def test_a_repeated_name():
    model = fit(A.replace("a,b,y", "a,a,y"), "--ignore 2")
    assert predictions("train.csv") == list("pppqqq")
    columns = [[1.0, 9.0], [9.0, 1.0], ["p", "q"]]
    table = pa.table(columns, names=list("aay"))
    for frame in (table, table.to_pandas()):
        assert model.predict(frame).tolist() == ["p", "q"]


def test_a_line_break_in_an_ignored_column():
    fit('home,a,y / "Flat / 12",1,p / x,2,p / x,8,q / x,9,q', "--ignore home")
    assert predictions("train.csv") == list("ppqq")


CAPPED = """
import resource, sys, psutil
import refdag.cli.predict
from refdag.cli.main import main
cap = psutil.Process().memory_info().vms + 400 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
sys.exit(main("predict m table.csv -o out.csv".split()))
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's address-space limit")
def test_predict_needs_less_memory_than_the_encoded_table():
    fit("c,y / " + " / ".join(f"w{k},{k % 2}" for k in range(1000)), "--category c")
    write("c\n" + "".join(f"w{k % 1000}\n" for k in range(60_000)))  # 480 MB, encoded
    subprocess.run([sys.executable, "-c", CAPPED], check=True)
    assert column("prediction") == ["0", "1"] * 30_000
