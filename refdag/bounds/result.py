"""What a bound returns: the number, and what must be true for it to mean anything."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from refdag._support.arrays import Ints
from refdag._support.pages import Lines, Part, Shown
from refdag._support.text import (
    counted,
    figure,
    listed,
    percent,
    printable,
    upper_figure,
    upper_percent,
)
from refdag.bounds import formulas
from refdag.estimators.counts import Errors
from refdag.estimators.splits import GROUPS, ROWS, TIME

_SHOWN = 3  # nodes: what fits in a line
_CAPACITY = "130/{m} * {R}^2 * {D} * log2(4*e*{m}) * log2(4*{m})"
_CONFIDENCE = "130/{m} * max(1, {R}^2) * (log2(2/{delta}) + {K}*log2(2*{m}) + {bits})"
_ABOUT_COPIES = (
    "Drop any copies that were made on purpose. If rows are equal only by chance, say "
    "so with independent=True, or --independent."
)


@dataclass(frozen=True, kw_only=True, repr=False)
class Bound(Shown):
    """With probability 1 - delta over the sample, `quantity` is at most `value`.

    Attributes:
        value: The bound. It is never clipped, so it may be far above 1.
        method: Which statement gave it.
        quantity: What it bounds.
        population: The rows that it is about.
        delta: The chance that it is wrong.
        m: The number of rows that it rests on.
        bits: log₂ of the number of choices, made from the data, that share delta.
        assumptions: What cannot be checked from the data.
        caveats: Why this number is not a guarantee. Empty if it is one.

    >>> bound = refdag.bounds.compression_bound(refdag.DAGSVM().fit([[0], [1]], [0, 1]))
    >>> bound.value, bound.guaranteed, bound.vacuous
    (1.0, True, True)
    """

    value: float
    method: str
    quantity: str = "the error"
    population: str = "new rows"
    delta: float
    m: int
    bits: float
    assumptions: tuple[str, ...]
    caveats: tuple[str, ...]

    @property
    def vacuous(self) -> bool:
        """Whether the bound says nothing, as no error exceeds 1."""
        return not self.value < 1

    @property
    def guaranteed(self) -> bool:
        """Whether the bound is proved for this model, given its `assumptions`."""
        return not self.caveats

    def _details(self) -> list[str]:
        return []

    @property
    def sentence(self) -> str:
        """The bound in plain words."""
        claim = self._claim(
            f"on {self.population} is at most", upper_percent(self.value)
        )
        if self.guaranteed:
            return f"With {self.confidence} confidence, {claim}."
        return f"NOT A GUARANTEE that {claim}: {'; '.join(self.caveats)}."

    def _claim(self, relation: str, number: str) -> str:
        return f"{self.quantity} {relation} {number}"

    @property
    def confidence(self) -> str:
        """1 - delta, as a percentage."""
        return f"{100 * (1 - self.delta):.10g} %"

    def _head(self) -> str:
        head = f"{self.method}: {self.quantity} is at most {upper_figure(self.value)}"
        head += f", with confidence {self.confidence}" * self.guaranteed
        return printable(head + " (vacuous)" * self.vacuous)

    def __repr__(self) -> str:
        return f"<{self._head()}{', NOT A GUARANTEE' * (not self.guaranteed)}>"

    def parts(self) -> list[Part]:
        lines = [self._head(), *self._details()]
        if self.bits:
            lines.append(
                f"delta is shared among 2^{self.bits:.4g} choices made from the data"
            )
        lines += [f"NOT A GUARANTEE: {caveat}" for caveat in self.caveats]
        lines.append(f"assumes: {'; '.join(self.assumptions)}")
        return [Lines("\n  ".join(map(printable, lines)))]


@dataclass(frozen=True, kw_only=True, repr=False)
class MarginBound(Bound):
    """A `Bound` from Theorem 1 or 2, with the terms that it is made of.

    Attributes:
        R: The radius of the ball that holds the data in feature space.
        margins: Each node's `margin` γ.
        not_separating: The nodes that misclassify a training row.
        form: "hard", or "soft" if the theorem is applied in a larger space, where
            every node separates its rows.
        terms: What the formula got, so that `theorem_1(**terms)` is `value`. In the
            soft form, its margins and its R are those of the larger space.

    >>> model = refdag.DAGSVM(kernel="linear").fit([[0], [4]], ["a", "b"])
    >>> round(refdag.bounds.ddag_bound(model, R=2).D_prime, 9)
    0.25
    """

    R: float
    margins: dict[tuple[Any, Any], float]
    not_separating: tuple[tuple[Any, Any], ...]
    form: str
    terms: dict[str, Any]

    @property
    def D_prime(self) -> float:
        """D′ = Σ 1/γ², of the `terms`."""
        return float(sum(gamma**-2 for gamma in self.terms["margins"]))

    @property
    def shares(self) -> dict[tuple[Any, Any], float]:
        """Each node's share of D′, largest first."""
        total = self.D_prime
        each = zip(self.margins, self.terms["margins"], strict=True)
        ranked = sorted(each, key=lambda item: item[1])
        return {pair: gamma**-2 / total for pair, gamma in ranked}

    def at(self, m: Any) -> Any:
        """The bound on m rows, or on each m of an array, if they had these margins."""
        return formulas.margin_bound(**self.terms | {"m": m})

    def sample_size(self, error: Any) -> Any:
        """The m at which the bound would reach `error`, with these margins."""
        return formulas.sample_size(
            error, **{k: v for k, v in self.terms.items() if k != "m"}
        )

    def _details(self) -> list[str]:
        shares = (f"{a}/{b} {share:.0%}" for (a, b), share in self.shares.items())
        numbers = {
            "m": str(self.m),
            "R": f"{self.terms['R']:.7g}",
            "D": f"{self.D_prime:.7g}",
            "K": str(len(self.margins)),
            "delta": f"{self.delta:.7g}",
            "bits": f"{self.bits:.7g}",
        }
        symbols = {name: name for name in numbers} | {"D": "D'"}
        lines = [
            f"  {_CAPACITY.format(**symbols)}",
            f"      + {_CONFIDENCE.format(**symbols)}",
            f"= {_CAPACITY.format(**numbers)}",
            f"      + {_CONFIDENCE.format(**numbers)}",
            f"= {self.value:.6g}",
            f"D' is the sum of 1/gamma^2 over the K nodes; largest shares: "
            f"{listed(shares, _SHOWN)}",
        ]
        if self.form == "soft":
            lines.append(
                f"soft margins: the rows lie in a ball of radius r = {self.R:.7g}, "
                "R = sqrt(2)*r, and 1/gamma^2 = |w|^2 + |slack|^2/r^2"
            )
        if self.not_separating:
            failing = listed((f"{a}/{b}" for a, b in self.not_separating), _SHOWN)
            count = len(self.not_separating)
            lines.append(f"nodes that misclassify training rows ({count}): {failing}")
        if self.vacuous:
            rows = upper_figure(self.sample_size(1))
            lines.append(f"these margins would need {rows} rows to bring it to 1")
        return lines


@dataclass(frozen=True, kw_only=True, repr=False)
class CompressionBound(Bound):
    """A `Bound` from the number of rows that decide the model.

    Attributes:
        k: That number, of the m training rows.

    >>> model = refdag.DAGSVM(kernel="linear").fit([[0], [4], [9]], ["a", "b", "b"])
    >>> refdag.bounds.compression_bound(model).k
    2
    """

    k: int

    def _details(self) -> list[str]:
        return [f"k = {self.k:,} of m = {self.m:,} training rows decide the model"]


@dataclass(frozen=True, kw_only=True, repr=False)
class HoldoutBound(Bound):
    """A `Bound` from m rows that the model has not seen: the exact binomial one.

    It is the larger of two: from all the held-out rows, and from those that are no
    copies. With groups, one row of each group is counted.

    Attributes:
        errors: How many of the m rows the model misclassifies.
        counts: The `errors` and `rows` behind the first of those two bounds, and the
            `unseen_errors` and `unseen_rows` behind the second.
        split_by: "rows", "groups" or "time". By time, it is only an estimate.
        by_class: A `Bound` on each class's own error. They hold all at once, but for a
            chance of delta.
        by_coverage: For 0.99, 0.95, 0.9, 0.8 and 0.5, a `CoverageBound` on about that
            share of the rows. They too hold all at once. Only a refdag SVM has them.

    >>> model = refdag.DAGSVM(kernel="linear").fit([[0], [4]], ["a", "b"])
    >>> refdag.bounds.holdout_bound(model, [[1], [3]], ["a", "a"]).errors
    1
    """

    errors: int
    counts: Errors
    split_by: str = ROWS
    by_class: Mapping[Any, Bound] = field(default_factory=dict)
    by_coverage: Mapping[float, "CoverageBound"] = field(default_factory=dict)

    @property
    def sentence(self) -> str:
        """The bound in plain words."""
        errors, rows = self.counts[:2]
        if self.split_by != TIME or not rows:
            return super().sentence
        latest = f"on the latest {counted(rows, 'row')} is"
        claim = self._claim(latest, percent(errors / rows))
        return f"An estimate, NOT A GUARANTEE: {claim}; {'; '.join(self.caveats)}."

    def remarks(self) -> list[str]:
        """What groups and copies have cost this bound, and what would tighten it."""
        errors, rows, unseen_errors, unseen_rows = self.counts
        said = []
        if self.split_by == GROUPS:
            said.append(
                f"The bound rests on {counted(rows, 'held-out group')}, and counts one "
                "row of each. More groups would tighten it, and more rows would not."
            )
        if self.m < rows:
            on_all = formulas.clopper_pearson(errors, rows, self.delta, bits=self.bits)
            said.append(
                "Some held-out rows equal a training row, or each other. If that is "
                f"chance, the error is at most {upper_percent(on_all)} "
                f"({counted(errors, 'error')} in {counted(rows, 'row')}). If they were "
                "copied, without regard to their features or labels, it is at most "
                f"{upper_percent(self.value)} ({unseen_errors:,} in the "
                f"{unseen_rows:,} that are no copies). The larger is quoted. "
                + _ABOUT_COPIES
            )
        return said

    def _details(self) -> list[str]:
        count = f"{counted(self.errors, 'error')} on {counted(self.m, 'held-out row')}"
        return [count, f"it is about {self.population}", *self.remarks()]


@dataclass(frozen=True, kw_only=True, repr=False)
class CoverageBound(HoldoutBound):
    """A `HoldoutBound` on the error among the rows that the model is surest of.

    Attributes:
        threshold: Those are the rows whose `margins` lie above this.
        share: The share of the unseen held-out rows that did. It is an estimate.

    >>> X, y = np.arange(500.0)[:, None], np.arange(500) >= 250
    >>> bound = refdag.bounds.guarantee(refdag.DAGSVM(), X, y)
    >>> sure = bound.model.margins(X) > bound.by_coverage[0.9].threshold
    >>> bound.by_coverage[0.9].share, bound.model.score(X[sure], y[sure])
    (0.9, 1.0)
    """

    threshold: float
    share: float

    def _claim(self, relation: str, number: str) -> str:
        surest = f"on the {percent(self.share)} of rows that the model is surest of"
        return f"{surest}, {super()._claim(relation, number)}"

    def _details(self) -> list[str]:
        where = f"where the margin is above {figure(self.threshold)}"
        return [f"{where}, as on {percent(self.share)} of rows", *super()._details()]


@dataclass(frozen=True, kw_only=True, repr=False)
class Guarantee(HoldoutBound):
    """A `HoldoutBound`, with the model that was fitted on the other rows.

    Attributes:
        model: The fitted model. The bound covers its `predict`, and no other rule.
        rows: The rows of X that the model was fitted on, ascending. A model of a
            precomputed kernel takes these columns. None after `load`.

    >>> X, y = np.arange(100.0)[:, None], np.arange(100) >= 50
    >>> list(refdag.bounds.guarantee(refdag.DAGSVM(), X, y).by_class)
    [False, True]
    """

    model: Any = field(compare=False)
    rows: Ints | None = field(default=None, compare=False)


@dataclass(frozen=True, kw_only=True, repr=False)
class DisagreementBound(Bound):
    """A `Bound` from a twin's error, and from how often the model differs from it.

    Attributes:
        errors: The twin's, on the m rows that were held back from it.
        differing: The unlabelled rows on which the two differ.
        unlabelled: The number of unlabelled rows.
        if_independent: The bound if rows are equal only by chance. `value` also allows
            for rows that were copied.

    >>> X, y = np.arange(100.0)[:, None], np.arange(100) >= 50
    >>> model = refdag.DAGSVM().fit(X, y)
    >>> refdag.bounds.disagreement_bound(model, X, y, [[3.5], [90.5]]).differing
    0
    """

    errors: int
    differing: int
    unlabelled: int
    if_independent: float

    def _details(self) -> list[str]:
        lines = [
            f"a twin errs on {self.errors:,} of {self.m:,} held-out rows, and differs "
            f"on {self.differing:,} of {self.unlabelled:,} unlabelled ones"
        ]
        if self.if_independent < self.value:
            lines.append(
                "Some rows are equal, and the bound allows for their being copies. If "
                f"that is chance, it is {upper_figure(self.if_independent)}. "
                + _ABOUT_COPIES
            )
        return lines
