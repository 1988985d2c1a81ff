"""What scikit-learn asks of an estimator, without depending on scikit-learn."""

import copy
import inspect
import sys
import warnings
from functools import cache
from typing import Any, Self

from refdag._support.errors import NotFittedError


class Estimator:
    """A classifier whose parameters are its constructor's arguments."""

    @classmethod
    def default_params(cls) -> dict[str, Any]:
        """Each parameter's default, by name."""
        parameters = inspect.signature(cls).parameters
        return {name: parameter.default for name, parameter in parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:  # noqa: ARG002
        """The constructor's arguments, by name."""
        return {name: getattr(self, name) for name in self.default_params()}

    def set_params(self, **params: Any) -> Self:
        """Change parameters. They take effect at the next `fit`."""
        known = self.default_params()
        if unknown := sorted(params.keys() - known.keys()):
            raise ValueError(
                f"Invalid parameter {unknown[0]!r} for {type(self).__name__}; "
                f"its parameters are {', '.join(known)}"
            )
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        shown = {name: repr(value) for name, value in self.get_params().items()}
        defaults = self.default_params()
        changed = [f"{k}={v}" for k, v in shown.items() if v != repr(defaults[k])]
        return f"{type(self).__name__}({', '.join(changed)})"

    def get_metadata_routing(self) -> Any:
        """What this estimator asks for under scikit-learn's metadata routing."""
        from sklearn.utils.metadata_routing import MetadataRequest

        # scikit-learn's `clone` carries this attribute over.
        if hasattr(self, "_metadata_request"):
            return copy.deepcopy(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        for method in (request.fit, request.score):
            method.add_request(param="sample_weight", alias=None)
        return request

    def set_fit_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether routing passes weights to `fit`, or under which name."""
        return self._requesting("fit", sample_weight)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether routing passes weights to `score`, or under which name."""
        return self._requesting("score", sample_weight)

    def _requesting(self, method: str, alias: bool | str | None) -> Self:
        from sklearn import get_config

        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                f"set_{method}_request needs metadata routing: "
                "call sklearn.set_config(enable_metadata_routing=True)"
            )
        request = self.get_metadata_routing()
        getattr(request, method).add_request(param="sample_weight", alias=alias)
        self._metadata_request: Any = request
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        kernel = self.get_params()["kernel"]
        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(sparse=True, pairwise=kernel == "precomputed"),
        )


def not_fitted(message: str) -> NotFittedError:
    """Our error, which is scikit-learn's too in a program that has loaded that."""
    theirs = sys.modules.get("sklearn.exceptions")
    return (_both(theirs.NotFittedError) if theirs else NotFittedError)(message)


@cache
def _both(theirs: type[Exception]) -> type[NotFittedError]:
    members = {"__module__": "refdag", "__reduce__": lambda e: (not_fitted, e.args)}
    return type("NotFittedError", (NotFittedError, theirs), members)


def warn_of_column(y: Any) -> None:
    """scikit-learn's tools expect this warning for a y of shape (n, 1)."""
    theirs = sys.modules.get("sklearn.exceptions")
    if theirs and y.shape[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected"
        warnings.warn(message, theirs.DataConversionWarning, stacklevel=3)
