"""What a bound returns: the number, and what must be true for it to mean anything."""

from dataclasses import dataclass
from typing import Any

from refdag._support.text import figure, printable, upper_figure
from refdag.bounds import formulas

_SHOWN = 3  # nodes: what fits in a line


@dataclass(frozen=True, kw_only=True, repr=False)
class Bound:
    """With probability 1 - delta over the sample, `quantity` is at most `value`.

    Attributes:
        value: The bound. It is never clipped, so it may be far above 1.
        method: Which statement gave it.
        quantity: What it bounds.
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

    def __repr__(self) -> str:
        head = f"{self.method}: {self.quantity} is at most {upper_figure(self.value)}"
        if self.guaranteed:
            head += f", with confidence {100 * (1 - self.delta):.10g} %"
        lines = [head + (" (vacuous)" if self.vacuous else ""), *self._details()]
        if self.bits:
            lines.append(
                f"delta is shared among 2^{self.bits:.4g} choices made from the data"
            )
        lines += [f"NOT A GUARANTEE: {caveat}" for caveat in self.caveats]
        lines.append(f"assumes: {'; '.join(self.assumptions)}")
        return "\n  ".join(map(printable, lines))


@dataclass(frozen=True, kw_only=True, repr=False)
class MarginBound(Bound):
    """A `Bound` from Theorem 1 or 2, with the terms that it is made of.

    Attributes:
        R: The radius of the ball that holds the data in feature space.
        radius: The radius that the formula got: R, or √2·R with soft margins.
        margins: Each node's γ, as the formula got it; if soft, in the extended space.
        not_separating: The nodes that misclassify a training row. If there is one, the
            margins are soft.

    >>> model = refdag.DAGSVM(kernel="linear").fit([[0], [4]], ["a", "b"])
    >>> round(refdag.bounds.ddag_bound(model, R=2).D_prime, 9)
    0.25
    """

    R: float
    radius: float
    margins: dict[tuple[Any, Any], float]
    not_separating: tuple[tuple[Any, Any], ...]

    @property
    def D_prime(self) -> float:
        """D′ = Σ 1/γ²."""
        return sum(gamma**-2 for gamma in self.margins.values())

    @property
    def shares(self) -> dict[tuple[Any, Any], float]:
        """Each node's share of D′, largest first."""
        total = self.D_prime
        ranked = sorted(self.margins.items(), key=lambda item: item[1])
        return {pair: gamma**-2 / total for pair, gamma in ranked}

    def at(self, m: int) -> float:
        """The bound on m rows, if they had these margins."""
        margins = list(self.margins.values())
        return formulas.margin_bound(margins, m, self.radius, self.delta, self.bits)

    def sample_size(self, error: float) -> int:
        """The m at which the bound would reach `error`, with these margins."""
        margins = list(self.margins.values())
        return formulas.sample_size(
            error, margins, self.radius, self.delta, bits=self.bits
        )

    def _details(self) -> list[str]:
        shares = [f"{a}/{b} {share:.0%}" for (a, b), share in self.shares.items()]
        lines = [
            f"m = {self.m:,}, R = {figure(self.R)}, D' = {figure(self.D_prime)} over "
            f"{len(shares)} nodes; largest shares: {', '.join(shares[:_SHOWN])}"
        ]
        if failing := [f"{a}/{b}" for a, b in self.not_separating]:
            more = f" and {len(failing) - _SHOWN} more" if len(failing) > _SHOWN else ""
            shown = ", ".join(failing[:_SHOWN]) + more
            lines.append(f"nodes that misclassify training rows: {shown}")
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

    Attributes:
        errors: How many of them it misclassifies.

    >>> model = refdag.DAGSVM(kernel="linear").fit([[0], [4]], ["a", "b"])
    >>> refdag.bounds.holdout_bound(model, [[1], [3]], ["a", "a"]).errors
    1
    """

    errors: int

    def _details(self) -> list[str]:
        return [
            f"{self.errors:,} errors on {self.m:,} rows ({self.errors / self.m:.2%})"
        ]
