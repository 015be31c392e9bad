"""Betfair's historic files in a tar archive, as they are downloaded."""

import shutil
import tarfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from fairline.errors import FairlineError
from fairline.feeds.betfair.parallel import ParsedFile, parse_parallel
from fairline.feeds.betfair.parser import StreamParser
from fairline.feeds.betfair.rows import Rows
from fairline.feeds.betfair.streams import FEED, is_stream, parse
from fairline.feeds.files.input_file import InputFile
from fairline.feeds.options import ReadOptions
from fairline.ticks import Batch


def is_archive(file: InputFile) -> bool:
    return file.magic[257:263] in (b"ustar\0", b"ustar ") and b"\0" in file.magic[:257]


def read_archive(file: InputFile, options: ReadOptions) -> Iterator[Batch]:
    rows = Rows(FEED)
    seen: set[str] = set()  # an event's file repeats the files of its markets
    size = file.path.stat().st_size
    with TemporaryDirectory() as tmp, closing(parse_parallel(_members(file, Path(tmp)), size, options)) as members:
        for member, parsed in members:
            yield from _read_member(member, parsed, rows, seen, options)
            file.rejects += member.take_rejects()
            member.path.unlink()
    if not seen:
        raise FairlineError("it is a tar archive with no Betfair market in it. Unpack it first")
    yield rows.take()


def _read_member(
    member: InputFile, parsed: ParsedFile | None, rows: Rows, seen: set[str], options: ReadOptions
) -> Iterator[Batch]:
    if parsed and seen.isdisjoint(parsed.markets):
        yield rows.take()
        yield from parsed.batches()
        seen |= parsed.markets
    elif not parsed or parsed.has_rejects or not parsed.markets <= seen:
        parser = StreamParser(rows, options.expiry, skip=seen)
        try:
            yield from parse(member, parser, rows)
        except FairlineError as error:
            member.reject(0, "bad archive member", str(error))
        seen |= parser.seen


def _members(archive: InputFile, folder: Path) -> Iterator[InputFile]:
    """Each Betfair file in turn, under a number, so that the archive's own paths never reach the disk."""
    size = archive.path.stat().st_size
    with archive.path.open("rb") as packed:
        try:
            with tarfile.open(fileobj=packed, mode="r|*") as tar:
                for number, entry in enumerate(tar):
                    if entry.isfile() and (contents := tar.extractfile(entry)):
                        scratch = folder / str(number)
                        with scratch.open("wb") as copy:
                            shutil.copyfileobj(contents, copy)
                        yield from _opened(scratch, entry.name.encode(errors="replace").decode(), archive)
                    archive.on_read(packed.tell() / size)
        except (tarfile.TarError, EOFError) as error:
            archive.reject(0, "truncated file", f"the archive cannot be read to its end: {error}")


def _opened(scratch: Path, name: str, archive: InputFile) -> Iterator[InputFile]:
    try:
        member = InputFile(str(scratch))
        if not is_stream(member):
            raise FairlineError("it is not a Betfair stream file")
    except FairlineError as error:
        archive.reject(0, "bad archive member", f"{name}: {error}")
        scratch.unlink()
    else:
        member.name = f"{archive.name}/{name}"
        yield member
