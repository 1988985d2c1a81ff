"""What all tests, and the examples in docstrings, may take for granted."""

import matplotlib as mpl
import numpy as np
import pytest

import refdag

mpl.use("agg")


@pytest.fixture(autouse=True)
def in_empty_folder(doctest_namespace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    doctest_namespace.update(np=np, refdag=refdag)
