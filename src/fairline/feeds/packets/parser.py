"""The one parser of packets: cells in, the engine's rows and rejects out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime

import polars as pl

from fairline.errors import FairlineError
from fairline.feeds.packets.cells import Row, typed_rows
from fairline.feeds.packets.packet import ACTIONS, Packet, default_name, packet_of, slip_line, with_defaults
from fairline.feeds.parsing.dialect import Dialect
from fairline.ticks import TICKS

BAD_PACKET = "bad packet"

Fault = tuple[int, str]  # the packet's first row, and what is wrong


def parse_packets(
    cells: pl.DataFrame, dialect: Dialect, now: datetime | None = None
) -> tuple[list[Packet], list[Fault]]:
    """Rows with one time, event and name make one packet, accepted or rejected whole. `now` is the default `ts`."""
    groups: defaultdict[object, list[Row]] = defaultdict(list)
    for row in map(with_defaults, typed_rows(cells, dialect)):
        row["ts"] = row["ts"] or now
        identity = row["ts"], row["event_id"], row["kind"], row["name"] or default_name(row)
        groups[identity, row["whole"], None if row["event_id"] else row["row"]].append(row)
    packets, faults = {}, []
    for rows in groups.values():
        try:
            packet = packet_of(rows)
            # The last wins, or the engine would mix their rows.
            packets[packet.ts, packet.event_id, packet.name] = packet
        except FairlineError as error:
            faults.append((rows[0]["row"], str(error)))
    return list(packets.values()), faults


def packet_ticks(packets: Iterable[Packet], received: datetime | None = None) -> pl.DataFrame:
    rows = [row | {"received": received} for packet in packets for row in _rows(packet)]
    return pl.DataFrame(rows, TICKS).with_columns(step=pl.col("ts").to_physical())


def _rows(packet: Packet) -> Iterator[Row]:
    row = {"ts": packet.ts, "event_id": packet.event_id, "sport": packet.sport, "lay": False}
    row |= {"action": ACTIONS[packet.kind].value, "feed": packet.name, "book": packet.author}
    if not packet.counts:
        yield row
    for outcome, count in packet.counts.items():
        line = slip_line(packet.market, outcome, packet.line)
        yield row | dict(market=packet.market, subject=packet.subject, line=line, outcome=outcome, price=count)
