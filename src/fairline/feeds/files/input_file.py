"""One input file as UTF-8 text, whatever its compression, encoding and line ends."""

import codecs
import copy
import gzip
import io
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self, cast

import numpy as np
from xopen import xopen

from fairline.config.text_encoding import encoding_of
from fairline.errors import FairlineError
from fairline.feeds.files.urls import Url, as_name
from fairline.feeds.files.zstd import ZstdError, ZstdFile
from fairline.feeds.parsing.limits import MAX_LINE_BYTES, MAX_UNREADABLE
from fairline.feeds.rejects import Reject

HEAD_BYTES = 2**18
BLOCK_BYTES = 2**23
_READ_BYTES = 2**20


class InputFile:
    """A file that can be read any number of times. It is not held open in between."""

    def __init__(self, name: str, on_read: Callable[[float], None] = lambda share: None) -> None:
        self.name = as_name(name)  # as the user gave it, without a URL's credentials
        self.path = self.name.copy if isinstance(self.name, Url) else Path(name)
        self.on_read = on_read
        self.rejects: list[Reject] = []  # what a reader could not even split into fields
        self.notes: dict[str, None] = {}  # for the user: what was assumed, and what was left out
        self.uses: list[tuple[str, str]] = []  # each header that is read, and as what
        self._unreadable = 0
        self.is_truncated = False  # the compressed stream ends early
        self.magic = b""  # the first bytes, decompressed
        with closing(self.unpacked()) as pieces:
            for piece in pieces:
                self.magic += piece
                if len(self.magic) >= HEAD_BYTES:
                    break

    def silent_copy(self) -> Self:
        """The same file, for an extra pass that reports no rejects and no progress."""
        silent = copy.copy(self)
        silent.rejects, silent._unreadable, silent.on_read = [], 0, lambda share: None
        return silent

    def reject(self, line: int, reason: str, detail: str) -> None:
        self._unreadable += 1
        if self._unreadable > MAX_UNREADABLE:  # rejects are held in memory
            raise FairlineError(
                f"it has over the limit of {MAX_UNREADABLE:,} unreadable records. Line {line}: {detail}"
            )
        self.rejects.append(Reject(None, self.name, line, reason, detail))

    def note(self, text: str) -> None:
        self.notes[text] = None

    def take_rejects(self) -> list[Reject]:
        taken = self.rejects[:]
        del self.rejects[: len(taken)]  # not `clear`, as a thread that reads ahead may be adding more
        return taken

    @cached_property
    def encoding(self) -> str:
        sample = self.magic[:HEAD_BYTES]
        if len(sample) == HEAD_BYTES:
            sample = sample.rstrip(bytes(range(128, 256)))  # it may end inside a character
        if not (encoding := encoding_of(sample)):
            raise FairlineError("it is not text in UTF-8, UTF-16 or Windows-1252")
        return encoding

    @cached_property
    def head(self) -> str:
        """The start of the text, for recognising the format."""
        text = self.magic[:HEAD_BYTES].decode(self.encoding, errors="replace")
        return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))

    def unpacked(self) -> Generator[bytes, None, None]:
        """The bytes, decompressed, in pieces of any size."""
        with self.path.open("rb") as packed:
            size, given = max(self.path.stat().st_size, 1), 0
            try:
                with xopen(packed, "rb", threads=0) as stream:
                    while piece := cast(io.BufferedIOBase, stream).read1(_READ_BYTES):
                        self.on_read(packed.tell() / size)
                        given += len(piece)
                        yield piece
            except EOFError:
                self.is_truncated = True
                yield from _rest_of_truncated_file(self.path, given)
            except Exception as error:  # each decompressor has error classes of its own
                raise FairlineError(f"it cannot be unpacked: {error}") from error

    @contextmanager
    def seekable(self, max_bytes: int | None = None) -> Iterator[Path]:
        """The file itself, or an unpacked copy if it is compressed."""
        with self.path.open("rb") as file:
            is_plain = file.read(len(self.magic)) == self.magic
        if is_plain:
            yield self.path
            return
        with TemporaryDirectory() as folder:
            with Path(folder, "unpacked").open("wb") as unpacked:
                for piece in self.unpacked():
                    unpacked.write(piece)
                    if max_bytes and unpacked.tell() > max_bytes:
                        raise FairlineError(f"it unpacks to over the limit of {max_bytes >> 20} MB")
            yield Path(unpacked.name)

    def text(self) -> Iterator[bytes]:
        """The text as UTF-8 with plain line feeds, in pieces of any size."""
        decoder = io.IncrementalNewlineDecoder(
            codecs.getincrementaldecoder(self.encoding)(errors="replace"), translate=True
        )
        for number, piece in enumerate(self.unpacked()):
            as_it_is = self.encoding == "utf_8" and piece.isascii() and b"\r" not in piece
            if not as_it_is or any(decoder.getstate()):
                piece = decoder.decode(piece).encode()
            yield piece if number else piece.removeprefix(codecs.BOM_UTF8)
        yield decoder.decode(b"", final=True).encode()

    def blocks(self, size: int | None = None) -> Iterator[tuple[int, bytes]]:
        """Runs of whole lines, each with the number of its first line."""
        line = 1
        for block in self._whole_lines(size or BLOCK_BYTES):
            yield line, block
            line += count_character(block, "\n")
        self._reject_if_truncated(line)

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """Each line with its number. This suits long lines, and `blocks` short ones."""
        line = 0
        for line, text in enumerate(chain.from_iterable(map(io.BytesIO, self._whole_lines(_READ_BYTES))), 1):
            yield line, text
        self._reject_if_truncated(line + 1)

    def _whole_lines(self, size: int) -> Iterator[bytes]:
        length = open_line = 0
        pieces: list[bytes] = []
        for piece in self.text():
            end = piece.rfind(b"\n") + 1
            if open_line + (piece.find(b"\n") if end else len(piece)) > MAX_LINE_BYTES:
                raise FairlineError(f"it has a line longer than the limit of {MAX_LINE_BYTES >> 20} MB")
            open_line = len(piece) - end if end else open_line + len(piece)
            length += len(piece)
            if end and length >= size:
                block = b"".join([*pieces, memoryview(piece)[:end]])
                pieces, length = [piece[end:]], open_line
                yield block
            else:
                pieces.append(piece)
        block = b"".join(pieces)
        if block := block[: block.rfind(b"\n") + 1] if self.is_truncated else block:
            yield block

    def _reject_if_truncated(self, line: int) -> None:
        if self.is_truncated:
            self.reject(line, "truncated file", "the compressed data ends early")


def _rest_of_truncated_file(path: Path, offset: int) -> Iterator[bytes]:
    """At an early end xopen's readers drop their last buffer, which may hold many whole lines."""
    for reader in (gzip.GzipFile, ZstdFile):
        with suppress(EOFError, gzip.BadGzipFile, ZstdError), reader(path) as stream:
            stream.seek(offset)
            yield from iter(stream.read1, b"")


def count_character(block: bytes, character: str) -> int:
    """As bytes.count, several times faster."""
    codes, span = np.frombuffer(block, np.uint8), 2**16  # a span fits the processor's cache
    return sum(int(np.count_nonzero(codes[at : at + span] == ord(character))) for at in range(0, len(block), span))


@contextmanager
def name_in_errors(name: str) -> Iterator[None]:
    """Prefix any error with the file's name."""
    name = as_name(name)
    try:
        yield
    except FairlineError as error:
        raise FairlineError(f"Cannot read {name}: {error}") from error
    except OSError as error:
        raise FairlineError(f"Cannot read {name}: {str(error.strerror or error).lower()}") from error
