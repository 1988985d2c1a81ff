"""Data, and slow, obvious versions of what the package does quickly."""

from itertools import combinations

import numpy as np
from scipy.spatial.distance import cdist

import refdag


def blobs(classes=4, rows=25, features=2, spread=1.0, seed=0):
    """Overlapping Gaussian clusters, in a shuffled order."""
    random = np.random.default_rng(seed)
    centres = random.normal(size=(classes, features)) * 1.5
    y = random.permutation(np.repeat(np.arange(classes), rows))
    return centres[y] + spread * random.normal(size=(len(y), features)), y


def kernel_matrix(model, A, B):
    if model.kernel == "rbf":
        return np.exp(-model.gamma_ * cdist(A, B, "sqeuclidean"))
    if model.kernel == "poly":
        return (model.gamma_ * A @ B.T + model.coef0) ** model.degree
    return A @ B.T


def output(model, node, X_train, X):
    K = kernel_matrix(model, X, X_train[node.support])
    return K @ (node.alpha * node.y) + node.bias


def all_outputs(model, X_train, X):
    pairs = combinations(model.classes_, 2)
    return {pair: output(model, model.node(*pair), X_train, X) for pair in pairs}


def plain_walk(order, outputs, row):
    """The winner, and the pairs that were tested."""
    listed, tested = list(order), []
    while len(listed) > 1:
        low, high = sorted((listed[0], listed[-1]))
        tested.append((listed[0], listed[-1]))
        listed.remove(high if outputs[low, high][row] >= 0 else low)
    return listed[0], tested


def assert_certified(model, X, y, weights=None):
    """Every node is optimal for the caller's own rows and an independent kernel."""
    weights = np.ones(len(y)) if weights is None else weights
    for a, b in combinations(model.classes_, 2):
        node = model.node(a, b)
        rows = np.flatnonzero(((y == a) | (y == b)) & (weights > 0))
        alpha = np.zeros(len(y))
        alpha[node.support] = node.alpha
        K = kernel_matrix(model, X[rows], X[rows])
        signs = np.where(y[rows] == a, 1, -1)
        verdict = refdag.certify(
            K, signs, model.C * weights[rows], alpha[rows], node.bias
        )
        assert verdict.optimal, (a, b, str(verdict))
        assert (node.alpha > 0).all()
        assert np.array_equal(node.y, np.where(y[node.support] == a, 1, -1))


def violation_beyond_allowance(K, y, C, alpha, bias):
    """The definition of "exact", written out once more. At most 0 if it holds."""
    eps = np.finfo(float).eps
    assert ((alpha >= 0) & (alpha <= C)).all()
    assert abs(alpha @ y) <= 64 * eps * alpha.sum()
    margins = y * (K @ (alpha * y) + bias)
    wrong = np.maximum(
        np.where(alpha < C, 1 - margins, 0), np.where(alpha > 0, margins - 1, 0)
    )
    return (wrong - np.minimum(1e-9 + 64 * eps * (np.abs(K) @ alpha), 1e-3)).max()
