"""Who may use the HTTP server: the token, and the checks that keep other websites out."""

import hmac
import ipaddress
import os
import re
import secrets
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from yarl import URL

from fairline.config.settings import Http
from fairline.daemon.client.posting import TOKEN_VARIABLE
from fairline.dashboard import bets
from fairline.errors import FairlineError
from fairline.feeds.live.secrets import hide

SHORTEST_EXPOSED_TOKEN = 16
MAY_READ = web.RequestKey("may_read", bool)
_PUBLIC = re.compile(r"/|/health|/static/.*")


def is_loopback(host: str) -> bool:
    return host == "localhost" or bool((address := _address(host)) and address.is_loopback)


def is_exposed(settings: Http) -> bool:
    """Other machines can reach it, directly or through a proxy."""
    return not all(map(is_loopback, (settings.host, *settings.allowed_hosts)))


def token_from_environment(settings: Http) -> str | None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if token and is_exposed(settings) and len(token) < SHORTEST_EXPOSED_TOKEN:
        raise FairlineError(f"{TOKEN_VARIABLE} needs {SHORTEST_EXPOSED_TOKEN} characters or more beyond loopback")
    # Hiding a short token such as "test" would garble every log line that has the word.
    return hide(token) if len(token) >= 8 else token or None


def random_token() -> str:
    return secrets.token_urlsafe(32)


def saved_token(path: Path) -> str:
    """The token in an owner-only file, which is made on first use."""
    with open(path, "a+", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        path.chmod(0o600)
        file.seek(0)
        if not (token := file.read().strip()):
            file.write((token := random_token()) + "\n")
    return hide(token)


def refusal(status: int, reason: str, **headers: str) -> web.Response:
    return web.json_response({"error": reason}, status=status, headers=headers)


def guard(settings: Http, token: str) -> Middleware:
    """Covers every route, also those added later. Without access, only a bare /health and the pages are served."""
    exposed, names = is_exposed(settings), {name.lower() for name in (settings.host, *settings.allowed_hosts)}

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        authority = request.headers.get("Host", "").lower()
        host = _host_in(authority)
        # A website can point a name of its own at this machine, but cannot pose as an address.
        if not (host in names or is_loopback(host) or (exposed and _address(host))):
            return refusal(403, "unknown Host. If the name is yours, add it to allowed_hosts under [http]")
        if (origin := request.headers.get("Origin")) and origin.lower().partition("://")[2] != authority:
            return refusal(403, "requests from other websites are refused")
        has_token = _has_token(request, token)
        request[MAY_READ] = has_token or not exposed
        is_open = request.method in ("GET", "HEAD") and (request[MAY_READ] or _PUBLIC.fullmatch(request.path))
        # On loopback the dashboard has no token. A browser names the page that posts, and that was checked above.
        is_own_page = origin and request[MAY_READ] and request.path == bets.ROUTE
        if not (has_token or is_open or is_own_page):
            return refusal(401, f"send Authorization: Bearer ${TOKEN_VARIABLE}", **{"WWW-Authenticate": "Bearer"})
        return await handler(request)

    return check


def _has_token(request: web.Request, token: str) -> bool:
    """A browser cannot set a WebSocket's headers, and a URL would be logged, so it names the token as a protocol."""
    scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return hmac.compare_digest(_raw(offered.strip()), _raw(token))
    offered = request.headers.get("Sec-WebSocket-Protocol", "").partition("bearer.")[2]
    return hmac.compare_digest(_raw(offered), _raw(token).hex().encode())


def _raw(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _host_in(authority: str) -> str:
    try:
        return "" if "@" in authority or "/" in authority else URL(f"http://{authority}").host or ""
    except ValueError:
        return ""


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
