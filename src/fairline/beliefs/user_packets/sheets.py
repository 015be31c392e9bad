"""Turns the sheets of forecasts among a replay's files into files of packets, matched by team and date."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from duckdb import DuckDBPyConnection as Connection
from msgspec.structs import replace as updated

from fairline.access import reading
from fairline.beliefs.user_packets.drafts import Record
from fairline.beliefs.user_packets.sheet_rows import game_of, is_day, records_of
from fairline.beliefs.user_packets.stored import stored_event
from fairline.config.model import load_model
from fairline.config.settings import Settings
from fairline.errors import FairlineError
from fairline.feeds.files.input_file import InputFile, name_in_errors
from fairline.feeds.files.paths import file_sizes
from fairline.feeds.files.urls import is_url
from fairline.feeds.inputs import check_options
from fairline.feeds.options import ReadOptions
from fairline.feeds.packets.cells import Row, object_cells
from fairline.feeds.packets.packet import Packet, slip_line
from fairline.feeds.packets.parser import parse_packets
from fairline.feeds.parsing.dialect import Dialect
from fairline.feeds.tables.forecasts import read_forecast_sheet
from fairline.matching.schedule import Game, Schedule, stored_games
from fairline.replaying.one_process import OneProcess
from fairline.store.holder import daemon_pid

_SUFFIXES, _MOST_BYTES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods"), 2**24
_STANDING = "SELECT event_id, name, outcome, line, count, ts FROM packets WHERE status = 'standing'"


@dataclass
class MatchedSheets:
    paths: list[str | Path]  # to replay
    matched: int = 0  # rows
    backdated: int = 0  # of those, the ones with no time whose games have started
    unmatched: list[str] = field(default_factory=list)  # each row that was left out, and why

    def log_unmatched(self) -> None:
        for row in self.unmatched:
            logging.getLogger("fairline").warning("Left out: %s", row)


@contextmanager
def matching_sheets(
    paths: Sequence[str | Path], settings: Settings, options: ReadOptions, replace: bool = False
) -> Iterator[MatchedSheets]:
    """Yields the paths with any sheets replaced by one temporary file of packets."""
    check_options(options)
    urls = [path for path in paths if is_url(str(path))]
    sizes = file_sizes(path for path in paths if path not in urls)
    sheets = {name: rows for name, size in sizes.items() if (rows := _rows(name, size, options)) is not None}
    if not sheets:
        yield MatchedSheets(list(paths))
        return
    result = MatchedSheets([*(name for name in sizes if name not in sheets), *urls])
    if replace and not result.paths:
        raise FairlineError("--replace and --sweep start with no events for the forecasts to match. Name the odds too")
    db = Path(settings.db)
    with TemporaryDirectory() as folder:
        with ExitStack() as stack:
            stored = stack.enter_context(reading(db)) if not result.paths or (db.exists() and not replace) else None
            connections = [stored] if stored else []
            if result.paths and not daemon_pid(db):  # only a replay tells which events the other files hold
                trial = Path(folder, "trial.duckdb")
                OneProcess().replay(result.paths, updated(settings, db=str(trial)), options)
                connections.insert(0, stack.enter_context(reading(trial)))
            matcher = _Matcher(connections, stored, settings, options, result)
            records = [record for name, rows in sheets.items() for record in matcher.records(name, rows)]
        if records:
            result.paths.append(file := Path(folder, Path(next(iter(sheets))).name))
            file.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
        yield result


def _rows(name: str, size: int, options: ReadOptions) -> list[Row] | None:
    if size > _MOST_BYTES or not name.lower().endswith(_SUFFIXES):
        return None
    with name_in_errors(name):
        if (rows := read_forecast_sheet(file := InputFile(name), options)) is None:
            return None
    return sorted([*rows, *({"row": bad.line, "fault": bad.detail} for bad in file.rejects)], key=lambda r: r["row"])


class _Matcher:
    def __init__(
        self,
        connections: list[Connection],
        stored: Connection | None,
        settings: Settings,
        options: ReadOptions,
        result: MatchedSheets,
    ) -> None:
        self._schedules = [(each, Schedule(stored_games(each), settings.matching)) for each in connections]
        self._options, self._result, self._model = options, result, load_model(settings.model)
        self._now, self._is_live = datetime.now(UTC), bool(daemon_pid(Path(settings.db)))
        self._last_prematch: dict[str, datetime | None] = {}
        for connection in reversed(connections):
            self._last_prematch |= connection.execute("SELECT event_id, last_prematch FROM event_progress").fetchall()
        self._standing: dict[tuple[str, str], set[tuple[str, float | None, float]]] = {}
        self._last_packet: dict[str, datetime] = {}
        for event_id, name, outcome, line, count, ts in stored.execute(_STANDING).fetchall() if stored else ():
            self._standing.setdefault((event_id, name), set()).add((outcome, line, count))
            self._last_packet[event_id] = max(ts, self._last_packet.get(event_id, ts))

    def records(self, name: str, rows: list[Row]) -> list[Record]:
        by_row, faults = {}, {}
        for row in rows:
            try:
                by_row[row["row"]] = self._records(row)
            except FairlineError as error:
                faults[row["row"]] = str(error)
        cells = object_cells(((line, record) for line, records in by_row.items() for record in records), {})
        packets, bad = parse_packets(cells, Dialect())
        faults |= bad
        changed = {packet.event_id for packet in packets if not self._is_unchanged(packet)}
        kept = []
        for row in rows:
            if fault := faults.get(row["row"]):
                teams = f" ({row['away']} at {row['home']})" if row.get("home") and row.get("away") else ""
                self._result.unmatched.append(f"{name} line {row['row']}{teams}: {fault}")
                continue
            self._result.matched += 1
            kept += [record for record in by_row[row["row"]] if row["ts"] or record["event_id"] in changed]
        return kept

    def _records(self, row: Row) -> list[Record]:
        if row["fault"]:
            raise FairlineError(row["fault"])
        row = row | {"sport": row["sport"] or self._options.sport}
        for connection, schedule in self._schedules:
            if game := game_of(row, schedule, self._options.timezone):
                sides = schedule.side_of(row["home"], game), schedule.side_of(row["away"], game)
                records = records_of(row, game, sides[0] == "away" or sides[1] == "home", self._model)
                ts = self._known_at(row["ts"], game, connection).isoformat()
                return [record | {"ts": ts} for record in records]
        raise FairlineError("no event has these teams on that date")

    def _known_at(self, made: datetime | None, game: Game, connection: Connection) -> datetime:
        """The time to date a forecast at. It errs late, so that it is never used on prices from before it was made."""
        if made and made >= game.start_time:
            raise FairlineError("it was made after the start")
        if made and made > self._now and self._is_live:
            raise FairlineError("its ts is in the future")
        if made and not is_day(made, self._options.timezone):
            return made
        if game.start_time > self._now:
            latest = stored_event(connection, game.event_id).replayed_time or self._now
        elif self._is_live or not (close := self._last_prematch.get(game.event_id)):
            raise FairlineError("the game has started" if self._is_live else "the game has no pre-match prices")
        else:
            self._result.backdated += not made
            # After any earlier packet, or a changed forecast would be ignored as a repeat.
            earlier = None if made else self._last_packet.get(game.event_id)
            latest = max(close, earlier + timedelta.resolution) if earlier else close
        return max(min(made + timedelta(days=1), latest), made) if made else latest

    def _is_unchanged(self, packet: Packet) -> bool:
        rows = {(side, slip_line(packet.market, side, packet.line), count) for side, count in packet.counts.items()}
        return rows == self._standing.get((packet.event_id, packet.name))
