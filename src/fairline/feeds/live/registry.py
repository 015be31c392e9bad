"""Finds adapters by kind. Other packages add theirs to the entry point group `fairline.feeds`."""

import re
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from fairline.config.toml_file import convert
from fairline.errors import FairlineError
from fairline.feeds.live.adapter import Feed
from fairline.feeds.parsing.times import check_timezone

GROUP = "fairline.feeds"
BUILT_IN = {
    "betfair": "fairline.feeds.betfair.feed:Betfair",
    "http": "fairline.feeds.posted:Posted",
    "kalshi": "fairline.feeds.kalshi.feed:Kalshi",
    "mqtt": "fairline.feeds.live.mqtt:Mqtt",
    "odds_api": "fairline.feeds.odds_api.feed:OddsApi",
    "polymarket": "fairline.feeds.polymarket.feed:Polymarket",
    "replay": "fairline.feeds.file_feed:FileFeed",
}
DEFAULT_HTTP_FEED = "http"  # the feed that `POST /ticks` goes to, unless it names another


def adapter(kind: str) -> type[Feed]:
    points = {point.name: point for point in entry_points(group=GROUP)}
    points |= {name: EntryPoint(name, value, GROUP) for name, value in BUILT_IN.items()}
    if kind not in points:
        raise FairlineError(f"there is no kind of feed called {kind!r}. The kinds are {', '.join(sorted(points))}")
    try:
        found: type[Feed] = points[kind].load()
    except (ImportError, AttributeError) as error:
        raise FairlineError(f"the adapter for {kind} cannot be loaded: {error}") from None
    return found


def configured_feeds(tables: dict[str, dict[str, Any]]) -> dict[str, Feed]:
    """Each feed, checked. A feed's kind is its name, unless it says otherwise."""
    feeds = {}
    for name, table in ({DEFAULT_HTTP_FEED: {"kind": "http"}} | tables).items():
        try:
            feeds[name] = _configured(name, {"kind": name} | table)
        except FairlineError as error:
            raise FairlineError(f"[feeds.{name}] {error}") from None
    return feeds


def _configured(name: str, table: dict[str, Any]) -> Feed:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,50}", name):
        raise FairlineError("a feed's name is up to 50 letters, digits, hyphens and underscores")
    kind = str(table["kind"])
    feed = convert(table, adapter(kind), f"kind {kind}")
    if feed.timezone:
        check_timezone(feed.timezone, "timezone")
    feed.check()
    return feed
