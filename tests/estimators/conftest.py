import pytest

import refdag
from refdag.estimators.base import SVM


@pytest.fixture(autouse=True, params=["fast", "textbook"])
def solver(request, monkeypatch):
    """Every test in this folder runs twice, with each route as the default."""
    if request.param == "textbook" and request.node.get_closest_marker("fast_route"):
        pytest.skip("it is about the fast route alone")
    classes = (SVM, refdag.DAGSVM, refdag.CompressedDAGSVM)
    for function in (refdag.solve, refdag.select, *(kind.__init__ for kind in classes)):
        monkeypatch.setitem(function.__kwdefaults__, "solver", request.param)
    return request.param
