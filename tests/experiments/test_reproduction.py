"""The paper's data, and its table. Downloads go to a server of the test's own."""

import functools
import gzip
import hashlib
import http.server
import json
import threading
from pathlib import Path

import numpy as np
import pytest

from refdag.cli.main import main
from refdag.experiments import datasets, write_up
from refdag.experiments.results import McNemar

CONTENT = b"some rows\n"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder on loopback, whose `rows.gz` is Covertype's second address."""
    folder = tmp_path / "served"
    folder.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        root = f"http://127.0.0.1:{server.server_port}"
        file = datasets.File(
            "rows.gz",
            hashlib.sha256(CONTENT).hexdigest(),
            (f"{root}/gone", f"{root}/rows.gz"),
        )
        monkeypatch.setitem(datasets.FILES, "covertype", (file,))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


def test_a_download_is_verified_and_cached(served):
    (served / "rows.gz").write_bytes(gzip.compress(CONTENT))
    (path,) = datasets.locate("covertype", offline=False)
    assert gzip.decompress(path.read_bytes()) == CONTENT
    assert datasets.locate("covertype", offline=True) == [path]


def test_a_maintenance_page_leads_to_the_mirror_and_then_to_a_skip(served, tmp_path):
    for name in ("gone", "rows.gz"):
        (served / name).write_bytes(b"<html>Back soon</html>")
    with pytest.raises(datasets.UnavailableError, match="rows.gz sent fails"):
        datasets.locate("covertype", offline=False)
    assert not list((tmp_path / "cache").iterdir())
    (served / "rows.gz").write_bytes(gzip.compress(CONTENT))
    assert datasets.locate("covertype", offline=False) == [tmp_path / "cache/rows.gz"]


def test_a_failed_download_says_where_to_get_and_put_it(served):
    with pytest.raises(
        datasets.UnavailableError, match="http://127.0.0.1.*REFDAG_DATA"
    ):
        datasets.locate("covertype", offline=False)


def test_the_given_folder_is_used_as_it_is(served, monkeypatch, tmp_path):
    (served / "rows.gz").write_bytes(gzip.compress(CONTENT))
    monkeypatch.setenv("REFDAG_DATA", str(served))
    assert datasets.locate("covertype", offline=True) == [served / "rows.gz"]
    assert not (tmp_path / "cache").exists()


def test_a_corrupt_file_stops_the_run(monkeypatch, tmp_path, capsys):
    (tmp_path / "zip.train.gz").write_bytes(gzip.compress(CONTENT)[:-5])
    monkeypatch.setenv("REFDAG_DATA", str(tmp_path))
    assert main(["reproduce", "--offline"]) == 1
    assert "zip.train.gz is corrupt" in capsys.readouterr().err


def test_a_missing_set_that_was_asked_for_is_an_error(capsys):
    assert main(["reproduce", "--offline", "--dataset", "usps"]) == 1
    assert "zip.train.gz" in capsys.readouterr().err


@pytest.mark.slow
def test_letter_agrees_with_libsvm_while_the_others_are_skipped(tmp_path):
    assert main(["reproduce", "--offline", "--out", str(tmp_path)]) == 0
    data = json.loads((tmp_path / "table.json").read_text())
    libsvm = {"1-v-r": (2.17, 8341), "max-wins": (2.37, 7320), "dagsvm": (2.25, 3842)}
    assert [(row["dataset"], row["method"]) for row in data["rows"]] == [
        ("letter", m) for m in libsvm
    ]
    for row in data["rows"]:
        error, evaluations = libsvm[row["method"]]
        assert row["error_percent"] == pytest.approx(error, abs=0.1)
        assert row["kernel_evaluations"] == pytest.approx(evaluations, rel=0.04)
    assert data["datasets"]["letter"]["certified"] == 26 + 2 * 325
    assert list(data["skipped"]) == ["usps", "covertype"]
    assert "McNemar" in (tmp_path / "table.md").read_text(encoding="utf-8")
    assert (tmp_path / "table.png").read_bytes().startswith(b"\x89PNG")


@pytest.fixture
def synthetic(tmp_path, monkeypatch):
    """Puts rows in the place of one of the publishers' files."""
    monkeypatch.setenv("REFDAG_DATA", str(tmp_path))

    def put(name, tables, delimiter):
        files = []
        for k, rows in enumerate(tables):
            path = tmp_path / f"{name}{k}.gz"
            np.savetxt(path, rows, "%g", delimiter)
            digest = hashlib.sha256(gzip.decompress(path.read_bytes())).hexdigest()
            files.append(datasets.File(path.name, digest))
        monkeypatch.setitem(datasets.FILES, name, tuple(files))

    return put


def digits(rows, seed):
    """Three classes of image, each bright in one band, with some noise."""
    y = np.arange(rows) % 3
    band = np.arange(256) // 86 == y[:, None]
    noise = np.random.default_rng(seed).uniform(-0.5, 0.5, (rows, 256))
    return np.column_stack([y, band - 0.5 + noise])


def test_usps_is_blurred_against_its_background(synthetic):
    image = np.full((16, 16), -1.0)
    image[0, 5] = 1
    synthetic("usps", [[[7, *image.ravel()]] * 2] * 2, " ")
    weights = np.exp(-(np.arange(-3, 4) ** 2) / (2 * 0.75**2))
    expected = np.full((16, 16), -1.0)
    expected[:4, 2:9] += 2 * np.outer(weights[3:], weights) / weights.sum() ** 2
    data = datasets.load("usps")
    assert data.X[0] == pytest.approx(expected.ravel())
    assert data.X_test[1] == pytest.approx(expected.ravel())
    assert data.y.tolist() == [7, 7]
    assert np.array_equal(datasets.load("usps", smooth=False).X[0], image.ravel())


def test_covertype_is_split_and_standardised_on_its_training_rows(synthetic):
    random = np.random.default_rng(0)
    rows = random.integers(0, 2, (15200, 55))
    rows[:, :10] = random.integers(-100, 7000, (15200, 10))
    rows[11340:, :10] += 1000
    synthetic("covertype", [rows], ",")
    data, training = datasets.load("covertype"), rows[:11340, :10]
    expected = rows[:, :-1].astype(float)
    expected[:, :10] = (rows[:, :10] - training.mean(axis=0)) / training.std(axis=0)
    parts = (data.X, data.y), data.validation, (data.X_test, data.y_test)
    assert [len(y) for _, y in parts] == [11340, 3780, 80]
    assert np.allclose(np.vstack([X for X, _ in parts]), expected, rtol=0, atol=1e-12)
    assert np.array_equal(np.concatenate([y for _, y in parts]), rows[:, -1])


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["fast", "textbook"])
def test_choosing_afresh_by_either_route(synthetic, tmp_path, solver):
    synthetic("usps", [digits(60, 0), digits(30, 1)], " ")
    command = f"reproduce --offline --dataset usps --select --solver {solver} --out ."
    assert main(command.split()) == 0
    data = json.loads((tmp_path / "table.json").read_text())
    methods = ["1-v-r"] * (solver == "fast") + ["max-wins", "dagsvm"]
    # Every candidate is right on every row, so the first is chosen: not the paper's.
    assert [
        (row["method"], row["sigma"], row["C"], row["error_percent"])
        for row in data["rows"]
    ] == [(method, 2.83, 1, 0) for method in methods]
    usps = data["datasets"]["usps"]
    assert usps["bounds"][1]["bits"] == pytest.approx(np.log2(12))
    compared = dict.fromkeys(methods, 0) if solver == "textbook" else None
    assert usps["labelled_otherwise_by_fast"] == compared


def test_mcnemars_test():
    assert McNemar(0, 5).p_value == pytest.approx(2 / 32)
    assert McNemar(0, 0).p_value == 1


def test_the_readme_has_the_footnotes_of_the_table():
    readme = (Path(__file__).parents[2] / "README.md").read_text("utf-8")
    notes = write_up.footnotes(datasets.NAMES, smoothed=True)
    assert len(notes) == 3
    assert [note for note in notes if note not in " ".join(readme.split())] == []
    assert write_up.footnotes(["letter"], smoothed=True) == notes[-1:]
    assert "as they are" in write_up.footnotes(["usps"], smoothed=False)[0]
