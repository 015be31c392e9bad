"""Finds the event that a user means."""

from datetime import datetime

from duckdb import DuckDBPyConnection as Connection

from fairline.errors import FairlineError
from fairline.store.database import scalar

_SHOWN_MATCHES = 8
_TEAMS_GAMES = """
    WITH teams AS (
        SELECT event_id, sport, start_time, unnest([home, away]) AS team FROM events
        WHERE away IS NOT NULL  -- in a race, home is the course
    ), named AS (
        SELECT *, lower(strip_accents(team)) = lower(strip_accents($text)) AS is_exact FROM teams
        WHERE contains(' ' || lower(strip_accents(team)) || ' ', ' ' || lower(strip_accents($text)) || ' ')
        QUALIFY is_exact OR NOT bool_or(is_exact) OVER ()
    ), clock AS (
        SELECT coalesce($at::TIMESTAMPTZ, least(now(), max(ts))) AS moment FROM all_price_rows
    )
    SELECT coalesce(arg_min(event_id, start_time) FILTER (start_time > moment), arg_max(event_id, start_time))
    FROM named, clock GROUP BY lower(team), sport"""


def find_event(connection: Connection, text: str) -> str:
    """The event with this id, or else the only one with the text in its id, or at the start of a word of its teams."""
    if _is_id(connection, text):
        return text
    matches = connection.execute(
        """SELECT event_id, concat_ws(' ', event_id, home, 'v', away, start_time) AS title FROM events
           WHERE contains(lower(event_id), lower($text))
              OR contains(' ' || lower(title), ' ' || lower($text)) ORDER BY start_time DESC""",
        {"text": text},
    ).fetchall()
    if not matches:
        raise FairlineError(f'no event matches {text!r}; list them with: fairline sql "FROM events"')
    if len(matches) > 1:
        titles = "\n  ".join(title for _, title in matches[:_SHOWN_MATCHES])
        raise FairlineError(f"{len(matches)} events match {text!r}; give one id:\n  {titles}")
    return str(matches[0][0])


def find_next_event(connection: Connection, text: str, at: datetime | None) -> str:
    """As `find_event`, but one team's name means its next game after `at` or the latest price, or else its last."""
    if not _is_id(connection, text):
        games = connection.execute(_TEAMS_GAMES, {"text": text, "at": at and at.isoformat()}).fetchall()
        if len(games) == 1 and games[0][0]:
            return str(games[0][0])
    return find_event(connection, text)


def _is_id(connection: Connection, text: str) -> bool:
    return bool(scalar(connection, "SELECT EXISTS (FROM event_log WHERE event_id = ?)", text))
