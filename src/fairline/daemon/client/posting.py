"""Posts to the daemon that holds a database."""

import json
import os
import time
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from fairline.errors import FairlineError
from fairline.store.holder import daemon_address

TOKEN_VARIABLE = "FAIRLINE_TOKEN"
_SECONDS = 60
_BUSY_TRIES = 10  # a second apart


class NoAnswerError(FairlineError):
    pass


def token_path(db: str | Path) -> Path:
    return Path(f"{db}.token")


def post(db: Path, route: str, body: bytes) -> dict[str, Any]:
    """The daemon's account of what it accepted and rejected, once that is on disk."""
    if not (address := daemon_address(db)):
        raise FairlineError(f"the daemon that holds {db} is not listening yet. Try again")
    for token in _tokens(db):
        for _ in range(_BUSY_TRIES):
            status, reply = _post(address, route, token, body)
            if status != 503:
                break
            time.sleep(1)
        if status == 200 or "rejects" in reply:
            return reply
        if status == 422:
            raise FairlineError(reply["error"])
        if status != 401:
            raise FairlineError(f"the daemon that holds {db} did not take it: {reply.get('error', status)}")
    raise FairlineError(f"the daemon that holds {db} needs its token. Set {TOKEN_VARIABLE} as it was for the daemon")


def _tokens(db: Path) -> list[str]:
    """The daemon may have been started with the variable or without it."""
    files = [path for path in {token_path(db), token_path(db.resolve())} if os.access(path, os.R_OK)]
    tokens = [os.environ.get(TOKEN_VARIABLE, ""), *(path.read_text(encoding="utf-8") for path in files)]
    return [token for token in dict.fromkeys(map(str.strip, tokens)) if token]


def _post(address: str, route: str, token: str, body: bytes) -> tuple[int, dict[str, Any]]:
    request = Request(f"{address}/{route}", body, {"Authorization": b"Bearer " + token.encode()})  # type: ignore[dict-item]
    try:
        try:
            reply = build_opener(ProxyHandler({})).open(request, timeout=_SECONDS)  # no proxy may see the token
        except HTTPError as error:
            reply = error
        with reply:
            return reply.status, json.load(reply)
    except (OSError, HTTPException, ValueError) as error:
        raise NoAnswerError(
            f"the daemon at {address} did not answer ({error}). What it was sent may or may not have been stored"
        ) from None
