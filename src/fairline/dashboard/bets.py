"""The ledger's views, and the route that changes it."""

import asyncio
from collections.abc import Awaitable, Callable

import msgspec
import polars as pl
from aiohttp import web
from aiohttp.typedefs import Handler
from duckdb import DuckDBPyConnection as Connection

from fairline.analysis.report import own_bets, tables
from fairline.analysis.report.naming import named
from fairline.config.books import book_title
from fairline.dashboard.views.choice import Choice
from fairline.dashboard.views.rows import Row, as_text_tables, with_bet_names
from fairline.errors import FairlineError
from fairline.ledger.changes import Change, Confirmation
from fairline.store.database import fetch

Write = Callable[[Change], Awaitable[Confirmation]]
ROUTE = "/api/bets"
OPEN_ROWS, SETTLED_ROWS, MARKED_ALERTS = 200, 50, 2000
_BODY_SECONDS = 30

_MARKS = f"""
    SELECT alert_id, sum(amount) AS amount FROM standing_entries WHERE alert_id IS NOT NULL
    GROUP BY alert_id ORDER BY max(entry) DESC LIMIT {MARKED_ALERTS}"""
_decode = msgspec.json.Decoder(Change, strict=False).decode  # a form's numbers come as text


def bets(connection: Connection, choice: Choice) -> Row:
    placed = fetch(connection, "FROM bets ORDER BY ts DESC, bet_id")
    unsettled, settled = (placed.filter(pl.col("result").is_null() == is_open) for is_open in (True, False))
    shown = tables.own_record(own_bets.overall(placed), named(own_bets.by_book(placed)), own_bets.exposure(placed))
    return {
        "tables": as_text_tables(shown),
        "open": _worded(unsettled.head(OPEN_ROWS)),
        "settled": _worded(settled.slice(choice.page * SETTLED_ROWS, SETTLED_ROWS)),
        "open_count": len(unsettled),
        "settled_count": len(settled),
        "page_size": SETTLED_ROWS,
    }


def marks(connection: Connection, choice: Choice) -> Row:
    """The amount that was bet on each alert, or None for one that was skipped."""
    return dict(connection.execute(_MARKS).fetchall())


def _worded(rows: pl.DataFrame) -> list[Row]:
    return [bet | {"book_title": book_title(bet["book"])} for bet in with_bet_names(rows).iter_rows(named=True)]


def change_handler(write: Write) -> Handler:
    """A reply of 200 means that the change is on disk."""

    async def handle(request: web.Request) -> web.Response:
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                change = _decode(await request.read())
            receipt = await asyncio.shield(write(change))
        except (TimeoutError, web.RequestPayloadError, ConnectionError):
            return web.json_response({"error": "the body did not arrive whole"}, status=400)
        except (msgspec.DecodeError, UnicodeError) as error:
            return web.json_response({"error": f"the request is not valid: {str(error).replace('$.', '')}"}, status=400)
        except FairlineError as error:
            return web.json_response({"error": str(error)}, status=422)
        return web.Response(body=msgspec.json.encode(receipt), content_type="application/json")

    return handle
