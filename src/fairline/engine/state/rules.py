"""The model and the settings, laid out as tables for the kernel."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import asdict
from numpy.typing import NDArray

from fairline.config.books import known_book
from fairline.config.model import ANY, MARKETS, Model, Scores
from fairline.config.settings import Settings
from fairline.engine.state.track_records import TrackRecord, empty_track_records
from fairline.jit.compiler import kernel
from fairline.jit.records import SECOND, Count, Floats, Row, Table, Time, columns, table_of
from fairline.maths import scores
from fairline.maths.devig import METHODS
from fairline.maths.pooling import Features, SharedNu

KINDS = len(MARKETS)
MONEYLINE, SPREADS, TOTALS, PROPS, OTHER = range(KINDS)
ANY_COUNT = 1  # the curve of a statistic that has none of its own


class Policy:
    devig: Count
    expiry: Time
    stale: Time
    min_edge: float
    max_edge: float
    min_price: float
    max_price: float
    max_days: float
    min_sources: Count
    better_by: float
    in_play: bool


class Profile:
    """One sport's kind of market."""

    weights: Features
    shared_nu: SharedNu
    curve: Count  # 0 when lines cannot be compared
    # A margin that depends on the expected total has a curve for each of these totals, after the usual one:
    totals: Count
    lowest_total: float
    total_step: float
    # Its adjustments:
    carry: float
    lag_doubt: float
    offset: float
    drift: float
    sister_drift: float


class Book:
    commission: float
    fee_rate: float
    can_bet: bool
    has_real_prices: bool


class BookWeights:
    """One book in one profile."""

    nu: float
    favourite: float
    first: float
    draw: float


class Rules(NamedTuple):
    policy: Table[Policy]
    profiles: Table[Profile]  # by sport, then kind
    books: Table[Book]
    book_weights: Table[BookWeights]  # by profile, then book
    curves: Table[scores.Curve]
    exceedance: Floats
    statistic_curves: NDArray[np.int32]  # by sport, then statistic
    track_records: Table[TrackRecord]
    pair_records: Table[TrackRecord]


@kernel
def weights_of(rules: Rules, profile: int, book: int) -> BookWeights:
    return rules.book_weights[profile * len(rules.books) + book]


def book_list(model: Model, settings: Settings) -> list[str]:
    """Books with rules of their own, after the one that stands for all others."""
    return [ANY, *sorted((model.books() | settings.books.named()) - {ANY})]


def build_rules(model: Model, settings: Settings) -> Rules:
    scopes = [(sport, market) for sport in model.sports() for market in MARKETS]
    books = book_list(model, settings)
    specs = [Scores("count", dispersion=1.2)]
    curve_of: dict[tuple[Scores | None, ...], int] = {(None,): 0}
    profiles = []
    for sport, market in scopes:
        spec = model.scores(sport, market) if market in ("spreads", "totals") else None
        by_total = model.margins_by_total(sport) if market == "spreads" else {}
        curves, totals = (spec, *by_total.values()), [*by_total] or [0.0, 0.0]
        if spec and curves not in curve_of:
            curve_of[curves] = len(specs) + 1
            specs += [spec, *by_total.values()]
        profiles.append(
            {
                "weights": model.weights(sport, market),
                "shared_nu": model.shared_nu(sport, market),
                "curve": curve_of[curves],
                **model.adjustments(sport, market),
                "totals": len(by_total),
                "lowest_total": totals[0],
                "total_step": totals[1] - totals[0],
            }
        )
    shapes = [[None, *(model.scores(sport, name) for name in model.statistics())] for sport in model.sports()]
    for spec in dict.fromkeys(spec for of_sport in shapes for spec in of_sport):
        if spec and (spec,) not in curve_of:
            specs.append(spec)
            curve_of[spec,] = len(specs)
    terms = [
        {
            "commission": settings.books.commission_at(book),
            "fee_rate": settings.books.fee_rate_at(book),
            "has_real_prices": known_book(book).has_real_prices,
            "can_bet": settings.books.can_bet_at(book),
        }
        for book in books
    ]
    book_weights = [asdict(model.book(sport, market, book)) for sport, market in scopes for book in books]
    policy = asdict(settings.alerts)
    policy |= {"devig": METHODS.index(settings.prices.devig), "expiry": settings.prices.expiry_seconds * SECOND}
    policy["stale"] = settings.prices.stale_seconds * SECOND
    return Rules(
        _filled(Policy, [policy]),
        _filled(Profile, profiles),
        _filled(Book, terms),
        _filled(BookWeights, book_weights),
        *_tabulate(tuple(specs)),
        np.array([[curve_of[spec,] for spec in of_sport] for of_sport in shapes], np.int32),
        empty_track_records(),
        empty_track_records(),
    )


@lru_cache(maxsize=2)
def _tabulate(specs: tuple[Scores, ...]) -> tuple[Table[scores.Curve], Floats]:
    curves, tables, offset = [dict.fromkeys(scores.Curve.__annotations__, 0.0)], [np.zeros(0)], 0
    for spec in specs:
        distribution = spec.tabulated()
        tables.append(distribution.table)
        curves.append(vars(distribution.curve) | {"offset": offset})
        offset += len(tables[-1])
    return _filled(scores.Curve, curves), np.concatenate(tables)


def _filled(record: type[Row], rows: list[dict[str, Any]]) -> Table[Row]:
    table = table_of(record, len(rows))
    for name in record.__annotations__:
        columns(table)[name] = [row[name] for row in rows]
    return table
