"""A DAGSVM's test error beside its bounds, as C, σ or the number of rows changes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from refdag._support.arrays import Ints
from refdag._support.pages import Part, Shown, Table
from refdag._support.text import figure, upper_figure
from refdag._support.validation import check_count
from refdag.bounds.compression import compression_bound
from refdag.bounds.conditions import covered
from refdag.bounds.holdout import holdout_bound
from refdag.bounds.margin import ddag_bound
from refdag.bounds.result import Bound
from refdag.estimators.foreign import indexable, part_for, row_count, rows_at, unfitted
from refdag.estimators.pairwise import DAGSVM

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TITLES = {
    "test_error": "Test error",
    "hard": "Theorem 1, hard",
    "soft": "Theorem 1, soft",
    "compression": "Compression",
    "holdout": "Held-out",
}
_FEWEST_RANKED = 3  # settings; the rank correlation of two is always 1 or -1


@dataclass(frozen=True, repr=False)
class Sweep(Shown):
    """The test error and four bounds at each setting. Print it, or `plot` it.

    Attributes:
        parameter: What was varied: "C", "sigma" or "m".
        values: Its settings.
        test_errors: The share of test rows that each setting's model misclassifies.
        bounds: For each setting, its `Bound`s by name: "soft", "compression",
            "holdout" and, if every node separates its training rows, "hard".

    >>> X, y = np.arange(60.0)[:, None], np.arange(60) // 20
    >>> sweep(refdag.DAGSVM(), X[::2], y[::2], X[1::2], y[1::2], C=[1, 10])
    <Sweep over 2 values of C>
    """

    parameter: str
    values: tuple[float, ...]
    test_errors: tuple[float, ...]
    bounds: tuple[dict[str, Bound], ...]

    def _column(self, name: str) -> list[float]:
        """NaN where a bound does not apply."""
        if name == "test_error":
            return list(self.test_errors)
        return [each[name].value if name in each else math.nan for each in self.bounds]

    def _rank_correlation(self, name: str) -> float | None:
        from scipy.stats import spearmanr

        pairs = np.column_stack([self.test_errors, self._column(name)])
        pairs = pairs[~np.isnan(pairs[:, 1])]
        if len(pairs) < _FEWEST_RANKED or (pairs == pairs[0]).all(axis=0).any():
            return None
        return float(spearmanr(pairs).statistic)

    @property
    def correlations(self) -> dict[str, float | None]:
        """Each bound's rank correlation with the test error, where it has one."""
        return {name: self._rank_correlation(name) for name in list(_TITLES)[1:]}

    def _caveats(self) -> list[str]:
        found = (
            f"{_TITLES[name]}: {caveat}"
            for each in self.bounds
            for name, bound in each.items()
            for caveat in bound.caveats
        )
        return list(dict.fromkeys(found))

    def as_data(self) -> dict[str, Any]:
        """Plain values, with None for a bound that does not apply."""
        rows = [
            {self.parameter: value, "test_error": error, "hard": None}
            | {name: bound.value for name, bound in each.items()}
            for value, error, each in zip(
                self.values, self.test_errors, self.bounds, strict=True
            )
        ]
        return {
            "parameter": self.parameter,
            "rows": rows,
            "correlations": self.correlations,
            "caveats": self._caveats(),
        }

    def parts(self) -> list[Part]:
        rows = []
        for k, each in enumerate(self.bounds):
            shown = {name: upper_figure(bound.value) for name, bound in each.items()}
            shown["test_error"] = figure(self.test_errors[k])
            rows.append([f"{self.values[k]:g}", *(shown.get(n, "") for n in _TITLES)])
        ranks = ("" if r is None else f"{r:.2f}" for r in self.correlations.values())
        rows.append(["Rank correlation", "", *ranks])
        note = (
            f"Each bound holds by itself with {self.bounds[0]['soft'].confidence} "
            "confidence. The hard form applies only where every node separates its "
            "training rows. The held-out bound is computed from the test rows."
        )
        caveats = (f"NOT A GUARANTEE. {caveat}." for caveat in self._caveats())
        return [Table((self.parameter, *_TITLES.values()), rows), note, *caveats]

    def plot(self) -> "Axes":
        """Theorem 1 above, and the rest below. Gives a new figure's upper axes."""
        from matplotlib import pyplot

        page = pyplot.figure(figsize=(7, 6), layout="constrained")
        upper, lower = page.subplots(2, sharex=True)
        order = np.argsort(self.values)
        for k, (name, title) in enumerate(_TITLES.items()):
            ax = upper if name in ("hard", "soft") else lower
            x, y = np.take(self.values, order), np.take(self._column(name), order)
            ax.loglog(x, y, "o-", color=f"C{k}", label=title, nonpositive="mask")
        upper.set(ylabel="bound on the error", title="The bounds and the test error")
        lower.set(xlabel=self.parameter, ylabel="error, or a bound on it")
        upper.legend(frameon=False)
        lower.legend(frameon=False)
        return upper  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        return f"<Sweep over {len(self.values)} values of {self.parameter}>"


def sweep(
    estimator: DAGSVM,
    X: Any,
    y: Any,
    X_test: Any,
    y_test: Any,
    delta: float = 0.05,
    *,
    C: Iterable[float] | None = None,
    sigma: Iterable[float] | None = None,
    m: Iterable[int] | None = None,
    R: float | None = None,
    seed: int = 0,
) -> Sweep:
    """Does a bound follow the error? Fit at each of some settings, and get a `Sweep`.

    Give one of `C`, `sigma` and `m`.

    Args:
        estimator: A `DAGSVM` with the other settings. It is not changed.
        X: The training rows.
        y: Their labels.
        X_test: The test rows.
        y_test: Their labels.
        delta: For each bound, the chance that it is wrong.
        C: The values of C to try.
        sigma: The widths of the Gaussian kernel to try.
        m: The numbers of training rows to try. They are drawn at random, and each
            sample includes the smaller ones.
        R: As in `ddag_bound`.
        seed: Of that draw.

    >>> X, y = np.arange(60.0)[:, None], np.arange(60) // 20
    >>> found = sweep(refdag.DAGSVM(), X[::2], y[::2], X[1::2], y[1::2], m=[10, 30])
    >>> list(found.as_data()["rows"][0])
    ['m', 'test_error', 'hard', 'soft', 'compression', 'holdout']
    """
    covered(estimator, DAGSVM, "sweep", "a DAGSVM")
    given = {"C": C, "sigma": sigma, "m": m}
    lists = {name: values for name, values in given.items() if values is not None}
    if len(lists) != 1:
        raise ValueError("give a list of values for exactly one of C, sigma and m")
    ((parameter, listed),) = lists.items()
    if not np.iterable(listed) or not (values := np.array(list(listed)).tolist()):
        raise ValueError(f"{parameter} must be a list of values, not {listed!r}")

    X, y, X_test = map(indexable, (X, y, X_test))
    errors, bounds = [], []
    for value in values:
        model, rows, labels, test_rows = unfitted(estimator), X, y, X_test
        if parameter == "m":
            kept = _drawn(value, X, y, seed)
            every = np.arange(row_count(X_test))
            rows, labels = part_for(model, X, kept, kept), rows_at(y, kept)
            test_rows = part_for(model, X_test, every, kept)
        elif parameter == "sigma":
            model.set_params(sigma=value, gamma="scale")  # sigma takes gamma's place
        else:
            model.set_params(C=value)
        model.fit(rows, labels)

        soft = ddag_bound(model, delta, R=R, form="soft")
        found: dict[str, Bound] = {"soft": soft}
        if not soft.not_separating:
            found["hard"] = ddag_bound(model, delta, R=R, form="hard")
        found["compression"] = compression_bound(model, delta)
        found["holdout"] = holdout_bound(model, test_rows, y_test, delta)
        errors.append(1 - model.score(test_rows, y_test))
        bounds.append(found)
    return Sweep(parameter, tuple(values), tuple(errors), tuple(bounds))


def _drawn(m: Any, X: Any, y: Any, seed: int) -> Ints:
    """The numbers of m random rows, ascending."""
    count = row_count(X)
    if row_count(y) != count:
        raise ValueError(f"X has {count:,} rows, but y has {len(y):,} labels")
    if check_count("m", m, least=2) > count:
        raise ValueError(f"m = {m:,} is more than the {count:,} rows of X")
    return np.sort(np.random.default_rng(seed).permutation(count)[:m])
