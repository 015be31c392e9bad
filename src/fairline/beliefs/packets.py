"""Packets of knowledge: counts of pseudo-observations, which add and subtract."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import special

from fairline.beliefs.belief import SCORE_WEIGHTS, SCORES, Belief, nu_of, sigma_of
from fairline.beliefs.checks import MAX_COUNT, check_chance, check_range, check_sample, check_whole
from fairline.beliefs.lines import Line, fair_chance, fair_chances
from fairline.config.defaults import DEFAULT_DB, QUERY_SECONDS
from fairline.errors import FairlineError
from fairline.jit.records import Floats
from fairline.maths.devig import Method

MAX_OUTCOMES = 1000
_ROUNDING = 1e-12  # of a subtraction, as a share of the packet


@dataclass(frozen=True)
class Beta(Belief):
    """`alpha` wins and `beta` losses. Evidence may have a count of zero; a belief with an interval may not."""

    alpha: float
    beta: float

    def __post_init__(self) -> None:
        _check_counts(self.counts)

    @classmethod
    def from_counts(cls, wins: float, games: float) -> Beta:
        """The evidence alone. Add it to a prior, such as NO_KNOWLEDGE."""
        check_sample(wins, games)
        return cls(wins, games - wins)

    @classmethod
    def from_sql(cls, query: str, db: str | Path = DEFAULT_DB) -> Beta:
        """The evidence in a query's one row: the wins, then the games."""
        row = _one_row(query, db)
        if len(row) != 2:
            raise FairlineError(f"the query must give two columns, the wins and then the games, not {len(row)}")
        return cls.from_counts(*row)

    @classmethod
    def from_mean(cls, mean: float, *, nu: float | None = None, sigma: float | None = None) -> Beta:
        check_chance("the mean", mean)
        return cls(*Dirichlet.from_mean((mean, 1 - mean), nu=nu, sigma=sigma).alpha)

    @classmethod
    def from_line(cls, line: Line, nu: float, method: Method = "power") -> Beta:
        """From one fair price, or from both sides' quoted prices."""
        return cls.from_mean(fair_chance(line, method), nu=nu)

    @classmethod
    def from_belief(cls, belief: Belief) -> Beta:
        """The packet with the same price and the same sigma."""
        if belief.nu > MAX_COUNT:
            raise FairlineError("a chance that is known exactly has no ν; give it some doubt")
        return cls.from_mean(belief.mean, nu=belief.nu)

    @classmethod
    def from_reaction(cls, before: float, after: float, evidence: Beta) -> Beta:
        """A book's packet, once known evidence has moved its fair chance from `before` to `after`."""
        check_chance("the chance before", before)
        check_chance("the chance after", after)
        if not min(before, evidence.mean) < after < max(before, evidence.mean):
            raise FairlineError(
                f"evidence with a mean of {evidence.mean:.2%} cannot move a chance from {before:.4%} to {after:.4%}: "
                "it moves a book part of the way toward itself"
            )
        # after = (ν × before + wins) / (ν + games)
        return cls.from_mean(before, nu=(evidence.alpha - after * evidence.nu) / (after - before)) + evidence

    @classmethod
    def from_field(cls, sizes: int | Iterable[int]) -> Beta:
        """An unknown runner, in a field of one size or of several equally likely sizes."""
        fields = list(sizes) if isinstance(sizes, Iterable) else [sizes]
        for size in fields or [0]:
            check_whole("a field's size", size, 2, MAX_OUTCOMES)
        # Among n unknown runners a chance is Beta(1, n − 1): E[p] = 1/n and E[p²] = 2/(n(n + 1)).
        mean = sum(1 / n for n in fields) / len(fields)
        square = sum(2 / (n * (n + 1)) for n in fields) / len(fields)
        return cls.from_mean(mean, sigma=math.sqrt(square - mean**2))

    def __add__(self, other: Beta) -> Beta:
        return Beta(*_combined(self, other, +1))

    def __sub__(self, other: Beta) -> Beta:
        return Beta(*_combined(self, other, -1))

    def __str__(self) -> str:
        return f"Beta({self.alpha:.6g}, {self.beta:.6g})"

    @property
    def counts(self) -> tuple[float, ...]:
        return self.alpha, self.beta

    @property
    def opposite(self) -> Beta:
        """The same knowledge, about the other side."""
        return Beta(self.beta, self.alpha)

    @property
    def nu(self) -> float:
        return self.alpha + self.beta

    @property
    def mean(self) -> float:
        if not self.nu:
            raise FairlineError("an empty packet has no mean; add a prior, such as Beta(1, 1)")
        return self.alpha / self.nu

    @property
    def variance(self) -> float:
        return sigma_of(self.mean, self.nu) ** 2

    def quantile(self, share: float) -> float:
        return float(special.betaincinv(*self._shape(), share))

    def chance_above(self, chance: float) -> float:
        return float(special.betaincc(*self._shape(), chance))

    def nodes(self) -> tuple[Floats, Floats]:
        return special.betaincinv(*self._shape(), special.ndtr(SCORES)), SCORE_WEIGHTS

    def density(self, chances: Floats) -> Floats:
        a, b = self._shape()
        return np.exp(special.xlogy(a - 1, chances) + special.xlog1py(b - 1, -chances) - special.betaln(a, b))

    def _shape(self) -> tuple[float, float]:
        if not (self.alpha and self.beta):
            raise FairlineError(f"{self} has a count of zero, so is no distribution; add a prior, such as Beta(1, 1)")
        return self.alpha, self.beta


@dataclass(frozen=True)
class Dirichlet:
    """A count for each outcome. Indexing gives one outcome's Beta."""

    alpha: Sequence[float]

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", tuple(map(float, self.alpha)))
        _check_counts(self.alpha)

    @classmethod
    def from_sql(cls, query: str, db: str | Path = DEFAULT_DB) -> Dirichlet:
        """The evidence in a query's one row, which has a count for each outcome."""
        return cls(_one_row(query, db))

    @classmethod
    def from_mean(cls, mean: Sequence[float], *, nu: float | None = None, sigma: float | None = None) -> Dirichlet:
        """`sigma` is that of the first outcome."""
        for chance in mean:
            check_chance("each mean", chance)
        if abs(sum(mean) - 1) > 1e-6:
            raise FairlineError(f"the chances must sum to 1, not {sum(mean):g}")
        if sigma is not None and nu is None:
            if not 0 < sigma < (widest := sigma_of(mean[0], 0)):
                raise FairlineError(f"at a mean of {mean[0]:g}, sigma must be over 0 and under {widest:.4g}")
            nu = nu_of(mean[0], sigma)
        elif nu is None or sigma is not None:
            raise FairlineError("give either nu or sigma")
        if not 0 < nu <= MAX_COUNT:
            raise FairlineError(f"nu must be over 0 and at most {MAX_COUNT:g}, not {nu:g}")
        return cls([nu * chance for chance in mean])

    @classmethod
    def from_line(cls, line: Line, nu: float, method: Method = "power") -> Dirichlet:
        """From every outcome's quoted price."""
        return cls.from_mean(fair_chances(line, method), nu=nu)

    def __add__(self, other: Dirichlet) -> Dirichlet:
        return Dirichlet(_combined(self, other, +1))

    def __sub__(self, other: Dirichlet) -> Dirichlet:
        return Dirichlet(_combined(self, other, -1))

    def __getitem__(self, outcome: int) -> Beta:
        return Beta(self.alpha[outcome], self.nu - self.alpha[outcome])

    def __str__(self) -> str:
        return f"Dirichlet({', '.join(f'{count:.6g}' for count in self.alpha)})"

    @property
    def counts(self) -> tuple[float, ...]:
        return tuple(self.alpha)

    @property
    def outcomes(self) -> list[Beta]:
        return [self[outcome] for outcome in range(len(self.alpha))]

    @property
    def nu(self) -> float:
        return math.fsum(self.alpha)

    @property
    def mean(self) -> list[float]:
        return [outcome.mean for outcome in self.outcomes]

    @property
    def price(self) -> list[float]:
        return [outcome.price for outcome in self.outcomes]

    @property
    def american(self) -> list[float]:
        return [outcome.american for outcome in self.outcomes]

    def interval(self, level: float = 0.9) -> list[tuple[float, float]]:
        return [outcome.interval(level) for outcome in self.outcomes]


def _check_counts(counts: Sequence[float]) -> None:
    check_whole("the number of outcomes", len(counts), 2, MAX_OUTCOMES)
    for count in counts:
        check_range("a packet's count", count, 0, MAX_COUNT)


def _combined(packet: Beta | Dirichlet, other: Beta | Dirichlet, sign: int) -> list[float]:
    if not isinstance(other, Beta | Dirichlet):
        raise FairlineError("only packets add and subtract; Beta.from_belief makes one from another belief")
    if len(packet.counts) != len(other.counts):
        raise FairlineError(f"{packet} and {other} have different numbers of outcomes")
    counts = [mine + sign * theirs for mine, theirs in zip(packet.counts, other.counts, strict=True)]
    if min(counts) < -_ROUNDING * packet.nu:
        raise FairlineError(f"cannot subtract {other} from {packet}: that is more than the packet holds")
    return [max(count, 0) for count in counts]


def _one_row(query: str, db: str | Path) -> list[float]:
    from fairline.access.query import query_frame  # DuckDB is slow to import, and most packets need none

    rows = query_frame(Path(db), query, QUERY_SECONDS)
    if len(rows) != 1 or not all(kind.is_numeric() for kind in rows.dtypes):
        raise FairlineError("the query must give one row of counts, as in SELECT count_if(...), count(*) FROM ...")
    return [float(count or 0) for count in rows.row(0)]  # a sum over no rows is null


NO_KNOWLEDGE = Beta(1, 1)
