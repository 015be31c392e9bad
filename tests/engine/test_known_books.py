"""What fairline knows about particular books, with no setting needed."""

import pytest

from scenes import CROWD

pytestmark = pytest.mark.slow

EVENS, GENEROUS = dict(home=1.91, away=1.91), dict(home=2.15, away=1.72)


def test_a_pick_em_site_is_neither_evidence_nor_an_offer(scene):
    scene.quote(0, CROWD, **EVENS).quote(0, ("prizepicks", "underdog"), **GENEROUS).replay()
    assert scene.alerts() == [] and scene.fair() == pytest.approx(0.5)


def test_brands_of_one_book_are_one_source(scene):
    scene.quote(0, ("casumo", "leovegas", "leovegas_se"), **EVENS).quote(1, "soft", **GENEROUS).replay()
    assert scene.alerts() == [] and scene.fair(column="sources") == 2


def test_an_exchange_pays_commission_under_any_of_its_keys(scene):
    scene.quote(0, CROWD, **EVENS).quote(1, ("betfair", "prophetx"), home=2.25, away=1.72).replay()
    assert scene.alerts("book, commission") == [("betfair", 0.05), ("prophetx", 0.02)]


def test_the_settings_understand_a_book_s_usual_name(scene):
    scene.quote(0, (*CROWD, "pinnacle"), **EVENS).quote(1, ("williamhill_us", "soft"), **GENEROUS)
    scene.replay(books={"bet_at": ["Caesars"]})
    assert scene.alerts("book") == [("williamhill_us",)]


def test_a_market_under_its_usual_name_is_pooled_and_graded(scene):
    scene.quote(0, CROWD, "Moneyline", **EVENS).quote(1, "soft", "money_line", **GENEROUS)
    scene.quote(0, CROWD, "Point Spread", -3.5, **EVENS).quote(1, "soft", "spread", -3.5, **GENEROUS)
    scene.replay(scene.results(100, 98))
    assert sorted(scene.alerts("market, result")) == [("h2h", "win"), ("spreads", "loss")]
