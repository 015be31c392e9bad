"""Where notifications go. A target's URL is a secret, so no name, error or log line may hold it."""

import asyncio
import hashlib
import logging
import os
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor

import aiohttp
import msgspec
from yarl import URL

from fairline.daemon.notify.messages import Notice
from fairline.errors import FairlineError, missing_extra

APPRISE_VARIABLE = "FAIRLINE_NOTIFY"
WEBHOOK_VARIABLE = "FAIRLINE_WEBHOOK"
_TIMEOUT = aiohttp.ClientTimeout(total=10)
_LOGGERS_OF_URLS = ("apprise", "oauthlib", "requests_oauthlib", "urllib3")


class NotDelivered(Exception):
    def __init__(self, reason: str, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class Target(ABC):
    def __init__(self, name: str, url: str) -> None:
        self.name = name
        # Slow and short, so that a password in the URL cannot be guessed from the database.
        self.key = hashlib.pbkdf2_hmac("sha256", os.fsencode(url), b"fairline target", 50_000, 6).hex()

    @abstractmethod
    async def send(self, notice: Notice) -> None:
        """Raises NotDelivered."""


class Webhook(Target):
    def __init__(self, name: str, url: str) -> None:
        super().__init__(name, url)
        try:
            self._url = URL(url)
        except ValueError:
            self._url = URL()
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise FairlineError(f"{name} is not an http:// or https:// URL")

    async def send(self, notice: Notice) -> None:
        text = f"{notice.title}\n{notice.body}"
        body = msgspec.json.encode({"id": notice.id, "type": notice.kind, "text": text, **notice.details})
        headers = {"Content-Type": "application/json", "Idempotency-Key": notice.id}
        try:
            async with aiohttp.request(
                "POST", self._url, data=body, headers=headers, timeout=_TIMEOUT, allow_redirects=False
            ) as reply:
                status, wait = reply.status, reply.headers.get("Retry-After", "")
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise NotDelivered(type(error).__name__) from None  # its text may quote the URL
        if not 200 <= status < 300:
            raise NotDelivered(f"HTTP {status}", float(wait) if wait.isdecimal() else 0)


class AppriseService(Target):
    def __init__(self, name: str, url: str) -> None:
        super().__init__(name, url)
        for logger in map(logging.getLogger, _LOGGERS_OF_URLS):
            logger.propagate = False
            logger.addHandler(logging.NullHandler())
        try:
            import apprise
        except ImportError:
            raise missing_extra(APPRISE_VARIABLE, "notify") from None
        self._apprise = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False))
        if not self._apprise.add([url]):
            raise FairlineError(f"{name} is not a URL that Apprise knows, such as tgram://BOT_TOKEN/CHAT_ID")
        self._thread = ThreadPoolExecutor(1, "apprise")  # its own, since a send may hang

    async def send(self, notice: Notice) -> None:
        kind = {"feed_down": "failure", "feed_up": "success"}.get(notice.kind, "info")
        sending = self._thread.submit(self._apprise.notify, notice.body, notice.title, kind, body_format="text")
        if not await asyncio.wrap_future(sending):
            raise NotDelivered("the service refused it or could not be reached")


def configured_targets() -> list[Target]:
    """Those in the environment, where URLs are separated by white space. Nothing is contacted."""
    return [
        kind(f"{variable} target {number}", url)
        for kind, variable in ((AppriseService, APPRISE_VARIABLE), (Webhook, WEBHOOK_VARIABLE))
        for number, url in enumerate(dict.fromkeys(os.environ.get(variable, "").split()), 1)
    ]
