"""Generated ticks of any size and shape, every one a change."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import polars as pl

FIRST_TICK = datetime(2026, 11, 1, tzinfo=UTC)
NAMED_BOOKS = ["pinnacle", "draftkings", "fanduel", "betmgm", "bovada", "betrivers", "lowvig", "betonlineag"]
SECONDS_BETWEEN_QUOTES = 60  # of one book on one market, on average
CHANCE_PER_POINT = 0.03


@dataclass(frozen=True)
class Shape:
    ticks: int
    books: int = 10
    runners: int = 0  # an outright, in place of a moneyline, a spread and a total
    props: int = 0  # players' totals, in place of the same
    open_events: int = 100  # then the next lot opens
    rounds: int = 100  # quotes from each book on each market
    polled: bool = False  # a step has all an event's prices, and not just one book's on one market
    seed: int = 0

    @property
    def markets(self):
        return 1 if self.runners else self.props or 3

    @property
    def outcomes(self):
        return self.runners or 2


def generate(shape):
    """Frames in the tick format and in time order, one for each lot of events."""
    random, left, lot = np.random.default_rng(shape.seed), shape.ticks, 0
    per_round = shape.open_events * shape.markets * shape.books * shape.outcomes
    while left:
        rounds = min(shape.rounds, -(-left // per_round))
        ticks = _lot(shape, random, lot, rounds).head(left)
        left, lot = left - len(ticks), lot + 1
        yield ticks


def _lot(shape, random, lot, rounds):
    size = (rounds, shape.open_events, shape.markets, shape.books)
    turn, event, market, book = np.indices(size)
    within_round = random.random((*size[:2], 1, 1) if shape.polled else size)
    seconds = (lot * (shape.rounds + 10) + turn + within_round) * SECONDS_BETWEEN_QUOTES
    half_points = random.choice([0, 0, 0, 0.5], size[1:]) * ((market > 0) | bool(shape.props))
    quotes = pl.DataFrame(
        {
            "ms": (1000 * seconds).astype(int).ravel(),
            "event": (lot * shape.open_events + event).ravel(),
            "kind": market.ravel(),
            "book": pl.Series(_book_names(shape.books)).gather(book.ravel()),
            "half": half_points.ravel(),
            "price": _prices(shape, random, size, turn, half_points).reshape(-1, shape.outcomes),
        }
    )
    start = FIRST_TICK.timestamp() + ((lot + 1) * (shape.rounds + 10) - 5) * SECONDS_BETWEEN_QUOTES
    rows = quotes.sort("ms", "event", maintain_order=True).explode("price")
    return rows.with_columns(place=pl.row_index() % shape.outcomes).select(
        ts=pl.lit(FIRST_TICK).dt.cast_time_unit("ms") + pl.duration(milliseconds="ms", time_unit="ms"),
        event_id=pl.format("game-{}", "event"),
        sport=pl.lit("golf_generated" if shape.runners else "americanfootball_nfl"),
        home=pl.format("Hosts {}", "event"),
        away=pl.format("Visitors {}", "event"),
        start_time=pl.lit(datetime.fromtimestamp(start, UTC)),
        book="book",
        **_bets(shape),
        price="price",
    )


def _book_names(count):
    return (NAMED_BOOKS + [f"book{number}" for number in range(count)])[:count]


def _prices(shape, random, size, turn, half_points):
    """Each book sees a drifting truth with an error of its own."""
    rounds, events, markets, _ = size
    level = random.normal(0, 0.7 if shape.runners else 0.1, (1, events, markets, 1, shape.outcomes))
    drift = random.normal(0, 0.005, (rounds, events, markets, 1, shape.outcomes)).cumsum(axis=0)
    chances = np.exp(level + drift + random.normal(0, 0.025, (*size, shape.outcomes)))
    chances /= chances.sum(axis=-1, keepdims=True)
    if not shape.runners:
        chances -= (CHANCE_PER_POINT * half_points)[..., None] * [1, -1]
    prices = (1 / chances / (1.2 if shape.runners else 1.045)).round(2)
    return (prices + 0.005 * (turn % 2)[..., None]).round(3)  # so that no price repeats the one before


def _bets(shape):
    place, kind, half = pl.col("place"), pl.col("kind"), pl.col("half")
    if shape.runners:
        return dict(market=pl.lit("outrights"), outcome=pl.format("Runner {}", place))
    over_under = pl.when(place == 0).then(pl.lit("over")).otherwise(pl.lit("under"))
    if shape.props:
        subject = pl.format("Player {}", kind)
        return dict(market=pl.lit("player_points"), subject=subject, line=20.5 + half, outcome=over_under)
    side = pl.when(place == 0).then(pl.lit("home")).otherwise(pl.lit("away"))
    return dict(
        market=kind.replace_strict({0: "h2h", 1: "spreads", 2: "totals"}),
        line=pl.when(kind == 1).then((4.5 + half) * (2 * place.cast(pl.Int8) - 1)).when(kind == 2).then(44.5 + half),
        outcome=pl.when(kind == 2).then(over_under).otherwise(side),
    )


def write_csv(frames, path):
    with path.open("wb") as file:
        for number, frame in enumerate(frames):
            frame.write_csv(file, include_header=not number, datetime_format="%Y-%m-%dT%H:%M:%S%.3fZ")
    return path
