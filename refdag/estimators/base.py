"""What all the estimators share: the parameters, `fit`, and prediction."""

import copy
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

import numpy as np

from refdag._support.arrays import Floats, Ints, Labels, Points, freeze
from refdag._support.frames import column_names, column_numbers, is_frame
from refdag._support.labels import as_labels, label_array
from refdag._support.points import dense
from refdag._support.threads import single_threaded_blas
from refdag._support.validation import as_rows, as_weights, check_number
from refdag._support.workers import Workers
from refdag.estimators.ddag import with_chosen_highest
from refdag.estimators.fit import Fit, Provenance
from refdag.estimators.fitted_node import FittedNode
from refdag.estimators.protocol import Estimator, not_fitted, warn_of_column
from refdag.estimators.record import record_of
from refdag.reference.kernels import Gaussian, Kernel, Linear, Polynomial
from refdag.reference.model import Model
from refdag.reference.node import Node
from refdag.reference.voting import Rule
from refdag.tables.cells import Table, positions_among
from refdag.tables.later import features_of
from refdag.tables.schema import NO_SCHEMA, Encoder
from refdag.training.data import TrainingData
from refdag.training.kernels import Precomputed
from refdag.training.nodes import NUMBERS
from refdag.training.parameters import kernel_of
from refdag.training.solvers import Route, check_route
from refdag.training.tasks import Machines, fit_machines, model_of

_NAMES_SHOWN = 5  # as scikit-learn's own message does

_SHARED_DOC = """C: The penalty on slack; infinity for hard margins.
        kernel: "rbf", "poly", "linear" or "precomputed"; a `Gaussian`, `Polynomial` or
            `Linear`; or a function of two matrices that gives their kernel matrix.
        gamma: Of "rbf" and "poly". A number; "scale" for 1/(d·variance of X); or "auto"
            for 1/d.
        degree: Of "poly", which is (gamma·⟨x, z⟩ + coef0)^degree.
        coef0: Of "poly".
        class_weight: A dict from class to a factor on its C, or "balanced".
        n_jobs: Worker processes for fitting, and threads for predicting. -1 is one for
            each core. It never changes a result.
        verbose: Whether to show progress.
        sigma: The paper's width for "rbf", in place of gamma = 1/(2·sigma²).
        scale: True maps each feature's training range onto [-1, 1]. "robust" takes the
            mean of that and the value's rank, which outliers and heavy tails do not
            flatten. A feature that is constant in training then plays no part.
        solver: "fast", or "textbook" to fit and predict by `refdag.reference` alone.

    Attributes:
        classes_: The sorted classes that had any weight.
        support_: The training rows that any machine uses, ascending.
        support_vectors_: Those rows, scaled if `scale` is set.
        n_support_: How many of those each class has.
        gamma_: The gamma in use.
        coef_: For a linear kernel, each machine's w, in the units of X.
        intercept_: Each machine's bias, to go with `coef_`.
        model_: The machines, as a `refdag.reference.model.Model`."""


class SVM(Estimator):
    """A multiclass SVM whose binary machines are solved exactly."""

    _pairwise = True

    def __init_subclass__(cls) -> None:
        if cls.__doc__:
            shared = _SHARED_DOC.replace("\n    ", "\n")
            cls.__doc__ = inspect.cleandoc(cls.__doc__).replace("{shared}", shared)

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
        scale: bool | str = False,
        solver: str = "fast",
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
        self.solver = solver

    @classmethod
    def from_fit(cls, fit: Fit) -> Self:
        """The fitted estimator that has this `Fit`, and its parameters."""
        estimator = cls(**_detached(fit.params))
        estimator._fit = fit
        return estimator

    def _rule_for(self, params: dict[str, Any], data: TrainingData) -> Rule:
        """How the machines' outputs become a class."""
        raise NotImplementedError

    def _solve(
        self,
        kernel: Kernel,
        data: TrainingData,
        C: float,
        route: Route,
        workers: Workers,
    ) -> Machines:
        return fit_machines(kernel, data, [C], self._pairwise, route, workers)[0]

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        provenance: Provenance | None = None,
    ) -> Self:
        """Solve and certify every machine. On an error, nothing is changed.

        Args:
            X: An array, data frame or sparse matrix of shape (m, d), or (m, m) for a
                precomputed kernel.
            y: Labels of any one sortable type, shape (m,).
            sample_weight: A factor on each row's C. A row of weight 0 is left out.
            provenance: How the parameters and X came about. `Selection.fit` gives it.
        """
        params = _detached(self.get_params(deep=False))
        provenance = provenance or Provenance()
        C = check_number("C", self.C, above=0, infinite=True)
        route, workers = check_route(self.solver), Workers(self.n_jobs, self.verbose)
        warn_of_column(label_array(y))
        with single_threaded_blas():
            data = TrainingData.of(X, y, sample_weight, params)
            kernel, gamma_from_data = kernel_of(params, data)
            rule = self._rule_for(params, data)
            fitted = self._solve(kernel, data, C, route, workers)
            model = model_of(data, kernel, fitted.nodes, self._pairwise, self._pairwise)
        self._fit = Fit(
            params=params,
            model=model,
            rule=rule,
            scaling=data.scaling,
            features=data.features,
            feature_names=data.feature_names or provenance.schema.frame_names,
            record=record_of(data, fitted, gamma_from_data, provenance),
            schema=provenance.schema,
            column_numbers=column_numbers(X) if data.matrix is None else None,
        )
        return self

    def predict(self, X: Any) -> Labels:
        """The class of each row of X."""
        fit = self.fit_
        chosen = fit.evaluator.classes(self.rows_of(X), fit.rule, self.n_jobs)
        return fit.model.classes[chosen]

    def decision_function(self, X: Any) -> Floats:
        """Scores of shape (rows, N), whose argmax is `predict`.

        With two classes the shape is (rows,), and positive means `classes_[1]`.
        """
        table = self._from_outputs(X, self._scores)
        return table if table.shape[1] > 2 else (table[:, 1] - table[:, 0]) / 2

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that are classified correctly."""
        predicted = self.predict(X)
        right = predicted == self.labels_of(y, len(predicted))
        return float(np.average(right, weights=as_weights(sample_weight, len(right))))

    def margins(self, X: Any) -> Floats:
        """Each row's margin y·f(x)/‖w‖, if its class is the one that `predict` gives.

        It is the least over that class's machines: how far the row is from their
        boundaries, in feature space. It is negative if one of them disagrees.
        """
        model, rule = self.model_, self.fit_.rule
        norms = np.sqrt(self.fit_.nodes.numbers[NUMBERS.index("squared_norm")])
        classes = np.arange(len(model.classes))

        def read(outputs: Floats) -> Floats:
            chosen = rule.choose(model, outputs)[:, None]
            # A machine with w = 0 says the same of every row, from no boundary at all.
            distances = np.where(outputs, outputs / norms, 0)
            if not model.pairwise:
                return np.asarray(
                    np.where(classes == chosen, distances, -distances).min(1)
                )
            own = np.take_along_axis(distances, model.node_of[chosen, classes], axis=1)
            signed = own * np.sign(classes - chosen)
            return np.asarray(signed.min(1, where=classes != chosen, initial=np.inf))

        return self._from_outputs(X, read)

    def labels_of(self, y: Any, rows: int) -> Labels:
        """y, checked. If the classes are a file's text, 1 or True will do for one."""
        labels = as_labels(y, rows)
        if self.fit_.schema == NO_SCHEMA:
            return labels
        found = positions_among(map(str, labels.tolist()), self.classes_)
        return np.where(found < 0, labels.astype(object), self.classes_[found])

    def kernel_evaluations(self, X: Any) -> Ints:
        """The paper's cost of each row: how many distinct support vectors it needs.

        For a DAG those are the ones on the row's path; for the other rules, all.
        """
        fit = self.fit_
        return fit.evaluator.kernel_evaluations(self.rows_of(X), fit.rule, self.n_jobs)

    @property
    def fit_(self) -> Fit:
        """All that was fitted. Setting a parameter afterwards changes none of it."""
        if not self.__sklearn_is_fitted__():
            name = type(self).__name__
            raise not_fitted(f"this {name} is not fitted yet: call fit first")
        return self._fit

    @property
    def model_(self) -> Model:
        """The machines, as the reference holds them."""
        return self.fit_.model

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
        """The rows of `support_`, scaled if `scale` is set."""
        vectors, scaling = self.model_.vectors, self.fit_.scaling
        if scaling and not self.fit_.params["scale"]:  # the rows were only centred
            return scaling.invert(dense(vectors))
        return vectors

    @property
    def n_support_(self) -> Ints:
        """How many of those each class has."""
        counts = np.bincount(self.model_.vector_classes, minlength=len(self.classes_))
        return counts.astype(np.int32)

    @property
    def gamma_(self) -> float | None:
        """The gamma in use, or None for a kernel that has none."""
        kernel = self.model_.kernel
        return kernel.gamma if isinstance(kernel, Gaussian | Polynomial) else None

    @property
    def coef_(self) -> Floats:
        """For a linear kernel, each machine's w in the units of X: shape (machines, d).

        As in `SVC`, two classes have one row, which is positive for `classes_[1]`.
        """
        model, scaling = self.model_, self.fit_.scaling
        if not isinstance(model.kernel, Linear):
            raise AttributeError("coef_ exists only for a linear kernel")
        if self.fit_.is_robust:
            raise AttributeError("coef_ has no meaning under scale='robust'")
        w = self._as_in_svc(dense(model.coefficients @ model.vectors))
        return freeze(w / scaling.radius if scaling else w)

    @property
    def intercept_(self) -> Floats:
        """Each machine's bias. For a linear kernel, f(x) = `coef_`·x + `intercept_`."""
        biases, scaling = self._as_in_svc(self.model_.biases), self.fit_.scaling
        if scaling and hasattr(self, "coef_"):
            biases = biases - self.coef_ @ scaling.centre
        return freeze(biases)

    @property
    def n_features_in_(self) -> int:
        """The number of columns of the training X."""
        return self.fit_.features

    @property
    def feature_names_in_(self) -> Labels:
        """The names of those columns, if they had any."""
        if self.fit_.feature_names is None:
            raise AttributeError("the training X had no column names")
        return np.array(self.fit_.feature_names, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return "_fit" in vars(self)

    def _callable(self, node: Node) -> FittedNode:
        return FittedNode.of_model(node, self.from_fit(self.fit_))

    def _as_in_svc(self, by_machine: Floats) -> Floats:
        return by_machine if len(self.classes_) > 2 else -by_machine[:1]

    def _scores(self, outputs: Floats) -> Floats:
        """For pairs, a class's least output over its own nodes.

        That is positive only for a class that wins them all. Where none does, the
        rule's choice is lifted above the others.
        """
        model, table = self.model_, outputs.copy()
        if model.pairwise:
            a, b = np.ogrid[: len(model.classes), : len(model.classes)]
            signed = outputs[:, model.node_of] * np.sign(b - a)
            table = np.where(a == b, np.inf, signed).min(axis=2)
        return with_chosen_highest(table, self.fit_.rule.choose(model, outputs))

    def _from_outputs(self, X: Any, read: Callable[[Floats], Labels]) -> Labels:
        return self.fit_.evaluator.from_outputs(self.rows_of(X), read, self.n_jobs)

    def rows_of(self, X: Any) -> Points:
        """X as features: checked, and made from a data frame by the model's schema."""
        fit, names = self.fit_, column_names(X)
        if isinstance(X, Table):
            return Encoder(fit.schema)(X)
        if fit.schema.columns and is_frame(X):
            has_categories = any(column.categories for column in fit.schema.columns)
            if not (has_categories and names and names == fit.feature_names):
                return as_rows(features_of(X, fit.schema, fit.model.classes))
        if names and fit.feature_names and names != fit.feature_names:
            raise ValueError(_names_differ(names, fit.feature_names))
        rows = as_rows(X)
        (n, d), name = rows.shape, type(self).__name__
        if d != fit.features:
            message = (
                f"X has {d} features, "
                f"but {name} is expecting {fit.features} features as input"
            )
            if isinstance(fit.model.kernel, Precomputed):
                message += (
                    f": a precomputed kernel needs shape {(n, fit.features)}, "
                    "with a column for each training row"
                )
            raise ValueError(message)
        trained, numbers = fit.column_numbers, column_numbers(X)
        if trained and numbers and numbers != trained and len({*trained}) == d:
            place = {number: k for k, number in enumerate(numbers)}
            if place.keys() == set(trained):
                return rows[:, [place[number] for number in trained]]
        return rows


def _detached(params: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters, with copies of the two that can be changed in place."""
    copies = {**params, "class_weight": copy.copy(params["class_weight"])}
    if isinstance(order := params.get("class_order"), Iterable):
        copies["class_order"] = list(order)
    return copies


def _names_differ(names: tuple[str, ...], fitted: tuple[str, ...]) -> str:
    message = "The feature names should match those that were passed during fit.\n"
    faults = {
        "Feature names unseen at fit time": set(names) - set(fitted),
        "Feature names seen at fit time, yet now missing": set(fitted) - set(names),
    }
    for fault, columns in faults.items():
        if columns:
            message += f"{fault}:\n" + "".join(
                f"- {c}\n" for c in sorted(columns)[:_NAMES_SHOWN]
            )
    if not any(faults.values()):
        message += "Feature names must be in the same order as they were in fit.\n"
    return message
