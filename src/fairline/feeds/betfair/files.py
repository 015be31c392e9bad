"""Betfair's historic files and recordings of its stream, alone or in a tar archive."""

import io
import re
import shutil
import tarfile
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from fairline.errors import FairlineError
from fairline.feeds.betfair.parser import StreamParser
from fairline.feeds.betfair.rows import Rows
from fairline.feeds.options import ReadOptions
from fairline.feeds.source import Source
from fairline.ticks import Batch

FEED = "betfair"
_ROWS_PER_BATCH = 100_000
_BLOCK_BYTES = 2**20
_FIRST_LINE = re.compile(
    rb'(?:\xef\xbb\xbf)?\s*\{[^\n]{0,1000}?"(?:op"\s*:\s*"(?:mcm|connection|status)"|mc"\s*:\s*\[)'
)


def is_stream(source: Source) -> bool:
    return bool(_FIRST_LINE.match(source.magic))


def is_archive(source: Source) -> bool:
    return source.magic[257:263] in (b"ustar\0", b"ustar ") and b"\0" in source.magic[:257]


def read_stream(source: Source, options: ReadOptions) -> Iterator[Batch]:
    rows = Rows(FEED)
    yield from _parse(source, StreamParser(rows, options.expiry), rows)
    yield rows.take()


def read_archive(source: Source, options: ReadOptions) -> Iterator[Batch]:
    rows = Rows(FEED)
    seen: set[str] = set()  # an event's file repeats the files of its markets
    for member in _members(source):
        parser = StreamParser(rows, options.expiry, skip=seen)
        try:
            yield from _parse(member, parser, rows)
        except FairlineError as error:
            member.reject(0, "bad archive member", str(error))
        source.rejects += member.take_rejects()
        seen |= parser.seen
    if not seen:
        raise FairlineError("it is a tar archive with no Betfair market in it. Unpack it first")
    yield rows.take()


def _parse(source: Source, parser: StreamParser, rows: Rows) -> Iterator[Batch]:
    source.encoding, rows.source = "utf_8", source.name  # detection would take longer than a small file does
    for first_line, block in source.blocks(_BLOCK_BYTES):
        parser.add(io.BytesIO(block), first_line=first_line)
        if len(rows) >= _ROWS_PER_BATCH:
            yield rows.take()
    parser.finish()


def _members(archive: Source) -> Iterator[Source]:
    """Each Betfair file in turn, under one scratch name, so that the archive's own paths never reach the disk."""
    size = archive.path.stat().st_size
    with TemporaryDirectory() as folder, archive.path.open("rb") as packed:
        scratch = Path(folder) / "member"
        try:
            with tarfile.open(fileobj=packed, mode="r|*") as tar:
                for entry in tar:
                    if entry.isfile() and (contents := tar.extractfile(entry)):
                        with scratch.open("wb") as copy:
                            shutil.copyfileobj(contents, copy)
                        yield from _opened(scratch, entry.name.encode(errors="replace").decode(), archive)
                    archive.on_read(packed.tell() / size)
        except (tarfile.TarError, EOFError) as error:
            archive.reject(0, "truncated file", f"the archive cannot be read to its end: {error}")


def _opened(scratch: Path, name: str, archive: Source) -> Iterator[Source]:
    try:
        member = Source(str(scratch))
        if not is_stream(member):
            raise FairlineError("it is not a Betfair stream file")
    except FairlineError as error:
        archive.reject(0, "bad archive member", f"{name}: {error}")
    else:
        member.name = f"{archive.name}/{name}"
        yield member
