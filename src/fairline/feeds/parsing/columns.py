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
# More names, and more fields, of tables that are not in the tick format.
GAME_FIELDS = {
    "event_id": "game_key",
    "home": "home_name home_team_name team_home team1 team_a player1 player_a p1",
    "away": "away_name away_team_name team_away visitor visitor_team visiting_team road_team team2 team_b "
    "player2 player_b p2",
    "start_time": "kick_off_local match_time game_datetime match_datetime tipoff",
    "start_date": "game_date match_date event_date gameday date",
    "matchup": "match game fixture event_name match_name teams event",
    "league": "",
    "winner": "winner_name",
    "loser": "loser_name",
    "favourite": "favorite fav favourite_team favorite_team fav_team team_favorite team_favorite_id favored favoured "
    "whos_favored",
    "book": "provider source",
    "market": "stat prop prop_type",
    "home_score": "fthg hg",
    "away_score": "ftag ag visitor_score",
    "home_sets": "wsets",
    "away_sets": "lsets",
    "rot": "game_number",
}
TEAM_FIELDS = {  # of a table with a row for each team
    "team": "team_name",
    "opponent": "opp",
    "venue": "vh home_away h/a is_home home/visitor side location site",
    "score": "final points pts goals runs",
}
REQUIRED = ("ts", "event_id", "book", "market", "outcome", "price")
DATE_FIELDS = {"date": "ts", "start_date": "start_time"}  # each with the time that it completes


@lru_cache(maxsize=4096)
def header_key(header: str) -> str:
    """A header without its case, padding and separators, and without a trailing "UTC"."""
    return _without_punctuation(header).removesuffix("utc")


def says_utc(header: str) -> bool:
    return _without_punctuation(header).endswith("utc")


def _without_punctuation(header: str) -> str:
    return re.sub(r"[^a-z0-9<>\u00c0-\ufefe]", "", header.lower())


def spellings(fields: Mapping[str, str]) -> list[str]:
    return [name for field, others in fields.items() for name in (field, *others.split())]


def check_fields(overrides: Mapping[str, str], known: Collection[str]) -> None:
    """Any header may be left out, as in `--column B365W=`."""
    for field, header in overrides.items():
        if header and field not in known:
            close = get_close_matches(field, known, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"The fields are {', '.join(known)}"
            raise FairlineError(f"--column names the unknown field {field!r}. {hint}")


def find_fields(headers: Sequence[str], fields: Mapping[str, str], overrides: Mapping[str, str]) -> dict[str, int]:
    """The position of each field that the headers have. `overrides` is the user's own field -> header.

    A field whose override is empty is left out.
    """
    positions: dict[str, list[int]] = {}
    for position, header in enumerate(headers):
        positions.setdefault(header_key(header), []).append(position)
    taken = {header_key(header) for field, header in overrides.items() if field in fields}
    taken |= {header_key(field) for field, header in overrides.items() if not header}
    found = {}
    for field, others in fields.items():
        if overrides.get(field) == "":
            continue
        if field in overrides and overrides[field] in headers:
            found[field] = headers.index(overrides[field])
            continue
        free = (key for key in _keys(field, others) if key not in taken)
        wanted = (header_key(overrides[field]), header_key(field)) if field in overrides else free
        matches = next((positions[key] for key in wanted if key in positions), [])
        if len(matches) > 1:
            both = " and ".join(repr(headers[position]) for position in matches[:2])
            raise FairlineError(f"both {both} could hold {field}. Rename one, or use --column {field}=HEADER")
        if matches:
            found[field] = matches[0]
    return found


@lru_cache(maxsize=1024)
def _keys(field: str, others: str) -> list[str]:
    return [header_key(name) for name in (field, *others.split())]


def require_overrides(headers: Sequence[str], found: Mapping[str, int], overrides: Mapping[str, str]) -> None:
    for field, header in overrides.items():
        if header and field not in found:
            raise FairlineError(
                f"it has no column {header!r}, which --column gives for {field}. {list_headers(headers)}"
            )


def list_headers(headers: Sequence[str]) -> str:
    return f"Its columns are {excerpt(', '.join(headers), 400)}"
