"""What a bound returns: the number, and what must be true for it to mean anything."""

from dataclasses import dataclass
from typing import Any

from refdag.bounds import formulas
from refdag.text import figure, printable

_SHOWN = 3


@dataclass(frozen=True, kw_only=True, repr=False)
class Bound:
    """With probability 1 - delta over the sample, `quantity` is at most `value`."""

    value: float
    """Never clipped: it may be far above 1."""
    method: str
    quantity: str = "the error"
    delta: float
    m: int
    """The number of rows that the bound rests on."""
    bits: float
    """log₂ of the number of data-dependent settings that delta was shared among."""
    assumptions: tuple[str, ...]
    """What cannot be checked from the data."""
    caveats: tuple[str, ...]
    """Why this number is not a guarantee. Empty if it is one."""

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
        head = f"{self.method}: {self.quantity} is at most {figure(self.value)}"
        if self.guaranteed:
            head += f", with confidence {100 * (1 - self.delta):.10g} %"
        lines = [head + (" (vacuous)" if self.vacuous else ""), *self._details()]
        if self.bits:
            lines.append(
                f"δ is shared among 2^{self.bits:.4g} settings chosen from the data"
            )
        lines += [f"NOT A GUARANTEE: {caveat}" for caveat in self.caveats]
        lines.append(f"assumes: {'; '.join(self.assumptions)}")
        return "\n  ".join(map(printable, lines))


@dataclass(frozen=True, kw_only=True, repr=False)
class MarginBound(Bound):
    """Theorem 1 or 2, with the terms that it is made of."""

    R: float
    """The radius of the ball that holds the data in feature space."""
    margins: dict[tuple[Any, Any], float]
    """The γ that the formula got for each node; if soft, in the extended space."""
    not_separating: tuple[tuple[Any, Any], ...]
    """The nodes that misclassify a training row. If there is one, margins are soft."""

    @property
    def radius(self) -> float:
        """The radius that the formula got: R, or √2·R with soft margins."""
        return self.R * 2**0.5 if self.not_separating else self.R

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
            f"m = {self.m:,}, R = {figure(self.R)}, D′ = {figure(self.D_prime)} over "
            f"{len(shares)} nodes; largest shares: {', '.join(shares[:_SHOWN])}"
        ]
        if failing := [f"{a}/{b}" for a, b in self.not_separating]:
            more = f" and {len(failing) - _SHOWN} more" if len(failing) > _SHOWN else ""
            lines.append(
                "nodes that misclassify training rows: "
                f"{', '.join(failing[:_SHOWN])}{more}"
            )
        if self.vacuous:
            lines.append(
                f"these margins would need {self.sample_size(1):.2g} rows to bring it "
                "to 1"
            )
        return lines


@dataclass(frozen=True, kw_only=True, repr=False)
class CompressionBound(Bound):
    """The bound from the number of rows that decide the model."""

    k: int

    def _details(self) -> list[str]:
        return [f"k = {self.k:,} of m = {self.m:,} training rows decide the model"]


@dataclass(frozen=True, kw_only=True, repr=False)
class HoldoutBound(Bound):
    """The exact binomial bound from rows that the model has not seen."""

    errors: int

    def _details(self) -> list[str]:
        return [
            f"{self.errors:,} errors on {self.m:,} rows ({self.errors / self.m:.2%})"
        ]
