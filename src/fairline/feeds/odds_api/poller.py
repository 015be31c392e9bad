"""One connection's requests to The Odds API: which are due, and what to do when one fails."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Annotated

import msgspec
from msgspec import Meta
from yarl import URL

from fairline.feeds.live.adapter import FeedError, Link, RefusedError
from fairline.feeds.live.http import NotFoundError
from fairline.feeds.odds_api import budget
from fairline.feeds.odds_api.client import BadMarketError, BadRequestError, Client, quota_spent
from fairline.feeds.odds_api.links import links_in
from fairline.feeds.odds_api.live_parser import REFUSED
from fairline.feeds.odds_api.odds_format import AMERICAN, DECIMAL, format_for
from fairline.feeds.odds_api.setbacks import Setbacks
from fairline.feeds.odds_api.settings import OddsApiSettings
from fairline.feeds.parsing.json_text import JSON_ERRORS, Time
from fairline.ticks import SlipLink

_FIXTURES_SECONDS, _CHECK_SECONDS = 120, 10
_SCORES_COST = 2
_UNREADABLE = ("bad JSON", "truncated file")


class _Fixture(msgspec.Struct):
    id: Annotated[str, Meta(pattern=r"^[\w-]+$")]
    commence_time: Time
    has_outrights: bool | None = None


class Poller:
    """The notes say when each request was last made, and each market refused, so restarts spend nothing extra."""

    def __init__(self, settings: OddsApiSettings, client: Client, link: Link) -> None:
        self._settings, self._client, self._link = settings, client, link
        self._fixtures: dict[str, list[_Fixture]] = {}  # by sport
        self._fixtures_due: dict[str, float] = {}
        self._setbacks = Setbacks()
        self._links: dict[str, set[SlipLink]] = {}  # of each request's last reply
        self._format = format_for(settings.regions, settings.bookmakers)
        self._regions = math.ceil(len(settings.bookmakers) / 10) or len(settings.regions)

    async def run(self) -> None:
        while True:
            for sport in self._settings.sports:
                await self._refresh_fixtures(sport)
            unlisted = [f"sports/{sport}/events" for sport in self._settings.sports if sport not in self._fixtures]
            self._setbacks.raise_if_all_fail(f"sports/{sport}/events" for sport in self._settings.sports)
            self._link.connected()
            wanted = await self._send_due([poll for sport in self._fixtures for poll in self._polls(sport)])
            self._setbacks.raise_if_all_fail([*wanted, *unlisted])
            self._link.gauges["failing_requests"] = len(self._setbacks)
            if not self._link.gauges.get("last_reply_unreadable"):
                self._link.alive()
            await asyncio.sleep(min(_CHECK_SECONDS, self._settings.min_poll_seconds, self._setbacks.seconds_to_retry()))

    async def _refresh_fixtures(self, sport: str) -> None:
        """The list of fixtures is free, and its reply also says how many credits are left."""
        path, now = f"sports/{sport}/events", time.monotonic()
        if now < self._fixtures_due.get(sport, now) or not self._setbacks.allows(path):
            return
        async with self._failing_alone(path):
            try:
                self._fixtures[sport] = msgspec.json.decode(await self._client.get(path), type=list[_Fixture])
            except NotFoundError:
                raise BadRequestError(f"there is no sport {sport}. Keys look like basketball_nba") from None
            except JSON_ERRORS as error:
                raise FeedError(f"the reply to {path} cannot be read: {error}") from None
            self._fixtures_due[sport] = now + min(_FIXTURES_SECONDS, (self._settings.silence_seconds or math.inf) / 2)

    def _is_futures(self, sport: str) -> bool:
        return sport.endswith("_winner") or any(fixture.has_outrights for fixture in self._fixtures[sport])

    def _polls(self, sport: str) -> list[budget.Poll]:
        settings, is_futures = self._settings, self._is_futures(sport)
        starts = {fixture.id: fixture.commence_time.timestamp() for fixture in self._fixtures[sport]}
        markets = ("outrights",) if is_futures else settings.markets
        polls = [budget.Poll(f"sports/{sport}/odds", markets, 0, tuple(starts.values()), in_play=settings.in_play)]
        if settings.props and not is_futures:
            props = replace(polls[0], markets=settings.props, lead=settings.props_hours * budget.HOUR)
            polls += [replace(props, path=f"sports/{sport}/events/{id}/odds", starts=(starts[id],)) for id in starts]
        return [self._without_refused(poll) for poll in polls]

    def _without_refused(self, poll: budget.Poll) -> budget.Poll:
        notes, since = self._link.notes, time.time() - budget.DAY
        markets = tuple(key for key in poll.markets if notes.get(_refusal(poll, key), 0) < since) or poll.markets
        return replace(poll, markets=markets, cost=len(markets) * self._regions)

    async def _send_due(self, polls: list[budget.Poll]) -> list[str]:
        """Returns the paths that the feed's prices now depend on."""
        settings, link, credits, now = self._settings, self._link, self._credits(), time.time()
        if credits < min(poll.cost for poll in polls):
            raise quota_spent()
        link.notes = {name: then for name, then in link.notes.items() if now - then < 31 * budget.DAY}
        scored = [sport for sport in self._fixtures if settings.scores and not self._is_futures(sport)]
        scores_interval = budget.scores_interval(_SCORES_COST * len(scored), credits, now)
        for_odds = credits * (1 - budget.SCORES_SHARE) if settings.scores and credits > 50 else credits
        intervals = budget.intervals(polls, for_odds, now)
        scores = [budget.Poll(f"sports/{sport}/scores", (), _SCORES_COST, ()) for sport in scored]
        schedule = [*zip(polls, intervals, strict=True), *((poll, scores_interval) for poll in scores)]
        for poll, interval in schedule:
            is_due = now - link.notes.get(self._name(poll), 0) >= max(interval, settings.min_poll_seconds)
            if is_due and self._setbacks.allows(poll.path) and self._credits() >= poll.cost:
                async with self._failing_alone(poll.path):
                    await self._send(self._without_refused(poll) if poll.markets else poll)
        soonest = min(interval for _, interval in schedule)
        link.gauges["poll_seconds"] = round(min(max(soonest, settings.min_poll_seconds), 1e7))
        self._credits()
        timed = zip(polls, intervals, strict=True)
        wanted = [poll.path for poll, interval in timed if math.isinf(poll.lead) or math.isfinite(interval)]
        for path in [path for path in self._setbacks if "/events/" in path and path not in wanted]:
            del self._setbacks[path]
        self._links = {path: self._links[path] for path in wanted if path in self._links}
        return wanted

    async def _send(self, poll: budget.Poll) -> None:
        try:
            body = await self._client.get(poll.path, **self._query(poll))
        except NotFoundError:  # an event that has finished, or a sport with no scores
            body = b""
        except BadMarketError as error:
            return await self._send(await self._drop_bad_markets(poll, error))
        self._link.notes[self._name(poll)] = time.time()
        await self._link.save_notes()
        if poll.markets and self._settings.links:
            await self._save_links(poll.path, body)
        if body:
            topic = f"{poll.path}?{self._format}" if poll.markets else poll.path
            result = await asyncio.shield(await self._link.send(body, topic))
            self._link.gauges["last_reply_unreadable"] = int(any(r.reason in _UNREADABLE for r in result.rejects))

    async def _save_links(self, path: str, reply: bytes) -> None:
        state = self._settings.state
        links = await asyncio.to_thread(links_in, reply, state and state.lower())
        if new := links - self._links.get(path, set()):
            await self._link.save_links(new)
        self._links[path] = links

    async def _drop_bad_markets(self, poll: budget.Poll, error: BadMarketError) -> budget.Poll:
        """One bad market spoils the whole request, so each is tried alone."""
        refusals = {}
        for market in poll.markets if poll.markets[1:] and self._credits() >= 2 * poll.cost else ():
            try:
                await self._client.get(poll.path, **self._query(replace(poll, markets=(market,))))
            except BadMarketError as refusal:
                refusals[market] = refusal
        if len(refusals) in (0, len(poll.markets)):
            raise error
        for market, why in refusals.items():
            self._link.notes[_refusal(poll, market)] = time.time()
            await self._reject(poll.path, f"{market} is left out for a day: {why}")
        return self._without_refused(poll)

    @asynccontextmanager
    async def _failing_alone(self, path: str) -> AsyncIterator[None]:
        try:
            yield
        except RefusedError:  # the key or its credits
            raise
        except FeedError as error:
            self._setbacks.add(path, error)
            if isinstance(error, BadRequestError):
                await self._reject(path, str(error))
        else:
            self._setbacks.pop(path, None)

    async def _reject(self, path: str, why: str) -> None:
        await self._link.send(why.encode(), f"{path}?{REFUSED}")

    def _query(self, poll: budget.Poll) -> dict[str, str]:
        if not poll.markets:
            return {"daysFrom": "3"}
        bookmakers, regions = ",".join(self._settings.bookmakers), ",".join(self._settings.regions)
        return ({"bookmakers": bookmakers} if bookmakers else {"regions": regions}) | {
            "oddsFormat": DECIMAL if self._format == DECIMAL else AMERICAN,
            "includeBetLimits": "true",
            "includeLinks": str(self._settings.links).lower(),
            "markets": ",".join(poll.markets),
        }

    def _name(self, poll: budget.Poll) -> str:
        return str(URL(poll.path).with_query(self._query(poll)))

    def _credits(self) -> float:
        plan, remaining = self._settings.monthly_credits or math.inf, self._client.remaining
        credits = min(math.inf if remaining is None else remaining, plan - self._client.used)
        if not math.isfinite(credits):
            raise FeedError("the service did not say how many credits are left; set monthly_credits")
        self._link.gauges["credits_left"] = max(credits, 0)
        return credits


def _refusal(poll: budget.Poll, market: str) -> str:
    """The name of the note that a market was refused. A sport's events share it."""
    return f"{REFUSED} {poll.path.partition('/events/')[0]} {market}"
