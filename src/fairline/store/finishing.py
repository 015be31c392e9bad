"""Finishes events: once one starts or retires, its closes, book lines, steam and margins are written down.

Those rows are deleted again if the event reopens, because its start moved or it had more pre-match prices.
"""

from datetime import datetime, timedelta
from typing import cast

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.store.closes import book_worths, closes_of
from fairline.store.database import as_table, fetch, transaction
from fairline.store.ledger import price_closes
from fairline.store.runs import latest_run
from fairline.store.scripts import script

PRICES_AT_ONCE = 600_000  # few enough to sort within the store's memory
_LAST_POLL = timedelta(minutes=10)  # an input that ends this soon before a start has that event's close
_ROWS_BY_SELECTION = (
    "finished_closes",
    "finished_book_lines",
    "finished_steam_moves",
    "finished_margins",
    "non_runners",
)

# A stray date must not make every other event start. So a time counts only if the event's own start bears it out or,
# where it has none, another event does; and one or two events that lie weeks beyond all the rest do not count.
_TIME_REACHED = """
    WITH believable AS (
        SELECT last_seen FROM event_progress JOIN events USING (event_id)
        QUALIFY coalesce(last_seen <= start_time + INTERVAL 1 DAY,
                         row_number() OVER (PARTITION BY start_time IS NULL ORDER BY last_seen DESC) > 1)
    ), latest AS (
        FROM believable ORDER BY last_seen DESC LIMIT 3
    )
    SELECT max(last_seen) FROM latest WHERE last_seen <= (SELECT min(last_seen) FROM latest) + INTERVAL 14 DAY"""
# A price is still good at the moment of its expiry, but not at the start.
_CONFIRM_LAPSES = """
    UPDATE alert_end_log SET is_confirmed = true
    FROM selections s JOIN events e USING (event_id)
    WHERE lapsed AND NOT is_confirmed AND alert_end_log.selection_id = s.selection_id
      AND closed_ts + to_microseconds((closed_ts IS DISTINCT FROM start_time)::INT) <= $1::TIMESTAMPTZ"""
_OUTDATED = """
    WITH states AS (
        SELECT p.*, e.start_time, f AS finished,
               (e.start_time, p.last_prematch) IS NOT DISTINCT FROM (f.start_time, f.last_prematch) AS is_unchanged,
               coalesce(e.start_time <= greatest(p.last_seen + $grace, $now::TIMESTAMPTZ), false)
                   OR home_score IS NOT NULL OR coalesce(f.has_started AND is_unchanged, false) AS has_started_now,
               $ended OR p.last_seen + if(has_started_now, INTERVAL 2 HOUR, INTERVAL 7 DAY) < $now::TIMESTAMPTZ
                   AS has_retired
        FROM event_progress p JOIN events e USING (event_id) LEFT JOIN finished_events f USING (event_id)
    )
    SELECT event_id, start_time, last_prematch, last_step, has_started_now AS has_started, prices,
           has_started_now AND coalesce(start_time - last_prematch <= INTERVAL 3 HOUR, true) AS has_close,
           has_started_now OR has_retired AS is_due, finished.last_step IS NOT NULL AS was_finished
    FROM states
    WHERE if(was_finished,
             NOT is_unchanged OR last_prematch_step > finished.last_step
                 OR (has_started_now AND NOT finished.has_started)
                 OR (has_retired AND last_step > finished.last_step),
             is_due)
    ORDER BY last_step"""


def finish_events(connection: Connection, now: datetime | None, *, input_has_ended: bool) -> None:
    """`now` is a daemon's clock. When an input ends every event retires, and the time is the one that it reached."""
    with transaction(connection):
        connection.execute(script("progress"))
        grace = timedelta() if now else _LAST_POLL
        if input_has_ended:
            reached = cast(datetime | None, fetch(connection, _TIME_REACHED).item())
            connection.execute(_CONFIRM_LAPSES, [reached])
            now = max(filter(None, (now, reached and reached + grace)), default=None)
        outdated = fetch(connection, _OUTDATED, now=now, grace=grace, ended=input_has_ended)
        _reopen(connection, outdated.filter("was_finished"))
        due = outdated.filter("is_due")
        for _, events in due.group_by(pl.col("prices").cum_sum() // PRICES_AT_ONCE, maintain_order=True):
            _finish(connection, events.drop("prices", "is_due", "was_finished"))
        price_closes(connection)


def _reopen(connection: Connection, events: pl.DataFrame) -> None:
    if events.is_empty():
        return
    with as_table(connection, "reopened", events):
        for table in ("finished_events", "ledger_closes"):
            connection.execute(f"DELETE FROM {table} WHERE event_id IN (SELECT event_id FROM reopened)")
        selections = "SELECT selection_id FROM selections SEMI JOIN reopened USING (event_id)"
        for table in _ROWS_BY_SELECTION:
            connection.execute(f"DELETE FROM {table} WHERE selection_id IN ({selections})")


def _finish(connection: Connection, events: pl.DataFrame) -> None:
    model = latest_run(connection)[1]
    with as_table(connection, "finishing", events), as_table(connection, "book_worths", book_worths(model)):
        connection.execute(script("finish"))
        beliefs = fetch(connection, script("closing_beliefs"))
    connection.execute("DROP TABLE finishing_spans; DROP TABLE finishing_selections")
    with as_table(connection, "incoming", closes_of(beliefs, model)):
        connection.execute("INSERT INTO finished_closes BY NAME FROM incoming")
