"""The laws of the graph: exhaustively up to five classes, and by Hypothesis beyond."""

from itertools import combinations, permutations, product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

from refdag import DDAG
from refdag.reference.ddag import strike_out
from refdag.reference.voting import ABSTAIN, AndGate, Dag, Largest, MaxWins
from refdag.testing import class_orders, tournaments


def table_of(tournament):
    n = len(tournament.order)
    return np.array([[[tournament.beats(a, b) for b in range(n)] for a in range(n)]])


def every_table(n):
    pairs = list(combinations(range(n), 2))
    tables = np.zeros((2 ** len(pairs), n, n), dtype=bool)
    for table, results in zip(
        tables, product((True, False), repeat=len(pairs)), strict=True
    ):
        for (a, b), won in zip(pairs, results, strict=True):
            table[a, b], table[b, a] = won, not won
    return tables


def dag_over(order):
    """A DDAG whose rows of X are whole tournaments."""
    return DDAG(order, lambda a, b, tables: tables[:, a, b])


def as_outputs(tables):
    """As much of a model as a rule reads, and outputs of 0 or -1 for its nodes."""
    n = tables.shape[1]
    pairs, node_of = np.triu_indices(n, 1), np.zeros((n, n), dtype=int)
    node_of[pairs] = range(len(pairs[0]))
    model = SimpleNamespace(classes=range(n), node_of=node_of + node_of.T)
    return model, tables[:, *pairs] - 1.0


def assert_laws(order, tables):
    n, dag = len(order), dag_over(order)
    winners, path = dag.predict(tables), dag.decision_path(tables)
    each = np.arange(len(tables))

    assert path.struck.shape == (len(tables), n - 1)
    assert (np.sort(np.column_stack([path.struck, winners])) == np.arange(n)).all()
    assert np.array_equal(path.value > 0, tables[each[:, None], path.first, path.last])
    assert np.array_equal(path.struck, np.where(path.value > 0, path.last, path.first))
    assert np.array_equal(dag_over(order[::-1]).predict(tables), winners)

    for row, table in enumerate(tables):
        node, visited = dag.layers[0][0], []
        while node[0] != node[1]:
            visited.append(node)
            node = dag.children(node)[0 if table[node] else 1]
        assert node[0] == winners[row] == strike_out(order, table.item)
        assert visited == list(zip(path.first[row], path.last[row], strict=True))

    # The top cycle holds the classes that reach every other by a chain of wins.
    reach = np.linalg.matrix_power((tables | np.eye(n, dtype=bool)).astype(int), n)
    assert reach[each, winners].all()

    wins = tables.sum(axis=2)
    undefeated = wins.max(axis=1) == n - 1
    rules = Dag(tuple(order)), MaxWins(), AndGate()
    by_dag, max_wins, and_gate = (rule.choose(*as_outputs(tables)) for rule in rules)
    assert np.array_equal(by_dag, winners)
    for chosen in (winners, max_wins, and_gate):
        assert np.array_equal(chosen[undefeated], wins.argmax(axis=1)[undefeated])
    assert (and_gate[~undefeated] == ABSTAIN).all()
    assert max_wins.tolist() == [list(w).index(max(w)) for w in wins]


@pytest.mark.parametrize("n", [2, 3, 4, 5])
def test_laws_on_every_tournament_and_order(n):
    tables = every_table(n)
    for order in permutations(range(n)):
        assert_laws(order, tables)


@given(tournaments(max_classes=12))
def test_laws_on_larger_tournaments(tournament):
    assert_laws(tournament.order, table_of(tournament))


@given(class_orders(max_classes=15))
def test_the_shape_of_definition_1(order):
    n, dag = len(order), dag_over(order)
    assert [len(layer) for layer in dag.layers] == list(range(1, n))
    assert (
        len({frozenset(node) for node in dag.nodes})
        == len(dag.nodes)
        == n * (n - 1) // 2
    )
    for i, j in combinations(range(1, n + 1), 2):
        assert dag.layers[n - j + i - 1][i - 1] == (order[i - 1], order[j - 1])
    below = [*dag.layers[1:], [(c, c) for c in order]]
    for layer, following in zip(dag.layers, below, strict=True):
        for i, node in enumerate(layer):
            assert dag.children(node) == (following[i], following[i + 1])


@pytest.mark.parametrize("order", ["abc", "cba", "bca"])
def test_ties_go_to_the_class_that_sorts_first(order):
    assert DDAG(order, lambda a, b, X: np.zeros(len(X))).predict([[0]]).tolist() == [
        "a"
    ]


def test_a_mapping_may_name_each_pair_either_way_round():
    classifiers = {
        ("a", "b"): lambda X: 1 - X["x"],
        ("c", "a"): lambda X: X["x"] > 2,
        ("b", "c"): lambda X: 3 - X["x"],
    }
    frame = pd.DataFrame({"x": [0.0, 1.5, 2.5, 4.0]}, index=[9, 8, 7, 6])
    dag = DDAG("abc", classifiers)
    assert dag.predict(frame).tolist() == ["a", "b", "b", "c"]
    assert dag.decision_path(frame).value.tolist() == [
        [1, 1],
        [1, -0.5],
        [-1, 0.5],
        [-1, -1],
    ]


def test_a_classifier_sees_only_the_rows_that_reach_it():
    seen = {}

    def nearer(a, b, x):
        seen[a, b] = x.tolist()
        return abs(x - a) < abs(x - b)

    DDAG([0, 5, 10], nearer).predict([1, 9, 2])
    assert seen == {(0, 10): [1, 9, 2], (0, 5): [1, 2], (5, 10): [9]}


@pytest.mark.parametrize("order", [[1], [1, 2, 1]])
def test_bad_orders(order):
    with pytest.raises(
        ValueError, match="^order must list two or more classes, each once$"
    ):
        dag_over(order)


def test_a_missing_classifier():
    with pytest.raises(ValueError, match=r"no classifier for the pair \(1, 3\)"):
        DDAG([1, 2, 3], {(1, 2): len, (2, 3): len})


def test_a_leaf_has_no_children():
    with pytest.raises(ValueError, match="is a leaf"):
        dag_over([0, 1]).children((1, 1))


@pytest.mark.parametrize("said", [[np.nan], [1.0, 2.0], ["a"]])
def test_bad_answers(said):
    with pytest.raises(ValueError, match=r"\(0, 1\) must return one boolean .* no NaN"):
        DDAG([0, 1], lambda a, b, X: said).predict([[0]])


def test_one_versus_rest_takes_the_largest_output_and_the_first_of_a_tie():
    outputs = np.array(
        [[-3, 2, 1], [-1, -1 + 1e-12, -2], [-4, -4 + 1e-10, -5], [-1, 0, 0]]
    )
    assert Largest().choose(None, outputs).tolist() == [1, 0, 1, 1]
