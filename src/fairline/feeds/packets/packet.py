"""The rules of the packet format: the rows of one packet become a count for each outcome."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from fairline.config.statistics import is_handicap
from fairline.errors import FairlineError
from fairline.feeds.normalise import WITH_LINE, WITHOUT_LINE
from fairline.feeds.packets.cells import Row
from fairline.feeds.parsing.limits import MAX_HANDICAP
from fairline.feeds.rejects import excerpt
from fairline.ticks import Action

ACTIONS = {
    "prior": Action.PRIOR,
    "forecast": Action.FORECAST,
    "estimate": Action.ESTIMATE,
    "add": Action.NEWS,
    "subtract": Action.NEWS,
    "withdraw": Action.FORGET,
}
DEFAULTS = {"kind": "forecast", "author": "me", "market": "h2h"}
OPPOSITES = {"home": "away", "away": "home", "over": "under", "under": "over", "yes": "no", "no": "yes"}
SCORE_FIELDS = ("margin", "total", "expected")
MAX_NU = 1e9
_ROUNDING = 0.0101  # of probabilities' total, so that three thirds may be 0.33 each
_SHARED = ("kind", "author", "market", "subject", "line", "nu", "sigma")


@dataclass(frozen=True)
class Packet:
    ts: datetime
    event_id: str
    sport: str | None
    kind: str
    author: str
    name: str
    market: str
    subject: str | None
    line: float | None  # in a handicap, the home side's
    counts: dict[str, float]  # negative to subtract; none to withdraw


def slip_line(market: str, outcome: str | None, line: float | None) -> float | None:
    """An outcome's line from the home side's, or the reverse."""
    return None if line is None else 0.0 + (-line if outcome == "away" and is_handicap(market) else line)


def _as_estimate(row: Row) -> Row:
    """Turns a forecast margin, total or player's `mean` into a packet with an even chance either side of that line."""
    is_mean = row["subject"] and row["line"] is None
    fields = [field for field in (*SCORE_FIELDS, "probability") if row[field] is not None]
    if row["outcome"] is not None or not fields or (fields == ["probability"] and not is_mean):
        return row
    market = {"margin": "spreads", "total": "totals"}.get(fields[0], row["market"])
    score, fault = row[fields[0]], None
    if len(fields) > 1 or any(row[field] is not None for field in ("line", "count", "nu")):
        fault = f"give {fields[0]} a row of its own, with its sigma and no line or nu"
    elif market not in ("spreads", "totals") and not (market and row["subject"]):
        fault = "an expected score needs its market and subject. For the game, give margin or total"
    elif not 0.01 <= (row["sigma"] or 0) <= MAX_HANDICAP or (market != "spreads" and score <= 0):
        fault = f"{fields[0]} needs a sigma, its error in points, and only a margin can be 0 or less"
    line = -score if market == "spreads" else score
    return row | {"kind": "estimate", "market": market, "line": line, "fault": row["fault"] or fault}


def with_defaults(row: Row) -> Row:
    """Also makes the line the home side's, so that all the rows of a packet have the same one."""
    row = _as_estimate(row)
    row = row | {field: row[field] or default for field, default in DEFAULTS.items()}
    line = slip_line(row["market"], "home" if row["whole"] else row["outcome"], row["line"])
    return row | {"line": None if row["market"] in WITHOUT_LINE else line}


def default_name(row: Row) -> str:
    """A new forecast takes the name of the author's last on that market and line, and so replaces it."""
    kind = "forecast" if row["kind"] == "withdraw" else row["kind"]
    line = None if row["line"] is None or kind == "estimate" else f"{row['line']:g}"
    return "/".join(filter(None, (row["author"], kind, row["market"], row["subject"], line)))


def packet_of(rows: Sequence[Row]) -> Packet:
    """Raises FairlineError with the first thing that is wrong."""
    if fault := next((row["fault"] for row in rows if row["fault"]), None):
        raise FairlineError(fault)
    head: Row = rows[0] | {field: _shared(rows, field) for field in _SHARED}
    if not head["event_id"]:
        raise FairlineError("it has no event_id")
    if not head["ts"]:
        raise FairlineError("it has no ts, and a packet from a file or a retained message needs the time it was known")
    if (kind := head["kind"]) not in ACTIONS:
        raise FairlineError(f"there is no kind {excerpt(kind)}. The kinds are {', '.join(ACTIONS)}")
    if not (kind == "withdraw" and head["name"]):
        _check_line(head["market"], head["line"])
    counts = {} if kind == "withdraw" else _counts(rows, head)
    name = head["name"] or default_name(head)
    if ACTIONS[kind] == Action.NEWS and not head["name"]:  # different news adds up, and a repeat replaces itself
        name += "/" + hashlib.sha256(ascii(sorted(counts.items())).encode()).hexdigest()[:6]
    if kind == "subtract":
        counts = {outcome: 0.0 - count for outcome, count in counts.items()}
    market_key = head["market"], head["subject"], head["line"]
    return Packet(head["ts"], head["event_id"], head["sport"], kind, head["author"], name, *market_key, counts)


def _shared(rows: Sequence[Row], field: str) -> object:
    values = {row[field] for row in rows} - {None}
    if len(values) > 1:
        raise FairlineError(f"its outcomes differ in their {field}")
    return next(iter(values), None)


def _check_line(market: str, line: float | None) -> None:
    if line is None and market in WITH_LINE:
        raise FairlineError(f"{market} needs a line")
    if line is not None and not abs(line) <= MAX_HANDICAP:
        raise FairlineError(f"the line must be within {MAX_HANDICAP:,} of zero, not {line:g}")


def _counts(rows: Sequence[Row], head: Row) -> dict[str, float]:
    # As it is stored, and handed to a daemon, an estimate is a line with counts.
    if head["kind"] == "estimate" and (head["line"] is None or head["count"] is None):
        if not head["sigma"] or head["line"] is None:
            raise FairlineError("an estimate needs a margin, a total or an expected score, and its sigma")
        return dict.fromkeys(
            ("home", "away") if head["market"] == "spreads" else ("over", "under"), head["sigma"] ** -2 / 2
        )
    fields = {field for row in rows for field in ("probability", "count") if row[field] is not None}
    if len(fields) != 1:
        raise FairlineError("give either probabilities or counts")
    field = fields.pop()
    if any(row["outcome"] is None or row[field] is None for row in rows):
        raise FairlineError(f"each {field} needs an outcome, and each outcome a {field}")
    values: dict[str, float] = {row["outcome"]: row[field] for row in rows}  # if an outcome repeats, the last wins
    if is_handicap(head["market"]) and not values.keys() <= {"home", "away", "draw"}:
        raise FairlineError("call a handicap's outcomes home and away")
    if field == "probability":
        return _from_probabilities(values, head["nu"], head["sigma"])
    if head["nu"] is not None or head["sigma"] is not None:
        raise FairlineError("counts take no nu or sigma, since their total is the nu")
    if len(values) < 2:
        raise FairlineError("give a count for every outcome")
    if min(values.values()) < 0:
        raise FairlineError("a count cannot be negative. To take counts away, use the kind subtract")
    _check_nu(sum(values.values()), "the counts' total")
    return values


def _from_probabilities(chances: dict[str, float], nu: float | None, sigma: float | None) -> dict[str, float]:
    for chance in chances.values():
        if not 0 < chance < 1:
            raise FairlineError(f"a probability must be over 0 and under 1, not {chance:g}; 55% is written 0.55")
    first, mean = next(iter(chances.items()))
    if len(chances) == 1:
        if first not in OPPOSITES:
            raise FairlineError(f"give every outcome, since {excerpt(first)} does not say what the others are")
        chances = chances | {OPPOSITES[first]: 1 - mean}
    if abs((total := sum(chances.values())) - 1) > _ROUNDING:
        raise FairlineError(f"the probabilities must sum to 1, not {total:g}")
    if sigma is not None and nu is None:
        widest = math.sqrt(mean * (1 - mean))
        if not 1e-6 <= sigma < widest:
            raise FairlineError(f"at a mean of {mean:g}, sigma must be over 0 and under {widest:.4g}, not {sigma:g}")
        nu = (widest / sigma) ** 2 - 1
    elif nu is None or sigma is not None:
        raise FairlineError("give either nu or sigma, to say how much the probabilities are worth")
    _check_nu(nu, "nu")
    return {outcome: nu * chance / total for outcome, chance in chances.items()}


def _check_nu(nu: float, called: str) -> None:
    if not 0 < nu <= MAX_NU:
        raise FairlineError(f"{called} must be over 0 and at most {MAX_NU:,.0f}, not {nu:g}")
