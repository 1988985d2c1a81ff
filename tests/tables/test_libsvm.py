"""Files in LIBSVM's format."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import refdag
from tests.commands import column, fails, lines, predictions, run

TRAINING = "1 1:10 / 1 1:30 / 1 1:20 / 2 1:220 / 2 1:250"
WIDER = "1 1:20 2:9 / 2 1:240 2:9"


def test_under_scaling_an_unseen_feature_plays_no_part():
    run(f"fit {lines(TRAINING)} -o m")
    assert predictions(lines(WIDER)) == ["1", "2"]


@pytest.mark.parametrize("width", [1, 5000])  # dense vectors, and sparse ones
def test_without_scaling_it_counts_and_its_index_costs_nothing(width):
    run(f"fit {lines(f'{TRAINING} / 2 {width}:230')} -o m --no-scale --gamma 1e-4")
    model = refdag.load("m")
    tracemalloc.start()
    predictions(lines("1 1:20 7000:30 99999999:40"), "--explain")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    row, bias = np.eye(1, width) * 20, model.node(1, 2).bias
    nearer = model.pairwise_decision_function(row).item() - bias
    output = nearer * np.exp(-1e-4 * 50**2) + bias
    assert column("path") == [f"1 beats 2 ({output:.3g})"]
    assert peak < 20e6


def test_a_huge_index_in_training_costs_nothing_either():
    tracemalloc.start()
    run(f"fit {lines(TRAINING + ' 99999999:1')} -o m --no-scale")
    assert predictions(lines(WIDER)) == ["1", "2"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_a_version_1_model_gives_what_it_gave():
    kept = Path(__file__).parents[1] / "data" / "libsvm-version-1.refdag"
    refdag.save(refdag.load(kept), "again")
    for model in (kept, "again"):
        predictions(lines(f"{WIDER} / 1 1:20 7:0.1"), "--explain", model)
        assert column("path") == [*["2 beats 1 (0.0111)"] * 2, "1 beats 2 (0.997)"]


def test_one_number_is_one_class(capsys):
    lines("+1 1:1 / +1 1:3 / 1 1:2 / 1.0 1:4 / -1 1:-1 / -1 1:-2")
    run("fit table.csv -o m")
    assert refdag.load("m").classes_.tolist() == ["+1", "-1"]
    assert "Read 1 and 1.0 as the label +1" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (
            "1 0:1 1:1 2:2 3:-1 / 1 0:2 1:2 2:4 3:-2 / 2 0:3 1:-1 2:-2 3:1",
            "",
            "precomp",
        ),
        ("1 1:1 / 1,2 1:2 / 2 1:3", "", "row 2 has several labels"),
        ("1,2 1:2 / 1 1:1 / 2 1:3", "", "row 1 has several labels"),
        (TRAINING, "--ignore 1", "--ignore would have no effect"),
        (TRAINING, "--label 1", "--label would have no effect"),
        (TRAINING, "--no-header", "--no-header would have no effect"),
        (f"{TRAINING} 100000001:1", "", "past the limit"),
        (f"{TRAINING} 99999999:1", "", "use --no-scale"),
    ],
)
def test_refusals(text, options, cause, capsys):
    assert cause in fails(f"fit {lines(text)} -o m {options}", capsys)


def test_features_that_count_from_zero_are_no_kernel_matrix():
    run(f"fit {lines('1 0:1 1:2 2:3 / 2 0:2 1:5 2:1')} -o m")
    assert refdag.load("m").n_features_in_ == 3


def test_query_ids_and_rows_that_have_only_a_label(capsys):
    run(
        f"fit {lines('1 qid:1 / 1 qid:1 2:1 / 2 qid:2 1:9 2:9 / 2 qid:2 1:8 2:9')} -o m"
    )
    assert predictions(lines("1 / 2 / 1")) == ["1"] * 3
    assert "1 of 3 labelled rows" in capsys.readouterr().out
