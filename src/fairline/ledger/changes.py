"""The changes that can be asked of the ledger. They travel to a daemon, and from its pages, as JSON."""

from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from fairline.errors import FairlineError

MAX_PRICE, MAX_AMOUNT = 1e6, 1e12
BETS_AT_ONCE = 2000  # in one change, so that an import does not hold up a daemon's ticks

Name = Annotated[str, Meta(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*\Z")]
Time = Annotated[datetime, Meta(tz=True)]
Money = Annotated[float, Meta(ge=-MAX_AMOUNT, le=MAX_AMOUNT)]
Side = Literal["back", "lay"]
Result = Literal["win", "half_win", "push", "half_loss", "loss", "void", "cashed_out"]
Checked = TypeVar("Checked")


class Bet(Struct, frozen=True, kw_only=True):
    """A row of `placed_bets`."""

    bet_id: Name
    alert_id: Name | None = None
    ts: Time
    event_id: Name
    sport: str | None = None
    home: str | None = None
    away: str | None = None
    start_time: Time | None = None
    market: Name
    subject: str | None = None
    line: float | None = None
    outcome: Name
    book: Name
    side: Side = "back"
    price: float
    amount: float
    commission: Annotated[float, Meta(ge=0, lt=1)] = 0.0
    in_play: bool = False
    alert_price: Annotated[float, Meta(gt=1)] | None = None
    stated_result: Result | None = None
    stated_profit: Money | None = None
    closing_price: float | None = None
    is_imported: bool = False

    def __post_init__(self) -> None:
        if not 1 < self.price <= MAX_PRICE:
            raise FairlineError(f"a decimal price must be over 1 and at most {MAX_PRICE:,.0f}, not {self.price:g}")
        if not 0 < self.amount <= MAX_AMOUNT:
            raise FairlineError(f"an amount must be over 0 and at most {MAX_AMOUNT:g}, not {self.amount:g}")
        if self.stated_result == "cashed_out" and self.stated_profit is None:
            raise FairlineError("a bet that was cashed out needs its profit")
        if self.stated_result in ("loss", "half_loss") and (self.stated_profit or 0) > 0:
            raise FairlineError(f"a loss cannot have a profit of {self.stated_profit:g}. Write it with a minus sign")
        if self.stated_profit is not None and not self.stated_result:
            raise FairlineError("a profit needs its result, such as win or cashed_out")


class _Change(Struct, frozen=True, tag_field="action", tag=str.lower, forbid_unknown_fields=True):
    pass


class Slip(_Change, frozen=True, kw_only=True):
    """A bet as the user gives it. What is left out stays as the alert or the recorded bet has it."""

    event: Name | None = None  # an id, or a team's name for its next game
    market: Name | None = None
    outcome: Name | None = None
    line: float | None = None
    subject: Name | None = None
    book: Name | None = None
    side: Side | None = None
    price: float | Name | None = None  # text may be American or fractional
    amount: float | None = None
    at: Time | None = None
    result: Result | Literal["auto"] | None = None
    profit: Money | None = None


class Add(Slip, frozen=True, kw_only=True):
    alert_id: Name | None = None


class Correct(Slip, frozen=True, kw_only=True):
    bet_id: Name


class Skip(_Change, frozen=True):
    alert_id: Name


class Remove(_Change, frozen=True):
    bet_id: Name  # or the id of a skipped alert


class Import(_Change, frozen=True):
    bets: Annotated[list[Bet], Meta(max_length=BETS_AT_ONCE)]


Change = Add | Correct | Skip | Remove | Import


class Confirmation(Struct, frozen=True):
    bet: Bet | None = None  # the one that was added, corrected or removed
    entries: int = 1  # how many were written to the log
    others: int = 0  # how many other bets are on the same alert


def checked(kind: type[Checked], **fields: Any) -> Checked:
    """Making a struct directly would check neither types nor limits."""
    try:
        return msgspec.convert(fields, kind, strict=False)
    except msgspec.ValidationError as error:
        raise FairlineError(f"the bet is not understood: {str(error).replace('$.', '')}") from None
