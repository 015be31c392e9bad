"""Teams, players and runners under one event id, as different books spell them."""

import pytest

import fairline
from fairline.matching.spelling.players import identity
from scenes import CROWD, at

pytestmark = pytest.mark.slow

RAMS = dict(sport="americanfootball_nfl", home="Los Angeles Rams", away="Seattle Seahawks")
EVENS = dict(over=1.91, under=1.91)
NO_TEAMS = dict(home=None, away=None)


def prop(scene, minute, books, player, prices=EVENS):
    return scene.quote(minute, books, "player_points", 20.5, dict(subject=player), **prices)


def subjects(scene):
    return scene.sql("SELECT subject, count(DISTINCT book) FROM ticks GROUP BY 1 ORDER BY 1")


@pytest.mark.parametrize("minute", [0, 2], ids=["first", "last"])
def test_one_book_s_spelling_of_a_team_is_matched_to_its_side(scene, minute):
    spellings = [
        ({}, "LA Rams", "Seattle Seahawks"),
        (NO_TEAMS | dict(home="LAR"), "home", "away"),
        (dict(home="LA Rams", away="Seattle"), "LA Rams", "away"),
        (dict(home="Seahawks", away="L.A. RAMS"), "away", "home"),
        (dict(home="Inglewood XI", away="Sound XI"), "Inglewood XI", "Sound XI"),
        ({}, "1", "2"),
    ]
    for day, (columns, rams, seahawks) in enumerate(spellings):
        scene.event |= RAMS | dict(event_id=f"g{day}", start_time=at(120 + 1440 * day))
        scene.quote(1, CROWD, **{"Los Angeles Rams": 1.91, "Seattle Seahawks": 1.91})
        scene.quote(minute, "soft", extra=columns, **{rams: 2.15, seahawks: 1.72})
    assert not scene.replay().rejected
    assert scene.alerts("book, price, outcome = if(home = 'Seahawks', 'away', 'home')") == [("soft", 2.15, True)] * 6
    assert scene.sql("SELECT count(DISTINCT outcome), count(*) FROM ticks") == [(2, 48)]


def test_a_name_that_is_not_clearly_one_side_is_rejected_alone(scene):
    scene.event |= RAMS | dict(away="Los Angeles Chargers")
    for market in (("h2h", None), ("h2h_h1", None), ("spreads_q1", -3.5)):
        scene.quote(0, "odd", *market, **{"Los Angeles": 1.9, "Denver Broncos": 1.9, "Nobody": None})
        scene.quote(1, CROWD, *market, home=1.91, away=1.91).quote(2, "soft", *market, home=2.15, away=1.72)
    assert scene.replay().rejected == {"unknown team": 6}
    assert scene.alerts() == [("soft", "home", 2.15)] * 3
    assert scene.sql("SELECT min(detail) FROM rejects") == [
        ("g1 h2h at odd: 'Denver Broncos' is not clearly either team",)
    ]
    assert not scene.replay().rejected


def test_a_total_has_only_its_two_outcomes_and_a_team_total_its_two_teams(scene):
    scene.event |= RAMS
    for book, team in dict(alpha="LA Rams", bravo="rams", charlie="Home", odd="Jets").items():
        scene.quote(0, book, "team_totals", 23.5, dict(subject=team), **EVENS)
    scene.quote(0, "odd", "totals", 44.5, exactly=9.0).quote(0, CROWD, "totals", 44.5, **EVENS)
    assert scene.replay().rejected == {"unknown team": 2, "unknown outcome": 1}
    assert subjects(scene) == [("Los Angeles Rams", 3), (None, 3)]
    assert scene.fair("over", "totals") == pytest.approx(0.5)


def test_players_and_women_s_sides_are_matched_by_their_short_names(scene):
    tennis = dict(event_id="t", sport="tennis", home="Ilse Marrow", away="Petra Vanko")
    women = dict(event_id="w", sport="handball", home="Alby Women", away="Corby Women")
    scene.quote(0, "alpha", extra=tennis, **{"Vanko P.": 2.5, "Marrow, Ilse": 1.5})
    scene.quote(0, "alpha", extra=women, Corby=2.5, Alby=1.5).replay()
    assert scene.sql("SELECT outcome, price, count(*) FROM ticks GROUP BY ALL ORDER BY 1") == [
        ("away", 2.5, 2),
        ("home", 1.5, 2),
    ]


def test_runners_match_across_case_and_accents_and_teams_across_names(scene):
    race, futures = NO_TEAMS | dict(sport="horse_racing"), RAMS | NO_TEAMS | dict(event_id="f")
    scene.quote(0, CROWD, "outrights", extra=race, **{"Café Noir": 2.8, "North Star": 2.8, "Northern Star": 2.8})
    scene.quote(1, "soft", "outrights", extra=race, **{"CAFE NOIR": 3.3, "north star": 2.6, "Northern Star": 2.6})
    scene.quote(0, CROWD, extra=futures, **{"Los Angeles Rams": 1.91, "Seattle Seahawks": 1.91})
    scene.quote(2, "soft", extra=futures, **{"LA Rams": 2.15, "Seahawks": 1.72}).replay()
    assert scene.alerts() == [("soft", "Café Noir", 3.3), ("soft", "Los Angeles Rams", 2.15)]


def test_accents_case_punctuation_and_a_suffix_are_one_player(scene):
    for book, name in zip(CROWD, ("T.J. O'Dúill Jr.", "TJ O’Duill Jr", "o'duill, t j"), strict=True):  # noqa: RUF001
        prop(scene, 0, book, name)
    prop(scene, 1, "soft", "TJ ODUILL", dict(over=2.2, under=1.68)).replay()
    assert scene.alerts("book, subject") == [("soft", "T.J. O'Dúill Jr.")]


def test_different_names_stay_different():
    names = ["Ed Lund", "Ed Lund Sr.", "Ed Lund II", "Ed Lund III", "Ed Lund (CAR)", "Ed Lund #25", "Ed Lund #2 5"]
    names += ["Eda Lund", "王伟", "王威", "1-0", "10", "+1.5", "-1.5", "A+", "A-", "A", "."]
    assert len(set(map(identity, names))) == len(names)


@pytest.mark.parametrize("runs", [1, 2])
def test_a_father_and_son_that_one_book_lists_are_two_players_in_every_run(scene, runs):
    prop(prop(scene, 0, "alpha", "Ed Lund"), 1, "bravo", "Ed Lund Jr")
    prop(prop(scene, 2, "charlie", "Ed Lund Jr."), 2, "charlie", "ed lund")
    prop(prop(scene, 3, "delta", "ED LUND JR"), 3, "echo", "Ed Lund Sr.")
    for last in (2, 3)[-runs:]:  # the file grows
        fairline.replay(scene.write(rows=[row for row in scene.rows if row["ts"] <= at(last)]), scene.db)
    stored = scene.sql("SELECT subject, list(DISTINCT book ORDER BY book) FROM ticks GROUP BY 1 ORDER BY 1")
    assert stored == [
        ("Ed Lund", ["alpha", "bravo", "charlie"]),
        ("Ed Lund Jr.", ["charlie", "delta"]),
        ("Ed Lund Sr.", ["echo"]),
    ]


def test_a_later_run_s_prices_and_forecasts_reach_the_same_player_and_team(scene):
    scene.event |= RAMS
    prop(scene, 0, CROWD, "José Ruiz Jr.").quote(0, CROWD, home=1.91, away=1.91).replay()
    forecasts = scene.folder / "forecasts.csv"
    forecasts.write_text(
        "ts,event_id,market,subject,line,outcome,probability,nu\n"
        f"{at(1).isoformat()},g1,player_points,jose ruiz,20.5,over,0.6,500\n"
        f"{at(1).isoformat()},g1,h2h,,,LA Rams,0.6,500\n"
        f"{at(1).isoformat()},g1,h2h,,,Seahawks,0.4,500\n"
    )
    scene.rows = []
    assert not fairline.replay([prop(scene, 2, "soft", "JOSE RUIZ").write("more.csv"), forecasts], scene.db).rejected
    assert subjects(scene) == [("José Ruiz Jr.", 4), (None, 3)]
    assert min(scene.fair("over", "player_points", where="subject = 'José Ruiz Jr.'"), scene.fair()) > 0.505


@pytest.mark.parametrize("order", ["later", "earlier"])
def test_statistics_grade_the_same_player(scene, order):
    ticks = prop(prop(scene, 0, CROWD, "José Ruiz Jr."), 1, "soft", "Jose Ruiz", dict(over=2.2, under=1.68)).write()
    statistics = scene.folder / "statistics.csv"
    statistics.write_text("event_id,subject,market,value\ng1,JOSE RUIZ,player_points,25\n")
    runs = dict(later=[ticks, statistics], earlier=[statistics, ticks])
    for files in runs[order]:
        fairline.replay(files, scene.db, model="starting")
    assert scene.alerts("subject, result") == [("JOSE RUIZ" if order == "earlier" else "José Ruiz Jr.", "win")]
