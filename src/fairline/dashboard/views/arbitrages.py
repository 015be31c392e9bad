"""The arbitrages and middles that are open at a moment, and then those that have gone."""

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.analysis.bet_slip import market_name, pick_name
from fairline.dashboard.views.choice import Choice
from fairline.dashboard.views.rows import BET_NAMES, GAME_NAMES, Row, matches_search, titles
from fairline.errors import FairlineError
from fairline.store.database import fetch, format_of

ROWS = 50

_SIDES = f"""
    WITH sides AS MATERIALIZED (
        SELECT *, coalesce(closed_ts > $until, true) AS is_open FROM arbitrages
        WHERE ts <= $until AND ($sport = '' OR sport = $sport) AND ($kind = '' OR kind = $kind)
    ), chosen AS (
        SELECT combination_id, count(*) OVER () AS total FROM sides GROUP BY combination_id
        HAVING bool_or({matches_search(GAME_NAMES, BET_NAMES)})
           AND bool_and($book = '' OR book IN string_split($book, ','))
        ORDER BY bool_and(is_open) DESC, min(ts) DESC, combination_id LIMIT {ROWS} OFFSET $skipped
    )
    FROM sides JOIN chosen USING (combination_id) ORDER BY is_open DESC, ts DESC, combination_id, outcome DESC, side"""


def arbitrages(connection: Connection, choice: Choice) -> Row:
    if format_of(connection) == 1:
        raise FairlineError("This database is from a fairline that did not look for arbitrages. Replay its files again")
    filters = {name: getattr(choice, name) for name in ("until", "sport", "kind", "book", "q")}
    sides = fetch(connection, _SIDES, skipped=choice.page * ROWS, **filters)
    words = [(pick_name(row), market_name(row["market"], row["sport"])) for row in sides.iter_rows(named=True)]
    sides = sides.hstack(pl.DataFrame(words, {"pick": pl.String, "market_name": pl.String}, orient="row"))
    return titles(sides["book"]) | {"sides": sides, "total": sides["total"].max() or 0, "page_size": ROWS}
