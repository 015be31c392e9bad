"""Polls The Odds API for odds, props and scores, within a monthly budget of credits."""

import asyncio
import math
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import aiohttp
import msgspec
import polars as pl
from msgspec import Meta
from yarl import URL

from fairline.config.settings import Seconds
from fairline.errors import FairlineError
from fairline.feeds.live.adapter import Feed, FeedError, Link, Parser, RefusedError
from fairline.feeds.live.decoder import combined
from fairline.feeds.live.http import NotFoundError
from fairline.feeds.live.messages import Message
from fairline.feeds.live.secrets import secret
from fairline.feeds.odds_api import budget
from fairline.feeds.odds_api.client import Client, quota_spent
from fairline.feeds.odds_api.parser import EVENT_FEED, SPORT_FEED, OddsApiParser
from fairline.feeds.odds_api.reply import Reply
from fairline.feeds.odds_api.scores import scores_in_reply
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing.json_text import Time
from fairline.feeds.rejects import Reject, reject_frame
from fairline.ticks import NAME, Batch

Key = Annotated[str, Meta(pattern=r"^[a-z0-9_]+$")]
FEATURED = {"h2h", "spreads", "totals", "outrights"}
_FIXTURES_SECONDS, _CHECK_SECONDS = 120, 10
_SCORES_COST = 2
_UNREADABLE = ("bad JSON", "truncated file")


class _Fixture(msgspec.Struct):
    id: Annotated[str, Meta(pattern=r"^[\w-]+$")]
    commence_time: Time


class ReplyParser(Parser):
    """A message's topic is the path that was asked for."""

    def __init__(self, feed: str, options: ReadOptions) -> None:
        super().__init__(feed, options)
        name = (
            feed if feed.startswith(SPORT_FEED) else f"{SPORT_FEED}/{feed}"
        )  # the engine recognises Odds API feeds by this prefix
        self._names = {SPORT_FEED: name, EVENT_FEED: f"{name}/props"}
        self.streams = set(self._names.values())
        self._odds = OddsApiParser(options.expiry, options.frozen_after, "decimal")

    def parse(self, messages: Sequence[Message]) -> Batch:
        scores = []
        for message in messages:
            if message.topic.endswith("/scores"):
                scores.append(_scores(message))
            else:
                sport = None if "/events/" in message.topic else message.topic.split("/")[1]
                self._odds.add(message.received, Reply(message.body, self.feed, 0, sport))
        odds = self._odds.take()
        names = pl.col("feed").cast(pl.String).replace(self._names).cast(NAME)
        return combined([replace(odds, ticks=odds.ticks.with_columns(received="ts", feed=names)), *scores])


def _scores(message: Message) -> Batch:
    rejects: list[Reject] = []
    results = scores_in_reply(message.body, 0, lambda line, why, detail: rejects.append(message.reject(why, detail)))
    return Batch(results=results, rejects=reject_frame(rejects))


class OddsApi(Feed, frozen=True, kw_only=True):
    sports: Annotated[tuple[Key, ...], Meta(min_length=1)]
    regions: Annotated[tuple[Key, ...], Meta(min_length=1)] = ("us",)
    bookmakers: tuple[Key, ...] = ()
    markets: Annotated[tuple[Key, ...], Meta(min_length=1)] = ("h2h", "spreads", "totals")
    props: tuple[Key, ...] = ()
    props_hours: Annotated[float, Meta(gt=0)] = 24.0
    scores: bool = True
    in_play: bool = False
    monthly_credits: Annotated[int, Meta(gt=0)] | None = None
    min_poll_seconds: Seconds = 60.0
    key_env: str = "ODDS_API_KEY"
    url: str = "https://api.the-odds-api.com/v4"
    silence_seconds: Seconds | None = 600.0

    parser = ReplyParser

    def check(self) -> None:
        secret(self.key_env)
        if not re.match(r"https://|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$)", self.url):
            raise FairlineError("url must start with https://, since the key travels in it")
        if others := sorted(set(self.markets) - FEATURED):
            raise FairlineError(f"{others[0]} is served one event at a time: move it from markets to props")
        if "upcoming" in self.sports:
            raise FairlineError("name each sport, such as basketball_nba, in place of upcoming")

    async def listen(self, link: Link) -> None:
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=30), trust_env=True) as session:
            client = Client(session, self.url, secret(self.key_env))
            while True:
                polls = [poll for sport in self.sports for poll in await self._polls(client, sport)]
                link.connected()
                refresh = time.monotonic() + min(_FIXTURES_SECONDS, (self.silence_seconds or math.inf) / 2)
                while time.monotonic() < refresh:
                    await self._send_due(client, link, polls)
                    await asyncio.sleep(min(_CHECK_SECONDS, self.min_poll_seconds))

    async def _polls(self, client: Client, sport: str) -> list[budget.Poll]:
        """The list of fixtures is free, and its reply also says how many credits are left."""
        try:
            fixtures = msgspec.json.decode(await client.get(f"sports/{sport}/events"), type=list[_Fixture])
        except NotFoundError:
            raise RefusedError(f"there is no sport {sport}. Keys look like basketball_nba or soccer_epl") from None
        regions = math.ceil(len(self.bookmakers) / 10) or len(self.regions)
        markets = ("outrights",) if sport.endswith("_winner") else self.markets
        starts = {fixture.id: fixture.commence_time.timestamp() for fixture in fixtures}
        whole = budget.Poll(
            f"sports/{sport}/odds", markets, len(markets) * regions, tuple(starts.values()), in_play=self.in_play
        )
        props = replace(whole, markets=self.props, cost=len(self.props) * regions, lead=self.props_hours * budget.HOUR)
        single_events = [replace(props, path=f"sports/{sport}/events/{id}/odds", starts=(starts[id],)) for id in starts]
        return [whole, *single_events] if self.props else [whole]

    async def _send_due(self, client: Client, link: Link, polls: list[budget.Poll]) -> None:
        """When each request was last made is kept in the notes, so that restarts spend nothing extra."""
        credits, now = self._credits(client, link), time.time()
        if credits < min(poll.cost for poll in polls):
            raise quota_spent()
        books = {"bookmakers": ",".join(self.bookmakers)} if self.bookmakers else {"regions": ",".join(self.regions)}
        common = books | {"oddsFormat": "decimal", "includeBetLimits": "true"}
        for_odds = credits * (1 - budget.SCORES_SHARE) if self.scores and credits > 50 else credits
        requests = [
            (poll.path, common | {"markets": ",".join(poll.markets)}, poll.cost, interval)
            for poll, interval in zip(polls, budget.intervals(polls, for_odds, now), strict=True)
        ]
        scored = [sport for sport in self.sports if self.scores and not sport.endswith("_winner")]
        interval = budget.scores_interval(_SCORES_COST * len(scored), credits, now)
        requests += [(f"sports/{sport}/scores", {"daysFrom": "3"}, _SCORES_COST, interval) for sport in scored]

        link.notes = {name: then for name, then in link.notes.items() if now - then < 31 * budget.DAY}
        for path, query, cost, interval in requests:
            name = str(URL(path).with_query(query))
            is_due = now - link.notes.get(name, 0) >= max(interval, self.min_poll_seconds)
            if is_due and self._credits(client, link) >= cost:
                await self._send(client, link, path, query, name)
        link.gauges["poll_seconds"] = round(min(max(min(r[3] for r in requests), self.min_poll_seconds), 1e7))
        self._credits(client, link)
        if not link.gauges.get("last_reply_unreadable"):
            link.alive()

    async def _send(self, client: Client, link: Link, path: str, query: dict[str, str], name: str) -> None:
        try:
            body = await client.get(path, **query)
        except NotFoundError:  # an event that has finished, or a sport with no scores
            body = b""
        link.notes[name] = time.time()
        await link.save_notes()
        if body:
            result = await asyncio.shield(await link.send(body, path))
            link.gauges["last_reply_unreadable"] = int(any(r.reason in _UNREADABLE for r in result.rejects))

    def _credits(self, client: Client, link: Link) -> float:
        plan = self.monthly_credits or math.inf
        credits = min(math.inf if client.remaining is None else client.remaining, plan - client.used)
        if not math.isfinite(credits):
            raise FeedError("the service did not say how many credits are left; set monthly_credits")
        link.gauges["credits_left"] = max(credits, 0)
        return credits
