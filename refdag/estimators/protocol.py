"""What scikit-learn asks of an estimator, without depending on scikit-learn."""

import copy
import dataclasses
import inspect
import sys
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, Self

from refdag._support.errors import NotFittedError

_signature: Callable[[type], inspect.Signature] = cache(inspect.signature)


class Estimator:
    """A classifier whose parameters are its constructor's arguments."""

    @classmethod
    def default_params(cls) -> dict[str, Any]:
        """Each parameter's default, by name."""
        parameters = _signature(cls).parameters
        return {name: parameter.default for name, parameter in parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments. `deep` adds theirs, as in `kernel__gamma`."""
        params = {name: getattr(self, name) for name in self.default_params()}
        nested = ((name, _params_of(value)) for name, value in params.items() if deep)
        return params | {
            f"{name}__{k}": v for name, own in nested for k, v in own.items()
        }

    def set_params(self, **params: Any) -> Self:
        """Change parameters. They take effect at the next `fit`."""
        changed = self.get_params(deep=False)
        nested: dict[str, dict[str, Any]] = {}
        for key, value in params.items():
            name, _, inner = key.partition("__")
            if name not in changed:
                raise ValueError(
                    f"Invalid parameter {name!r} for {type(self).__name__}; "
                    f"its parameters are {', '.join(changed)}"
                )
            (nested.setdefault(name, {}) if inner else changed)[inner or name] = value
        # A copy is changed, as a fitted model may hold the object itself.
        for name, inner_params in nested.items():
            if hasattr(value := changed[name], "set_params"):
                changed[name] = copy.deepcopy(value).set_params(**inner_params)
            elif unknown := inner_params.keys() - _params_of(value).keys():
                raise ValueError(f"Invalid parameter {min(unknown)!r} for {value!r}")
            else:
                changed[name] = dataclasses.replace(value, **inner_params)
        vars(self).update(changed)
        return self

    def __repr__(self) -> str:
        shown = {k: repr(value) for k, value in self.get_params(deep=False).items()}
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
        request = Estimator.get_metadata_routing(self)
        getattr(request, method).add_request(param="sample_weight", alias=alias)
        self._metadata_request: Any = request
        return self

    def takes_kernel_matrix(self) -> bool:
        """Whether X has a column for each training row."""
        return bool(self.get_params(deep=False).get("kernel") == "precomputed")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(sparse=True, pairwise=self.takes_kernel_matrix()),
        )


def _params_of(value: Any) -> dict[str, Any]:
    """Those of an estimator or a kernel object; none for anything else."""
    if isinstance(value, type):
        return {}
    if hasattr(value, "get_params"):
        return dict(value.get_params())
    fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
    return {field.name: getattr(value, field.name) for field in fields}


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
