"""The fingerprints of rows, which model files store."""

import struct

import numpy as np
from scipy import sparse

from refdag._support.points import fingerprints


def as_documented(row):
    def mix(n):
        n = n * 0x9E3779B97F4A7C15 % 2**64
        return n ^ n >> 32

    bits = (struct.unpack("<Q", struct.pack("<d", x + 0.0))[0] for x in row)
    terms = (mix(b + 2**15 >> 16) * (mix(mix(j + 1)) | 1) for j, b in enumerate(bits))
    return sum(terms) % 2**64


def test_dense_and_sparse_rows_follow_the_formula():
    X = np.array([[0, -0.0, 0], [1, 0, -2.5], [0, 0, 0], [1e-300, 0.1, 1e300]])
    expected = list(map(as_documented, X))
    assert fingerprints(X).tolist() == expected
    assert fingerprints(sparse.csr_array(X)).tolist() == expected


def test_rows_of_small_integers_all_differ():
    X = np.indices([5] * 7).reshape(7, -1).T - 2
    assert len(set(fingerprints(X).tolist())) == len(X)
