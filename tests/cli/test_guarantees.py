"""What the commands let a user quote, on rows that are not independent."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import refdag
from tests.commands import column, fails, lines, predictions, run
from tests.helpers import blobs

SMALL = "a,b,y / 1.5,1,p / 2.5,1,p / 1.5,2,p / 8.5,9,q / 9.5,8,q / 8.5,8,q"
X, Y = blobs(3, 100)


def saved(frame, name="table.csv"):
    frame.to_csv(name, index=False)
    return name


def patients(seed=0, **columns):
    """60 patients of ten rows each. Their labels cannot be predicted."""
    random, patient = np.random.default_rng(seed), np.arange(600) // 10
    rows = random.normal(size=(60, 8))[patient] + 0.1 * random.normal(size=(600, 8))
    labels = random.choice(list("abc"), 60)[patient]
    columns = columns or {"patient_id": patient}
    return pd.DataFrame(rows).add_prefix("x").assign(**columns, y=labels)


def plain(**columns):
    return pd.DataFrame({"u": X[:, 0], "v": X[:, 1], **columns, "y": Y})


def quoted():
    return refdag.bounds.report(refdag.load("m")).quoted


@pytest.mark.parametrize(
    ("name", "order", "option"),
    [
        ("patient_id", "in runs", ""),
        ("patient_id", "shuffled", ""),
        ("PatientID", "by visit", ""),
        ("ID", "in runs", ""),
        ("Subject", "in runs", ""),
        ("case no.", "in runs", ""),
        ("speaker", "shuffled", "--group speaker"),
    ],
)
def test_patients_are_held_back_whole(name, order, option, capsys):
    table = patients(**{name: np.arange(600) // 10})
    if order == "shuffled":
        table = table.sample(frac=1, random_state=0)
    elif order == "by visit":
        table = table.iloc[np.arange(600).reshape(60, 10).T.ravel()]
    run(f"fit {saved(table)} -o m --guarantee {option}")
    out = capsys.readouterr().out
    assert option or f"Took {name!r} for 60 groups" in out
    assert "a random row of a new group" in out.splitlines()[-1]
    assert (quoted().m, refdag.load("m").n_features_in_) == (12, 8)
    assert quoted().value > 2 / 3
    predictions("table.csv", "--ids")
    assert column(name) == table[name].astype(str).tolist()


@pytest.mark.parametrize(
    ("columns", "option", "features"),
    [
        ({"patient_id": np.arange(300) // 10}, "--ignore patient_id", 2),
        ({"id": np.arange(300) % 100}, "", 2),
        ({"Sample Number": np.arange(300) % 100}, "", 2),
        ({"store_id": np.arange(300) // 20}, "", 3),
        ({"cell_number": np.random.default_rng(0).integers(5, 300, 300)}, "", 3),
    ],
)
def test_what_marks_no_groups(columns, option, features):
    run(f"fit {saved(plain(**columns))} -o m --guarantee {option}")
    assert (quoted().population, quoted().m) == ("new rows", 60)
    assert refdag.load("m").n_features_in_ == features


def test_of_several_ids_the_outermost_marks_the_groups(capsys):
    k = np.arange(300)
    run(f"fit {saved(plain(visit_id=k // 2, patient_id=k // 10))} -o m --guarantee")
    assert quoted().m == 6
    saved(plain(reader_id=k * 7 % 23, patient_id=k // 10))
    assert "with --group" in fails("fit table.csv -o m --guarantee", capsys)
    run("fit table.csv -o m")


@pytest.mark.slow
def test_tuning_comparing_and_testing_go_by_the_groups(capsys):
    run(f"fit {saved(patients())} -o m --tune -C 10")
    assert float(re.search(r"([\d.]+)% \|", capsys.readouterr().out)[1]) > 40
    run("compare table.csv -C 10 --sigma 1")
    assert "count their 18 groups" in capsys.readouterr().out
    run(f"report m --test {saved(patients(1), 'new.csv')}")
    found = json.loads(Path("m-report/report.json").read_text())["quoted"]
    assert (found["m"], found["population"]) == (60, "a random row of a new group")
    run(f"report m --test {saved(patients(1).drop(columns='patient_id'), 'new.csv')}")
    assert "groups were not given" in capsys.readouterr().out


def test_dates_lead_to_an_estimate_on_the_latest_rows(capsys):
    random = np.random.default_rng(0)
    rows, angle = random.normal(size=(1000, 2)), np.linspace(0, 2, 1000)
    table = pd.DataFrame(rows, columns=["u", "v"]).assign(
        day=pd.date_range("2020-01-01", periods=1000),
        y=rows[:, 0] * np.cos(angle) + rows[:, 1] * np.sin(angle) > 0,
    )
    command = f"fit {saved(table.sample(frac=1, random_state=0))} -o m --guarantee"
    assert "--time day" in fails(command, capsys)
    run(f"{command} --time day")
    last = capsys.readouterr().out.splitlines()[-1]
    error = 1 - refdag.load("m").score(table[800:], table["y"][800:])
    assert last.startswith("An estimate")
    assert f"latest 200 rows is {100 * error:.3g} %" in last
    assert error > 0.25


def test_copies_are_allowed_for_unless_they_are_chance(capsys):
    run(f"fit {saved(pd.concat([plain()] * 2))} -o m --guarantee --holdout 100")
    assert "--independent" in capsys.readouterr().out
    assert quoted().m < 20
    run("fit table.csv -o m --guarantee --holdout 0.25 --independent")
    assert quoted().m == 150


@pytest.mark.slow
def test_rows_without_a_label_narrow_the_sentence(capsys):
    table = plain().assign(y=np.where(X[:, 0] > 1, "", Y.astype(str)))
    for option in ("--guarantee", "--compress"):
        run(f"fit {saved(table)} -o m {option}")
        assert "new rows that would have a label" in quoted().sentence
    run(f"fit {saved(plain(), 'whole.csv')} -o m")
    capsys.readouterr()
    run(f"report m --test {saved(table.assign(u=X[:, 0] + 0.01))}")
    assert "new rows that would have a label is at most" in capsys.readouterr().out


def test_a_measurement_that_is_kept_earns_a_guarantee(capsys):
    weights = np.random.default_rng(0).choice(400, 300, replace=False)
    run(f"fit {saved(plain(weight=weights))} -o m --guarantee")
    assert "--keep weight" in capsys.readouterr().out
    run("fit table.csv -o m --guarantee --keep weight")
    assert quoted().guaranteed


def test_only_the_surest_rows_are_answered(capsys):
    run(f"fit {saved(plain())} -o m --guarantee")
    model, bound = refdag.load("m"), quoted().by_coverage[0.8]
    sure = model.margins(X) > bound.threshold
    answers = predictions("table.csv", "--coverage 0.8")
    assert answers == np.where(sure, model.predict(X).astype(str), "").tolist()
    out = capsys.readouterr().out
    assert f"Left {np.sum(~sure)} of 300 predictions empty" in out
    assert bound.sentence in out
    assert f"of {sure.sum()} labelled rows" in out
    command = "predict m table.csv --coverage"
    assert "0.99, 0.95, 0.9, 0.8, 0.5" in fails(f"{command} 0.7", capsys)
    run("fit table.csv -o m")
    assert "--guarantee" in fails(f"{command} 0.9", capsys)


@pytest.mark.parametrize("options", ["", "--no-scale"])
def test_values_far_outside_the_training_range_are_named(options, capsys):
    run(f"fit {lines(SMALL)} -o m --kernel linear {options}")
    predictions(lines("a,b / 1500,1000 / 8500,9 / 10,0"))
    note = "in 2 rows: a (2; trained on 1.5 to 9.5), b (1; trained on 1 to 9)"
    assert note in capsys.readouterr().out


def test_training_rows_are_counted_beside_the_error(capsys):
    run(f"fit {lines(SMALL)} -o m")
    predictions(lines(f"{SMALL} / 2,2,p"))
    assert "6 of those equal a training row" in capsys.readouterr().out


@pytest.mark.parametrize(
    "command",
    [
        "fit table.csv -o m --holdout 2",
        "fit table.csv -o m --independent",
        "report m --group a",
    ],
)
def test_options_that_would_have_no_effect(command, capsys):
    run(f"fit {lines(SMALL)} -o m")
    assert "would have no effect" in fails(command, capsys)
