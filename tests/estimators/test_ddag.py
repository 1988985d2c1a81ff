"""The raw graph over a user's own classifiers: their signs, and what is refused."""

from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from refdag import DDAG, DDAGClassifier
from tests.helpers import blobs

pytestmark = pytest.mark.fast_route
X, Y = blobs(5, 30, features=4)
PAIRS = {
    pair: LogisticRegression().fit(X[np.isin(Y, pair)], Y[np.isin(Y, pair)])
    for pair in combinations(range(5), 2)
}


def test_a_raw_graph_reads_fitted_classifiers_the_right_way_round():
    expected = DDAGClassifier(LogisticRegression()).fit(X, Y).predict(X)
    for pairs in (PAIRS, {(b, a): one for (a, b), one in PAIRS.items()}):
        assert np.array_equal(DDAG(range(5), pairs).predict(X), expected)
    signs = DDAG(range(5), lambda a, b, X: -np.sign(PAIRS[a, b].decision_function(X)))
    assert [signs.predict(X[[k]])[0] for k in range(150)] == expected.tolist()


@pytest.mark.parametrize("method", ["predict", "decision_function"])
def test_the_obvious_wrong_wiring_is_refused(method):
    with pytest.raises(ValueError, match="positive or true where it prefers a"):
        DDAG(range(5), {k: getattr(one, method) for k, one in PAIRS.items()}).predict(X)


@pytest.mark.parametrize("labels", [(-1, 1), (-1.0, 1.0), (0.0, 1.0)])
def test_signed_outputs_that_equal_the_labels_are_not_refused(labels):
    tree, rows = DecisionTreeClassifier(), [[0], [1]]
    for graph in (
        DDAGClassifier(tree).fit(rows, labels),
        DDAG(labels, {labels: tree.fit(rows, labels)}),
        DDAG(labels, {labels[::-1]: tree}),
    ):
        assert [graph.predict([row])[0] for row in rows] == list(labels)


@pytest.mark.parametrize(
    ("method", "said", "expected"),
    [
        ("decision_function", [-2.0, 0.5], [2, -0.5]),
        ("predict_proba", [[0.75, 0.25], [0, 1]], [0.5, -1]),
        ("predict", [0, 1], [1, -1]),
    ],
)
@pytest.mark.parametrize("pair", [(0, 1), (1, 0)])
def test_each_kind_of_classifier_is_read_by_hand(method, said, expected, pair):
    classifier = SimpleNamespace(
        classes_=[0, 1], **{method: lambda rows: np.take(said, rows, axis=0)}
    )
    path = DDAG([0, 1], {pair: classifier}).decision_path([0, 1])
    assert path.value.ravel().tolist() == expected


def test_a_classifier_of_other_classes_is_refused():
    with pytest.raises(ValueError, match=r"for \(0, 2\) has other classes"):
        DDAG([0, 2], {(0, 2): PAIRS[0, 1]})


@pytest.mark.parametrize("labels", [(3, 7), (3.0, 7.0)])
def test_a_function_that_returns_its_labels_is_refused(labels):
    with pytest.raises(ValueError, match="returned its own two labels"):
        DDAG(labels, lambda a, b, x: np.where(x, a, b)).predict([0, 1])


def test_rows_of_text_stay_a_list():
    graph = DDAG("ab", lambda a, b, rows: [rows.count(row) > 1 for row in rows])
    assert graph.predict(["x", "y", "x"]).tolist() == ["a", "b", "a"]


def test_the_graph_in_print():
    lines = str(DDAG("abc", max)).splitlines()
    assert [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines] == [
        ["Layer", "Node 1", "Node 2"],
        [":--------", ":---------", ":---------"],
        ["1", "a vs c", ""],
        ["2", "a vs b", "b vs c"],
    ]
    nine, ten = (DDAG(range(n), max) for n in (9, 10))
    assert "first" not in str(nine)
    assert str(ten).endswith("These are the first 8 of 9 layers.")
    assert repr(ten) == "<DDAG of 10: 0, 1, 2, 3, 4, 5, 6, 7, ...>"
