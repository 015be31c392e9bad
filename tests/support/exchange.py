"""Generated Betfair messages, and a Betfair on loopback: HTTPS for logins and names, and the TLS stream."""

import asyncio
import io
import json
import ssl
import tarfile

import trustme
from aiohttp import web

from scenes import START, at

APP_KEY, USERNAME, PASSWORD = "app-key-for-tests", "punter-for-tests", "pass&word for tests"
ENVIRONMENT = {"BETFAIR_APP_KEY": APP_KEY, "BETFAIR_USERNAME": USERNAME, "BETFAIR_PASSWORD": PASSWORD, "no_proxy": "*"}
MARKET = "1.250000010"
TEAMS = {1: "Owls", 2: "Foxes"}
HORSES = {1: "Amber", 2: "Birch", 3: "Cedar"}
RACE = dict(eventTypeId="7", marketType="WIN", eventName="Ascot 9th Jan")


def definition(runners=TEAMS, statuses=None, **fields):
    """`runners` maps an id, or an id and a handicap, to a name or None."""
    listed = []
    for place, (key, name) in enumerate(runners.items(), 1):
        identity = dict(zip(("id", "hc"), key, strict=True)) if isinstance(key, tuple) else {"id": key}
        status = (statuses or {}).get(key, "ACTIVE")
        listed.append(identity | {"sortPriority": place, "status": status} | ({"name": name} if name else {}))
    usual = dict(eventId="900", eventTypeId="7522", marketType="MATCH_ODDS", bettingType="ODDS", numberOfWinners=1)
    usual |= dict(marketTime=START.isoformat(), status="OPEN", inPlay=False, version=1, runners=listed)
    return usual | ({"eventName": "Owls v Foxes"} if any(runners.values()) else {}) | fields


def offers(id, back=None, lay=None, size=500, **fields):
    """The first level of each side. A price of 0 empties it."""
    sides = {"batb": back, "batl": lay}
    return {"id": id, **{side: [[0, p, p and size]] for side, p in sides.items() if p is not None}, **fields}


def change(*runners, defined=None, id=MARKET, **fields):
    return {"id": id, "rc": list(runners), **({"marketDefinition": defined} if defined else {}), **fields}


def message(minute, *changes, **fields):
    return {"op": "mcm", "pt": round(at(minute).timestamp() * 1000), "mc": list(changes), **fields}


def lines(*messages):
    return b"".join((each if isinstance(each, bytes) else json.dumps(each).encode()) + b"\n" for each in messages)


def write(folder, *messages, name="market"):
    (folder / name).write_bytes(lines(*messages))
    return folder / name


def archive(path, members):
    with tarfile.open(path, "w") as tar:
        for name, body in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(body)
            tar.addfile(entry, io.BytesIO(body))
    return path


class Connection:
    def __init__(self, writer, subscription):
        self.writer, self.subscription = writer, subscription

    async def send(self, *changes, **fields):
        """As on a real network, a read may end anywhere, even inside the line end."""
        text = json.dumps(message(0, *changes, id=self.subscription["id"]) | fields).encode() + b"\r\n"
        for piece in (text[:20], text[20:-1], text[-1:]):
            self.writer.write(piece)
            await self.writer.drain()
            await asyncio.sleep(0.001)

    def fail(self, code):
        self.writer.write(lines({"op": "status", "statusCode": "FAILURE", "errorCode": code, "connectionClosed": True}))
        self.writer.close()


class Exchange:
    def __init__(self, folder):
        self.authority, self.ca_file = trustme.CA(), folder / "ca.pem"
        self.authority.cert_pem.write_to_path(self.ca_file)
        self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.authority.issue_cert("127.0.0.1").configure_cert(self.tls)
        self.authority.configure_trust(self.tls)
        self.tls.verify_mode = ssl.CERT_OPTIONAL
        self.catalogue = {MARKET: ("Owls v Foxes", TEAMS)}
        self.calls, self.tokens, self.refusal = [], [], None
        self._connections, self._writers = asyncio.Queue(), []

    async def __aenter__(self):
        app = web.Application()
        app.router.add_post("/{call}", self._answer)
        self._web = web.AppRunner(app)
        await self._web.setup()
        await web.TCPSite(self._web, "127.0.0.1", 0, ssl_context=self.tls).start()
        self._stream = await asyncio.start_server(self._serve, "127.0.0.1", 0, ssl=self.tls)
        url = f"https://127.0.0.1:{self._web.addresses[0][1]}"
        self.settings = dict(host="127.0.0.1", port=self._stream.sockets[0].getsockname()[1], sports=["basketball"])
        self.settings |= dict(identity_url=url, cert_identity_url=url, api_url=f"{url}/rpc", ca_file=str(self.ca_file))
        return self

    async def __aexit__(self, *exception):
        self._stream.close()
        for writer in self._writers:
            writer.transport.abort()
        await self._web.cleanup()

    async def subscriber(self):
        return await asyncio.wait_for(self._connections.get(), 20)

    async def _answer(self, request):
        call = request.match_info["call"]
        self.calls.append(call)
        assert (request.headers["X-Application"], request.headers["Accept"]) == (APP_KEY, "application/json")
        if call.endswith("login"):
            is_right = dict(await request.post()) == {"username": USERNAME, "password": PASSWORD}
            refusal = self.refusal if is_right else "INVALID_USERNAME_OR_PASSWORD"
            if call == "certlogin" and not request.transport.get_extra_info("peercert"):
                refusal = "CERT_AUTH_REQUIRED"
            token = "" if refusal else f"session-token-{len(self.calls)}"
            self.tokens.append(token)
            if call == "certlogin":
                return web.json_response({"loginStatus": refusal or "SUCCESS", "sessionToken": token})
            return web.json_response({"status": "FAIL" if refusal else "SUCCESS", "token": token, "error": refusal})
        token = request.headers["X-Authentication"]
        if call == "keepAlive":
            return web.json_response({"status": "SUCCESS" if token in self.tokens else "FAIL", "token": token})
        if token not in self.tokens:
            return web.json_response({"error": {"data": {"errorCode": "INVALID_SESSION_INFORMATION"}}})
        params = (await request.json())["params"]
        wanted = [id for id in params["filter"]["marketIds"] if id in self.catalogue][: params["maxResults"]]
        return web.json_response({"jsonrpc": "2.0", "id": 1, "result": list(map(self._entry, wanted))})

    def _entry(self, market_id):
        event, runners = self.catalogue[market_id]
        named = [{"selectionId": id, "runnerName": name} for id, name in runners.items()]
        return {"marketId": market_id, "event": {"id": "900", "name": event}, "runners": named}

    async def _serve(self, reader, writer):
        self._writers.append(writer)
        writer.write(b'{"op":"connection","connectionId":"101-1"}\r\n')
        for op in ("authentication", "marketSubscription"):
            request = json.loads(await reader.readuntil(b"\r\n"))
            assert request["op"] == op
            if op == "authentication" and (request["appKey"] != APP_KEY or request["session"] not in self.tokens):
                return Connection(writer, request).fail("INVALID_SESSION_INFORMATION")
            writer.write(json.dumps({"op": "status", "id": request["id"], "statusCode": "SUCCESS"}).encode() + b"\r\n")
        self._connections.put_nowait(Connection(writer, request))
