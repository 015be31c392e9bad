"""Generated markets with a known truth: sharp, slow and copying books around a drifting expected score.

`python -m fairline.synthetic FOLDER` writes the demo's fixtures.
"""

import sys
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from msgspec.structs import replace
from xopen import xopen

from fairline.config.model import BookModel, Model, load_model
from fairline.jit.records import Floats
from fairline.maths.margins import add_margin
from fairline.maths.scores import location_at

FIRST_START = datetime(2026, 11, 1, 18, tzinfo=UTC)
_TOWNS = ["Ashford", "Birchby", "Colton", "Dunmere", "Elmstead", "Farrow", "Glenmoor", "Harwick", "Ivydale", "Juniper"]
_PROP = "player_receptions"
_MASCOTS = ["Owls", "Foxes", "Herons", "Otters", "Badgers"]


@dataclass(frozen=True)
class Bookmaker:
    name: str
    nu: float  # its own error has a variance of about p(1-p)/nu
    margin: float = 0.045
    lag: int = 0  # polls before it hears any news
    attention: float = 1.0  # the chance that it looks at a market in one poll
    copies: str | None = None  # the book whose opinion it takes


BOOKS = (
    Bookmaker("sharp", 12_000, margin=0.025),
    Bookmaker("quick", 4_000, lag=1),
    Bookmaker("steady", 3_000, lag=1, attention=0.7),
    Bookmaker("echo", 3_000, margin=0.05, copies="steady"),
    Bookmaker("loose", 800, margin=0.05, lag=1, attention=0.5),
    Bookmaker("slow", 2_000, lag=4, attention=0.3),
)


@dataclass(frozen=True)
class Season:
    ticks: pl.DataFrame  # in the tick format
    results: pl.DataFrame  # in the results format
    truth: pl.DataFrame  # ts, event_id, and the true chance that home wins if the game is not tied


def generate(
    events: int,
    *,
    seed: int = 0,
    books: tuple[Bookmaker, ...] = BOOKS,
    sport: str = "americanfootball_nfl",
    polls: int = 96,
    poll_minutes: int = 20,
    hours_between_starts: float = 6,
) -> Season:
    """Moneylines, spreads and totals for a two-way sport, polled up to each start."""
    random, model = np.random.default_rng(seed), load_model("starting")
    teams = [f"{town} {mascot}" for town in _TOWNS for mascot in _MASCOTS]
    pairs = np.array([random.choice(teams, 2, replace=False) for _ in range(events)])
    fixtures = pl.DataFrame(
        {
            "event_id": [f"demo-{number + 1}" for number in range(events)],
            "sport": sport,
            "home": pairs[:, 0],
            "away": pairs[:, 1],
            "start_time": [FIRST_START + timedelta(hours=hours_between_starts * n) for n in range(events)],
        }
    )
    before_start = np.tile(np.arange(polls)[::-1] * poll_minutes + 2, events)
    moments = fixtures[np.repeat(np.arange(events), polls)]
    moments = moments.with_columns(ts=pl.col("start_time") - pl.duration(minutes=pl.lit(pl.Series(before_start))))

    quotes, finals = [], {}
    for market in ("spreads", "totals"):
        spec = model.scores(sport, market)
        assert spec, f"{sport} has no score distribution"
        curve = spec.tabulated()
        truth = spec.typical + spec.deviation * _news(random, events, polls)
        final_masses = curve.masses[np.searchsorted(curve.locations, truth[:, -1])]
        finals[market] = np.array([random.choice(curve.scores, p=mass) for mass in final_masses])
        for book, opinion in _opinions(random, books, truth, spec.deviation).items():
            cuts = np.round(opinion * 2) / 2
            quotes += _quote(moments, book, market, cuts, curve.chances(cuts, opinion))
            if market == "spreads":
                quotes += _quote(moments, book, "h2h", None, curve.chances(0 * cuts, opinion))
                home_wins = curve.chances(0 * cuts, truth)

    home = np.maximum((finals["totals"] + finals["spreads"]) // 2, np.maximum(finals["spreads"], 0)).astype(int)
    results = fixtures.select(id="event_id", commence_time="start_time", home_team="home", away_team="away")
    return Season(
        pl.concat(quotes).sort("ts", "event_id", "book", "market", maintain_order=True),
        results.with_columns(home_score=home, away_score=home - finals["spreads"].astype(int)),
        moments.select("ts", "event_id", home_wins=pl.lit(pl.Series(home_wins.ravel()))),
    )


def model_of(books: tuple[Bookmaker, ...] = BOOKS) -> Model:
    """The starting model, told what a calibration would learn: whom to trust, and who copies whom."""
    model = load_model("starting")
    known = {
        book.name: BookModel(nu=book.nu / (1 + book.lag) ** 2 * book.attention) for book in books if not book.copies
    }
    known |= {book.name: known[book.copies] for book in books if book.copies}
    scopes = {name: replace(scope, books=scope.books and scope.books | known) for name, scope in model.scopes.items()}
    return replace(model, scopes=scopes, copies=tuple((book.copies, book.name) for book in books if book.copies))


def prop_ladders(ticks: pl.DataFrame, seed: int = 0) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Ticks and results of a receiver's catches in each game. The last book has a ladder of overs, the rest a line."""
    random, sport = np.random.default_rng(seed), ticks["sport"][0]
    moments = ticks.select("ts", "event_id", "sport", "home", "away", "start_time").unique()
    moments = moments.sort("event_id", "ts").with_columns(subject="Sam " + pl.col("home").str.split(" ").list.first())
    events, spec = moments["event_id"].n_unique(), load_model("starting").scores(sport, _PROP)
    assert spec, f"{sport} has no distribution for {_PROP}"
    curve = spec.tabulated()
    truth = location_at(curve.curve, 4.5) + 0.7 * _news(random, events, len(moments) // events)
    *main, (ladder_book, its_opinion) = _opinions(random, BOOKS, truth, 1).items()
    offers = [(book, _PROP, 4.5, opinion, 2) for book, opinion in main]
    offers += [(ladder_book, f"{_PROP}_alternate", rung, its_opinion, 1) for rung in (2.5, 3.5, 4.5, 5.5, 6.5)]
    quotes = []
    for book, market, line, opinion, sides in offers:
        cuts = np.full_like(opinion, line)
        quotes += _quote(moments, book, market, cuts, curve.chances(cuts, opinion))[:sides]
    draws = random.random(events)
    catches = np.sum([draws < curve.chances(np.full(events, n + 0.5), truth[:, -1]) for n in range(20)], axis=0)
    results = moments.select("event_id", "subject", market=pl.lit(_PROP)).unique(maintain_order=True)
    prices = pl.concat(quotes).sort("ts", "event_id", "book", "market", maintain_order=True)
    return prices, results.with_columns(value=catches)


def _news(random: np.random.Generator, events: int, polls: int) -> Floats:
    """The expected score, in deviations: a slow walk with rare jumps."""
    jumps = (random.random((events, polls)) < 0.015) * random.normal(0, 0.1, (events, polls))
    moves = random.normal(0, 0.003, (events, polls)) + jumps
    return np.asarray(random.uniform(-0.6, 0.6, (events, 1)) + moves.cumsum(axis=1))


def _opinions(
    random: np.random.Generator, books: tuple[Bookmaker, ...], truth: Floats, deviation: float
) -> dict[Bookmaker, Floats]:
    polls, opinions = np.arange(truth.shape[1]), dict[str, Floats]()
    for book in books:
        if book.copies:
            opinions[book.name] = opinions[book.copies]
            continue
        rethought = np.maximum.accumulate((random.random(truth.shape) < 0.06) * polls, axis=1)
        errors = random.normal(0, deviation / 0.8 / book.nu**0.5, truth.shape)
        view = truth[:, np.maximum(polls - book.lag, 0)] + np.take_along_axis(errors, rethought, axis=1)
        looked = np.maximum.accumulate((random.random(truth.shape) < book.attention) * polls, axis=1)
        opinions[book.name] = np.take_along_axis(view, looked, axis=1)
    return {book: opinions[book.name] for book in books}


def _quote(
    moments: pl.DataFrame, book: Bookmaker, market: str, cuts: Floats | None, chances: Floats
) -> list[pl.DataFrame]:
    first = chances.ravel().clip(0.03, 0.97)
    prices = add_margin(np.column_stack([first, 1 - first]), book.margin).round(2).clip(1.01)
    sides = (("home", -1), ("away", 1)) if market in ("h2h", "spreads") else (("over", 1), ("under", 1))
    return [
        moments.select(
            "ts",
            pl.exclude("ts"),
            book=pl.lit(book.name),
            market=pl.lit(market),
            line=pl.lit(None if cuts is None else pl.Series(sign * cuts.ravel() + 0.0), pl.Float64),
            outcome=pl.lit(outcome),
            price=pl.lit(pl.Series(prices[:, column])),
        )
        for column, (outcome, sign) in enumerate(sides)
    ]


def write_fixtures(folder: Path) -> None:
    season = generate(12)
    for name, frame in (("demo-ticks.csv.gz", season.ticks), ("demo-results.csv", season.results)):
        with xopen(folder / name, "w", threads=0, compresslevel=6) as file:
            file.write(frame.write_csv(datetime_format="%Y-%m-%dT%H:%M:%SZ"))


if __name__ == "__main__":
    write_fixtures(Path(sys.argv[1]))
