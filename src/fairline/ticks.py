"""The columnar batch that every feed produces and the engine consumes."""

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import NamedTuple

import polars as pl

TIME = pl.Datetime("us", "UTC")
NAME = pl.Categorical()


class Action(IntEnum):
    """What a row says. Of a feed's rows, only PRICE and REFUSED fill the columns from `book` on."""

    PRICE = 0  # a price, or with a null price its withdrawal
    RENEW = 1  # every price that this feed has on the event still stands
    SNAPSHOT = 2  # this step lists all the feed's prices on the event (on every event, if that is null)
    DETAILS = 3  # only the event's sport, teams and start
    CLOCK = 4  # no event: the wall clock has reached `received`, so silent events may expire
    REFUSED = 5  # a price that could not be read, which ends the one that it would have replaced
    # The engine's own, to rebuild an event from the store:
    SEEN = 6
    OPEN_ALERT = 7
    CLOSED_ALERT = 8
    EXPIRE = 9
    # The user's own packets: `feed` is the packet's name, `book` its author, and `price` one outcome's count.
    PRIOR = 10
    FORECAST = 11
    NEWS = 12
    FORGET = 13  # withdraws the packet; it has no market
    ESTIMATE = 14  # a forecast of the score itself, which is its line; its counts total 1 / sigma squared
    RETIRE = 15  # the engine's own, to drop an event from memory


class Cause(IntEnum):
    """Why a stored price changed."""

    QUOTED = 0
    WITHDRAWN = 1
    EXPIRED = 2
    CONFIRMED = 3  # it did not change, but was in doubt until it was sent again


class Status(StrEnum):
    """An event's status. Where a source gives several, the first here wins."""

    CANCELLED = "cancelled"  # or a walkover
    POSTPONED = "postponed"
    ABANDONED = "abandoned"
    RETIRED = "retired"
    DELAYED = "delayed"
    IN_PLAY = "in_play"
    SCHEDULED = "scheduled"
    FINISHED = "finished"


class Counts(StrEnum):
    """What a score includes, according to its source."""

    SETS = "sets"
    GAMES = "games"
    OVERTIME = "overtime"  # it includes overtime, extra time or a shoot-out
    REGULATION = "regulation"
    GROUP = "group"  # the stage of a cup, which tells whether there can be extra time
    KNOCKOUT = "knockout"


TICKS = pl.Schema(
    {
        "step": pl.Int64(),  # neighbouring rows with one value are all applied before any price is judged
        "ts": TIME,
        "received": TIME,  # null in files
        "action": pl.UInt8(),
        "feed": NAME,
        "event_id": NAME,
        "sport": NAME,
        "home": NAME,
        "away": NAME,
        "start_time": TIME,
        "book": NAME,
        "market": NAME,
        "subject": NAME,
        "line": pl.Float64(),
        "outcome": NAME,
        "lay": pl.Boolean(),
        "price": pl.Float64(),  # decimal, finite and over 1
        "limit": pl.Float64(),
        "fee_rate": pl.Float64(),  # a prediction market's own; null for the book's usual one
    }
)

REJECTS = pl.Schema(
    {"ts": TIME, "source": pl.String(), "line": pl.Int64(), "reason": pl.String(), "detail": pl.String()}
)

RESULTS = pl.Schema({"event_id": pl.String(), "home_score": pl.Int32(), "away_score": pl.Int32()})

# All else that grades bets, named as in the source's ticks. `result` tells what a row is:
#   winner, loser, placed (which wins only in `top_N`) or removed (void): a venue's verdict on a bet
#   a Status: where the event stands; `outcome` is what its score Counts, and `line` the innings played
#   SCORE: a further score; `market` is what it Counts, `outcome` the side and `line` the number
#   STATISTIC: `line` is the number that `subject` reached in `market`
#   REDUCTION: `line` is the share by which the removal of the runner `outcome` cuts earlier bets on the rest
SCORE, STATISTIC, REDUCTION = "score", "statistic", "reduction"
SETTLEMENTS = pl.Schema(
    {
        "event_id": pl.String(),
        "market": pl.String(),
        "subject": pl.String(),
        "line": pl.Float64(),
        "outcome": pl.String(),
        "result": pl.String(),
    }
)


class SlipLink(NamedTuple):
    """Where to place a bet. With no market, it is the book's page for the event."""

    source_id: str
    book: str
    market: str | None
    subject: str | None
    line: float | None
    outcome: str | None
    url: str  # http or https


class Coverage(NamedTuple):
    """The stretch of time over which an input has one kind of feed's prices for a sport."""

    kind: str
    sport: str | None
    first_step: int
    last_step: int


@dataclass(frozen=True)
class Batch:
    """Whole steps in the order to apply them, with the input that was refused on the way."""

    # Cloning an empty frame is far quicker than building one, and small batches are many.
    ticks: pl.DataFrame = field(default_factory=TICKS.to_frame().clone)
    rejects: pl.DataFrame = field(default_factory=REJECTS.to_frame().clone)
    results: pl.DataFrame = field(default_factory=RESULTS.to_frame().clone)
    repeats: int = 0  # prices that the feed left out of `ticks` because a RENEW row covers them
    settlements: pl.DataFrame = field(default_factory=SETTLEMENTS.to_frame().clone)
    origins: dict[str, str] = field(default_factory=dict)  # for event ids to come, a digest of their file
