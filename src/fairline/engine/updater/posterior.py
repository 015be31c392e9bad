"""One belief for each market. The books are pooled once, at its main line, and every other line is read off that."""

import math
from typing import NamedTuple

from fairline.engine.state.board import Board, Line, Market
from fairline.engine.state.rules import ANY_COUNT, MONEYLINE, PROPS, SPREADS, Rules, weights_of
from fairline.engine.updater.curves import expected_score
from fairline.engine.updater.evidence import LEAST_CHANCE, gather, is_current
from fairline.engine.updater.related import add_related
from fairline.engine.updater.trends import hours_to_start
from fairline.jit.compiler import kernel
from fairline.maths.pooling import LOG_ODDS_PER_DEVIATION, SUSPECT_GAP, Packets, pool, shared_nu_at
from fairline.maths.related import margin_location_at, related_variance, shape_variance
from fairline.maths.scores import Curve, distance_between, implied_location, mean_at, price_line

RELATED_WEIGHT = 2 / 3  # a book's other market vouches for less than its own quote
WIDEST_MISS = 2.0  # in standard errors: a quote corrects the curve by no more, so that a typo does little


class Belief(NamedTuple):
    """A line's posterior, whose mean is in `packets.mean`."""

    nu: float  # 0 with no evidence
    books_nu: float
    packets: int  # the books'
    own_packets: int  # the user's, which follow those
    sources: int  # independent ones that vouch for it
    has_forecast: bool  # the user vouches for it
    model_variance: float  # the part of 1/nu that is there because the line was not quoted


class MarketBelief(NamedTuple):
    """What the lines are read from."""

    main: Belief
    chance: float  # of the first side, at the main line
    location: float  # NaN if the curve does not reach it
    moneylines_location: float  # of a margin that has a line which is no book's main one; else NaN
    quoted_cut: float  # the curve is doubted more the further a line is from this


@kernel
def pool_line(
    board: Board, rules: Rules, packets: Packets, market: Market, line: Line, curve: Curve, now: int
) -> Belief:
    event, profile = board.events[market.event], rules.profiles[market.profile]
    own = gather(board, rules, packets, market, line, curve, now)
    count = add_related(board, rules, packets, own, market, line, curve, now) if market.place >= 0 else own
    shared_nu = shared_nu_at(profile.shared_nu, hours_to_start(event, now))
    nu = pool(packets, count, line.outcomes, profile.weights, shared_nu) if count else 0.0
    if not nu:
        return Belief(0.0, 0.0, count, 0, 0, False, 0.0)
    sources = weight = related_weight = 0.0
    for i in range(count):
        packet = packets.rows[i]
        sources += packet.vote * packet.vouches * (1.0 if i < own else RELATED_WEIGHT)
        weight += packet.weight
        related_weight += packet.weight * (i >= own and packet.vouches)
    variance = related_variance(curve) * (related_weight / weight) ** 2  # the related packets all share one error
    nu = 1 / (1 / nu + variance) if variance else nu
    return Belief(nu, nu, count, 0, int(sources + 0.01), False, variance)


@kernel
def main_line(board: Board, rules: Rules, market: Market) -> Line:
    """The one with most nu behind it, or else the most even. Ties never go by arrival, which a rebuild may change."""
    line = board.lines[market.lines]
    while line.slot:
        line.backing = 0.0
        line = board.lines[line.next]
    source = board.sources[market.sources]
    while source.slot:
        nu = weights_of(rules, market.profile, source.book_index).nu
        board.lines[board.quotes[source.main_quote].line].backing += nu * source.vote
        source = board.sources[source.next]
    best, line = board.lines[0], board.lines[market.lines]
    while line.slot:
        if (
            line.paired
            and is_kept_up(line)
            and (not best.slot or _rank(board, market, line) > _rank(board, market, best))
        ):
            best = line
        line = board.lines[line.next]
    return best


@kernel
def _rank(board: Board, market: Market, line: Line) -> tuple[int, bool, float, float]:
    unevenness = abs(board.selections[line.selections].last_implied - 0.5)
    return round(line.backing), line.key == market.family, -round(unevenness, 6), -line.cut


@kernel
def is_kept_up(line: Line) -> bool:
    return line.standing != 0 or line.is_watched


@kernel
def pool_market(
    board: Board, rules: Rules, packets: Packets, market: Market, main: Line, curve: Curve, now: int
) -> MarketBelief:
    belief = pool_line(board, rules, packets, market, main, curve, now)
    location = implied_location(rules.exceedance, curve, main.cut, packets.mean[0]) if belief.nu else math.nan
    needs_moneyline = market.kind == SPREADS and _has_unbacked_line(board, market)
    moneyline = board.markets[board.events[market.event].game_markets[MONEYLINE] if needs_moneyline else 0]
    quoted_cut = main.cut if main.backing else mean_at(curve, location)
    return MarketBelief(belief, packets.mean[0], location, expected_score(board, rules, moneyline, curve), quoted_cut)


@kernel
def _has_unbacked_line(board: Board, market: Market) -> bool:
    line = board.lines[market.lines]
    while line.slot and (line.backing or not is_kept_up(line)):
        line = board.lines[line.next]
    return line.slot != 0


@kernel
def read_off(
    board: Board, rules: Rules, packets: Packets, pooled: MarketBelief, main: Line, line: Line, curve: Curve, now: int
) -> Belief:
    """The line's posterior. `packets` must still be those of `pool_market`."""
    chance, variance, belief = pooled.chance, 0.0, pooled.main
    if line.cut != main.cut:
        location = pooled.location
        if not line.backing:
            location = margin_location_at(line.cut, main.cut, location, pooled.moneylines_location)
        chance = 0.0 if math.isnan(location) else price_line(rules.exceedance, curve, line.cut, location)[0]
    if not (belief.nu and LEAST_CHANCE < chance < 1 - LEAST_CHANCE):
        return Belief(0.0, 0.0, belief.packets, 0, 0, False, 0.0)
    if line.cut != pooled.quoted_cut and not math.isnan(pooled.quoted_cut):
        variance = shape_variance(curve, distance_between(curve, line.cut, pooled.quoted_cut), chance)
        chance, variance = _corrected(board, packets, line, chance, variance, now)
    packets.mean[0] = packets.books_mean[0] = chance
    packets.mean[1] = packets.books_mean[1] = 1 - chance
    nu = 1 / (1 / belief.nu + variance)
    return Belief(nu, nu, belief.packets, 0, belief.sources, False, belief.model_variance + variance)


@kernel
def _corrected(
    board: Board, packets: Packets, line: Line, chance: float, variance: float, now: int
) -> tuple[float, float]:
    """Books that quote both sides of this very line show how far off the curve is there."""
    event, scale = board.events[line.event], math.sqrt(chance * (1 - chance))
    log_odds, misses, weight = math.log(chance / (1 - chance)), 0.0, 0.0
    quote = board.quotes[line.quotes]
    while quote.slot:
        row = board.sources[quote.source].packet
        if quote.is_evidence and row >= 0 and packets.rows[row].vote and is_current(event, quote, now):
            packet = packets.rows[row]
            quoted = quote.log_odds + LOG_ODDS_PER_DEVIATION * (packet.carry + packet.offset + packet.drift)
            miss = (quoted - log_odds) * scale
            if abs(miss) < SUSPECT_GAP:
                widest = WIDEST_MISS * math.sqrt(variance + 1 / packet.weight)
                misses, weight = misses + packet.weight * min(max(miss, -widest), widest), weight + packet.weight
        quote = board.quotes[quote.next_on_line]
    if not weight:
        return chance, variance
    gain = variance / (variance + 1 / weight)
    return 1 / (1 + math.exp(-log_odds - gain * misses / weight / scale)), variance * (1 - gain)


@kernel
def at_risk(board: Board, rules: Rules, market: Market, line: Line, curve: Curve, chance: float) -> float:
    """The share of a stake that no push gives back, when the first side has this chance."""
    if not line.paired or line.cut - math.floor(line.cut) == 0.5 or board.events[market.event].in_play:
        return 1.0
    if market.kind == PROPS and not curve.scores:  # it is too rough to compare lines by, but will do for a push
        curve = rules.curves[ANY_COUNT]
    location = implied_location(rules.exceedance, curve, line.cut, chance) if curve.scores else math.nan
    return 1.0 if math.isnan(location) else price_line(rules.exceedance, curve, line.cut, location)[1]
