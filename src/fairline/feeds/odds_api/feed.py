"""Polls The Odds API for odds, props and scores, within a monthly budget of credits."""

import aiohttp

from fairline.feeds.live.adapter import Link
from fairline.feeds.live.secrets import secret
from fairline.feeds.odds_api.client import Client
from fairline.feeds.odds_api.live_parser import ReplyParser
from fairline.feeds.odds_api.poller import Poller
from fairline.feeds.odds_api.settings import OddsApiSettings


class OddsApi(OddsApiSettings, frozen=True, kw_only=True):
    parser = ReplyParser

    async def listen(self, link: Link) -> None:
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=30), trust_env=True) as session:
            await Poller(self, Client(session, self.url, secret(self.key_env)), link).run()
