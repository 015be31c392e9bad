"""Input files that an fsspec URL names. fsspec is imported only once there is such a file."""

import hashlib
import re
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, Self

from fairline.errors import FairlineError, install_command

_SILENCE_SECONDS = 60
_SCHEME = re.compile(r"(?:\w+::)*[a-z][a-z0-9+.-]+://", re.IGNORECASE)
# The second branch is for a password with a slash or a question mark that nobody escaped.
_USER_INFO = re.compile(r"(?<=://)(?:[^/?]*|[^/?:]*:(?!:|\d+[/?]).*)@", re.DOTALL)
_PACKAGES = dict.fromkeys(("s3", "s3a"), "s3fs") | dict.fromkeys(("gs", "gcs"), "gcsfs")
_PACKAGES |= dict.fromkeys(("az", "abfs", "abfss", "adl"), "adlfs") | dict.fromkeys(("sftp", "ssh"), "paramiko")
_PACKAGES |= {"hf": "huggingface_hub", "hdfs": "pyarrow", "smb": "smbprotocol"}


def is_url(name: str) -> bool:
    return bool(_SCHEME.match(name))


class Url(str):
    """A remote file's name. Its text has no credentials, so it is safe wherever a name may end up.

    The object itself, also once pickled, still knows the whole address.
    """

    _address: str
    _member: str | None  # the file system's own path, of a file that a folder or a glob gave

    def __new__(cls, address: str, member: str | None = None, name: str | None = None) -> Self:
        url = super().__new__(cls, name or _without_credentials(address))
        url._address, url._member = address, member
        return url

    def __reduce__(self) -> tuple[type[Self], tuple[str, str | None, str]]:
        return type(self), (self._address, self._member, self[:])

    def __str__(self) -> Self:
        return self

    def sizes(self) -> dict[str, int]:
        """The files that this names, in name order and without hidden ones. An unknown size is 0."""
        with self._file_system() as (files, path):
            is_web = is_url(path)  # where any page with links would pass for a folder, and ? starts a query
            is_glob = re.search(r"^[^?]*\*" if is_web else r"[*?\[]", path)
            if self._member or not (is_glob or (path.endswith("/") if is_web else files.isdir(path))):
                return {self: files.size(path) or 0}
            tops = files.glob(path, detail=True) if is_glob else {path: {"type": "directory"}}
            found: dict[str, Any] = {}
            for top, entry in tops.items():
                if entry["type"] == "directory":
                    below = files.find(top, detail=True)
                    found |= {name: below[name] for name in below if "/." not in name.removeprefix(top.rstrip("/"))}
                else:
                    found[top] = entry
            # A web server's listing also has links that only sort it.
            members = [name for name in found if not (is_web and re.search("[?#]", name))]
            return {
                self._child(path, name): found[name]["size"] or files.size(name) or 0
                for name in sorted(members, key=lambda name: name.split("/"))
                if not name.rpartition("/")[2].startswith(".") and not name.endswith("/")
            }

    @cached_property
    def copy(self) -> Path:
        """A local copy that lasts as long as this object, since a file is read several times and must not change."""
        with NamedTemporaryFile(prefix="fairline-", delete=False) as file:
            copy = Path(file.name)
        weakref.finalize(self, copy.unlink, missing_ok=True)
        with self._file_system() as (files, path):
            files.get_file(path, str(copy))
        return copy

    def _child(self, path: str, member: str) -> "Url":
        before, found, after = self.partition(path.strip("/"))
        name = f"{before}{member.lstrip('/')}{after.lstrip('/')}" if found else f"{self}/{member}"
        return Url(self._address, member, _without_credentials(member) if is_url(member) else name)

    @contextmanager
    def _file_system(self) -> Iterator[tuple[Any, str]]:
        import aiohttp
        import fsspec

        options = {}
        if self._address.startswith("http"):
            timeout = aiohttp.ClientTimeout(sock_connect=_SILENCE_SECONDS, sock_read=_SILENCE_SECONDS)
            options = {"encoded": "?" in self._address, "timeout": timeout}  # a signature covers the exact spelling
        try:
            files, path = fsspec.url_to_fs(self._address, **options)
            yield files, self._member or path
        except Exception as error:  # each file system has error classes of its own
            raise FairlineError(self._cause(error)) from None

    def _cause(self, error: BaseException) -> str:
        """A description of the error. Its own message is never used, since that may quote credentials."""
        from fsspec import available_protocols

        schemes = re.findall(r"(?:^|::)([\w+.-]+)(?=://|::)", self)
        if unknown := [scheme for scheme in schemes if scheme not in available_protocols()]:
            return f"there is no file system called {unknown[0]}"
        if isinstance(error, ImportError):
            missing = getattr(error.__cause__, "name", None) or "fsspec[full]"
            package = next((_PACKAGES[scheme] for scheme in schemes if scheme in _PACKAGES), missing)
            return f"its file system is not installed. Install it with: {install_command(package)}"
        if isinstance(error, FileNotFoundError) and error.__cause__:  # fsspec raises it for any failed request
            error = error.__cause__
        if isinstance(status := getattr(error, "status", None), int):
            return f"the server answered with status {status}"
        if isinstance(error, FileNotFoundError):
            return "no such file or directory"
        return f"it could not be fetched ({type(error).__name__})"


def as_name(given: str | Path) -> str:
    """A local path as it is, and a URL in the form that is safe to show."""
    name = str(given)
    return Url(name) if is_url(name) and not isinstance(name, Url) else name


def _without_credentials(address: str) -> str:
    """A short digest stands for the query, which may be all that tells two files apart."""
    name, query = re.fullmatch(r"([^?#]*)(.*)", _USER_INFO.sub("", address), re.DOTALL).groups()  # type: ignore[union-attr]
    return f"{name}?{hashlib.sha256(ascii(query).encode()).hexdigest()[:8]}" if query else name
