"""Builds the lookup tables for the compiled code in `rows`, and converts frames to and from its records."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairline.config.books import KNOWN_BOOKS, keys_meant_by
from fairline.config.settings import Matching
from fairline.jit.codes import anchor, code_of, text_of
from fairline.jit.compiler import compiled
from fairline.jit.records import NO_NAME, NO_TIME, columns, table_of
from fairline.matching.frames import grown
from fairline.matching.listing import NOT_COMPARED, Listing
from fairline.matching.overtime import REGULATION, SPORT
from fairline.matching.rows import Columns, NameVariants, Route, find_change, pair_code, rewrite
from fairline.matching.sports import has_doubleheaders, is_within, sport_key
from fairline.matching.starts import event_start

_TRANSLATED = ("home", "away", "market", "subject", "outcome")
_SIDE = re.compile(r"(?<![^\W_])(home|away)(?![^\W_])", re.IGNORECASE)
_SCORE = re.compile(r"^(\d+)( ?[-:] ?)(\d+)$")


class Routes:
    def __init__(self, settings: Matching) -> None:
        self._keep_codes = anchor()
        self._routes, self._variants = table_of(Route, 1), table_of(NameVariants, 1)
        self._moneyline = code_of("h2h")
        self._markets = settings.regulation_markets
        known = (SPORT, [key for key, book in KNOWN_BOOKS.items() if book.overtime == "excluded"])
        self._rules = [
            (sport_key(sport), {key for source in sources for key in keys_meant_by(source)})
            for sport, sources in (known, *settings.regulation_time.items())
        ]
        for _, sources in self._rules:
            for source in sources:
                self.register_source(source, source)

    def find_change(self, rows: Columns, first: int, watched: NDArray[np.bool_]) -> tuple[int, bool]:
        row, must_rewrite = compiled(find_change)(self._routes, self._variants, rows, first, self._moneyline, watched)
        return row, must_rewrite

    def learn_variants(self, records: NDArray[Any]) -> None:
        """Call it before `rewrite`."""
        codes = np.concatenate([records[name] for name in _TRANSLATED])
        self._learn(codes[codes != NO_NAME])

    def rewrite(self, records: NDArray[Any], first: int, end: int) -> None:
        compiled(rewrite)(self._routes, self._variants, records, first, end)

    def update(self, event: list[Listing]) -> None:
        first, is_shared = event[0], len(event) > 1
        sport = sport_key(next((listing.sport for listing in event if listing.sport), None))
        rules = sum(1 << bit for bit, (wider, _) in enumerate(self._rules) if is_within(sport, wider))
        for listing in event:
            route = self._route(listing.source_id)
            feeds = listing.feeds.split()
            if not route["is_known"]:
                route["is_known"], route["latest"], route["received"] = True, NO_TIME, NO_TIME
                route["looked_at"] = NO_TIME
                route["feed"] = route["other_feed"] = code_of(feeds[0])
            route["sport"], route["rules"] = code_of(listing.sport), rules
            route["is_watched"] = has_doubleheaders(sport)
            route["awaits_moneyline"] = listing.reason == NOT_COMPARED
            if (teams := (code_of(listing.home), code_of(listing.away))) != (route["home"], route["away"]):
                route["home"], route["away"], route["spellings"] = *teams, 0
            route["start"], route["described"], route["is_shared"] = listing.start_time, listing.described_ts, is_shared
            if is_shared:
                route["event"], route["event_start"] = code_of(first.source_id), event_start(event)
                route["event_home"], route["event_away"] = code_of(first.home), code_of(first.away)
                route["is_reversed"] = listing.is_reversed
                if listing.home:
                    self._learn(np.array([route["home"], route["away"]]))

    def allow_feed(self, source_id: str, feed: str | None) -> None:
        route = self._route(source_id)
        if (code := code_of(feed)) != route["feed"]:
            route["other_feed"] = code

    def allow_spelling(self, source_id: str, home: int, away: int) -> None:
        spellings = self._route(source_id)["spellings"]
        spellings[:] = pair_code(home, away), *spellings[:-1]

    def register_source(self, name: str, kind: str) -> None:
        """A rule may name a book, a feed, or a feed's kind."""
        known_as = {name.lower(), name.lower().partition("/")[0], kind}
        self._variants = grown(self._variants, code := code_of(name))
        rules = sum(1 << bit for bit, (_, sources) in enumerate(self._rules) if known_as & sources)
        columns(self._variants)["rules"][code] = rules

    def forget(self, source_ids: Iterable[str]) -> None:
        columns(self._routes)["is_known"][[code_of(source_id) for source_id in source_ids]] = False

    def last_tick(self, source_id: str) -> tuple[int, int]:
        """The latest that has passed through: its time, and its time of receipt."""
        route = self._route(source_id)
        return (int(route["latest"]), int(route["received"])) if route["is_known"] else (NO_TIME, NO_TIME)

    def _route(self, source_id: str) -> Any:
        self._routes = grown(self._routes, code := code_of(source_id))
        return columns(self._routes)[code]

    def _learn(self, codes: NDArray[Any]) -> None:
        self._variants = grown(self._variants, int(codes.max(initial=0)))
        new = codes[~columns(self._variants)["is_known"][codes]]
        for code in np.unique(new).tolist() if len(new) else ():
            text = text_of(code) or ""
            variants = columns(self._variants)[code]
            variants["is_known"] = True
            variants["folded"], variants["mirrored"] = code_of(text.casefold()), code_of(_mirror(text))
            variants["in_regulation"] = code_of(text + REGULATION) if text in self._markets else code
            if text in self._markets:
                self._learn(np.array([variants["in_regulation"]]))


def rewritable(records: NDArray[Any]) -> dict[str, NDArray[Any]]:
    return {name: records[name].copy() for name in ("event_id", "start_time", "price", *_TRANSLATED)}


def _mirror(text: str) -> str:
    if score := _SCORE.match(text):
        return score[3] + score[2] + score[1]
    return _SIDE.sub(lambda side: "away" if side[0].lower() == "home" else "home", text)
