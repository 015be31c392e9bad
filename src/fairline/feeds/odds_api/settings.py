"""The settings of a feed from The Odds API."""

import re
from typing import Annotated

from msgspec import Meta

from fairline.config.settings import Seconds
from fairline.errors import FairlineError
from fairline.feeds.live.adapter import Feed
from fairline.feeds.live.secrets import secret

Key = Annotated[str, Meta(pattern=r"^[a-z0-9_]+$")]
FEATURED = {"h2h", "spreads", "totals", "outrights"}


class OddsApiSettings(Feed, frozen=True, kw_only=True):
    sports: Annotated[tuple[Key, ...], Meta(min_length=1)]
    regions: Annotated[tuple[Key, ...], Meta(min_length=1)] = ("us",)
    bookmakers: tuple[Key, ...] = ()
    markets: Annotated[tuple[Key, ...], Meta(min_length=1)] = ("h2h", "spreads", "totals")
    props: tuple[Key, ...] = ()
    props_hours: Annotated[float, Meta(gt=0)] = 24.0
    scores: bool = True
    links: bool = True
    state: Annotated[str, Meta(pattern=r"^[A-Za-z]{2}$")] | None = None
    in_play: bool = False
    monthly_credits: Annotated[int, Meta(gt=0)] | None = None
    min_poll_seconds: Seconds = 60.0
    key_env: str = "ODDS_API_KEY"
    url: str = "https://api.the-odds-api.com/v4"
    silence_seconds: Seconds | None = 600.0

    def check(self) -> None:
        secret(self.key_env)
        if not re.match(r"https://|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$)", self.url):
            raise FairlineError("url must start with https://, since the key travels in it")
        if others := sorted(set(self.markets) - FEATURED):
            raise FairlineError(f"{others[0]} is served one event at a time: move it from markets to props")
        if "upcoming" in self.sports:
            raise FairlineError("name each sport, such as basketball_nba, in place of upcoming")
