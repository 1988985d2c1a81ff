"""The model file."""

import copy
import datetime
import io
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

VERSION_1 = Path(__file__).parents[1] / "data" / "iris-version-1.refdag"
VERSION_2 = VERSION_1.with_name("iris-version-2.refdag")
X, Y = blobs(features=3)
IMPOSSIBLE = {
    "delta": 0.05,
    "first_classes": 3,
    "confusion": [[0, 0, 1]],
    "late_errors": [2, 0, 0],
    "caveats": [],
}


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
        MaxWinsSVM(solver="textbook"),
        DAGSVM(kernel=refdag.Polynomial(0.5, 2, 1)),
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


@pytest.mark.slow
@pytest.mark.parametrize("kept", [VERSION_1, VERSION_2], ids=["1", "2"])
def test_a_changed_bit_is_noticed_or_harmless(kept, path, iris):
    whole, noticed = kept.read_bytes(), 0
    expected = refdag.load(kept).decision_function(iris[0])
    for position in range(0, len(whole), 7):
        changed = bytearray(whole)
        changed[position] ^= 1 << position % 8
        path.write_bytes(changed)
        try:
            model = refdag.load(path)
        except refdag.ModelFileError:
            noticed += 1
            continue
        assert np.array_equal(model.decision_function(iris[0]), expected), position
    assert noticed > len(whole) / 7 / 2


def test_damage_that_leaves_the_end_of_an_array_unread(path):
    refdag.save(DAGSVM().fit(*blobs(3, 200, features=30)), path)
    whole = bytearray(path.read_bytes())
    whole[whole.index(b"\x93NUMPY", whole.index(b"vectors.npy")) + 8] ^= 1 << 4
    path.write_bytes(whole)
    with pytest.raises(refdag.ModelFileError, match="CRC"):
        refdag.load(path)


def rewritten(path, member, change, kept=VERSION_2):
    """The kept file with one member changed, and valid checksums."""
    with zipfile.ZipFile(kept) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            content = change(old.read(name)) if name == member else old.read(name)
            if content is not None:
                new.writestr(name, content)
    return path


def setting(value, index=0):
    def change(content):
        array, stream = np.load(io.BytesIO(content)), io.BytesIO()
        array.flat[index] = value(array.flat[index]) if callable(value) else value
        np.save(stream, array)
        return stream.getvalue()

    return change


def huge(content):
    stream = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**13, 4)}
    np.lib.format.write_array_header_1_0(stream, header)
    return stream.getvalue() + content[128:]


def with_keys(**keys):
    return lambda content: json.dumps(json.loads(content) | keys)


@pytest.mark.parametrize(
    ("member", "change", "part"),
    [
        ("vector_classes.npy", setting(3), "vector_classes"),
        ("vector_classes.npy", setting(-1), "vector_classes"),
        ("vector_classes.npy", setting(2), "node_beta"),
        ("bias.npy", setting(np.nan), "bias"),
        ("vectors.npy", setting(np.inf), "vectors"),
        ("vectors.npy", huge, "shape"),
        ("node_beta.npy", setting(np.negative), "node_beta"),
        ("node_starts.npy", setting(0, 1), "node_starts"),
        ("scale_radius.npy", setting(0), "scale_radius"),
        ("scale_centre.npy", lambda _: None, "scale_centre"),
        ("radius.npy", setting(-1), "radius"),
        ("picked.npy", setting(10**6, -1), "picked"),
        ("header.json", with_keys(order=[0, 0, 1]), "order"),
        ("header.json", with_keys(classes=["b", "a", "c"]), "classes"),
        ("header.json", with_keys(kernel={"name": "rbf", "gamma": -1}), "kernel"),
        ("header.json", with_keys(guarantee={"rows": 30}), "damaged"),
        ("header.json", with_keys(guarantee=IMPOSSIBLE), "its guarantee"),
    ],
)
def test_contents_that_make_no_model(path, member, change, part):
    assert refdag.load(rewritten(path, member, lambda content: content))
    with pytest.raises(refdag.ModelFileError, match=part):
        refdag.load(rewritten(path, member, change))


@pytest.mark.parametrize(
    "change",
    [
        {"total": [5, 4, 0, 0]},
        {"by_class": []},
        {"confusion": [[0, 3, 1]]},
        {"candidates": 0},
        {"split_by": "sites"},
    ],
)
def test_counts_that_make_no_guarantee(path, change):
    def changed(content):
        header = json.loads(content)
        return json.dumps(header | {"guarantee": header["guarantee"] | change})

    kept = VERSION_1.with_name("groups-version-3.refdag")
    with pytest.raises(refdag.ModelFileError, match="its guarantee"):
        refdag.load(rewritten(path, "header.json", changed, kept))


def test_the_parameters_are_those_of_the_fit(path):
    weights, order = {1: 2}, [2, 0, 3, 1]
    model = DAGSVM(class_weight=weights, class_order=order).fit(X, Y)
    expected = copy.deepcopy(model.get_params())
    labels = bounds.leave_one_out(model, X, Y)
    weights[1], order[:] = 9, range(4)
    model.set_params(kernel="linear", C=500, scale=True)
    assert reloaded(model, path).get_params() == expected
    assert np.array_equal(bounds.leave_one_out(model, X, Y), labels)
    assert model.as_max_wins().C == model.as_dagsvm().C == 1


def test_a_newer_file(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("header.json", json.dumps({"format": "refdag", "version": 4}))
    with pytest.raises(refdag.ModelFileError, match="version 4, newer .* Upgrade"):
        refdag.load(path)


@pytest.mark.parametrize("kept", [VERSION_1, VERSION_2], ids=["1", "2"])
def test_a_file_of_each_version_opens_for_good(kept, iris):
    X, y = iris
    names = np.array(["setosa", "versicolor", "virginica"])
    model = refdag.load(kept)
    fresh = DAGSVM(C=10, gamma=0.5, scale=True, class_order=names[[1, 0, 2]]).fit(
        X, names[y]
    )
    assert model.class_order_.tolist() == fresh.class_order_.tolist()
    assert model.decision_function(X) == pytest.approx(
        fresh.decision_function(X), abs=1e-7
    )
    for bound in (bounds.ddag_bound, bounds.compression_bound):
        assert bound(model).value == pytest.approx(bound(fresh).value)
    assert not bounds.holdout_bound(model, X, names[y]).guaranteed
    assert bounds.holdout_bound(model, X + 0.01, names[y]).guaranteed


def test_version_1_still_uses_a_feature_that_was_constant(path):
    rows = [[0, 0, 5], [1, 1, 5.5], [2, 2, 7]]
    as_released = [
        [-0.45851876903279976, 1.168411695771401, 1.311064928498571],
        [-0.6027157591993083, 0.6666969731285401, 0.4781146503745807],
        [-0.12028200158804699, 0.30504088845944366, 0.1192866467462464],
    ]
    model = refdag.load(VERSION_1.with_name("constant-version-1.refdag"))
    for same in (model, reloaded(model, path)):
        outputs = same.pairwise_decision_function(rows)
        assert outputs == pytest.approx(np.array(as_released), abs=1e-13)


@pytest.mark.slow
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


def test_a_kept_file_with_centred_rows_opens_for_good(iris):
    model = refdag.load(VERSION_1.with_name("centred-version-3.refdag"))
    rows, y = iris[0] + 1e4, iris[1]
    assert np.sum(model.predict(rows) != y) == 1
    assert np.array_equal(model.support_vectors_, rows[model.support_])
    assert model.node(0, 1).certificate.optimal


def test_optimal_is_read_from_the_file(path):
    kept = VERSION_1.with_name("centred-version-3.refdag")
    model = refdag.load(rewritten(path, "optimal.npy", setting(0), kept))
    assert not model.node(0, 1).certificate.optimal
    assert refdag.load(VERSION_2).model_.nodes[0].certificate.optimal
