"""The Betfair Exchange Stream as a live feed."""

import asyncio
import ssl
from collections.abc import Sequence
from typing import Annotated, Any
from weakref import WeakKeyDictionary

import msgspec
from msgspec import Meta

from fairline.config.settings import Seconds
from fairline.errors import FairlineError
from fairline.feeds.betfair.labels import SPORTS
from fairline.feeds.betfair.messages import CatalogueEntry
from fairline.feeds.betfair.parser import StreamParser
from fairline.feeds.betfair.rows import Rows
from fairline.feeds.betfair.session import Session
from fairline.feeds.betfair.subscription import GAP, NAMES, Subscription
from fairline.feeds.live.adapter import Feed, Link, Parser
from fairline.feeds.live.messages import Message
from fairline.feeds.live.secrets import secret
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing.json_text import JSON_ERRORS, json_fault
from fairline.jit.codes import microseconds
from fairline.ticks import Batch

Https = Annotated[str, Meta(pattern=r"^https://[^/@\s]+(/\S*)?$")]
_EVENT_TYPES = {sport: id for id, sport in SPORTS.items()}
_sessions: WeakKeyDictionary[Link, Session] = WeakKeyDictionary()  # not in the link's notes, which go to disk


class MessageParser(Parser):
    def __init__(self, feed: str, options: ReadOptions) -> None:
        super().__init__(feed, options)
        self._rows = Rows(feed, is_live=True)
        self._stream = StreamParser(self._rows, options.expiry, is_live=True)

    def parse(self, messages: Sequence[Message]) -> Batch:
        for message in messages:
            now = microseconds(message.received)
            if message.topic == GAP:
                self._stream.interrupt(now)
            elif message.topic == NAMES:
                try:
                    self._stream.add_names(msgspec.json.decode(message.body, type=list[CatalogueEntry]))
                except JSON_ERRORS as error:
                    self._rows.reject(now, *json_fault(error, message.body))
            else:
                self._stream.add([message.body], now)
        return self._rows.take()


class Betfair(Feed, frozen=True, kw_only=True):
    sports: tuple[str, ...] = ()
    market_types: tuple[str, ...] = ()
    countries: tuple[str, ...] = ()
    venues: tuple[str, ...] = ()
    event_ids: tuple[str, ...] = ()
    market_ids: tuple[str, ...] = ()
    virtual_prices: bool = True
    conflate_ms: Annotated[int, Meta(ge=0, le=120_000)] = 0
    heartbeat_ms: Annotated[int, Meta(ge=500, le=5000)] = 5000
    keep_alive_seconds: Seconds = 600.0  # half of the shortest session, which is Italy's
    app_key_env: str = "BETFAIR_APP_KEY"
    username_env: str = "BETFAIR_USERNAME"
    password_env: str = "BETFAIR_PASSWORD"
    cert_file: str | None = None
    key_file: str | None = None
    ca_file: str | None = None
    host: str = "stream-api.betfair.com"
    port: Annotated[int, Meta(ge=1, le=65535)] = 443
    identity_url: Https = "https://identitysso.betfair.com/api"
    cert_identity_url: Https = "https://identitysso-cert.betfair.com/api"
    api_url: Https = "https://api.betfair.com/exchange/betting/json-rpc/v1"

    parser = MessageParser

    def check(self) -> None:
        self._new_session()
        if not (self.sports or self.event_ids or self.market_ids):
            raise FairlineError("choose markets with sports, event_ids or market_ids")
        for sport in self.sports:
            if sport not in _EVENT_TYPES and not sport.isdigit():
                known = ", ".join(sorted(_EVENT_TYPES))
                raise FairlineError(f"there is no sport {sport!r}. Give Betfair's event type id, or one of {known}")

    async def listen(self, link: Link) -> None:
        session = _sessions[link] = _sessions.get(link) or self._new_session()
        await link.lose()  # prices from before a restart
        keeping_alive = asyncio.create_task(session.keep_alive(self.keep_alive_seconds))
        try:
            await Subscription(link, session, self.host, self.port, self._request()).run()
        except Exception:
            await link.lose()
            raise
        finally:
            keeping_alive.cancel()

    def _new_session(self) -> Session:
        try:
            tls = ssl.create_default_context(cafile=self.ca_file and self.path(self.ca_file))
            if self.cert_file:
                tls.load_cert_chain(self.path(self.cert_file), self.key_file and self.path(self.key_file), "")
        except OSError as error:
            raise FairlineError(f"cert_file, key_file or ca_file cannot be loaded: {error}") from None
        identity, cert_identity = self.identity_url.rstrip("/"), self.cert_identity_url.rstrip("/")
        return Session(
            app_key=secret(self.app_key_env),
            credentials={"username": secret(self.username_env), "password": secret(self.password_env)},
            tls=tls,
            login_url=f"{cert_identity}/certlogin" if self.cert_file else f"{identity}/login",
            keep_alive_url=f"{identity}/keepAlive",
            api_url=self.api_url,
        )

    def _request(self) -> dict[str, Any]:
        wanted = {
            "eventTypeIds": [_EVENT_TYPES.get(sport, sport) for sport in self.sports],
            "marketTypes": self.market_types,
            "countryCodes": self.countries,
            "venues": self.venues,
            "eventIds": self.event_ids,
            "marketIds": self.market_ids,
        }
        offers = "EX_BEST_OFFERS_DISP" if self.virtual_prices else "EX_BEST_OFFERS"
        return {
            "marketFilter": {name: values for name, values in wanted.items() if values},
            "marketDataFilter": {"fields": ["EX_MARKET_DEF", offers], "ladderLevels": 1},
            "segmentationEnabled": True,
            "heartbeatMs": self.heartbeat_ms,
            "conflateMs": self.conflate_ms,
        }
