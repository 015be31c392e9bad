"""Which header holds which field."""

import re
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache

from fairline.errors import FairlineError
from fairline.feeds.rejects import excerpt

# Each field's other names, best first. A poll's time beats `last_update`, as it keeps the poll in one step.
TICK_FIELDS = {
    "ts": "timestamp snapshot_time snapshot_ts snapshot snapshot_at fetched_at captured_at collected_at "
    "scraped_at recorded_at datetime market_last_update last_update last_updated updated_at time",
    "event_id": "game_id match_id fixture_id race_id event",
    "sport": "sport_key",
    "home": "home_team",
    "away": "away_team",
    "start_time": "commence_time start kickoff kickoff_time event_time game_time event_start_time event_start "
    "game_start_time game_start match_start_time match_start scheduled_start start_ts starts_at starts",
    "book": "bookmaker_key book_key bookmaker sportsbook bookie",
    "market": "market_key market_type market_name",
    "period": "period_number period_name game_period segment",
    "subject": "outcome_description player player_name description",
    "line": "point outcome_point points handicap",
    "outcome": "outcome_name selection selection_name runner runner_name label name",
    "side": "back_lay",
    "price": "odds outcome_price decimal_odds odds_decimal american_odds odds_american",
    "limit": "bet_limit max_stake",
}
REQUIRED = ("ts", "event_id", "book", "market", "outcome", "price")
DATE_FIELDS = {"date": "ts", "start_date": "start_time"}  # each with the time that it completes


def header_key(header: str) -> str:
    """A header without its case, padding and separators, and without a trailing "UTC"."""
    return _without_punctuation(header).removesuffix("utc")


def says_utc(header: str) -> bool:
    return _without_punctuation(header).endswith("utc")


@lru_cache(maxsize=4096)
def _without_punctuation(header: str) -> str:
    return re.sub(r"[^a-z0-9<>\u00c0-\ufefe]", "", header.lower())


def spellings(fields: Mapping[str, str]) -> list[str]:
    return [name for field, others in fields.items() for name in (field, *others.split())]


def check_fields(overrides: Mapping[str, str], known: Collection[str]) -> None:
    for field in overrides:
        if field not in known:
            close = get_close_matches(field, known, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"The fields are {', '.join(known)}"
            raise FairlineError(f"--column names the unknown field {field!r}. {hint}")


def find_fields(headers: Sequence[str], fields: Mapping[str, str], overrides: Mapping[str, str]) -> dict[str, int]:
    """The position of each field that the headers have. `overrides` is the user's own field -> header."""
    positions: dict[str, list[int]] = {}
    for position, header in enumerate(headers):
        positions.setdefault(header_key(header), []).append(position)
    taken = {header_key(header) for field, header in overrides.items() if field in fields}
    found = {}
    for field, others in fields.items():
        if field in overrides and overrides[field] in headers:
            found[field] = headers.index(overrides[field])
            continue
        free = (key for key in map(header_key, (field, *others.split())) if key not in taken)
        wanted = (header_key(overrides[field]), header_key(field)) if field in overrides else free
        matches = next((positions[key] for key in wanted if key in positions), [])
        if len(matches) > 1:
            both = " and ".join(repr(headers[position]) for position in matches[:2])
            raise FairlineError(f"both {both} could hold {field}. Rename one, or use --column {field}=HEADER")
        if matches:
            found[field] = matches[0]
    return found


def find_tick_fields(headers: Sequence[str], overrides: Mapping[str, str]) -> dict[str, int]:
    """As `find_fields`, but refuses headers that lack a required or chosen field."""
    found = find_fields(headers, TICK_FIELDS, overrides)
    require_overrides(headers, found, {field: header for field, header in overrides.items() if field in TICK_FIELDS})
    if missing := [field for field in REQUIRED if field not in found]:
        raise FairlineError(
            f"it has no column for {', '.join(missing)}. {list_headers(headers)}. "
            f"If it holds ticks, name each with --column, as in --column {missing[0]}=HEADER"
        )
    return found


def require_overrides(headers: Sequence[str], found: Mapping[str, int], overrides: Mapping[str, str]) -> None:
    for field, header in overrides.items():
        if field not in found:
            raise FairlineError(
                f"it has no column {header!r}, which --column gives for {field}. {list_headers(headers)}"
            )


def list_headers(headers: Sequence[str]) -> str:
    return f"Its columns are {excerpt(', '.join(headers), 400)}"
