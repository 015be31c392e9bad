"""Adds or withdraws one packet, and reports what it did."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from fairline.access import reading
from fairline.beliefs.user_packets.drafts import Knowledge, Record, check_market, draft
from fairline.beliefs.user_packets.stored import StoredEvent, stored_event, stored_packets
from fairline.daemon.client.posting import post
from fairline.daemon.packet_results import packet_result
from fairline.errors import FairlineError
from fairline.feeds.live.packet_messages import PACKETS
from fairline.feeds.packets.cells import object_cells
from fairline.feeds.packets.packet import Packet
from fairline.feeds.packets.parser import packet_ticks, parse_packets
from fairline.feeds.parsing.dialect import Dialect
from fairline.store.database import fetch
from fairline.store.holder import daemon_pid
from fairline.store.inputs.writing import InputLog
from fairline.store.privacy import owner_only
from fairline.store.runs import latest_run
from fairline.store.store import Store
from fairline.ticks import Batch

_STEP = "step = (SELECT max(step) FROM knowledge_log WHERE event_id = $1 AND name = $2)"
_POSTERIOR = f"SELECT market, subject, line, outcome, books_prob, fair_prob, nu FROM fair_prices WHERE {_STEP}"
_ALERTS = f"FROM fired_alerts WHERE {_STEP} ORDER BY edge DESC, book"


@dataclass(frozen=True)
class PacketEffect:
    event_id: str
    name: str
    notes: tuple[str, ...]  # what the user might not expect
    posterior: pl.DataFrame  # each current line that the packet changed
    alerts: pl.DataFrame  # those that it raised


def add(db: Path, event_text: str, outcomes: str | Sequence[str], knowledge: Knowledge, fields: Record) -> PacketEffect:
    with reading(db) as connection:
        event = stored_event(connection, event_text)
    records = _with_event(event, draft(event, outcomes, knowledge, fields))
    packet = _parsed(records)
    check_market(event, packet)
    return _submit(db, event, records, packet)


def withdraw(db: Path, event_text: str, name: str | None) -> PacketEffect:
    with reading(db) as connection:
        event = stored_event(connection, event_text)
        standing = stored_packets(connection, event.event_id, False)["name"].unique(maintain_order=True).to_list()
    if not (name in standing if name else len(standing) == 1):
        choice = f"Name one of: {', '.join(standing)}" if standing else "It has none"
        raise FairlineError(f"{event.event_id} has no {f'packet called {name}' if name else 'single packet'}. {choice}")
    records = _with_event(event, [{"kind": "withdraw", "name": name or standing[0]}])
    return _submit(db, event, records, _parsed(records))


def _with_event(event: StoredEvent, records: list[Record]) -> list[Record]:
    """A packet on a replayed event is dated at the event's last tick, since the present would expire its prices."""
    ts = event.replayed_time and event.replayed_time.isoformat()
    return [record | {"event_id": event.event_id, "ts": ts} for record in records]


def _parsed(records: list[Record]) -> Packet:
    packets, faults = parse_packets(object_cells(enumerate(records), {}), Dialect(), datetime.now(UTC))
    if faults:
        raise FairlineError(faults[0][1])
    return packets[0]


def _submit(db: Path, event: StoredEvent, records: list[Record], packet: Packet) -> PacketEffect:
    notes = _post(db, records) if daemon_pid(db) else _apply(db, packet, is_live=not event.replayed_time)
    if event.replayed_time and len(event.quoted):
        notes.append(
            f"{event.event_id} was replayed, so the packet is dated at its last prices, "
            f"{packet.ts:%Y-%m-%d %H:%M:%S} UTC. They may no longer be on offer"
        )
    if packet.kind == "estimate" and packet.market == "spreads":
        notes.append(f"a margin is the home side's, so this has the home side by {-(packet.line or 0):g}")
    if event.start and event.start <= packet.ts:
        notes.append(f"{event.event_id} had started by then, so the packet bears only on prices in play")
    with reading(db) as connection:
        posterior, alerts = (fetch(connection, query, event.event_id, packet.name) for query in (_POSTERIOR, _ALERTS))
    return PacketEffect(
        event.event_id, packet.name, tuple(notes), posterior.sort(posterior.columns[:3], maintain_order=True), alerts
    )


def _post(db: Path, records: list[Record]) -> list[str]:
    reply = post(db, PACKETS, json.dumps(records).encode())
    if reply["rejects"]:
        raise FairlineError("{reason}: {detail}".format_map(reply["rejects"][0]))
    return list(reply["warnings"])


def _apply(db: Path, packet: Packet, is_live: bool) -> list[str]:
    """With no daemon, under the settings and model that the database last ran with."""
    from fairline.pipeline import Pipeline  # slow to import, and not needed with a daemon

    ticks = packet_ticks([packet], packet.ts if is_live else None)
    with owner_only(), Store(db) as store:
        pipeline = Pipeline(store, *latest_run(store.connection))
        InputLog(store.connection).add(batch := Batch(ticks))
        pipeline.commit(changes := pipeline.process(batch))
        store.finish_events()
        result = packet_result(store.connection, ticks, changes, [])
    if result.rejects:
        raise FairlineError(f"{result.rejects[0].reason}: {result.rejects[0].detail}")
    return list(result.warnings)
