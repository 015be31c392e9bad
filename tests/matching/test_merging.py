"""Two sources' ticks, through the real pipeline."""

import asyncio
from itertools import pairwise

import polars as pl
import pytest
from click.testing import CliRunner

import fairline
from fairline.cli import main
from fairline.config.model import load_model
from fairline.config.settings import Settings
from fairline.feeds.normalise import normalise
from fairline.feeds.playback import play
from fairline.pipeline import Pipeline
from fairline.store.store import Store
from fairline.ticks import SETTLEMENTS, Action, Batch
from scenes import CROWD, at

CHIEFS = dict(event_id="a", sport="americanfootball_nfl", home="Kansas City Chiefs", away="Buffalo Bills")
BILLS = dict(event_id="b", sport="americanfootball", home="Bills", away="KC Chiefs")
STANDING = """
    SELECT event_id, book, outcome, arg_max_null(price, step) AS last FROM price_history
    GROUP BY ALL HAVING last IS NOT NULL ORDER BY ALL"""


def run(scene, *cuts, settlements=(), restart=False):
    """Rows may name their `feed` and `action`. With `restart`, each batch has a pipeline of its own."""
    rows = [dict(feed="ticks", action=0) | row | dict(price=row["price"] and float(row["price"])) for row in scene.rows]
    batch = normalise(
        pl.DataFrame(rows, infer_schema_length=None)
        .cast({"action": pl.UInt8})
        .with_columns(pl.col("feed").cast(pl.Categorical)),
        "scene",
    )
    assert batch.rejects.is_empty(), batch.rejects
    ticks = batch.ticks.sort("ts", maintain_order=True)
    edges = [0, *(int((ticks["ts"] < at(cut)).sum()) for cut in cuts), len(ticks)]
    batches = [Batch(ticks[start:end]) for start, end in pairwise(edges)]
    batches.append(Batch(settlements=pl.DataFrame(list(settlements), SETTLEMENTS, orient="row")))
    for some in [[batch] for batch in batches] if restart else [batches]:
        with Store(scene.db) as store:
            store.begin_run(Settings(), model := load_model("starting"), {}, {})
            asyncio.run(Pipeline(store, Settings(), model).run(play(iter(some))))


def events(scene):
    return [event_id for (event_id,) in scene.sql("SELECT event_id FROM events ORDER BY 1")]


def matches(scene, *arguments):
    return CliRunner().invoke(main, ["matches", *arguments, "--db", str(scene.db)])


@pytest.mark.slow
def test_similar_names_are_two_events(scene):
    college = dict(sport="americanfootball_ncaaf")
    scene.quote(0, CROWD, extra=college | dict(event_id="a", home="Kansas", away="Iowa State"), home=1.5, away=2.7)
    scene.quote(1, "soft", extra=college | dict(event_id="b", home="Kansas State", away="Iowa"), home=1.7, away=2.2)
    scene.replay()
    assert (events(scene), scene.alerts(), scene.sql("FROM matches")) == (["a", "b"], [], [])


def test_a_neutral_venue_is_one_event_and_one_line(scene):
    first = scene.quote(0, CROWD, "spreads", -3.5, CHIEFS, home=1.91, away=1.91).write("first.csv")
    scene.rows = []
    scene.quote(1, "soft", "spreads", 3.5, BILLS, home=1.72, away=2.15)
    scene.event["event_id"] = "b"
    scene.replay(first, scene.results(20, 27))
    assert scene.sql("SELECT event_id, home, home_score, away_score FROM events") == [("a", CHIEFS["home"], 27, 20)]
    assert scene.sql("SELECT DISTINCT outcome, line FROM ticks ORDER BY 1") == [("away", 3.5), ("home", -3.5)]
    assert scene.alerts("event_id, book, outcome, line, price, result") == [("a", "soft", "home", -3.5, 2.15, "win")]
    assert scene.sql("SELECT status, source_id, event_id, is_reversed FROM matches") == [("merged", "b", "a", True)]


@pytest.mark.slow
def test_a_doubleheader_is_two_events_in_both_feeds(scene):
    games = [(5, 1.60, 2.45), (370, 2.20, 1.72)]
    for feed, books, home, away in (("a", CROWD, "Chicago Cubs", "New York Mets"), ("b", "soft", "Cubs", "Mets")):
        for game, (start, *prices) in enumerate(games, 1):
            event = dict(event_id=f"{feed}{game}", sport="baseball_mlb", home=home, away=away, start_time=at(start))
            scene.quote(-10, books, extra=event, home=prices[0], away=prices[1])
    scene.replay()
    assert (events(scene), scene.alerts()) == (["a1", "a2"], [])
    merged = "SELECT source_id, event_id FROM matches WHERE status = 'merged' ORDER BY 1"
    assert scene.sql(merged) == [("b1", "a1"), ("b2", "a2")]


@pytest.mark.slow
def test_hockey_markets_with_other_rules_stay_apart(scene):
    nhl = dict(sport="icehockey_nhl", home="Boston Bruins", away="New York Rangers")
    other = dict(event_id="b", sport="icehockey", home="NY Rangers", away="Bruins")
    scene.quote(0, CROWD, extra=nhl, home=1.91, away=1.91).quote(0, CROWD, "totals", 5.5, nhl, over=1.91, under=1.91)
    scene.quote(1, "euro", extra=other, home=2.3, away=2.4, draw=4.2)
    scene.quote(1, "betfair_ex_uk", "totals", 5.5, other, over=1.8, under=2.2).replay()
    assert (events(scene), scene.alerts()) == (["g1"], [])
    markets = scene.sql("SELECT DISTINCT book, market FROM ticks WHERE book IN ('euro', 'betfair_ex_uk') ORDER BY 1")
    assert markets == [("betfair_ex_uk", "totals_regulation"), ("euro", "h2h_3_way")]
    assert scene.sql("SELECT price FROM ticks WHERE book = 'euro' AND outcome = 'home'") == [(2.4,)]


def test_names_scores_and_settlements_follow_a_reversal(scene):
    scene.quote(0, "alpha", extra=CHIEFS, home=1.5).quote(1, "soft", extra=BILLS, **{"BILLS": 2.9})
    scene.quote(2, "soft", "team_totals", 20.5, BILLS | dict(subject="Bills"), over=1.9)
    scene.quote(3, "soft", "correct_score", None, BILLS, **{"3-0": 50})
    scene.quote(4, "soft", extra=dict(event_id="b", home=None, away=None, start_time=None), away=1.45)
    scene.quote(5, "soft", extra=BILLS | dict(home="KC Chiefs", away="Bills"), home=1.4)  # the source turns it round
    run(scene, settlements=[("b", "h2h", None, None, "Bills", "winner")])
    assert scene.sql("SELECT market, subject, outcome, price FROM ticks WHERE book = 'soft' ORDER BY ts") == [
        ("h2h", None, "away", 2.9),
        ("team_totals", "Buffalo Bills", "over", 1.9),
        ("correct_score", None, "0-3", 50),
        ("h2h", None, "home", 1.45),
        ("h2h", None, "home", 1.4),
    ]
    assert scene.sql("SELECT event_id, outcome FROM settlement_log") == [("a", "Buffalo Bills")]


@pytest.mark.slow
def test_one_authority_s_two_ids_are_two_events_and_a_third_cannot_choose(scene):
    for event_id in ("a1", "a2"):
        scene.quote(0, "alpha", extra=CHIEFS | dict(event_id=event_id, feed="odds_api"), home=1.5)
    run(scene.quote(1, "soft", extra=BILLS, home=2.9))
    assert scene.sql("SELECT source_id, status, reason FROM matches") == [("b", "doubtful", "more than one event fits")]
    assert "as two games" in matches(scene, "confirm", "a1", "a2").output


@pytest.mark.slow
def test_a_better_fit_from_the_same_feed_undoes_a_merge(scene):
    scene.quote(0, "alpha", extra=CHIEFS, home=1.5)
    scene.quote(1, "kalshi", extra=BILLS | dict(feed="kalshi", start_time=at(200)), home=2.9)
    run(scene.quote(2, "kalshi", extra=BILLS | dict(feed="kalshi", event_id="c"), home=2.5))
    assert scene.sql(STANDING) == [("a", "alpha", "home", 1.5), ("c", "kalshi", "home", 2.5)]


@pytest.mark.slow
def test_a_feed_s_snapshot_follows_it_and_spares_the_others(scene):
    venue = BILLS | dict(feed="kalshi")
    scene.quote(0, "alpha", extra=CHIEFS, home=1.5).quote(1, "kalshi", extra=venue, home=2.9, away=1.5)
    scene.quote(2, "kalshi", extra=venue, home=3.0)
    scene.rows.append(scene.rows[-1] | dict(action=Action.SNAPSHOT.value, book=None, market=None, outcome=None))
    run(scene)
    assert scene.sql(STANDING) == [("a", "alpha", "home", 1.5), ("a", "kalshi", "away", 3.0)]


def delayed(scene):
    """The first source puts the start off by 40 minutes, and the other never hears of it."""
    for minute in range(100, 170, 10):
        first = CHIEFS | dict(feed="odds_api", start_time=at(125 if minute < 110 else 160))
        scene.quote(minute, "alpha", extra=first, home=1.5 + minute / 1000, away=2.6)
        scene.quote(minute + 1, "kalshi", extra=BILLS | dict(feed="kalshi"), home=2.5 + minute / 1000)
    return scene


@pytest.mark.slow
def test_a_delay_is_followed_and_a_source_that_is_in_play_is_not_heard(scene):
    run(delayed(scene))
    assert scene.sql("SELECT start_time FROM event_log ORDER BY step") == [(at(125),), (at(120),), (at(160),)]
    heard = scene.sql("SELECT ts, price, in_play FROM ticks WHERE book = 'kalshi' ORDER BY ts")
    assert heard == [(at(101), 2.6, False), (at(111), 2.61, False), (at(121), None, False), (at(161), 2.66, True)]


@pytest.mark.slow
def test_a_source_that_saw_the_game_begin_is_not_overruled(scene):
    scene.quote(100, "alpha", extra=CHIEFS, home=1.5).quote(101, "bf", extra=BILLS | dict(feed="betfair"), home=2.9)
    scene.quote(118, "bf", extra=BILLS | dict(feed="betfair", start_time=at(118)), home=3.5)
    run(scene.quote(119, "alpha", extra=CHIEFS | dict(start_time=at(130)), home=1.4))
    assert scene.sql("SELECT in_play FROM ticks ORDER BY ts") == [(False,), (False,), (True,), (True,)]


@pytest.mark.slow
def test_a_corrected_start_merges_and_a_changed_team_parts(scene):
    venue = BILLS | dict(feed="kalshi")
    scene.quote(0, "alpha", extra=CHIEFS, home=1.5).quote(1, "kalshi", extra=venue | dict(start_time=at(400)), home=2.9)
    scene.quote(2, "kalshi", extra=venue, home=3.0).quote(3, "kalshi", extra=venue | dict(away="Jets"), home=1.2)
    run(scene)
    heard = scene.sql("SELECT event_id, price FROM ticks WHERE book = 'kalshi' ORDER BY ts")
    assert heard == [("b", 2.9), ("a", 3.0), ("b", None), ("b", 1.2), ("a", None)]


@pytest.mark.slow
@pytest.mark.parametrize("restart", [False, True])
def test_neither_batches_nor_restarts_change_the_result(scene, restart):
    def contents():
        views = ("matches", "events", "(SELECT * EXCLUDE (step, selection_id) FROM ticks)")
        return [scene.sql(f"FROM {view} ORDER BY ALL") for view in views]

    third = dict(event_id="c", sport="nfl", home="Buffalo", away="Kansas City", feed="polymarket", start_time=at(400))
    delayed(scene).quote(105, "poly", extra=third, home=2.8)
    run(scene.quote(115, "poly", extra=third | dict(start_time=at(160)), home=2.7))
    whole, scene.db = contents(), scene.folder / "cut.duckdb"
    run(scene, 105, 111, 121, restart=restart)
    assert contents() == whole
    assert [row[1] for row in whole[0]] == ["merged", "merged"]


@pytest.mark.slow
def test_a_split_withdraws_the_wrong_prices_and_outlasts_a_restart(scene):
    scene.quote(0, CROWD, extra=CHIEFS | dict(feed="odds_api"), home=1.91, away=1.91)
    run(scene.quote(1, "soft", extra=BILLS, home=1.72, away=2.15))
    assert "take out of it: b" in matches(scene, "split", "a").output
    assert matches(scene, "split", "b").exit_code == 0
    assert {book for _, book, _, _ in scene.sql(STANDING)} == set(CROWD)
    assert scene.alerts("book, closed_ts IS NOT NULL") == [("soft", True)]
    scene.rows = []
    run(scene.quote(2, "soft", extra=BILLS | dict(start_time=at(121)), home=1.7))
    assert scene.sql(STANDING)[-1] == ("b", "soft", "home", 1.7)


@pytest.mark.slow
def test_a_doubtful_pair_is_listed_and_confirmed(scene):
    odd = BILLS | dict(away="Arrowhead XI")
    scene.quote(0, CROWD, extra=CHIEFS, home=1.91, away=1.91).quote(1, "soft", extra=odd, home=1.9, away=1.9).replay()
    assert matches(scene).output.splitlines()[1].split()[:2] == ["doubtful", "b"]
    assert "only one team agrees" in matches(scene).output
    assert "no source has given" in matches(scene, "confirm", "nobody").output
    assert matches(scene, "confirm", "b").output == "merged as a\n"
    assert {event_id for event_id, *_ in scene.sql(STANDING)} == {"a"}
    scene.rows = []
    fairline.replay(scene.quote(2, "soft", extra=odd, home=1.72, away=2.15).write("later.csv"), scene.db)
    assert scene.alerts("event_id, outcome, price") == [("a", "home", 2.15)]


@pytest.mark.slow
def test_the_user_s_aliases_and_a_clash_between_them(scene):
    config = scene.folder / "fairline.toml"
    scene.quote(0, "alpha", extra=CHIEFS, home=1.9).quote(1, "soft", extra=BILLS | dict(away="Arrowhead XI"), home=1.9)
    config.write_text('[matching.aliases.nfl]\n"Kansas City Chiefs" = ["Arrowhead XI"]\nJets = ["arrowhead xi"]')
    with pytest.raises(fairline.FairlineError, match="to both 'Kansas City Chiefs' and 'Jets'"):
        scene.replay(config=config)
    config.write_text('[matching.aliases.nfl]\n"Kansas City Chiefs" = ["Arrowhead XI"]')
    scene.replay(config=config, replace=True)
    assert events(scene) == ["a"]
