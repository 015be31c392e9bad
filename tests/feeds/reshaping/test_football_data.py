import pytest

from file_reading import at, read, rows, write

HEADER = "Div,Date,Time,HomeTeam,AwayTeam,FTHG,FTAG"


def test_a_match(tmp_path):
    header = f"{HEADER},BFD,BFDH,VCH,MaxH,IWH,WHH,P>2.5,AHh,PAHH,PAHA,PSCH,AHCh,PCAHA,,"
    row = "E0,17/07/2027,16:30,Owls ,Nott'm Foxes,2,1,3.4,2.1,2.2,2.3,1,,1.9,-0.25,1.8,2.05,1.95,0,1.85,,"
    batch = read(write(tmp_path, header, row, ",,,,"))
    early, close = at(16, day=16, month=7), at(15, 29, day=17, month=7)
    assert rows(batch.ticks, "ts", "book", "market", "line", "outcome", "price") == [
        (early, "betfair_sb_uk", "h2h", None, "draw", 3.4),
        (early, "betfred_uk", "h2h", None, "home", 2.1),
        (early, "betvictor", "h2h", None, "home", 2.2),
        (early, "pinnacle", "totals", 2.5, "over", 1.9),
        (early, "pinnacle", "spreads", -0.25, "home", 1.8),
        (early, "pinnacle", "spreads", 0.25, "away", 2.05),
        (close, "pinnacle", "h2h", None, "home", 1.95),
        (close, "pinnacle", "spreads", 0, "away", 1.85),
    ]
    details = ("football_data", "soccer_epl", "Owls", at(15, 30, day=17, month=7))
    assert set(rows(batch.ticks, "feed", "sport", "home", "start_time")) == {details}
    assert batch.results.rows() == [("2027-07-17-owls-v-nott-m-foxes", 2, 1)]
    assert batch.rejects.is_empty()


@pytest.mark.parametrize(
    ("date", "time", "early"),
    [
        ("18/01/2027", "20:00", at(17, day=15)),
        ("19/01/27", "19:45", at(13)),
        ("19/01/27", "", at(12)),
        ("21/01/2027", "20:00", at(13)),
        ("22/01/2027", "18:00", at(15, day=22)),
        ("02/01/2027", "15:00", at(17, day=1)),
        ("1/19/2027", "7:45 PM", at(13)),
    ],
)
def test_when_early_prices_were_taken(tmp_path, date, time, early):
    batch = read(write(tmp_path, f"{HEADER},B365H", f"SC3,{date},{time},Owls,Foxes,,,2"))
    assert rows(batch.ticks, "ts", "sport") == [(early, "soccer_sc3")]
    assert batch.results.is_empty() and batch.rejects.is_empty()


def test_an_old_season_has_a_line_for_each_book_and_short_rows(tmp_path):
    header = "Div,Date,HomeTeam,AwayTeam,BbAHh,B365AHH,B365AH,PAHH,GBH"
    batch = read(write(tmp_path, header, "E0,14/08/99,Owls,Foxes,-1,1.9,-0.5,2.4"))
    assert rows(batch.ticks, "book", "line") == [("bet365", -0.5), ("pinnacle", -1)]


def test_an_extra_league_with_bad_rows(tmp_path):
    path = write(
        tmp_path,
        "Country,League,Season,Date,Time,Home,Away,HG,AG,PSCH,PSCA",
        "Norway,Eliteserien,2027,19/01/2027,18:00,Ugle,Rev,0,3,2.5,abc",
        "Norway,Eliteserien,2027,someday,18:00,Ugle,Elg,0,3,2.5,3",
    )
    batch = read(path)
    assert rows(batch.ticks, "sport", "ts", "price") == [("soccer_norway_eliteserien", at(17, 59), 2.5)]
    assert rows(batch.rejects, "line", "reason") == [(2, "bad price"), (3, "bad time")]
    assert batch.results.rows() == [("2027-01-19-ugle-v-rev", 0, 3)]
