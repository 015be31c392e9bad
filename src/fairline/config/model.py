"""The model file: what each book's line is worth, by sport and market."""

from collections import ChainMap
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from fairline.config.books import owners_books
from fairline.config.statistics import DISPERSIONS, NEAR_POISSON, NEAR_POISSON_ERROR, UNFITTED_ERROR
from fairline.config.toml_file import convert, read_toml
from fairline.errors import FairlineError
from fairline.maths.pooling import FEATURES, SHARED_HOURS
from fairline.maths.scores import Distribution, Shape

Value = TypeVar("Value")
Nu = Annotated[float, Meta(gt=0, le=1e9)]
Coefficient = Annotated[float, Meta(ge=-20, le=20)]
Amount = Annotated[float, Meta(ge=0, le=2)]
Lean = Annotated[float, Meta(gt=-1, lt=1)]

ANY = "*"
MARKETS = ("h2h", "spreads", "totals", "props", ANY)
# How far the market's recent moves shift each book's line, where no scope says otherwise:
ADJUSTMENTS = {
    "carry": 0.0,  # the share of a move that a lagging book is taken to have made
    "lag_doubt": 0.4,  # the error that lagging adds to its line, as a share of the lag
    "offset": 0.0,  # the share of a book's standing gap from the rest that is taken out
    "drift": 0.0,  # the share of the books' recent move that is still to come
    "sister_drift": 0.0,  # the same for the spread's move in the moneyline, and the reverse
}
LEAST_DISPERSION, MOST_DISPERSION = 0.7, 100.0
SKELLAM_TOTALS = [1.5 + step / 20 for step in range(71)]
SHARES_OF_USUAL_TOTAL = [0.6 + step / 20 for step in range(19)]
_tabulated = lru_cache(maxsize=256)(Distribution)
BUNDLED = Path(__file__).parent / "models"


class ModelSection(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class BookModel(ModelSection, frozen=True):
    nu: Nu
    nu_range: tuple[float, float] | None = None  # its 90% interval; this and sigma are for the reader
    sigma: float | None = None
    favourite: Lean = 0.0
    first: Lean = 0.0
    draw: Lean = 0.0


class AuthorModel(ModelSection, frozen=True):
    """What a user's forecasts have earned. It does not affect the posterior: each packet brings its own nu."""

    earned_nu: Annotated[float, Meta(ge=0, le=1e12)]
    earned_range: tuple[float, float] | None = None  # its 95% interval
    events: int = 0


class Scores(ModelSection, frozen=True):
    shape: Shape
    deviation: Annotated[float, Meta(ge=0.5, le=100)] = 1.0
    typical: Annotated[float, Meta(ge=0, le=1000)] = 0.0
    weights: tuple[Annotated[float, Meta(ge=0, le=100)], ...] = ()
    total_power: Amount = 0.0  # a margin's deviation grows as the expected total does, to this power
    dispersion: Annotated[float, Meta(ge=LEAST_DISPERSION, le=MOST_DISPERSION)] = 1.0  # a count's variance / mean
    error: Annotated[float, Meta(ge=0, le=1)] = 0.06  # how far off the deviation may be, as a share

    def tabulated(self) -> Distribution:
        return _tabulated(self.shape, self.deviation, self.typical, self.weights, self.dispersion, self.error)


class Scope(ModelSection, frozen=True):
    """Values for one "sport/market". What it leaves out comes from a wider scope."""

    weights: dict[str, Coefficient] = field(default_factory=dict)
    adjustments: dict[str, Amount] = field(default_factory=dict)
    weight_errors: dict[str, float] = field(default_factory=dict)
    shared_nu: Annotated[tuple[Nu, ...], Meta(min_length=len(SHARED_HOURS), max_length=len(SHARED_HOURS))] | None = None
    scores: Scores | None = None
    statistics: dict[str, Scores] = field(default_factory=dict)  # by market, in a scope for props
    books: dict[str, BookModel] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for kind, given, known in (("weight", self.weights, FEATURES), ("adjustment", self.adjustments, ADJUSTMENTS)):
            if unknown := given.keys() - set(known):
                raise ValueError(f"unknown {kind} {min(unknown)!r}; the {kind}s are {', '.join(known)}")


class Model(ModelSection, frozen=True):
    version: Literal[1]
    scopes: dict[str, Scope]
    copies: tuple[tuple[str, ...], ...] = ()
    learning: Amount = 1.0  # the power to which each book's learned factor is raised
    authors: dict[str, dict[str, AuthorModel]] = field(default_factory=dict)  # by author, then market
    fit: dict[str, Any] = field(default_factory=dict)  # how it was fitted and how well it did

    def __post_init__(self) -> None:
        for name in self.scopes:
            if name.partition("/")[2] not in MARKETS:
                raise ValueError(f'scope "{name}" must be SPORT/MARKET, with a market among {MARKETS}')
        widest = self.scopes.get(f"{ANY}/{ANY}", Scope())
        if ANY not in widest.books or not widest.shared_nu:
            raise ValueError('scope "*/*" must give shared_nu and a book "*"')

    def sports(self) -> list[str]:
        return sorted({name.partition("/")[0] for name in self.scopes}.union(DISPERSIONS))

    def statistics(self) -> list[str]:
        """The statistics that have a shape in some sport."""
        return sorted(set().union(*DISPERSIONS.values(), *(scope.statistics for scope in self.scopes.values())))

    def books(self) -> set[str]:
        listed = {book for scope in self.scopes.values() for book in scope.books}
        return listed.union(*self.copies)

    def book(self, sport: str, market: str, book: str) -> BookModel:
        scopes = list(self._scopes(sport, market))
        return next(scope.books[name] for name in (book, ANY) for scope in scopes if name in scope.books)

    def weights(self, sport: str, market: str) -> list[float]:
        scopes = list(self._scopes(sport, market))
        return [next((s.weights[name] for s in scopes if name in s.weights), 0.0) for name in FEATURES]

    def adjustments(self, sport: str, market: str) -> dict[str, float]:
        return dict(ChainMap(*(scope.adjustments for scope in self._scopes(sport, market)), ADJUSTMENTS))

    def shared_nu(self, sport: str, market: str) -> tuple[float, ...]:
        return next(scope.shared_nu for scope in self._scopes(sport, market) if scope.shared_nu)

    def scores(self, sport: str, market: str) -> Scores | None:
        """The distribution of `spreads`, `totals` or a statistic, if it has one."""
        if market in ("spreads", "totals"):
            return next((scope.scores for scope in self._scopes(sport, market) if scope.scores), None)
        fitted = (scope.statistics[market] for scope in self._scopes(sport, "props") if market in scope.statistics)
        return next(fitted, None) or _unfitted(sport_scopes(sport)[1], market)

    def margins_by_total(self, sport: str) -> dict[float, Scores]:
        """The margin's distribution at evenly spaced mean totals, if it depends on the total."""
        margin, total = self.scores(sport, "spreads"), self.scores(sport, "totals")
        if margin and margin.shape == "skellam":
            return {goals: replace(margin, deviation=goals**0.5) for goals in SKELLAM_TOTALS}
        if not (margin and margin.total_power and total):
            return {}
        return {
            share * total.typical: replace(margin, deviation=margin.deviation * share**margin.total_power)
            for share in SHARES_OF_USUAL_TOTAL
        }

    def _scopes(self, sport: str, market: str) -> Iterator[Scope]:
        """Narrowest first. Props have more in common with other sports' props than with their own main markets."""
        keys = [f"{name}/{kind}" for name in sport_scopes(sport) for kind in (market, ANY)]
        if market == "props":
            keys = [*keys[::2], keys[-1]]
        return (self.scopes[key] for key in keys if key in self.scopes)


def _unfitted(family: str, statistic: str) -> Scores | None:
    if not (dispersion := DISPERSIONS.get(family, {}).get(statistic)):
        return None
    return Scores(
        "count", dispersion=dispersion, error=NEAR_POISSON_ERROR if dispersion <= NEAR_POISSON else UNFITTED_ERROR
    )


def widest_market(market: str) -> str:
    """The widest market scope to fit a book in. Props are apart, since skill in them says little of the rest."""
    return market if market == "props" else ANY


def sport_family(sport: str) -> str:
    return sport.partition("_")[0]


def sport_scopes(sport: str) -> tuple[str, str, str]:
    """A league, its sport family, and everything: `soccer_epl`, `soccer`, `*`."""
    return sport, sport_family(sport), ANY


def load_model(path: str | Path | None = None) -> Model:
    """A model file, or a bundled model by name: `default` (fitted) or `starting` (not fitted to odds).

    Known books with one owner are copies, whatever the file lists.
    """
    name = str(path or "default")
    file = BUNDLED / f"{name}.toml" if name in ("default", "starting") else Path(name)
    values = read_toml(file)
    if values.get("version") != 1:
        raise FairlineError(f"{file} is not a model that this fairline can read: it needs `version = 1`")
    model = convert(values, Model, file)
    return replace(model, copies=joined([*model.copies, *owners_books()]))


def joined(copies: Iterable[Iterable[str]]) -> tuple[tuple[str, ...], ...]:
    """Merges any groups of copies that share a book, and sorts them."""
    groups: list[set[str]] = []
    for books in map(set, copies):
        linked = [group for group in groups if group & books]
        groups = [*(group for group in groups if group not in linked), books.union(*linked)]
    return tuple(sorted(tuple(sorted(group)) for group in groups))
