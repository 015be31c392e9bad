"""Beliefs and chances as records of the packet format, checked against the event's markets."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import polars as pl

from fairline.beliefs import Belief, Beta, Dirichlet
from fairline.beliefs.user_packets.stored import StoredEvent
from fairline.config.statistics import family_of
from fairline.errors import FairlineError
from fairline.feeds.packets.packet import OPPOSITES, SCORE_FIELDS, Packet, slip_line
from fairline.feeds.parsing import names
from fairline.matching.spelling.players import identity

Knowledge = Belief | Dirichlet | float | Sequence[float]
Record = dict[str, Any]


def draft(event: StoredEvent, outcomes: str | Sequence[str], knowledge: Knowledge, fields: Record) -> list[Record]:
    """A record for each outcome. The line in `fields` is that of the first."""
    named = [_outcome(event, text) for text in ([outcomes] if isinstance(outcomes, str) else outcomes)]
    field, values = _values(knowledge)
    if field == "probability" and len(named) == len(values) == 1 and named[0].lower() in (*SCORE_FIELDS, "mean"):
        return [fields | {named[0].lower(): values[0]}]
    if field == "count" and len(named) == 1 and len(values) == 2 and named[0] in OPPOSITES:
        named.append(OPPOSITES[named[0]])
    if not len(set(named)) == len(named) == len(values) > 0:
        raise FairlineError(f"name each of the {len(values)} outcomes once, in order; got {', '.join(named) or 'none'}")
    market = fields["market"].strip().lower()
    home_line = slip_line(market, named[0], fields["line"])
    return [
        fields | {"outcome": outcome, field: value, "line": slip_line(market, outcome, home_line)}
        for outcome, value in zip(named, values, strict=True)
    ]


def _outcome(event: StoredEvent, text: str) -> str:
    """A team's name means its side, and a runner's may be in any case."""
    runners = {name.casefold(): name for name in event.quoted["outcome"]}
    try:
        outcome = names.outcome(text) or ""
    except ValueError:
        raise FairlineError(f"{text[:60]!r} cannot be an outcome's name") from None
    return (runners | event.sides).get(outcome.casefold(), outcome)


def _values(knowledge: Knowledge) -> tuple[str, list[float]]:
    if isinstance(knowledge, Belief) and not isinstance(knowledge, Beta):
        knowledge = Beta.from_belief(knowledge)
    if isinstance(knowledge, Beta | Dirichlet):
        return "count", [float(count) for count in knowledge.counts]
    try:
        return "probability", [float(chance) for chance in ([knowledge] if isinstance(knowledge, Real) else knowledge)]  # type: ignore[union-attr]
    except (TypeError, ValueError):
        raise FairlineError("give a belief such as Beta(60, 40), or a probability for each outcome") from None


def check_market(event: StoredEvent, packet: Packet) -> None:
    """Refuses what the engine would keep and never use."""
    if packet.kind == "estimate" and not packet.subject:  # it bears on several markets
        return
    family = pl.col("market").is_in(
        [key for key in event.quoted["market"] if family_of(key) == family_of(packet.market)]
    )
    player = packet.subject and identity(packet.subject).stem
    offered = {
        outcome
        for subject, outcome in event.quoted.filter(family)["subject", "outcome"].rows()
        if (subject and identity(subject).stem) == player
    }
    market = " ".join(filter(None, (packet.market, packet.subject)))
    if not offered:
        markets = ", ".join(event.quoted["market"].unique(maintain_order=True)) or "none"
        raise FairlineError(f"no book has priced {market} for {event.event_id}. Its markets are: {markets}")
    # Among runners, one that is left out may be a non-runner; the engine knows.
    lacking = (offered & {"draw", *OPPOSITES}) - packet.counts.keys()
    if packet.kind != "estimate" and (lacking or packet.counts.keys() - offered):
        raise FairlineError(
            f"the outcomes of {market} are {', '.join(sorted(offered))}, but the packet has {', '.join(packet.counts)}"
        )
