"""Writes messages to rotated zstd files, just before they are committed."""

import time
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import BinaryIO

from fairline.config.settings import Recording
from fairline.feeds.files.zstd import ZstdCompressor
from fairline.feeds.live.messages import Message
from fairline.feeds.live.recording import Header, header_line, message_lines
from fairline.store.live import Receipt

_OPEN, _CLOSED = ".open.jsonl.zst", ".jsonl.zst"
_STAMP, _OWN_FILES = "%Y%m%dT%H%M%S.%fZ", f"{'[0-9]' * 8}T{'[0-9]' * 6}.{'[0-9]' * 6}Z*{_CLOSED}"
_END_OF_FRAME = b"\x01\x00\x00"  # zstd's empty last block


class Recorder:
    def __init__(self, folder: Path, settings: Recording, header: Header) -> None:
        self._folder, self._settings, self._header = folder, settings, header
        self._file: BinaryIO | None = None
        self._compressor = ZstdCompressor()
        self._opened = header.run
        self.name = ""
        self.length = 0

    def is_due(self, now: datetime) -> bool:
        is_old = now - self._opened >= timedelta(minutes=self._settings.rotate_minutes)
        return self._file is None or is_old or self.length >= self._settings.rotate_mb * 2**20

    def open(self, now: datetime) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        self._opened, self.name, self.length = now, file_name(now), 0
        self._file, self._compressor = (self._folder / self.name).open("xb"), ZstdCompressor(level=1)
        self._write(header_line(self._header))

    def write(self, messages: Sequence[Message]) -> None:
        self._write(message_lines(messages))

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None
            _finish(self._folder / self.name, self.length)

    def _write(self, lines: bytes) -> None:
        # A flushed block can be read at once, yet the next still draws on it, so small commits compress well.
        assert self._file
        self.length += self._file.write(self._compressor.compress(lines, ZstdCompressor.FLUSH_BLOCK))
        self._file.flush()


def file_name(opened: datetime) -> str:
    return opened.strftime(_STAMP) + _OPEN


def recover(folder: Path, last: Receipt | None) -> bool:
    """After a crash, cut the open file back to what was committed. False if it has less than that."""
    if not (last and last.recording and (path := folder / last.recording).exists()):
        return True
    if path.stat().st_size < last.length:
        return False
    if last.length:
        _finish(path, last.length)
    else:
        path.unlink()
    return True


def prune(folder: Path, settings: Recording) -> None:
    """Delete the files that are too old, and the oldest of those that do not fit."""
    oldest, room = time.time() - settings.keep_days * 86400, settings.keep_mb * 2**20
    for place, path in enumerate(sorted(folder.glob(_OWN_FILES), reverse=True)):
        status = path.stat()
        room -= status.st_size
        if place and (status.st_mtime < oldest or room < 0):
            path.unlink()


def _finish(path: Path, length: int) -> None:
    if not path.exists():  # it was deleted meanwhile
        return
    with path.open("r+b") as file:
        file.truncate(length)
        file.seek(length)
        file.write(_END_OF_FRAME)
    path.rename(path.with_name(path.name.removesuffix(_OPEN) + _CLOSED))
