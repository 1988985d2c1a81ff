"""The paper's data, and its table. Downloads go to a server of the test's own."""

import functools
import gzip
import hashlib
import http.server
import json
import threading

import pytest

from refdag.cli.main import main
from refdag.experiments import datasets
from refdag.experiments.table_one import McNemar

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


def test_a_corrupt_download_is_an_error_and_is_not_kept(served, tmp_path):
    (served / "rows.gz").write_bytes(b"<html>Please log in</html>")
    with pytest.raises(ValueError, match="corrupt"):
        datasets.locate("covertype", offline=False)
    assert not list((tmp_path / "cache").iterdir())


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


def test_mcnemars_test():
    assert McNemar(0, 5).p_value == pytest.approx(2 / 32)
    assert McNemar(0, 0).p_value == 1
