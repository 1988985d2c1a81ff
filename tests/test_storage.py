"""The model file."""

import datetime
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import refdag
from refdag import DAGSVM, CompressedDAGSVM, MaxWinsSVM, OneVsRestSVM, bounds
from tests.helpers import blobs

VERSION_1 = Path(__file__).parent / "data" / "iris-version-1.refdag"
X, Y = blobs(features=3)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.refdag"


def reloaded(model, path):
    refdag.save(model, path)
    return refdag.load(path)


@pytest.mark.parametrize(
    "model",
    [
        DAGSVM(class_order=[2, 0, 3, 1], class_weight={1: 2.5}, scale=True),
        DAGSVM(C=np.inf, sigma=np.float32(0.5)),
        DAGSVM(kernel="poly", degree=2, coef0=1, class_weight="balanced"),
        DAGSVM(kernel="linear"),
        CompressedDAGSVM(threshold=0.1),
        MaxWinsSVM(),
        OneVsRestSVM(kernel="linear"),
    ],
    ids=repr,
)
def test_everything_survives_bit_for_bit(model, path):
    again = reloaded(model.fit(X, Y), path)
    assert (type(again), again.get_params()) == (type(model), model.get_params())
    assert np.array_equal(again.decision_function(X), model.decision_function(X))
    assert np.array_equal(again.predict(X), model.predict(X))
    for ours, theirs in zip(again.model_.nodes, model.model_.nodes, strict=True):
        assert ours[3:] == theirs[3:]
    reports = [bounds.report(m, holdout=(X + 1, Y)).as_data() for m in (model, again)]
    assert reports[0] == reports[1]


def test_sparse_precomputed_and_named_input(path):
    wide = sparse.random_array((100, 1000), density=0.01, random_state=0)
    frame = pd.DataFrame(X, columns=["é", "b", "c"])
    for kernel, rows in (("rbf", wide), ("precomputed", X @ X.T), ("rbf", frame)):
        model = DAGSVM(kernel=kernel).fit(rows, Y)
        again = reloaded(model, path)
        assert np.array_equal(
            again.decision_function(rows), model.decision_function(rows)
        )
    assert again.feature_names_in_.tolist() == ["é", "b", "c"]


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["007", "NA"]),
        np.array(["é", "b"], dtype=object),
        [True, False],
        [(1, "a"), (0, "b")],
        np.array(["2000", "2001"], dtype="datetime64[Y]"),
        np.array([2**63, 1], dtype=np.uint64),
    ],
)
def test_labels_keep_their_type(labels, path):
    model = DAGSVM().fit([[0], [1]], labels)
    again = reloaded(model, path)
    assert again.classes_.dtype == model.classes_.dtype
    assert again.classes_.tolist() == model.classes_.tolist()


def test_what_cannot_be_saved_leaves_the_old_file(path, monkeypatch):
    path.write_text("old")
    with pytest.raises(ValueError, match="callable kernel"):
        refdag.save(DAGSVM(kernel=lambda A, B: A @ B.T).fit(X, Y), path)
    with pytest.raises(ValueError, match="cannot be saved"):
        refdag.save(
            DAGSVM().fit([[0], [1]], [datetime.date.min, datetime.date.max]), path
        )
    with pytest.raises(refdag.NotFittedError):
        refdag.save(DAGSVM(), path)
    monkeypatch.setattr(np, "save", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        refdag.save(DAGSVM().fit(X, Y), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_truncated_and_foreign_files(path):
    whole = VERSION_1.read_bytes()
    for content in (b"", b"a,b\n1,2\n", whole[:100], whole[:-1]):
        path.write_bytes(content)
        with pytest.raises(refdag.ModelFileError, match="not a refdag model"):
            refdag.load(path)
    with path.open("wb") as file:
        np.savez(file, x=X)
    with pytest.raises(refdag.ModelFileError, match="not a refdag model$"):
        refdag.load(path)


def test_a_changed_byte_is_noticed_or_harmless(path, iris):
    whole = VERSION_1.read_bytes()
    expected = refdag.load(VERSION_1).decision_function(iris[0])
    for position in range(0, len(whole), 23):
        path.write_bytes(
            whole[:position] + bytes([whole[position] ^ 4]) + whole[position + 1 :]
        )
        try:
            model = refdag.load(path)
        except refdag.ModelFileError:
            continue
        assert np.array_equal(model.decision_function(iris[0]), expected), position


def test_a_newer_file(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("header.json", json.dumps({"format": "refdag", "version": 2}))
    with pytest.raises(refdag.ModelFileError, match="version 2, newer .* Upgrade"):
        refdag.load(path)


def test_a_version_1_file_opens_for_good(iris):
    X, y = iris
    names = np.array(["setosa", "versicolor", "virginica"])
    model = refdag.load(VERSION_1)
    fresh = DAGSVM(C=10, gamma=0.5, scale=True, class_order=names[[1, 0, 2]]).fit(
        X, names[y]
    )
    assert model.class_order_.tolist() == fresh.class_order_.tolist()
    assert model.decision_function(X) == pytest.approx(
        fresh.decision_function(X), abs=1e-7
    )
    for bound in (bounds.ddag_bound, bounds.compression_bound):
        assert bound(model).value == pytest.approx(bound(fresh).value)


def test_only_fitting_needs_cvxopt():
    program = (
        "import sys; sys.modules['cvxopt'] = None\n"
        "import refdag\n"
        "model = refdag.load(sys.argv[1])\n"
        "refdag.bounds.report(model), refdag.certify([[1, 0], [0, 1]], [1, -1], 1, "
        "[1, 1], 0)\n"
        "print(model.predict([[5, 3.5, 1.4, 0.2]] * 20)[0])"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", program, VERSION_1], text=True
    )
    assert output == "setosa\n"
