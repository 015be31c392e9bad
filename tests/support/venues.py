"""Kalshi and Polymarket on loopback, with invented games, and a link that decodes what an adapter sends."""

import asyncio
import base64
import json
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from aiohttp import web
from aiohttp.test_utils import TestServer
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from fairline.feeds.live.adapter import CommitResult, RefusedError
from fairline.feeds.live.decoder import Decoder, FeedFormat, combined
from fairline.feeds.live.messages import Message
from fairline.feeds.live.registry import configured_feeds
from fairline.feeds.options import ReadOptions
from fairline.feeds.rejects import Reject
from fairline.ticks import Action

START = (datetime.now(UTC) + timedelta(hours=6)).replace(microsecond=0)


async def until(look):
    async with asyncio.timeout(20):
        while not look():
            await asyncio.sleep(0.005)


class Link:
    """`prices` holds what stands, as cents and limit by market, line, outcome and side."""

    def __init__(self, kind):
        self.name, self.gauges, self.notes = kind, {}, {}
        self.messages, self.batches, self.failures, self.prices = [], [], [], {}
        self.decoder, self.now = self.new_decoder(), datetime.now(UTC)

    def new_decoder(self):
        return Decoder({self.name: FeedFormat(self.name)}, ReadOptions())

    def put(self, body=b"", topic="prices", mark=None):
        self.now += timedelta(milliseconds=1)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.messages.append(Message(self.now, self.name, body, topic, mark=mark))
        self.batches.append(batch := self.decoder.decode(self.messages[-1:]))
        for row in batch.ticks.iter_rows(named=True):
            key = row["market"], row["line"], row["outcome"], "lay" if row["lay"] else "back"
            if row["action"] == Action.SNAPSHOT:
                self.prices.clear()
            elif row["price"]:
                self.prices[key] = round(100 / row["price"], 4), row["limit"]
            else:
                self.prices.pop(key, None)
        return batch

    async def send(self, body, topic):
        commit = asyncio.get_running_loop().create_future()
        commit.set_result(CommitResult(rejects=[Reject(*row) for row in self.put(body, topic).rejects.rows()]))
        return commit

    async def lose(self):
        self.put(mark="lost")

    def connected(self):
        pass

    @property
    def all(self):
        return combined(self.batches)

    def back(self, outcome, market="h2h", line=None):
        return self.prices.get((market, line, outcome, "back"))

    def games(self):
        return set(self.all.ticks.select("event_id", "sport", "home", "away", "start_time").drop_nulls().rows())


class Venue:
    def __init__(self):
        self.sockets, self.commands, self.requests, self.mishaps = [], [], [], []
        self.is_mute = False

    @asynccontextmanager
    async def serving(self):
        app = web.Application()
        app.router.add_get("/{path:.*}", self._handle)
        async with TestServer(app, host="127.0.0.1") as server:
            self.address = f"127.0.0.1:{server.port}"
            yield self
            await self.disconnect()

    @asynccontextmanager
    async def followed(self, **settings):
        """Runs the adapter, and starts it again when it fails. At the end, a replay must give the same rows."""
        feed = configured_feeds({self.kind: self.settings() | settings})[self.kind]
        link = Link(self.kind)

        async def keep_listening():
            while not (link.failures and isinstance(link.failures[-1], RefusedError)):
                try:
                    await feed.listen(link)
                except* Exception as group:
                    link.failures.append(group.exceptions[0])
                if task.cancelling():  # an error may replace the cancellation
                    return

        task = asyncio.create_task(keep_listening())
        try:
            yield link
        finally:
            task.cancel()
            await asyncio.wait([task])
        replayed = link.new_decoder().decode(link.messages)
        for part in ("ticks", "rejects", "settlements"):
            assert getattr(replayed, part).rows() == getattr(link.all, part).rows()

    def settings(self):
        return dict(sports=["basketball_nba"], discovery_seconds=60, reconnect_seconds=0.02, requests_per_second=1000)

    async def disconnect(self):
        for socket in list(self.sockets):
            await socket.close()

    async def push(self, frame):
        for socket in self.sockets:
            await (socket.send_str if isinstance(frame, str) else socket.send_json)(frame)

    async def _handle(self, request):
        if "/ws/" not in request.path:
            self.requests.append(request.rel_url)
            return self.mishaps.pop(0) if self.mishaps else web.json_response(self.reply(request.path, request.query))
        self.admit(request)
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.sockets.append(socket)
        with suppress(ConnectionError):
            async for frame in socket:
                self.commands.append(command := frame.data if frame.data == "PING" else frame.json())
                await self.obey(socket, command)
        self.sockets.remove(socket)
        return socket

    def admit(self, request):
        pass


class Kalshi(Venue):
    kind = "kalshi"
    OWLS, FOXES = "KXNBAGAME-27JAN10FOXOW-OW", "KXNBAGAME-27JAN10FOXOW-FOX"

    def __init__(self):
        super().__init__()
        self.events, self.markets, self.books, self.start, self.seq = {}, {}, {}, START, 0
        self.fee, self.is_trading, self.public_key = dict(fee_type="quadratic", fee_multiplier=1), True, None
        self.shards = {}  # whether each is trading, besides the first
        self.add(self.OWLS, "Owls", "0.55", "0.57")
        self.add(self.FOXES, "Foxes", "0.42", "0.46")

    def add(self, ticker, title, bid, ask, strike=None, event=None):
        event = event or ticker.rpartition("-")[0]
        self.markets[ticker] = dict(ticker=ticker, yes_sub_title=title, status="active", result="")
        self.markets[ticker] |= dict(strike_type="greater", floor_strike=strike) if strike else {}
        self.events.setdefault(event, dict(event_ticker=event, series_ticker=event.split("-")[0], markets=[]))
        self.events[event]["markets"].append(self.markets[ticker])
        self.books[ticker] = bid, ask

    def settings(self):
        urls = dict(url=f"http://{self.address}/trade-api/v2", socket_url=f"ws://{self.address}/trade-api/ws/v2")
        return super().settings() | urls | dict(poll_seconds=0.02)

    def reply(self, path, query):
        path = path.removeprefix("/trade-api/v2/")
        if path == "exchange/status":
            shards = [
                dict(exchange_index=index, exchange_active=True, trading_active=is_trading)
                for index, is_trading in ({0: self.is_trading} | self.shards).items()
            ]
            return dict(exchange_active=True, trading_active=self.is_trading, exchange_index_statuses=shards)
        if path.startswith("series/"):
            if (ticker := path[7:]) not in {event["series_ticker"] for event in self.events.values()}:
                raise web.HTTPNotFound
            return dict(series=dict(ticker=ticker) | self.fee)
        if path == "markets":
            return dict(
                markets=[self._polled(ticker) for ticker in query["tickers"].split(",") if ticker in self.books]
            )
        events = [event for event in self.events.values() if event["series_ticker"] == query["series_ticker"]]
        events = [e for e in events if (e["markets"][0]["status"] == "finalized") == (query["status"] == "settled")]
        at = int(query.get("cursor", 0))
        tickers = [event["event_ticker"] for event in events[at : at + 1]]
        milestones = [dict(start_date=self.start.isoformat(), related_event_tickers=tickers)] if self.start else []
        cursor = str(at + 1) if at + 1 < len(events) else [None, ""][at % 2]
        return dict(events=events[at : at + 1], milestones=milestones, cursor=cursor)

    def _polled(self, ticker):
        bid, ask = self.books[ticker]
        sizes = dict(yes_bid_size_fp="100.00", yes_ask_size_fp="100.00")
        return self.markets[ticker] | sizes | dict(yes_bid_dollars=bid or "0.0000", yes_ask_dollars=ask or "1.0000")

    def admit(self, request):
        key, time, signature = (request.headers[f"KALSHI-ACCESS-{name}"] for name in ("KEY", "TIMESTAMP", "SIGNATURE"))
        assert abs(int(time) / 1000 - datetime.now(UTC).timestamp()) < 60
        scheme = (padding.PSS(padding.MGF1(hashes.SHA256()), 32), hashes.SHA256())
        scheme = scheme if isinstance(self.public_key, rsa.RSAPublicKey) else ()
        try:
            self.public_key.verify(base64.b64decode(signature), f"{time}GET/trade-api/ws/v2".encode(), *scheme)
        except InvalidSignature:
            raise web.HTTPUnauthorized(text=f"bad signature for {key}") from None
        self.seq = 0

    async def obey(self, socket, command):
        params = command["params"]
        if command["cmd"] == "subscribe":
            (channel,) = params["channels"]
            await self.push(dict(type="subscribed", msg=dict(channel=channel, sid=7 if "book" in channel else 8)))
            self.uses_yes_price = params.get("use_yes_price")
        else:
            await self.numbered("ok", market_tickers=params["market_tickers"])
        if params.get("action") != "delete_markets" and not self.is_mute:
            for ticker in params.get("market_tickers", ()):
                await self.snapshot(ticker)

    async def snapshot(self, ticker):
        bid, ask = self.books[ticker]
        sides = {"yes_dollars_fp": [["0.0200", "900.00"], [bid, "100.00"]]} if bid else {}
        if ask:
            levels = [("0.98", "900.00"), (ask, "100.00")]
            sides["no_dollars_fp"] = [[p if self.uses_yes_price else str(1 - Decimal(p)), size] for p, size in levels]
        await self.numbered("orderbook_snapshot", market_ticker=ticker, **sides)

    async def delta(self, ticker, side, price, change):
        await self.numbered("orderbook_delta", market_ticker=ticker, side=side, price_dollars=price, delta_fp=change)

    async def numbered(self, type, **msg):
        self.seq += 1
        await self.push(dict(type=type, sid=7, seq=self.seq, msg=msg))


class Polymarket(Venue):
    kind = "polymarket"
    GAME = "nba-fox-owl-2027-01-10"

    def __init__(self):
        super().__init__()
        self.events, self.books, self.subscribed = {}, {}, {}
        self.winner = self.add("moneyline", ["Foxes", "Owls"], "0.43", "0.45")

    def add(self, type, outcomes, bid, ask, slug=GAME, **fields):
        assets = [str(10**76 + 2 * len(self.books) + side) for side in (0, 1)]
        self.books[assets[0]] = bid, ask
        market = dict(id=str(len(self.books)), sportsMarketType=type, outcomes=json.dumps(outcomes), active=True)
        market |= dict(clobTokenIds=json.dumps(assets), closed=False, acceptingOrders=True, feesEnabled=True)
        market |= dict(gameStartTime=f"{START:%Y-%m-%d %H:%M:%S}+00", startDate="2020-01-01T00:00:00Z")
        market |= dict(feeSchedule=dict(rate=0.05, exponent=1), takerBaseFee=1000) | fields
        self.events.setdefault(slug, dict(id=str(len(self.events)), slug=slug, markets=[]))["markets"].append(market)
        return market

    def settings(self):
        return super().settings() | dict(url=f"http://{self.address}", socket_url=f"ws://{self.address}/ws/market")

    def reply(self, path, query):
        if path == "/sports":
            return [dict(sport="nba", series="10", ordering="away"), dict(sport="epl", series="11", ordering="home")]
        assert path == "/events/keyset"
        league = {"10": "nba", "11": "epl"}[query["series_id"]]
        events = [event for slug, event in self.events.items() if slug.startswith(league)]
        events = [event for event in events if event.get("closed", False) == (query["closed"] == "true")]
        at = int(query.get("after_cursor", 0))
        return dict(events=events[at : at + 1]) | (dict(next_cursor=str(at + 1)) if at + 1 < len(events) else {})

    async def obey(self, socket, command):
        if command == "PING":
            return await socket.send_str("PONG")
        assert ("type" in command) == (id(socket) not in self.subscribed)
        held = self.subscribed.setdefault(id(socket), (socket, set()))[1]
        if command.get("operation") == "unsubscribe":
            return held.difference_update(command["assets_ids"])
        held.update(command["assets_ids"])
        if len(held) <= 500 and not self.is_mute:
            await socket.send_json([self.book(asset) for asset in command["assets_ids"]])

    def book(self, asset):
        """Worst first."""
        bid, ask = self.books[asset]
        bids, asks = (
            [dict(price=price, size="100") for price in side if price] for side in (("0.01", bid), ("0.99", ask))
        )
        return dict(event_type="book", asset_id=asset, bids=bids, asks=asks, timestamp="1700000000000")

    @staticmethod
    def assets(market):
        return json.loads(market["clobTokenIds"])

    @staticmethod
    def change(asset, side, price, size, **best):
        return dict(
            event_type="price_change", price_changes=[dict(asset_id=asset, side=side, price=price, size=size, **best)]
        )
