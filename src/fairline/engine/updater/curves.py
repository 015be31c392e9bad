"""Each market's score distribution, and the score that the books expect."""

import math

from fairline.engine.state.board import Board, Event, Market, Quote
from fairline.engine.state.rules import KINDS, MONEYLINE, SPREADS, TOTALS, Rules, weights_of
from fairline.jit.compiler import kernel
from fairline.maths.related import margin_location
from fairline.maths.scores import Curve, implied_location, mean_at


@kernel
def usual_curve(rules: Rules, market: Market) -> Curve:
    """It has no `scores` if the market's lines cannot be compared."""
    if market.statistic:
        return rules.curves[int(rules.statistic_curves[market.profile // KINDS, market.statistic])]
    return rules.curves[rules.profiles[market.profile].curve]


@kernel
def curve_for(board: Board, rules: Rules, event: Event, market: Market) -> Curve:
    """A moneyline's is that of the margin, which may depend on the total that the books expect."""
    if event.in_play:  # part of the score is known, so lines no longer relate as they did
        return rules.curves[0]
    if market.kind > SPREADS:
        return usual_curve(rules, market)
    profile, totals = rules.profiles[market.profile - market.kind + SPREADS], board.markets[event.game_markets[TOTALS]]
    total = expected_score(board, rules, totals, usual_curve(rules, totals)) if profile.totals else math.nan
    if math.isnan(total):
        return rules.curves[profile.curve]
    nearest = round((total - profile.lowest_total) / profile.total_step)
    return rules.curves[profile.curve + 1 + min(max(nearest, 0), profile.totals - 1)]


@kernel
def location_of(rules: Rules, market: Market, quote: Quote, curve: Curve) -> float:
    """Where the quote puts the score on `curve`, which need not be the usual one. NaN if it cannot say."""
    if market.kind == MONEYLINE:
        return margin_location(rules.exceedance, curve, quote.log_odds) if curve.scores else math.nan
    if rules.profiles[market.profile].totals and not math.isnan(quote.location):
        return implied_location(rules.exceedance, curve, quote.cut, quote.first_chance)
    return quote.location


@kernel
def expected_score(board: Board, rules: Rules, market: Market, curve: Curve) -> float:
    """The books' mean, by nu. NaN if none says."""
    scores, weight = 0.0, 0.0
    source = board.sources[market.sources]
    while source.slot:
        location = location_of(rules, market, board.quotes[source.main_quote], curve) if source.vote else math.nan
        if not math.isnan(location):
            nu = weights_of(rules, market.profile, source.book_index).nu
            scores, weight = scores + nu * mean_at(curve, location), weight + nu
        source = board.sources[source.next]
    return scores / weight if weight else math.nan
