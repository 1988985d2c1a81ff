"""The command line, on files as people save them."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

import refdag
from tests.commands import column, fails, run, write
from tests.helpers import blobs

X, Y = blobs(3, 15, features=3)
X = X.round(3)
LABELS = np.array(["007", "NA", "é"])[Y]
ROWS = [f"{a},{b},{c},{label}" for (a, b, c), label in zip(X, LABELS, strict=True)]
CLEAN = "\n".join(["height,width,depth,kind", *ROWS]) + "\n"
EXPECTED = refdag.DAGSVM(scale="robust").fit(X, LABELS)


def fit_clean():
    run(f"fit {write(CLEAN, 'clean.csv')} --label kind -o model.refdag")


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank rows": "\n,,,\n" + CLEAN.replace("\n", "\n\n"),
    "no header": "\n".join(ROWS),
    "another case": CLEAN.replace("height,width,depth,kind", "Height,Width,Depth,KIND"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "title": "My flowers\n" + CLEAN,
    "title among empty cells": "My flowers,,,\n,,,\n" + CLEAN,
    "runs of spaces": " " + CLEAN.replace(",", "   "),
    "runs of tabs": CLEAN.replace(",-", "\t\t-").replace(",", "\t"),
    "spaces and then a tab": re.sub(r" (\S+\n)", r"\t\1", CLEAN.replace(",", " ")),
    "comments": "# made, by; me\n"
    + CLEAN.replace("é\n", "é\n# so, far, so, good\n#\n"),
    "header as a comment": "# a note\n# " + CLEAN.replace(",", " "),
    "R's write.table": "".join(
        f'"{k}" ' * (k > 0) + line.replace(",", " ") + "\n"
        for k, line in enumerate(CLEAN.splitlines())
    ),
}


@pytest.mark.parametrize("variant", SAME)
def test_variants_give_the_clean_result(variant, capsys):
    fit_clean()
    label = "--label kind" * (variant != "no header")
    run(f"fit {write(SAME[variant])} {label} -o other.refdag")
    assert np.array_equal(
        refdag.load("other.refdag").decision_function(X), EXPECTED.decision_function(X)
    )
    for model, table in (("model", "table"), ("other", "clean"), ("other", "table")):
        run(f"predict {model}.refdag {table}.csv -o out.csv")
        assert column("prediction") == EXPECTED.predict(X).tolist()
        assert f"Error: {1 - EXPECTED.score(X, LABELS):.2%}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace(",", "\t") + "1,250\t2\t3\tNA\n", "thousands separator"),
        ("\n".join(ROWS), "no header, so no column is named 'kind'"),
        ("@relation flowers\n@attribute height real\n", "ARFF"),
        ("My flowers, 2020\n" + CLEAN, "title"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN + "1,2,tall,NA\n", "'depth' holds numbers, but 'tall' in row 47"),
        (CLEAN + "inf,2,3,NA\n", "'inf' in row 47"),
        (CLEAN + "#DIV/0!,2,3,NA\n", "'#DIV/0!' in row 47"),
        (CLEAN.replace("kind\n", "kind\ncm,cm,cm,unit\n"), "--ignore width --ignore d"),
        (CLEAN + "1,2,3,4,NA\n", "row 47 has 5 cells"),
        (CLEAN.replace("height", ""), "no name"),
        (CLEAN.replace("height", "width"), "the name of another"),
        (CLEAN.replace("kind", "sort"), "no column is named 'kind'"),
        (CLEAN.splitlines()[0], "no rows"),
        ("\n", "empty"),
    ],
)
def test_what_cannot_be_read_is_named_and_the_output_survives(content, cause, capsys):
    write("old", "model.refdag")
    assert cause in fails(f"fit {write(content)} --label kind -o model.refdag", capsys)
    assert Path("model.refdag").read_text() == "old"


def test_a_column_that_starts_late_is_not_dropped(capsys):
    rows = [f"{k},,{k % 2}" for k in range(300)] + ["1,5,0"]
    run(f"fit {write(chr(10).join(rows))} -o model.refdag")
    assert "300, filled with 5" in capsys.readouterr().out


def test_a_header_of_numbers_is_asked_about(capsys):
    write(
        "\n".join(
            [
                "0,1,2,3",
                *(
                    row[: row.rindex(",")] + f",{y}"
                    for row, y in zip(ROWS, Y, strict=True)
                ),
            ]
        )
    )
    assert "--header" in fails("fit table.csv -o model.refdag", capsys)
    run("fit table.csv -o model.refdag --header")
    assert refdag.load("model.refdag").fit_.record.rows == 45


def test_a_measurement_is_not_taken_for_labels(capsys):
    write("\n".join(["a,b,c", *(row[: row.rindex(",")] for row in ROWS)]))
    assert "continuous" in fails("fit table.csv -o model.refdag", capsys)


def test_columns_are_matched_by_name(capsys):
    fit_clean()
    write("\n".join(["id,depth,height,width", *(f"x,{c},{a},{b}" for a, b, c in X)]))
    run("predict model.refdag table.csv -o out.csv --explain")
    assert column("prediction") == EXPECTED.predict(X).tolist()
    assert "Error" not in capsys.readouterr().out
    for path, label in zip(column("path"), column("prediction"), strict=True):
        _, last = path.split(" > ")
        assert last.startswith(f"{label} beats ")
    write("depth,height\n1,2\n")
    assert "no column is named 'width'" in fails(
        "predict model.refdag table.csv -o out.csv", capsys
    )
    assert len(column("prediction")) == 45


def test_numeric_labels_keep_their_spelling_and_their_order(capsys):
    write("0,10\n1,02\n2,+3\n0.1,10\n")
    run("fit table.csv -o model.refdag -C 100")
    assert refdag.load("model.refdag").class_order_.tolist() == ["02", "+3", "10"]
    run(
        f"predict model.refdag {write('1,2.0' + chr(10) + '2,3', 'new.csv')} -o out.csv"
    )
    assert column("prediction") == ["02", "+3"]
    assert "Error: 0.00%" in capsys.readouterr().out


def test_a_slip_in_a_label_is_not_made_a_class(capsys):
    for slip in (
        "na.",
        "NA.",
        "**NA**",
        "<b>NA</b>",
        "\x1b[1mNA\x1b[0m",
        "NA\0",
        "e\u0301",
    ):
        assert "two ways" in fails(f"fit {write(f'{CLEAN}1,2,3,{slip}')} -o m", capsys)
    run("fit table.csv -o m --exact-labels")
    assert len(refdag.load("m").classes_) == 4


def test_columns_that_are_no_features(capsys):
    lines = CLEAN.splitlines()
    write("\n".join(f"{k or ''},{line},note" for k, line in enumerate(lines)))
    run("fit table.csv --label kind --ignore note -o m")
    run("predict m table.csv -o out.csv")
    assert column("prediction") == EXPECTED.predict(X).tolist()


def test_formulas_stay_text():
    run(
        f"fit {write(CLEAN.replace('NA', '=1+1').replace('007', '-1'))} -o model.refdag"
    )
    run("predict model.refdag table.csv -o out.csv --explain")
    assert set(column("prediction")) == {"'=1+1", "-1", "é"}
    assert not any(path.startswith(("=", "-")) for path in column("path"))


@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm_format(zero_based, capsys):
    dump_svmlight_file(X, Y, "train.txt", zero_based=zero_based, comment="a comment")
    run("fit train.txt -o model.refdag")
    by_range = refdag.DAGSVM(scale=True).fit(X, Y)
    assert refdag.load("model.refdag").decision_function(X) == pytest.approx(
        by_range.decision_function(X)
    )

    # This row leaves out the first feature, and has one that training never saw.
    k = 1 if zero_based else 2
    run(f"predict model.refdag {write(f'1 {k}:0.5 {k + 2}:0.25')} -o out.csv")
    expected = by_range.predict([[0, 0.5, 0]])
    assert column("prediction") == [str(expected[0])]
    assert "row 2, column 2" in fails(
        f"fit {write('1 1:2' + chr(10) + '2 2:x')} -o m", capsys
    )


def test_options_reach_the_model(capsys):
    write(CLEAN)
    run(
        "fit table.csv -o m -C 3 --kernel poly --degree 2 --coef0 1 --gamma 0.5 "
        "--no-scale"
    )
    expected = refdag.DAGSVM(3.0, "poly", 0.5, 2, 1.0)
    assert refdag.load("m").get_params() == expected.get_params()
    run("fit table.csv -o m --tune --folds 3 --compress")
    assert "Best of 28" in capsys.readouterr().out
    assert refdag.bounds.compression_bound(refdag.load("m")).bits > np.log2(28)


@pytest.mark.slow
def test_the_report(capsys):
    fit_clean()
    run("report model.refdag --train clean.csv --test clean.csv")
    out = capsys.readouterr().out
    for words in (
        "Margin",
        "KKT violation",
        "Theorem 1",
        "leave-one-out",
        "NOT A GUARANTEE",
    ):
        assert words in out
    assert {file.name for file in Path("model-report").iterdir()} == {
        "report.html",
        "confusion.png",
        "report.txt",
        "report.json",
        "dag.png",
        "margins.png",
        "bounds.png",
    }
    data = json.loads(Path("model-report/report.json").read_text())
    assert data["bounds"][1]["value"] == refdag.bounds.compression_bound(EXPECTED).value


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("fit none.csv -o m", "No such file"),
        ("fit clean.csv -o no/m", "folder does not exist"),
        ("fit clean.csv -o clean.csv", "also an input"),
        ("fit clean.csv -o m -C -1", "C must be"),
        ("predict clean.csv clean.csv", "not a refdag model"),
        ("report model.refdag --delta 2", "delta must be"),
        ("fit clean.csv -o m --degree 2", "--degree would have no effect"),
        ("fit clean.csv -o m --kernel linear --gamma 1", "--gamma would have no"),
        ("fit clean.csv -o m --folds 3", "--folds would have no effect"),
        ("fit clean.csv -o m --ignore kind", "two roles"),
        ("predict model.refdag clean.csv --label width", "which is a feature"),
        ("report model.refdag --no-header", "--no-header would have no effect"),
        ("reproduce --offline --dataset letter --unsmoothed", "no effect"),
    ],
)
def test_other_errors(command, cause, capsys):
    fit_clean()
    assert cause in fails(command, capsys)


@pytest.mark.slow
def test_a_usage_error_is_one_line_too():
    result = subprocess.run(
        [sys.executable, "-m", "refdag", "fit"], capture_output=True
    )
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)


def test_the_textbook_route_from_the_commands(capsys):
    run(f"fit {write(CLEAN)} -o m --solver textbook")
    assert refdag.load("m").solver == "textbook"
    for option in ("", "--solver fast"):
        run(f"predict m table.csv -o out.csv {option}")
        assert column("prediction") == EXPECTED.predict(X).tolist()
    rows = (f"{k / 7},{k % 2}" for k in range(10_001))
    refusal = fails(f"fit {write(chr(10).join(rows))} -o m --solver textbook", capsys)
    assert "--solver fast" in refusal


@pytest.mark.slow
@pytest.mark.parametrize("command", ["reproduce --help", "fit clean.csv -o m"])
def test_a_console_without_greek_or_accents(command):
    write(CLEAN.replace("é", "σ"), "clean.csv")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    program = [sys.executable, "-m", "refdag", *command.split()]
    assert subprocess.run(program, env=environment).returncode == 0
