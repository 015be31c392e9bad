"""Gives files of results, statistics or forecasts to the daemon that holds the database."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from fairline.access import reading
from fairline.daemon.client.posting import post
from fairline.feeds.file_feed import row_messages
from fairline.feeds.inputs import open_files
from fairline.feeds.live.packet_messages import PACKETS
from fairline.feeds.options import ReadOptions
from fairline.feeds.packets.packet import ACTIONS
from fairline.pipeline import Summary
from fairline.store.database import scalar
from fairline.store.holder import daemon_holds_error
from fairline.ticks import STATISTIC, Action, Batch

_ROWS_AT_ONCE, _PACKETS_AT_ONCE = 5000, 100  # the second is as many rejects as a reply lists
_KINDS = {action: kind for kind, action in ACTIONS.items()}
_ALERTS_SINCE = "SELECT count(*) FROM alert_log SEMI JOIN (FROM knowledge_log WHERE received >= ?) USING (step)"


def hand_over(paths: Sequence[str | Path], db: Path, pid: int, options: ReadOptions) -> Summary:
    """The files are read here, as in any replay. Nothing is sent if one of them has prices."""
    batches = []
    with open_files(paths, options) as files:
        for batch in files.batches():
            if not batch.ticks["action"].is_in(list(map(int, _KINDS))).all():
                raise daemon_holds_error(db, pid, "It can be given results, statistics and forecasts, but not ticks. ")
            batches.append(batch)
    summary, began = Summary(daemon_pid=pid), datetime.now(UTC)
    for batch in batches:
        for records in _packet_messages(batch.ticks):
            reply = post(db, PACKETS, json.dumps(records).encode())
            summary.packets += reply["accepted"]
            summary.rejected.update(reject["reason"] for reject in reply["rejects"])
        for part in ("rejects", "results", "settlements"):
            for rows in getattr(batch, part).iter_slices(_ROWS_AT_ONCE):
                for topic, body in row_messages(Batch(**{part: rows})):
                    summary.rejected.update(each["reason"] for each in post(db, f"parsed/{topic}", body)["rejects"])
        summary.rejected.update(batch.rejects["reason"])
        summary.results += len(batch.results)
        summary.statistics += len(batch.settlements.filter(result=STATISTIC))
    if summary.packets:
        with reading(db) as connection:
            summary.alerts = scalar(connection, _ALERTS_SINCE, began)
    return summary


def _packet_messages(ticks: pl.DataFrame) -> Iterator[list[dict[str, Any]]]:
    """Records of the packet format. A message is one step, so it has at most one packet for each event."""
    records: list[dict[str, Any]] = []
    events: set[str] = set()
    for (_, event_id, _), rows in ticks.group_by("ts", "event_id", "feed", maintain_order=True):
        if event_id in events or len(events) == _PACKETS_AT_ONCE:
            yield records
            records, events = [], set()
        events.add(str(event_id))
        records += _records(rows)
    if records:
        yield records


def _records(packet: pl.DataFrame) -> Iterator[dict[str, Any]]:
    action = packet["action"][0]
    kind = "add" if action == Action.NEWS and packet["price"].sum() > 0 else _KINDS[action]
    for row in packet.iter_rows(named=True):
        record = {field: row[field] for field in ("event_id", "sport", "market", "subject", "line", "outcome")}
        record |= {"ts": row["ts"].isoformat(), "kind": kind, "name": row["feed"], "author": row["book"]}
        yield record | {"count": row["price"] and abs(row["price"])}
