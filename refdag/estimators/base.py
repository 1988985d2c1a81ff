"""What all the estimators share: the parameters, `fit`, and prediction."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from refdag.arrays import Floats, Ints, Labels, Points
from refdag.estimators.protocol import Estimator, not_fitted, warn_of_column
from refdag.kernels import Gaussian, Kernel, Polynomial, Precomputed
from refdag.labels import as_labels, label_array
from refdag.model.model import Model
from refdag.model.prediction import classify, from_outputs
from refdag.model.rules import Rule, scores
from refdag.threads import single_threaded_blas
from refdag.training.assembly import assemble
from refdag.training.settings import TrainingData
from refdag.training.tasks import Fitted
from refdag.validation import as_rows, as_weights, check_number, column_names
from refdag.workers import Workers


class SVM(Estimator):
    """A multiclass SVM whose binary machines are solved exactly."""

    _pairwise = True

    def __init__(
        self,
        C: float = 1.0,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: Any = None,
        *,
        n_jobs: int | None = None,
        verbose: bool = False,
        sigma: float | None = None,
        scale: bool = False,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.sigma = sigma
        self.scale = scale

    def _rule_for(self, data: TrainingData) -> Rule:
        """How the machines' outputs become a class."""
        raise NotImplementedError

    def _solve(self, kernel: Kernel, data: TrainingData, C: float) -> Fitted:
        """The machines."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and certify every machine. On an error, nothing is changed.

        X has shape (m, d), or (m, m) for a precomputed kernel. y has shape (m,). A
        row's C is multiplied by its `sample_weight`; a row of weight 0 is left out.
        """
        C = check_number("C", self.C, above=0, infinite=True)
        warn_of_column(label_array(y))
        with single_threaded_blas():
            data = TrainingData.of(
                X, y, sample_weight, self.kernel, self.class_weight, self.scale
            )
            kernel, from_data = data.kernel(
                self.kernel, self.gamma, self.sigma, self.degree, self.coef0
            )
            rule = self._rule_for(data)
            model = assemble(
                data, kernel, self._solve(kernel, data, C), self._pairwise, from_data
            )
        return self._holding(model, rule)

    def predict(self, X: Any) -> Labels:
        """The class of each row of X."""
        return self.classes_[
            classify(self.model_, self.rule_, self._rows(X), self.n_jobs)
        ]

    def decision_function(self, X: Any) -> Floats:
        """Scores of shape (rows, N), whose argmax is `predict`.

        With two classes the shape is (rows,), and positive means `classes_[1]`.
        """
        model, rule = self.model_, self.rule_
        table = self._from_outputs(X, lambda outputs: scores(model, rule, outputs))
        return table if table.shape[1] > 2 else (table[:, 1] - table[:, 0]) / 2

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that are classified correctly."""
        predicted = self.predict(X)
        right = predicted == as_labels(y, len(predicted))
        return float(np.average(right, weights=as_weights(sample_weight, len(right))))

    def kernel_evaluations(self, X: Any) -> Ints:
        """The paper's cost of each row: how many distinct support vectors it needs."""
        return np.full(self._rows(X).shape[0], len(self.support_))

    @property
    def model_(self) -> Model:
        """The fitted, immutable data."""
        return self._state[0]

    @property
    def rule_(self) -> Rule:
        return self._state[1]

    @property
    def classes_(self) -> Labels:
        """The sorted classes that had any weight."""
        return self.model_.classes

    @property
    def support_(self) -> Ints:
        """The rows of the training X that any machine uses, ascending."""
        return self.model_.support

    @property
    def support_vectors_(self) -> Points:
        """Those rows, scaled if `scale` is set."""
        return self.model_.vectors

    @property
    def gamma_(self) -> float | None:
        """The gamma in use, or None for a kernel that has none."""
        kernel = self.model_.kernel
        return kernel.gamma if isinstance(kernel, Gaussian | Polynomial) else None

    @property
    def n_features_in_(self) -> int:
        return self.model_.features

    @property
    def feature_names_in_(self) -> Labels:
        if self.model_.feature_names is None:
            raise AttributeError("the training X had no column names")
        return np.array(self.model_.feature_names, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in vars(self)

    @property
    def _state(self) -> tuple[Model, Rule]:
        if not self.__sklearn_is_fitted__():
            raise not_fitted(
                f"this {type(self).__name__} is not fitted yet: call fit first"
            )
        return self._fitted

    @property
    def _workers(self) -> Workers:
        return Workers(self.n_jobs, self.verbose)

    def _holding(self, model: Model, rule: Rule) -> Self:
        self._fitted = model, rule
        return self

    def _amended(self, **changes: Any) -> Self:
        """With some fields of the model replaced."""
        return self._holding(replace(self.model_, **changes), self.rule_)

    def _from_outputs(self, X: Any, read: Callable[[Floats], Labels]) -> Labels:
        return from_outputs(self.model_, self._rows(X), read, self.n_jobs)

    def _rows(self, X: Any) -> Points:
        """X, checked against what the model was fitted on."""
        model, names = self.model_, column_names(X)
        if names and model.feature_names and names != model.feature_names:
            raise ValueError(_names_differ(names, model.feature_names))
        rows = as_rows(X)
        if rows.shape[1] != model.features:
            message = (
                f"X has {rows.shape[1]} features, but {type(self).__name__} is "
                "expecting "
                f"{model.features} features as input"
            )
            if isinstance(model.kernel, Precomputed):
                message += (
                    ": a precomputed kernel needs shape "
                    f"{(rows.shape[0], model.features)}, "
                    "with a column for each training row"
                )
            raise ValueError(message)
        return rows


def _names_differ(names: tuple[str, ...], fitted: tuple[str, ...]) -> str:
    message = "The feature names should match those that were passed during fit.\n"
    faults = {
        "Feature names unseen at fit time": set(names) - set(fitted),
        "Feature names seen at fit time, yet now missing": set(fitted) - set(names),
    }
    for fault, columns in faults.items():
        if columns:
            message += f"{fault}:\n" + "".join(f"- {c}\n" for c in sorted(columns)[:5])
    if not any(faults.values()):
        message += "Feature names must be in the same order as they were in fit.\n"
    return message
