"""A bet is graded only from a result that fits it."""

import pytest

import fairline
from exchange import HORSES, RACE, change, definition, message, offers, write
from fairline.store.runs import latest_run
from fairline.store.store import Store
from scenes import CROWD, at

pytestmark = pytest.mark.slow

EVENS = dict(home=1.91, away=1.91)
SCORE = "id,home_score,away_score"
WORDS = {1: "win", -1: "loss", 0: "push"}


def table(scene, *lines, name="table.csv"):
    (scene.folder / name).write_text("\n".join(lines))
    return scene.folder / name


def grades(scene, key="market"):
    rows = scene.sql(f"""
        SELECT {key}, won, void_reason FROM selections LEFT JOIN verdicts USING (selection_id)
        WHERE outcome IN ('home', 'over', 'yes')""")
    return {name: "void" if reason else WORDS.get(won) for name, won, reason in rows}


def games(scene, cases, quote):
    """One event for each case of a sport and the cells of its result."""
    for number, (sport, *_) in enumerate(cases):
        scene.event |= dict(event_id=f"g{number}", sport=sport, home=f"Owls {number}", away=f"Foxes {number}")
        quote()
    return [f"g{number},{cells}" for number, (_, cells, *_) in enumerate(cases)]


def assert_grades(scene, cases, markets):
    found = grades(scene, "event_id || market")
    graded = [(*case[:2], *(found[f"g{number}{market}"] for market in markets)) for number, case in enumerate(cases)]
    assert graded == cases


@pytest.mark.parametrize(
    ("column", "cell", "status", "result"),
    [
        ("status", "Postponed", "postponed", None),
        ("completed", "false", "scheduled", None),
        ("status", "Abandoned", "abandoned", "void"),
    ],
)
def test_a_game_that_was_not_played_out_is_not_0_0_and_a_true_result_replaces_that(scene, column, cell, status, result):
    scene.event["sport"] = "soccer_epl"
    scene.quote(0, CROWD, "totals", 2.5, over=1.91, under=1.91).quote(0, "soft", "totals", 2.5, over=1.72, under=2.15)
    scene.replay(table(scene, f"{SCORE},{column}", f"g1,0,0,{cell}"))
    assert scene.sql("SELECT status, home_score FROM events") == [(status, None)]
    assert scene.alerts("result") == [(result,)]
    fairline.replay(scene.results(0, 0), scene.db)
    assert scene.sql("SELECT status, result FROM events JOIN alerts USING (event_id)") == [("finished", "win")]


def test_an_event_is_scheduled_and_then_in_play(scene):
    for minute, status in ((0, "scheduled"), (125, "in_play")):
        scene.quote(minute, "alpha", **EVENS).replay()
        assert scene.sql("SELECT status FROM events") == [(status,)]


def test_tennis_is_graded_only_in_the_score_s_unit(scene):
    cases = [
        ("tennis_wta", "2,0,,,", "win", None, None, "loss"),
        ("tennis_wta", "14,18,,,", None, "win", "loss", None),
        ("tennis_wta", "2,1,,14,18", "win", "win", "loss", "win"),
        ("tennis_wta", "0,1,,,", None, None, None, None),
        ("tennis_wta", "6,9,,,", None, None, None, None),
        ("tennis_wta", "0,2,Retired,,", "void", "void", "void", "void"),
        ("tennis_wta", ",,Walkover,,", "void", "void", "void", "void"),
        ("volleyball", "3,1,,,", "win", None, None, "win"),
    ]

    def quote():
        scene.quote(0, "alpha", **EVENS).quote(0, "alpha", "spreads", -3.5, **EVENS)
        for market, line in (("totals", 22.5), ("alternate_totals", 2.5)):
            scene.quote(0, "alpha", market, line, over=1.91, under=1.91)

    scene.replay(table(scene, f"{SCORE},status,home_games,away_games", *games(scene, cases, quote)))
    assert_grades(scene, cases, ("h2h", "totals", "spreads", "alternate_totals"))


def test_a_cup_match_is_not_graded_from_a_score_that_may_include_extra_time(scene):
    cases = [
        ("soccer_epl", "2,1,,,,", "win"),
        ("soccer_fa_cup", "2,1,,,,", None),
        ("soccer_fa_cup", "2,1,Final,,,", None),
        ("soccer_fa_cup", "2,1,FT,,,", "win"),
        ("soccer_fa_cup", "2,1,AET,,1,1", "loss"),
        ("soccer_fa_cup", "0,0,,,,", "loss"),
        ("soccer_copa_america", "2,1,,Group A,,", "win"),
        ("soccer_uefa_champs_league", "2,1,,,,", "win"),  # in January
        ("soccer_usa_mls", "2,1,AET,,,", None),
        ("soccer_efl_champ", "2,1,,Play-off final,,", None),
    ]
    rows = games(scene, cases, lambda: scene.quote(0, "alpha", home=2.7, draw=3.3, away=2.7))
    scene.replay(table(scene, f"{SCORE},status,round,home_score_90,away_score_90", *rows))
    assert_grades(scene, cases, ["h2h"])


def test_hockey_s_regulation_markets_are_graded_only_where_the_score_after_60_minutes_is_known(scene):
    cases = [
        ("icehockey_nhl", "4,2,", "win", "win", "win"),
        ("icehockey_nhl", "3,2,", "win", None, None),
        ("icehockey_nhl", "3,2,Final/OT", "win", "loss", "loss"),
        ("icehockey_nhl", "3,2,Regulation", "win", "win", "win"),
        ("icehockey_nhl", "2,2,Regulation", None, "loss", "loss"),
        ("icehockey_nhl", "0,0,", None, None, None),
    ]

    def quote():
        scene.quote(0, "alpha", **EVENS).quote(0, "bravo", "h2h_3_way", home=2.4, draw=4.2, away=2.5)
        scene.quote(0, "bravo", "totals_regulation", 4.5, over=1.91, under=1.91)

    scene.replay(table(scene, f"{SCORE},status", *games(scene, cases, quote)))
    assert_grades(scene, cases, ("h2h", "h2h_3_way", "totals_regulation"))


def test_a_venue_s_settlement_wins_over_a_score(scene):
    scene.event["event_id"] = "900"
    closed = definition(statuses={1: "LOSER", 2: "WINNER"}, status="CLOSED")
    scene.quote(0, "alpha", **EVENS)
    scene.replay(write(scene.folder, message(220, change(defined=closed))), scene.results(100, 90))
    assert grades(scene) == {"h2h": "loss"}


def test_statistics_grade_props(scene):
    cases = {
        ("Ann", "player_points", 1.5): "win",
        ("Ann", "player_points_alternate", 2.0): "push",
        ("Ann", "player_points_alternate", 2.5): "loss",
        ("Ann", "player_goals_over", 1.5): "loss",
        ("Ann", "player_goal_scorer_anytime", None): "win",
        ("Ann", "player_assists", 0.5): None,
        ("Bea", "player_anytime_td", None): "loss",
        ("Cat", "player_points", 0.5): "void",
        ("Matthew Élm Jr.", "player_points", 0.5): None,
        ("Owls", "team_totals", 2.5): None,
    }
    for subject, market, line in cases:
        prices = dict(over=1.91, under=1.91) if line else dict(yes=1.91, no=1.91)
        scene.quote(0, CROWD, market, line, {"subject": subject}, **prices)
    rows = "g1,Ann,player_points,2", "g1,Ann,player_goals,1", "g1,Bea,player_tds,0", "g1,Matt Elm,player_points,1"
    scene.quote(0, "soft", "player_points", 1.5, {"subject": "Ann"}, over=1.65, under=2.3)
    scene.replay(table(scene, "event_id,subject,market,value", *rows))
    found = grades(scene, "concat(subject, market, line)")
    assert {case: found[f"{case[0]}{case[1]}{case[2] or ''}"] for case in cases} == cases
    soft = "SELECT outcome, result FROM alerts WHERE book = 'soft'"
    assert scene.sql(soft) == [("under", "loss")]

    scene.replay(table(scene, "id,status", "g1,Live"))
    assert scene.sql(soft) == [("under", None)]


def race(scene):
    """Cedar is withdrawn at minute 10, after an alert on Birch."""
    market = "outrights"
    scene.event |= dict(event_id="900-20270109T1900", sport="horse_racing", home=None, away=None)
    scene.quote(0, CROWD, market, Amber=1.92, Birch=3.35, Cedar=4.3)
    scene.quote(1, "soft", market, Amber=1.7, Birch=4.0, Cedar=4.0)
    scene.quote(10, (*CROWD, "soft"), market, Amber=1.52, Birch=2.62, Cedar=None)
    return scene.quote(119, CROWD, market, Amber=1.51, Birch=2.63)


def removal(scene, factor, **fields):
    def field(statuses, status="OPEN"):
        defined = definition(HORSES, statuses, **RACE | fields, status=status)
        defined["runners"][2]["adjustmentFactor"] = factor
        return defined

    return write(
        scene.folder,
        message(0, change(offers(1, 2.0), offers(2, 3.5), offers(3, 4.6), defined=field({}))),
        message(10, change(defined=field({3: "REMOVED"}))),
        message(125, change(defined=field({1: "LOSER", 2: "WINNER", 3: "REMOVED"}, "CLOSED"))),
    )


@pytest.mark.parametrize(("factor", "price"), [(25, 3.0), (2.4, 4.0)])
def test_a_non_runner_cuts_the_price_of_earlier_bets_by_its_reduction_factor(scene, factor, price):
    race(scene).quote(20, "late", "outrights", Amber=1.4, Birch=3.1).replay(removal(scene, factor))
    [(close,)] = scene.sql("SELECT fair_prob FROM closes WHERE outcome = 'Birch'")
    assert scene.alerts("ts, profit, clv") == [
        (at(minute), pytest.approx(paid - 1), pytest.approx(close * paid - 1))
        for minute, paid in ((1, price), (20, 3.1))
    ]


def test_a_non_runner_s_chance_stands_in_for_a_missing_factor(scene):
    race(scene).replay()
    [(close,)] = scene.sql("SELECT fair_prob FROM closes WHERE outcome = 'Birch'")
    assert scene.alerts("clv") == [(pytest.approx(close * 4 * (1 - scene.fair("Cedar", "outrights")) - 1),)]


def test_in_a_place_market_any_factor_cuts_the_winnings_alone(scene):
    scene.event |= dict(event_id="900-20270109T1900", sport="horse_racing", home=None, away=None)
    scene.quote(0, CROWD, "top_2", Amber=1.2, Birch=1.5, Cedar=1.7)
    scene.quote(1, "soft", "top_2", Amber=1.1, Birch=1.8, Cedar=1.5).quote(10, (*CROWD, "soft"), "top_2", Cedar=None)
    defined = definition(HORSES, {2: "WINNER", 3: "REMOVED"}, **RACE | {"marketType": "PLACE"}, numberOfWinners=2)
    defined["runners"][2]["adjustmentFactor"] = 2
    scene.replay(write(scene.folder, message(125, change(defined=defined | {"status": "CLOSED"}))))
    assert scene.alerts("outcome, profit") == [("Birch", pytest.approx(0.8 * 0.98))]


def test_a_replay_of_results_alone_keeps_the_settings_and_the_model(scene):
    def run():
        with Store(scene.db) as store:
            return latest_run(store.connection)

    (config := scene.folder / "own.toml").write_text("[staking]\nbankroll = 777\n")
    scene.quote(0, CROWD, **EVENS).replay(config=config)
    before = run()
    assert fairline.replay(scene.results(100, 90), scene.db).results == 1
    assert run() == before and before[0].staking.bankroll == 777


def test_a_shortened_baseball_game_settles_only_its_moneyline(scene):
    cases = [
        ("baseball_mlb", "3,0,Final/6", "win", "void", "void"),
        ("baseball_mlb", "3,0,F/8", "win", "void", "void"),
        ("baseball_mlb", "3,0,Completed Early: Rain", "win", "void", "void"),
        ("baseball_mlb", "3,0,Final (4)", "void", "void", "void"),
        ("baseball_mlb", "3,0,Final/10", "win", "loss", "win"),
        ("baseball_mlb", "3,0,Final 3-0", "win", "loss", "win"),
        ("baseball_ncaa", "3,0,Final/7", "win", None, None),
        ("icehockey_nhl", "3,2,Final/2OT", "win", "loss", "loss"),
    ]

    def quote():
        scene.quote(0, "alpha", **EVENS).quote(0, "alpha", "spreads", -1.5, **EVENS)
        scene.quote(0, "alpha", "totals", 8.5, over=1.91, under=1.91)

    scene.replay(table(scene, f"{SCORE},status", *games(scene, cases, quote)))
    assert_grades(scene, cases, ("h2h", "totals", "spreads"))


def test_a_score_grades_team_totals_draw_no_bet_and_both_teams_to_score(scene):
    cases = [
        ("soccer_epl", "2,0", "win", "loss", "win", "loss"),
        ("soccer_epl", "1,1", "loss", "push", "push", "win"),
        ("soccer_epl", "0,2", "loss", "win", "loss", "loss"),
        ("soccer_fa_cup", "2,1", None, None, None, None),
    ]

    def quote():
        for market, side, line in (("team_totals", "home", 1.5), ("alternate_team_totals", "away", 1)):
            scene.quote(0, "alpha", market, line, {"subject": scene.event[side]}, over=1.91, under=1.91)
        scene.quote(0, "alpha", "Draw No Bet", **EVENS).quote(0, "alpha", "both_teams_to_score", yes=1.91, no=1.91)

    scene.replay(table(scene, SCORE, *games(scene, cases, quote)))
    assert_grades(scene, cases, ("team_totals", "alternate_team_totals", "draw_no_bet", "btts"))


def test_a_match_winner_with_h_and_a_is_the_moneyline(scene):
    scene.quote(0, "alpha", **EVENS).quote(0, "beta", "match_winner", H=1.9, A=1.92).replay()
    assert scene.sql("SELECT market, outcome FROM selections ORDER BY 2") == [("h2h", "away"), ("h2h", "home")]
