"""The kernel against the model as docs/model.md states it, worked out with numpy and scipy alone."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.stats import norm

from fairline.config.model import ADJUSTMENTS, load_model
from fairline.config.settings import Settings
from fairline.engine.engine import Engine
from fairline.ticks import TICKS
from scenes import START, at

pytestmark = pytest.mark.slow

# Without the shifts for recent moves, which test_trends.py covers.
MODEL = load_model("starting")
MODEL.scopes["*/*"].adjustments.update(dict.fromkeys(ADJUSTMENTS, 0.0))
NU = {"pinnacle": 10_000, "lowvig": 2000, "betonlineag": 2000, "alpha": 2000, "bravo": 2000}
COPIES = {"lowvig", "betonlineag"}
NFL = MODEL.scores("americanfootball_nfl", "spreads")
MARGINS = np.arange(-130, 131)
KEY_NUMBERS = np.array([NFL.weights[abs(m)] if abs(m) < len(NFL.weights) else 1 for m in MARGINS])


def no_vig(prices):
    return prices ** -brentq(lambda k: (prices**-k).sum() - 1, 0.5, 3, xtol=1e-14)


def cover(location, cut):
    """Home's chance given no push, and the stake at risk, from two half stakes."""
    mass = norm.pdf(MARGINS, location, NFL.deviation) * KEY_NUMBERS
    halves = (cut - 0.25, cut + 0.25) if cut % 0.5 else (cut, cut)
    win, lose = (sum(mass[side * (MARGINS - half) > 0].sum() for half in halves) / 2 for side in (1, -1))
    return win / (win + lose), (win + lose) / mass.sum()


def locate(chance, cut):
    return brentq(lambda location: cover(location, cut)[0] - chance, -50, 50)


@dataclass
class Packet:
    book: str
    chances: np.ndarray
    drift: np.ndarray
    hours_still: float
    margin: float
    distance: float = 0.0

    @property
    def nu(self):
        miss = 0.8 * (4 * self.chances.prod()) ** 0.3 * NFL.error * self.distance
        return 1 / (1 / NU[self.book] + miss**2)


def posterior(packets, hours_to_start):
    p = np.array([packet.chances for packet in packets])
    outcomes, copies = p.shape[1], sum(packet.book in COPIES for packet in packets)
    votes = np.array([1 / copies if packet.book in COPIES else 1 for packet in packets])

    def gaps(centre):
        return ((p - centre) ** 2 / centre).sum(axis=1)

    rough = np.average(p, axis=0, weights=votes)
    centre = np.average(p, axis=0, weights=votes / (1 + gaps(rough) / (outcomes - 1) / 0.07**2))
    alpha = np.full(outcomes, 1 / outcomes)
    for packet, vote, gap in zip(packets, votes, gaps(centre), strict=True):
        moved_away = (packet.drift * (packet.chances - centre) / centre).sum() / np.sqrt(gap + 0.025**2)
        w = (
            (1 + gap / (outcomes - 1) / 0.035**2) ** -0.4
            * (1 + packet.hours_still) ** -0.15
            * np.exp(0.3 * np.clip(moved_away / 0.03, -1, 1))
            * ((packet.margin + 0.02) / 0.065) ** -0.5
            * (1 + (packet.distance / 0.1) ** 2) ** -0.25
        )
        alpha += vote * w * packet.nu * packet.chances
    shared = np.interp(hours_to_start, [0.25, 1, 6, 24, 120], 1 / np.array([4000, 2500, 700, 400, 130]))
    return alpha / alpha.sum(), 1 / (1 / alpha.sum() + shared)


def run_kernel(market, quotes):
    """The posteriors after the last quote, by line and outcome."""
    event = dict(action=0, feed="test", event_id="g", sport="americanfootball_nfl", start_time=START, lay=False)
    rows = [
        event | dict(step=minute, ts=at(minute), book=book, market=market, outcome=outcome, line=line, price=price)
        for minute, (book, offers) in enumerate(quotes)
        for outcome, line, price in offers
    ]
    changes = Engine(Settings(), MODEL, trace_every=0).process(pl.DataFrame(rows, TICKS))
    last = changes["packets"].filter(ts=at(len(quotes) - 1)).join(changes["selections"], on="selection_id")
    at_risk = dict(changes["fair"].select("selection_id", "at_risk").iter_rows())
    return {(r["line"], r["outcome"]): (r["fair_prob"], r["nu"], at_risk[r["selection_id"]]) for r in last.to_dicts()}


def priced(chances, margin, minute):
    """The tiny term makes every price in every quote a change."""
    return 1 / (chances * (1 + margin)) + minute * 1e-9


books, margins = st.sampled_from(list(NU)), st.floats(0.01, 0.09)


@settings(max_examples=60)
@given(st.integers(2, 6), st.lists(st.tuples(books, margins, st.integers(0, 999)), min_size=1, max_size=12))
def test_a_field_of_runners(outcomes, draws):
    quotes, held = [], {}
    for minute, (book, margin, seed) in enumerate(draws):
        weights = np.arange(2, outcomes + 2) * np.random.default_rng(seed).uniform(0.92, 1.08, outcomes)
        prices = priced(weights / weights.sum(), margin, minute)
        quotes.append((book, [(f"r{k}", None, price) for k, price in enumerate(prices)]))
        before, drift, then, _ = held.get(book, (no_vig(prices), 0, minute, 0))
        drift = drift * np.exp((then - minute) / 240) + no_vig(prices) - before
        held[book] = no_vig(prices), drift, minute, (1 / prices).sum() - 1
    packets = [
        Packet(book, chances, drift * np.exp((then - minute) / 240), (minute - then) / 60, margin)
        for book, (chances, drift, then, margin) in held.items()
    ]
    mean, nu = posterior(packets, (120 - minute) / 60)
    assert run_kernel("outrights", quotes) == {(None, f"r{k}"): pytest.approx((p, nu, 1)) for k, p in enumerate(mean)}


cuts = st.sampled_from([2.5, 2.75, 3.0, 3.25, 3.5, 4.0])


@settings(max_examples=40)
@given(st.lists(st.tuples(books, margins, cuts, st.floats(2.5, 4.0)), min_size=1, max_size=8))
def test_spreads_across_lines(draws):
    quotes, held = [], {}
    for minute, (book, margin, cut, opinion) in enumerate(draws):
        chance = cover(opinion, cut)[0]
        prices = priced(np.array([chance, 1 - chance]), margin, minute)
        quotes.append((book, [("home", -cut, prices[0]), ("away", cut, prices[1])]))
        location = locate(no_vig(prices)[0], cut)
        before, drift, then, *_ = held.get(book, (location, 0, minute))
        drift = drift * np.exp((then - minute) / 240) + 0.8 * (location - before) / NFL.deviation
        held[book] = location, drift, minute, (1 / prices).sum() - 1, cut
    found = run_kernel("spreads", quotes)
    assert len(found) == 2  # the books are pooled once
    for cut in (line for line, outcome in found if outcome == "away"):
        packets = []
        for book, (location, drift, then, margin, own_cut) in held.items():
            p = cover(location, cut)[0]
            moved = drift * np.exp((then - minute) / 240) * np.sqrt(p * (1 - p)) * np.array([1, -1])
            distance = abs(own_cut - cut) / NFL.deviation
            packets.append(Packet(book, np.array([p, 1 - p]), moved, (minute - then) / 60, margin, distance))
        mean, nu = posterior(packets, (120 - minute) / 60)
        assert found[-cut, "home"][0] == pytest.approx(mean[0], abs=5e-5)  # the kernel interpolates a table
        assert found[cut, "away"][1:] == pytest.approx((nu, cover(locate(mean[0], cut), cut)[1]), rel=0.002)
