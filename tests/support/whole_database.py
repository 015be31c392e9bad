"""Everything that a database shows, for comparing two that were made in different ways."""

import polars as pl

import fairline
from fairline.access import reading
from fairline.config.model import load_model
from fairline.config.settings import Settings
from fairline.feeds.playback import play
from fairline.pipeline import Pipeline
from fairline.store.database import fetch, open_for_writing
from fairline.store.schema import bring_up_to_date
from fairline.store.store import Store

# Numbers that only order the rows, or join them:
NUMBERS = pl.selectors.matches(r"^(.*_)?(step|selection_id|entry)$")
_VIEWS = "SELECT view_name FROM duckdb_views() WHERE NOT internal AND view_name NOT LIKE 'all%rows'"
_RANKED = "SELECT *, dense_rank() OVER (PARTITION BY event_id ORDER BY step) AS turn FROM {}"
_JOINED = "FROM {} JOIN selections USING (selection_id)"
_LATEST_RENEWALS = """(
    SELECT selection_id, book, lay, max(COLUMNS(* EXCLUDE (selection_id, book, lay, place))) FROM all_renewal_rows
    GROUP BY selection_id, book, lay)"""
QUERIES = {
    "order of prices": _RANKED.format("price_history"),
    "order of posteriors": _RANKED.format("fair_prices"),
    "grades": _JOINED.format("(SELECT selection_id, won FROM grades)"),
    "renewals": _JOINED.format(_LATEST_RENEWALS),
    "runs": "SELECT digest, inputs FROM run_log",
}


def new_database(path):
    connection = open_for_writing(path)
    bring_up_to_date(connection)
    return connection


def every_view(db):
    with reading(db) as connection:
        queries = {view: f"FROM {view}" for view in fetch(connection, _VIEWS).to_series()} | QUERIES
        return {name: fetch(connection, query).drop(NUMBERS) for name, query in queries.items()}


def differences(one, other):
    """The views whose rows differ, beyond the last digits of a sum."""

    def in_order(rows):
        return rows.sort(pl.exclude(pl.Float64), pl.col(pl.Float64).round(7))

    def are_equal(ours, theirs):
        theirs = theirs.select(pl.selectors.by_name(ours.columns, require_all=False))  # a migration may add columns
        if ours.shape != theirs.shape:
            return False
        ours, theirs = in_order(ours), in_order(theirs)
        floats = ours.select(pl.col(pl.Float64)).columns
        return ours.drop(floats).equals(theirs.drop(floats)) and all(
            ours[name].is_null().equals(theirs[name].is_null())
            and ours[name].is_close(theirs[name], rel_tol=1e-9, abs_tol=1e-12, nans_equal=True).all()
            for name in floats
        )

    ours, theirs = every_view(one), every_view(other)
    return [name for name in ours if not are_equal(ours[name], theirs[name])]


def contents(db):
    """Every documented view, without the numbers that only order the rows."""
    views = {view: f"SELECT * EXCLUDE (step, selection_id) FROM {view}" for view in ("alerts", "ticks", "fair_prices")}
    views |= {
        "events": "FROM events",
        "rejects": "FROM rejects",
        "closes": "SELECT * EXCLUDE (selection_id) FROM closes",
    }
    frames = {view: fairline.sql(query, db).with_columns(pl.col(pl.Float64).round(8)) for view, query in views.items()}
    return {view: frame.sort(pl.all()).rows() for view, frame in frames.items()}


async def run_batches(db, batches):
    with Store(db) as store:
        await Pipeline(store, Settings(), load_model()).run(play(iter(batches)))
