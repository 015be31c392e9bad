"""Keeps a digest and its rows in a file beside the database. Whatever goes wrong with it, it is only made again."""

import hashlib
import io
import os
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import msgspec
import polars as pl

from fairline.dashboard.digest.record import Digest

_DIGEST, _FRAME = "digest.msgpack", ".parquet"


def cache_path(db: Path) -> Path:
    return Path(f"{db.resolve()}.cache")


def read_digest(db: Path) -> Digest | None:
    found = _read(db, _DIGEST)
    return msgspec.msgpack.decode(found[_DIGEST], type=Digest) if found else None


def read_frames(db: Path) -> dict[str, pl.DataFrame]:
    return {name.removesuffix(_FRAME): pl.read_parquet(content) for name, content in _read(db, _FRAME).items()}


def write(db: Path, digest: Digest, frames: dict[str, pl.DataFrame]) -> None:
    """The file is its owner's alone, and appears whole or not at all."""
    path = cache_path(db)
    with suppress(OSError), TemporaryDirectory(prefix=f"{path.name}-", dir=path.parent) as folder:
        (draft := Path(folder) / path.name).touch(0o600)
        with zipfile.ZipFile(draft, "w") as archive:
            archive.comment = _code_mark()
            archive.writestr(_DIGEST, msgspec.msgpack.encode(digest))
            for name, frame in frames.items():
                frame.write_parquet(content := io.BytesIO())
                archive.writestr(name + _FRAME, content.getvalue())
        draft.replace(path)


def _read(db: Path, ending: str) -> dict[str, bytes]:
    """A zip file has a checksum for each part. It reports damage by many kinds of exception."""
    with suppress(Exception):
        if cache_path(db).lstat().st_uid == os.getuid():  # in a shared folder, anyone could have put it there
            with zipfile.ZipFile(cache_path(db)) as archive:
                if archive.comment == _code_mark():
                    return {name: archive.read(name) for name in archive.namelist() if name.endswith(ending)}
    return {}


@cache
def _code_mark() -> bytes:
    """Other code might give other figures."""
    mark, package = hashlib.sha256(duckdb.__version__.encode()), Path(__file__).parents[2]
    for file in sorted(file for pattern in ("*.py", "*.sql") for file in package.rglob(pattern)):
        mark.update(file.read_bytes())
    return mark.hexdigest().encode()
