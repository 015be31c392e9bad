"""The live feed's replies as ticks and results."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from fairline.feeds.live.adapter import Parser
from fairline.feeds.live.decoder import combined
from fairline.feeds.live.messages import Message
from fairline.feeds.odds_api.odds_format import DECIMAL
from fairline.feeds.odds_api.parser import EVENT_FEED, SPORT_FEED, OddsApiParser
from fairline.feeds.odds_api.reply import Reply
from fairline.feeds.odds_api.scores import results_in_reply
from fairline.feeds.options import ReadOptions
from fairline.feeds.rejects import Reject, reject_frame, rejected
from fairline.ticks import NAME, Batch

REFUSED = "refused"


class ReplyParser(Parser):
    """A message's topic is the path asked for. After a ? comes the odds format, or REFUSED if the body says why."""

    def __init__(self, feed: str, options: ReadOptions) -> None:
        super().__init__(feed, options)
        # The engine recognises Odds API feeds by this prefix.
        name = feed if feed.startswith(SPORT_FEED) else f"{SPORT_FEED}/{feed}"
        self._names = {SPORT_FEED: name, EVENT_FEED: f"{name}/props"}
        self.streams = set(self._names.values())
        self._odds = OddsApiParser(options.expiry, options.frozen_after)

    def parse(self, messages: Sequence[Message]) -> Batch:
        others = []
        for message in messages:
            path, _, kind = message.topic.partition("?")
            if kind == REFUSED:
                others.append(rejected(message.reject("refused request", message.body.decode(errors="replace"))))
            elif path.endswith("/scores"):
                others.append(_scores(message))
            else:
                sport, event_id = (None, path.split("/")[3]) if "/events/" in path else (path.split("/")[1], None)
                self._odds.add(message.received, Reply(message.body, self.feed, 0, sport, event_id, kind or DECIMAL))
        odds = self._odds.take()
        names = pl.col("feed").cast(pl.String).replace(self._names).cast(NAME)
        return combined([replace(odds, ticks=odds.ticks.with_columns(received="ts", feed=names)), *others])


def _scores(message: Message) -> Batch:
    rejects: list[Reject] = []
    results = results_in_reply(message.body, 0, lambda line, why, detail: rejects.append(message.reject(why, detail)))
    return replace(results, rejects=reject_frame(rejects))
