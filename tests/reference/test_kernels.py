"""The kernels against their formulas, written with loops."""

import math

import numpy as np
import pytest
from scipy import sparse

from refdag import Gaussian, Linear, Polynomial

RANDOM = np.random.default_rng(0)
X, Z = RANDOM.normal(size=(2, 12, 3))


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("offset", [0, 3, 1e3, 1e8, 1e200])
def test_a_gaussian_keeps_its_digits_however_far_apart_the_clusters(convert, offset):
    shift = offset * (np.arange(12) % 2)[:, None]
    A, B = X + shift, Z + shift
    expected = [[math.exp(-0.7 * min(math.dist(a, b), 99) ** 2) for b in B] for a in A]
    assert Gaussian(0.7)(convert(A), convert(B)) == pytest.approx(
        np.array(expected), rel=1e-13, abs=1e-29
    )


@pytest.mark.parametrize("degree", range(7))
def test_polynomials(degree):
    expected = [[(0.3 * math.fsum(x * z) - 1) ** degree for z in Z] for x in X]
    assert Polynomial(0.3, degree, -1)(X, Z) == pytest.approx(np.array(expected))


def test_sparse_rows_that_use_few_of_their_columns():
    A, B = (sparse.csr_array(np.pad(rows, ((0, 0), (500, 500)))) for rows in (X, Z))
    assert Linear()(A, B) == pytest.approx(X @ Z.T)
