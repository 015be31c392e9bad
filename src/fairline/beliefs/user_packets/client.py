"""Posts packets to the daemon that holds a database."""

import json
import os
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from fairline.daemon.guard import TOKEN_VARIABLE, token_path
from fairline.errors import FairlineError
from fairline.store.holder import daemon_address

_SECONDS = 60


def post_packet(db: Path, records: list[dict[str, Any]]) -> list[str]:
    """Returns the daemon's warnings, and raises its refusal."""
    if not (address := daemon_address(db)):
        raise FairlineError(f"the daemon that holds {db} is not listening yet. Try again")
    for token in _tokens(db):
        status, reply = _post(address, token, json.dumps(records).encode())
        if status == 401:
            continue
        if reply.get("rejects"):
            raise FairlineError("{reason}: {detail}".format_map(reply["rejects"][0]))
        if status != 200:
            raise FairlineError(f"the daemon did not take the packet: {reply.get('error', status)}")
        return list(reply["warnings"])
    raise FairlineError(f"the daemon that holds {db} needs its token. Set {TOKEN_VARIABLE} as it was for the daemon")


def _tokens(db: Path) -> list[str]:
    """The daemon may have been started with the variable or without it."""
    files = [path for path in {token_path(db), token_path(db.resolve())} if os.access(path, os.R_OK)]
    tokens = [os.environ.get(TOKEN_VARIABLE, ""), *(path.read_text(encoding="utf-8") for path in files)]
    return [token for token in dict.fromkeys(map(str.strip, tokens)) if token]


def _post(address: str, token: str, body: bytes) -> tuple[int, dict[str, Any]]:
    request = Request(f"{address}/packets", body, {"Authorization": b"Bearer " + token.encode()})  # type: ignore[dict-item]
    try:
        try:
            reply = build_opener(ProxyHandler({})).open(request, timeout=_SECONDS)  # no proxy may see the token
        except HTTPError as error:
            reply = error
        with reply:
            return reply.status, json.load(reply)
    except (OSError, HTTPException, ValueError) as error:
        raise FairlineError(
            f"the daemon at {address} did not answer ({error}). `fairline packet list` shows whether it took the packet"
        ) from None
