"""The links to bet slips in a reply. They take no part in pricing, so they are read apart from the prices."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote

import msgspec
from msgspec import Struct

from fairline.feeds.parsing import names
from fairline.feeds.parsing.json_text import JSON_ERRORS
from fairline.ticks import SlipLink

_LONGEST_URL = 1000
_WEB_ADDRESS = re.compile(r"https?://[a-z0-9.-]+(:\d+)?([/?#][^\s{}]*)?", re.IGNORECASE | re.ASCII)


class _Outcome(Struct, gc=False):
    name: str
    point: float | None = None
    description: str | None = None
    link: str | None = None


class _Market(Struct, gc=False):
    key: str
    outcomes: list[_Outcome]
    link: str | None = None


class _Bookmaker(Struct, gc=False):
    key: str
    markets: list[_Market]
    link: str | None = None


class _Event(Struct, gc=False):
    id: str
    bookmakers: list[_Bookmaker]
    home_team: str | None = None
    away_team: str | None = None


def links_in(reply: bytes, state: str | None) -> set[SlipLink]:
    """A malformed reply has none; the parser of prices reports it."""
    with suppress(*JSON_ERRORS, ValueError):
        body = msgspec.json.decode(reply, type=list[_Event] | _Event, strict=False)
        return {link for event in (body if isinstance(body, list) else [body]) for link in _links(event, state)}
    return set()


def _links(event: _Event, state: str | None) -> Iterator[SlipLink]:
    sides = {event.home_team: "home", event.away_team: "away"}
    for book in event.bookmakers:
        if url := _safe(book.link, state):
            yield SlipLink(event.id, book.key, None, None, None, None, url)
        for market in book.markets:
            for bet in market.outcomes:
                if url := _safe(bet.link, state) or _safe(market.link, state):
                    outcome = sides.get(bet.name) or names.outcome(bet.name)
                    yield SlipLink(event.id, book.key, market.key, bet.description, bet.point, outcome, url)


def _safe(link: str | None, state: str | None) -> str | None:
    """An http or https address with no blank left to fill, and nothing that a chat service would take for markup."""
    link = link and link.replace("{state}", state or "{state}")
    if not link or len(link) > _LONGEST_URL or not _WEB_ADDRESS.fullmatch(link):
        return None
    return quote(link, safe="%/:?&=#+,;")
