"""The user's settings. `config/fairline.toml` describes each one."""

import math
import os
import re
from datetime import time
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from msgspec import Meta, Struct, field

from fairline.config.books import keys_meant_by, keys_with_terms, known_book, misspelt_key
from fairline.config.defaults import DEFAULT_DB
from fairline.config.toml_file import BACKSLASH_ADVICE, convert, read_toml
from fairline.errors import FairlineError
from fairline.maths.devig import Method

Share = Annotated[float, Meta(ge=0, le=1)]
Price = Annotated[float, Meta(ge=1)]
Seconds = Annotated[float, Meta(gt=0, le=366 * 86400)]
PriceFormat = Literal["both", "decimal", "american", "fractional"]

_NEVER = "00:00-00:00"
DECISIVE_SECTIONS = ("alerts", "staking", "books", "prices", "matching")  # with the model, they decide the result


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Alerts(Section, frozen=True):
    min_edge: Share = 0.02
    max_edge: Annotated[float, Meta(gt=0)] = 0.20
    min_price: Price = 1.05
    max_price: Price = 6.0
    max_days: Annotated[float, Meta(gt=0, le=10_000)] = 7.0
    min_sources: Annotated[int, Meta(ge=1, le=500)] = 2
    better_by: Share = 0.03
    in_play: bool = False

    def __post_init__(self) -> None:
        if self.min_edge >= self.max_edge:
            raise ValueError(f"min_edge must be under max_edge, {self.max_edge} (2% is written 0.02)")
        if self.min_price >= self.max_price:
            raise ValueError("min_price must be under max_price")


class Staking(Section, frozen=True):
    bankroll: Annotated[float, Meta(gt=0, le=1e15)] = 1000.0
    kelly_fraction: Share = 0.25
    max_stake: Share = 0.02
    max_event_stake: Share = 0.05
    max_open_stake: Share = 0.25
    holds_advised: bool = True
    follows_profit: bool = False
    pound_rate: Annotated[float, Meta(gt=0, le=1e6)] = 1.0


class Books(Section, frozen=True):
    bet_at: tuple[str, ...] = ()  # empty means every book
    inform_only: tuple[str, ...] = ()
    commission: dict[str, Annotated[float, Meta(ge=0, lt=1)]] = field(default_factory=dict)
    fee_rate: dict[str, Annotated[float, Meta(ge=0, le=0.5)]] = field(default_factory=dict)
    limit: dict[str, Annotated[float, Meta(gt=0)]] = field(default_factory=dict)
    own_keys: tuple[str, ...] = ()  # real keys that would otherwise be refused as typos of known books

    def written(self) -> tuple[str, ...]:
        return *self.bet_at, *self.inform_only, *self.commission, *self.fee_rate, *self.limit

    def named(self) -> set[str]:
        return _keys(self.written()) | keys_with_terms()

    def can_bet_at(self, book: str) -> bool:
        return book not in _keys(self.inform_only) and (not self.bet_at or book in _keys(self.bet_at))

    def commission_at(self, book: str) -> float:
        return _rate(self.commission, book, known_book(book).commission)

    def limit_at(self, book: str) -> float:
        return _rate(self.limit, book, math.inf)

    def fee_rate_at(self, book: str) -> float:
        return _rate(self.fee_rate, book, known_book(book).fee_rate)


class Prices(Section, frozen=True):
    devig: Method = "power"
    expiry_seconds: Seconds = 3600.0
    stale_seconds: Seconds = 900.0
    frozen_seconds: Seconds = 300.0


class Http(Section, frozen=True):
    host: Annotated[str, Meta(min_length=1)] = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8473
    allowed_hosts: tuple[str, ...] = ()


class Recording(Section, frozen=True):
    enabled: bool = True
    folder: str | None = None  # by default, beside the database
    rotate_minutes: Annotated[float, Meta(gt=0, le=1e6)] = 60.0
    rotate_mb: Annotated[float, Meta(gt=0)] = 256.0
    keep_days: Annotated[float, Meta(gt=0)] = 30.0
    keep_mb: Annotated[float, Meta(gt=0)] = 10_000.0


class Matching(Section, frozen=True):
    automatic: bool = True
    start_minutes: Annotated[float, Meta(ge=0, le=720)] = 90.0
    aliases: dict[str, dict[str, tuple[str, ...]]] = field(default_factory=dict)  # by sport, then by usual name
    # By sport, more feeds and books whose `regulation_markets` leave out overtime:
    regulation_time: Annotated[dict[str, tuple[str, ...]], Meta(max_length=30)] = field(default_factory=dict)
    regulation_markets: tuple[str, ...] = (
        "spreads",
        "totals",
        "team_totals",
        "alternate_spreads",
        "alternate_totals",
        "alternate_team_totals",
    )


class Notify(Section, frozen=True):
    """The targets are secrets, so they come from the environment instead."""

    max_age_seconds: Annotated[float, Meta(gt=0, le=86400)] = 300.0  # an older alert is not sent
    per_minute: Annotated[int, Meta(ge=1, le=60_000)] = 20  # messages to each target
    min_edge: Annotated[float, Meta(ge=0, le=1)] = 0.0  # to hear of fewer alerts than are stored
    feeds: bool = True  # say when a feed dies and when it recovers
    feed_grace_seconds: Annotated[float, Meta(ge=0, le=86400)] = 10.0  # a shorter outage is not reported
    timezone: str = "UTC"
    price_format: PriceFormat = "both"
    game_name: Literal["home v away", "away at home"] = "home v away"
    follow_up: bool = False  # say when a price that was sent has gone
    # Empty means all:
    sports: tuple[str, ...] = ()
    markets: tuple[str, ...] = ()
    books: tuple[str, ...] = ()
    quiet_hours: str | None = None

    def __post_init__(self) -> None:
        try:
            ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{self.timezone!r} is not a time zone such as UTC or Europe/London") from None
        self.quiet_span()

    def quiet_span(self) -> tuple[time, time]:
        """When the quiet hours begin and end. With none, the two are the same."""
        try:
            first, last = (
                time.fromisoformat(each.strip().zfill(5)) for each in (self.quiet_hours or _NEVER).split("-")
            )
        except ValueError:
            raise ValueError(f'quiet_hours must be written as "23:00-07:00", not {self.quiet_hours!r}') from None
        return first.replace(tzinfo=None), last.replace(tzinfo=None)


class Settings(Section, frozen=True):
    db: str = DEFAULT_DB
    model: str | None = None
    alerts: Alerts = Alerts()
    staking: Staking = Staking()
    books: Books = field(default_factory=Books)
    prices: Prices = Prices()
    matching: Matching = field(default_factory=Matching)
    # The daemon's, which `config/daemon.toml` describes:
    min_free_mb: Annotated[float, Meta(ge=0)] = 200.0
    http: Http = Http()
    recording: Recording = Recording()
    notify: Notify = Notify()
    feeds: dict[str, dict[str, Any]] = field(default_factory=dict)  # each adapter checks its own table


def load_settings(config: str | Path | None = None, **overrides: Any) -> Settings:
    """The file's settings, with overrides such as `alerts={"min_edge": 0.03}`. An override of None is ignored."""
    values: dict[str, Any] = {}
    if config:
        values = read_toml(Path(config))
        convert(values, Settings, config)
        _resolve_paths(values, Path(config).parent)
    for key, value in overrides.items():
        if isinstance(value, dict):
            values[key] = values.get(key, {}) | {k: v for k, v in value.items() if v is not None}
        elif value is not None:
            values[key] = str(value) if isinstance(value, Path) else value
    settings = convert(values, Settings, "options")
    _check_book_names(settings, config or "options")
    return settings


def _check_book_names(settings: Settings, origin: object) -> None:
    """A misspelt book would never alert. Settings stored with a run are not checked, so that they always load."""
    own = _keys((*settings.books.own_keys, *settings.feeds))
    for name in chain(settings.books.written(), settings.notify.books, *settings.matching.regulation_time.values()):
        if own.isdisjoint(keys_meant_by(name)) and (key := misspelt_key(name)):
            raise FairlineError(
                f"{origin}: unknown book {name!r}; did you mean `{key}`? "
                "If your feed does spell a book so, list it in `own_keys` under [books]"
            )


def _resolve_paths(values: dict[str, Any], folder: Path) -> None:
    """A path in a config file starts from the file's folder."""
    feeds = values.get("feeds", {}).values()
    for feed in feeds:
        feed.setdefault("folder", ".")
    for table in (values, values.get("recording", {}), *feeds):
        for key in ({"db", "model"} if table is values else {"folder"}) & table.keys():
            if re.search(r"[\0-\x1f]", name := str(table[key])):
                raise FairlineError(f"the {key} {name!r} has a control character. {BACKSLASH_ADVICE}")
            table[key] = str(resolve_path(name, folder))


def resolve_path(name: str, folder: str | Path) -> Path:
    return Path(folder, os.path.expanduser(name))  # noqa: PTH111, as pathlib's raises for an unknown user


def _rate(given: dict[str, float], book: str, usual: float) -> float:
    """A rate under the book's own key overrides one under a shared name such as `betfair`."""
    rates = {name.strip().lower(): rate for name, rate in given.items() if book in keys_meant_by(name)}
    return rates.get(book, next(iter(rates.values()), usual))


def _keys(books: tuple[str, ...]) -> set[str]:
    return {key for book in books for key in keys_meant_by(book)}
