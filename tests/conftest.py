import os

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from sklearn.datasets import load_iris

settings.register_profile(
    "seeded",
    max_examples=int(os.environ.get("REFDAG_EXAMPLES", "100")),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def iris():
    return load_iris(return_X_y=True)


@pytest.fixture(scope="session")
def iris_pair(iris):
    """Versicolor (+1) against virginica (-1), unscaled."""
    X, y = iris
    return X[y > 0], np.where(y[y > 0] == 1, 1.0, -1.0)


@pytest.fixture(autouse=True)
def no_outside_data(monkeypatch, tmp_path):
    monkeypatch.delenv("REFDAG_DATA", raising=False)
    monkeypatch.setenv("REFDAG_CACHE", str(tmp_path / "cache"))
