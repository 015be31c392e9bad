"""The HTTP routes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from functools import partial

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from fairline.config.settings import Http
from fairline.daemon.archiver import Archiver
from fairline.daemon.client import archiving
from fairline.daemon.guard import MAY_READ, guard, refusal
from fairline.daemon.status import Status
from fairline.daemon.supervisor import Supervisor
from fairline.dashboard import bets
from fairline.dashboard.routes import Dashboard
from fairline.errors import FairlineError
from fairline.feeds.live.adapter import CommitResult
from fairline.feeds.live.messages import MAX_MESSAGE_BYTES, Message
from fairline.feeds.live.packet_messages import PACKETS
from fairline.feeds.live.registry import DEFAULT_HTTP_FEED
from fairline.feeds.live.tick_messages import json_elements
from fairline.feeds.posted import PARSED, RESULTS, Posted

STATUS = web.AppKey("status", Status)
LISTED_REJECTS = 100
BODY_SECONDS = 60
_WHY_REFUSED = {401: "had a wrong token, or none", 403: "named an unknown host", 413: "was too large"}

routes = web.RouteTableDef()


@routes.get("/health")
async def health(request: web.Request) -> web.Response:
    status = request.app[STATUS]
    report = status.health()
    shown = report if request[MAY_READ] else {"status": report["status"]}
    return web.json_response(shown, status=503 if status.why_not_ready else 200)


@routes.get("/metrics")
async def metrics(request: web.Request) -> web.Response:
    body = generate_latest(request.app[STATUS].registry)
    return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})


@routes.post("/ticks")
async def ticks(request: web.Request) -> web.Response:
    return await _ingest(request, "")


@routes.post("/packets")
async def packets(request: web.Request) -> web.Response:
    return await _ingest(request, PACKETS)


@routes.post("/results")
async def results(request: web.Request) -> web.Response:
    return await _ingest(request, RESULTS)


@routes.post(f"/{{topic:{'|'.join(PARSED)}}}")
async def parsed_rows(request: web.Request) -> web.Response:
    return await _ingest(request, request.match_info["topic"])


async def _archive(archiver: Archiver, request: web.Request) -> web.Response:
    try:
        async with asyncio.timeout(BODY_SECONDS):
            asked = msgspec.json.decode(await request.read(), type=archiving.Request)
    except (msgspec.DecodeError, UnicodeError, TimeoutError, web.RequestPayloadError, ConnectionError) as error:
        return refusal(400, f"that is not understood: {error}")
    status = request.app[STATUS]
    if status.why_not_ready:
        return refusal(507 if status.intake.disk_error else 503, status.why_not_ready)
    try:
        return web.json_response(msgspec.to_builtins(await archiver.next_part(asked)))
    except FairlineError as error:
        return refusal(422, str(error))


def _posting_feed(request: web.Request) -> Supervisor | None:
    link = request.app[STATUS].feeds.get(request.query.get("feed", DEFAULT_HTTP_FEED))
    return link if link and isinstance(link.feed, Posted) else None


@web.middleware
async def _count_refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    """A refused post reaches no parser, so it leaves no reject. What a website posts is no feed's."""
    response = await handler(request)
    is_from_feed = request.match_info.handler in (ticks, packets, results) and "Origin" not in request.headers
    if is_from_feed and (why := _WHY_REFUSED.get(response.status)) and (link := _posting_feed(request)):
        link.refused(f"its last post {why}")
    return response


async def _ingest(request: web.Request, topic: str) -> web.Response:
    status = request.app[STATUS]
    if not (link := _posting_feed(request)):
        return refusal(404, 'no feed of that name has kind = "http"')
    try:
        async with asyncio.timeout(BODY_SECONDS):
            body = await request.read()
    except web.HTTPRequestEntityTooLarge:
        return refusal(413, f"the body is over the limit of {MAX_MESSAGE_BYTES >> 20} MB")
    except (TimeoutError, web.RequestPayloadError, ConnectionError):
        return refusal(400, "the body did not arrive whole")
    if status.why_not_ready or status.intake.is_full:
        reason = status.why_not_ready or "ticks arrive faster than they can be stored"
        return refusal(507 if status.intake.disk_error else 503, reason, **{"Retry-After": "1"})
    key = request.headers.get("Idempotency-Key")
    commit = await link.send(body, topic, key=key and (key, body))
    await asyncio.wait([commit])
    if commit.cancelled():
        return refusal(
            503, f"the {topic or 'ticks'} were not stored: {status.why_not_ready or 'the daemon has failed'}"
        )
    result = commit.result()
    if topic == RESULTS:
        return _reply(result, "result", await asyncio.to_thread(_accepted_results, body, result))
    return _reply(result, "packet", result.packets) if topic == PACKETS else _reply(result, "tick", result.accepted)


def _accepted_results(body: bytes, result: CommitResult) -> int:
    refused = {reject.line for reject in result.rejects}  # 0 is the whole message
    return (
        0
        if result.is_repeat or 0 in refused
        else len(json_elements(Message(datetime.now(UTC), body=body))) - len(refused)
    )


def _reply(result: CommitResult, unit: str, accepted: int) -> web.Response:
    rejects = [
        {unit: reject.line or None, "reason": reject.reason, "detail": reject.detail}
        for reject in result.rejects[:LISTED_REJECTS]
    ]
    body = {"accepted": accepted, "rejected": len(result.rejects), "rejects": rejects}
    if unit == "packet":
        body["warnings"] = result.warnings[:LISTED_REJECTS]
    return web.json_response(body | {"repeat": result.is_repeat}, status=400 if rejects and not accepted else 200)


@asynccontextmanager
async def listening(
    settings: Http,
    token: str,
    dashboard: Dashboard,
    status: Status | None = None,
    *,
    write: bets.Write | None = None,
    archiver: Archiver | None = None,
) -> AsyncIterator[str]:
    """Yields the server's address. With no daemon's `status`, there is only the dashboard."""
    app = web.Application(middlewares=[guard(settings, token)], client_max_size=MAX_MESSAGE_BYTES)
    dashboard.add_to(app)
    if write:
        app.router.add_post(bets.ROUTE, bets.change_handler(write))
    if archiver:
        app.router.add_post(f"/{archiving.ROUTE}", partial(_archive, archiver))
    if status:
        app[STATUS] = status
        app.middlewares.insert(0, _count_refusals)
        app.add_routes(routes)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.host, settings.port).start()
        except OSError as error:
            where = f"{settings.host} port {settings.port}"
            raise FairlineError(f"cannot listen on {where}: {error.strerror}. Choose another --port") from None
        host, port = runner.addresses[0][:2]
        yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    finally:
        await runner.cleanup()
