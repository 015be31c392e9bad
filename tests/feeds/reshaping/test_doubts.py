"""What is assumed, what is left out, and what is refused."""

import pytest
from click.testing import CliRunner

from fairline.cli import main
from fairline.errors import FairlineError
from fairline.feeds.reshaping.headers import meaning_of
from file_reading import NOON, at, read, rows, write

GAME, A_GAME = "start,home_team,away_team", "2027-01-19T19:00:00Z,Owls,Foxes"
SHEET = "Date,Rot,VH,Team,Final,Open,Close,ML"


def bets(folder, *lines, **options):
    batch = read(write(folder, *lines), **options)
    assert batch.rejects.is_empty()
    return rows(batch.ticks, "market", "line", "outcome", "price")


@pytest.mark.parametrize(
    ("header", "meaning"),
    [
        ("MoneyLineHome", "h2h home"),
        ("HOMEODDS", "price home"),
        ("odds_x", "price draw"),
        ("odds2", "price away"),
        ("Draft Kings 1st Half Away Spread", "spreads away draftkings h1"),
        ("over_2_5_odds", "price over 2.5"),
        ("Under25", "under 2.5"),
        ("1xbet_closing_1x2_home", "h2h home onexbet close"),
        ("home_total_over_odds", None),
        ("avg_home_odds", None),
        ("home_win_prob", None),
        ("corners_over_odds", None),
    ],
)
def test_headers(header, meaning):
    found = meaning_of(header)
    assert (found and " ".join(str(part) for part in found[:-1] if part)) == meaning


def test_the_cells_tell_prices_from_what_only_looks_like_them(tmp_path):
    header = f"{GAME},home,away,home_win,home_rest,away_rest,TotalNumber,OverLine,under_line"
    found = bets(tmp_path, header, f"{A_GAME},+150,-200,1,7,6,8½,-125,-100")
    assert found == [
        ("h2h", None, "home", 2.5),
        ("h2h", None, "away", 1.5),
        ("totals", 8.5, "over", 1.8),
        ("totals", 8.5, "under", 2),
    ]


@pytest.mark.parametrize("spread", [-6.5, 6.5])
def test_the_moneyline_shows_whose_spread_it_is(tmp_path, spread):
    header = f"{GAME},home_ml,away_ml,spread_line,home_odds,away_odds"
    found = bets(tmp_path, header, f"{A_GAME},1.4,3,{spread},1.9,1.95")
    assert found[2:] == [("spreads", -6.5, "home", 1.9), ("spreads", 6.5, "away", 1.95)]


def test_a_row_for_each_market_or_prop(tmp_path):
    header = f"{GAME},market,player,line,home_price,away_price,over,under"
    lines = f"{A_GAME},spread,,-2,1.8,2,,", f"{A_GAME},player_points,Ann,9.5,,,1.7,2.1"
    assert bets(tmp_path, header, *lines) == [
        ("spreads", -2, "home", 1.8),
        ("spreads", 2, "away", 2),
        ("player_points", 9.5, "over", 1.7),
        ("player_points", 9.5, "under", 2.1),
    ]


def test_a_row_for_each_bet_and_a_column_for_each_book(tmp_path):
    ticks = read(write(tmp_path, f"{GAME},market,side,point,pinnacle,FanDuel", f"{A_GAME},spreads,away,3,1.9,2")).ticks
    assert rows(ticks, "book", "outcome", "line") == [("pinnacle", "away", 3), ("fanduel", "away", 3)]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("team_a,team_b,odds_a,odds_b", "A,B,1.5,2.6"),
        ("home,away,winner_odds,loser_odds,home_ml,away_ml", "A,B,2.6,1.5,1.5,2.6"),
        ("winner,loser,winner_odds,loser_odds,odds1,odds2,PSW", "B,A,2.6,1.5,3,1.4,2.5"),
        ("home,away,book,home_back,home_lay,away_back,away_lay", "A,B,unknown,1.5,1.6,2.6,2.8"),
        ("home,away,home_odds_decimal,away_odds_decimal,home_odds_american", "A,B,1.5,2.6,-200"),
    ],
)
def test_each_price_goes_to_its_own_team(tmp_path, header, cells):
    ticks = read(write(tmp_path, f"date,{header}", f"2027-01-19,{cells}")).ticks
    assert rows(ticks, "home", "book", "outcome", "price") == [
        ("A", "unknown", "home", 1.5),
        ("A", "unknown", "away", 2.6),
    ]


def test_a_team_beside_its_game_is_the_outcome(tmp_path):
    assert bets(tmp_path, "ts,game,book,team,odds", f"{NOON},B at A,x,B,2.6") == [("h2h", None, "B", 2.6)]


def test_a_closing_price_is_never_dated_at_its_rows_time(tmp_path, caplog):
    path = write(tmp_path, f"ts,{GAME},home_odds,closing_home_odds,opening_home_odds", f"{NOON},{A_GAME},2,3,4")
    assert rows(read(path).ticks, "ts", "price") == [(at(12), 2), (at(18, 59), 3)]
    assert "closing prices a minute before" in caplog.text and "unused: 'opening_home_odds'" in caplog.text


def test_a_blank_withdraws_the_price_before_it(tmp_path):
    polls = f"{NOON},{A_GAME},,-3,1.9", f"2027-01-19T12:05:00Z,{A_GAME},,OFF,", f"2027-01-19T12:10:00Z,{A_GAME},,,"
    found = bets(tmp_path, f"ts,{GAME},draw_odds,spread,away_spread_odds", *polls)
    assert found == [("spreads", 3, "away", 1.9), ("spreads", 3, "away", None)]


def test_games_with_no_id(tmp_path):
    polls = [
        f"{NOON},2027-01-19T{start}:00Z,Owls,Foxes,{book},2"
        for start, book in (("13:00", "a"), ("13:05", "b"), ("19:00", "a"))
    ]
    ticks = read(write(tmp_path, f"ts,{GAME},book,home_odds", *polls)).ticks
    assert rows(ticks, "event_id") == [f"2027-01-19-{time}-owls-v-foxes" for time in (1300, 1300, 1900)]
    archive = "date,home,away,home_score,away_score,home_ml", "2027-01-19,A,B,1,0,2", "2027-01-19,A,B,2,5,3"
    assert read(write(tmp_path, *archive)).results.rows() == [("2027-01-19-a-v-b", 1, 0), ("2027-01-19-a-v-b-2", 2, 5)]


def test_a_bare_time_is_the_start_unless_it_varies(tmp_path):
    header, first = "Date,Time,Home,Away,1,X,2", "2027-01-19,12:00,A,B,2,3.4,4"
    assert set(read(write(tmp_path, header, first), timezone="UTC").ticks["ts"]) == {at(11, 59)}
    polls = write(tmp_path, header, first, "2027-01-19,13:00,A,B,2.1,3.4,4")
    assert set(read(polls, timezone="UTC").ticks["ts"]) == {at(12), at(13)}


def test_a_score_so_far_is_no_result(tmp_path, caplog):
    polls = f"{NOON},{A_GAME},0,0,2", f"2027-01-19T19:30:00Z,{A_GAME},1,0,1.4"
    assert read(write(tmp_path, f"ts,{GAME},home_score,away_score,home_odds", *polls)).results.is_empty()
    assert "not taken as results" in caplog.text


def test_a_betting_sheets_shorthand(tmp_path):
    lines = ["1231,1,N,A,3,pk,NL,NL", "1231,2,N,B,7,40,41,NL", "101,3,V,Lone,0,3,3,100"]
    lines += ["101,5,V,C,3,44,2½,-150", "101,6,H,D,7,1,45,130"]
    batch = read(write(tmp_path, SHEET, *lines), year=2026)
    found = batch.ticks.filter(batch.ticks["outcome"].is_in(["home", "over"]))
    assert rows(found, "home", "market", "line") == [
        ("B", "spreads", 0),
        ("B", "totals", 40),
        ("B", "totals", 41),
        ("D", "spreads", -1),
        ("D", "totals", 44),
        ("D", "spreads", 2.5),
        ("D", "totals", 45),
        ("D", "h2h", None),
    ]
    assert rows(batch.results, "event_id") == ["2026-12-31-b-v-a", "2027-01-01-d-v-c"]
    assert rows(batch.rejects, "line", "reason") == [(4, "unpaired row")]


def test_a_baseball_sheet_has_moneylines_and_unnamed_prices(tmp_path):
    lines = "405,1,V,A,3,-125,100,1.5,-200,7.5,-125", "405,2,H,B,0,105,-125,-1.5,150,7.5,100"
    assert bets(tmp_path, "Date,Rot,VH,Team,Final,Open,Close,RunLine,,CloseOU,", *lines, year=2027) == [
        ("h2h", None, "away", 1.8),
        ("h2h", None, "home", 2.05),
        ("h2h", None, "away", 2),
        ("h2h", None, "home", 1.8),
        ("spreads", 1.5, "away", 1.5),
        ("spreads", -1.5, "home", 2.5),
        ("totals", 7.5, "over", 1.8),
        ("totals", 7.5, "under", 2),
    ]


LONG = "ts,event_id,book,market,outcome,price"
NEAR_EVENS = [f"{A_GAME}{n},{n - 7},1.9,1.95" for n in range(10)]
DOUBTS = {
    "--column home_spread=": (
        [f"{GAME},spread_line,home_spread_odds", f"{A_GAME},3,1.9"],
        {"columns": {"away_spread": "spread_line"}},
    ),
    "--column home_spread_odds=": (
        [f"{GAME},spread,home_odds,away_odds", *NEAR_EVENS],
        {"columns": {"home_spread_odds": "home_odds", "away_spread_odds": "away_odds"}},
    ),
    "--column ts=": (
        [f"pulled,{GAME},home_odds", f"{NOON},{A_GAME},2", f"2027-01-19T13:00:00Z,{A_GAME},3"],
        {"columns": {"ts": "pulled"}},
    ),
    "--column start_time=": (
        ["when,home_team,away_team,home_odds", f"{A_GAME},2"],
        {"columns": {"start_time": "when"}},
    ),
    "--column home_odds=": ([f"{GAME},Heim", f"{A_GAME},2"], {"columns": {"home_odds": "Heim"}}),
    "--column market=": (
        [f"{GAME},player,what,line,over_odds", f"{A_GAME},Ann,assists,2.5,2"],
        {"columns": {"market": "what"}},
    ),
    "--column outcome=": ([f"{LONG},side", f"{NOON},g,b,shots,Ann,2,over"], {"columns": {"outcome": "side"}}),
    "--book": (["ts,event_id,market,outcome,price", f"{NOON},g,h2h,home,2"], {"book": "pinnacle"}),
    "--year": ([SHEET, "101,5,V,C,3,44,2,-150", "101,6,H,D,7,1,45,130"], {"year": 2027}),
    "--timezone": (["date,kickoff,home,away,home_odds", "2027-01-19,19:00,A,B,2"], {"timezone": "UTC"}),
    "--date-order": (["date,home,away,home_odds", "01/02/2027,A,B,2"], {"date_order": "dmy"}),
    "--price-format": (
        [LONG, *(f"{NOON},g,b,h2h,{bet}" for bet in ("home,150", "draw,230", "away,180")), f"{NOON},g,c,h2h,home,2.5"],
        {"price_format": "american"},
    ),
}


@pytest.mark.parametrize("option", DOUBTS)
def test_a_refusal_names_the_option_that_settles_it(tmp_path, option):
    lines, answer = DOUBTS[option]
    with pytest.raises(FairlineError, match=option):
        read(path := write(tmp_path, *lines))
    batch = read(path, **answer)
    assert batch.ticks.height and batch.rejects.is_empty()


def test_long_shots_stay_decimal(tmp_path):
    runners = (f"{NOON},race,b,outrights,{bet}" for bet in ("Ash,150", "Elm,230", "Yew,1.5"))
    assert rows(read(write(tmp_path, LONG, *runners)).ticks, "price") == [150, 230, 1.5]


@pytest.mark.parametrize(
    ("side", "columns", "reasons"), [("1", {}, []), ("L", {}, ["bad side"]), ("L", {"side": ""}, [])]
)
def test_a_side_that_is_not_back_or_lay(tmp_path, side, columns, reasons):
    batch = read(write(tmp_path, f"{LONG},side", f"{NOON},g,b,h2h,Ann,2,{side}"), columns=columns)
    assert rows(batch.rejects, "reason") == reasons and batch.ticks.height == 1 - len(reasons)


def test_a_column_is_left_out_by_its_field_or_its_header(tmp_path, caplog):
    lines = f"{GAME},Home Odds,B365A,draw_odds,max_home_odds", f"{A_GAME},2,3,4,5"
    columns = {"odds_home": "", "B365A": "", "max_home_odds": ""}
    assert bets(tmp_path, *lines, columns=columns) == [("h2h", None, "draw", 4)]
    assert "unused" not in caplog.text


def test_a_tick_files_unused_columns_are_named_once(tmp_path, caplog):
    lines = f"{LONG},kick,quarter_no,close_price,colour", f"{NOON},g,b,h2h,home,2,,,,"
    read(write(tmp_path, *lines), write(tmp_path, *lines, name="more.csv"))
    assert caplog.text.count("unused: 'kick, quarter_no, close_price'") == 1


def test_inspect_shows_the_reading_and_stores_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = write(tmp_path, f"{GAME},spread,away_spread_odds,home_ml", f"{A_GAME},-3,1.9,dear")
    shown = " ".join(CliRunner().invoke(main, ["inspect", path.name], catch_exceptions=False).output.split())
    assert "away_spread_odds close price: spreads away at minus spread" in shown
    assert "2027-01-19-owls-v-foxes unknown spreads 3 away 1.9" in shown
    assert "no times for its prices" in shown and "2 bad price price 'dear'" in shown
    assert list(tmp_path.iterdir()) == [path]


def test_a_start_whose_header_says_utc(tmp_path):
    path = write(tmp_path, "commence_time_utc,home,away,home_ml", "2027-01-19 19:00,A,B,2")
    assert rows(read(path, timezone="Asia/Tokyo").ticks, "start_time") == [at(19)]


def test_unused_prices_are_known_by_their_cells(tmp_path, caplog):
    header = f"{GAME},home_ml,avg_home,best_away,home_elo,home_xg,rest,heat"
    read(write(tmp_path, header, f"{A_GAME},2,2.05,-120,1500,1.3,7,21.3", f"{A_GAME}2,2,1.5,140,1480,0.4,3,18.1"))
    assert "unused: 'avg_home, best_away'" in caplog.text
