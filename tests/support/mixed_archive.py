"""A generated archive with every format, and with each way in which events affect one another."""

import json
from datetime import timedelta

import polars as pl

import exchange
from fairline.synthetic import generate
from scenes import CROWD, START, Scene, at


def write_archive(folder, until=10**6):
    """`until` is the last minute that the files have, so that they can grow."""
    folder.mkdir(exist_ok=True)
    for write in (_season, _ticks, _odds_api, _betfair, _recording):
        write(folder, until)
    header = "Div,Date,Time,HomeTeam,AwayTeam,FTHG,FTAG,PSH,PSD,PSA,PSCH,PSCD,PSCA"
    (folder / "f-season.csv").write_text(f"{header}\nE0,02/01/2027,16:30,Colton,Farrow,2,1,2.1,3.4,3.6,2,3.5,3.9\n")
    forecast = dict(ts=at(1).isoformat(), event_id="relayed", probabilities=dict(home=0.55, away=0.45), nu=500)
    (folder / "g-packet.json").write_text(json.dumps(forecast))
    return folder


def _season(folder, until):
    """Games that end about when the others start, with their ticks spread over two files."""
    season = generate(8, seed=1, polls=24, poll_minutes=25)
    shift = at(0) - season.ticks["ts"].quantile(0.8, "lower")
    ticks = season.ticks.with_columns(pl.col("ts", "start_time") + shift).filter(pl.col("ts") <= at(min(until, 100)))
    ticks.filter(book="sharp").write_parquet(folder / "a-sharp.parquet")
    ticks.remove(book="sharp").sample(fraction=1, shuffle=True, seed=0).write_csv(folder / "a-soft.csv")
    season.results.head(5).write_csv(folder / "a-results.csv")


def _ticks(folder, until):
    scene = Scene(folder)

    def game(event_id, minute, **details):
        scene.event |= dict(event_id=event_id, start_time=START) | details
        return scene.quote(minute, CROWD, home=1.91, away=1.91).quote(minute, "soft", home=2.15, away=1.72)

    game("relayed", 0, home="Foxes", away="Owls").quote(5, "alpha", home="x")
    scene.results(101, 99)
    game("doubted", 2, home="Owls", away="Foxes", start_time=at(400))
    game("falls-silent", -200, home="Herons", away="Otters")  # only the others' time closes its alert
    game("stays-suspect", 70, home="Moles", away="Rooks").quote(70, "typo", home=3.5, away=1.3)
    scene.quote(78, CROWD, home=1.9, away=1.92)
    game("stays-open", 100, home="Badgers", away="Wrens", start_time=at(900))
    game("far-apart", -60, home="Stoats", away="Voles", start_time=at(3000))
    game("moves", 3, start_time=at(6000))
    game("moves", 70, start_time=at(3000))
    scene.write("b-ticks.csv", [row for row in scene.rows if row["ts"] <= at(until)])


def _odds_api(folder, until):
    def reply(minute, sport, *games):
        def event(event_id, home, away):
            outcomes = [{"name": home, "price": 1.8 + minute // 20 / 100}, {"name": away, "price": 2.05}]
            books = [{"key": key, "markets": [{"key": "h2h", "outcomes": outcomes}]} for key in ("delta", "echo")]
            teams = dict(home_team=home, away_team=away, commence_time=START.isoformat())
            return dict(id=event_id, sport_key=sport, bookmakers=books, **teams)

        line = {"timestamp": at(minute).isoformat(), "data": [event(*game) for game in games]}
        return json.dumps(line) + "\n" if minute <= until else ""

    both = ("polled", "Owls", "Foxes"), ("leaves", "Larks", "Hares")
    (folder / "c-nba-1.jsonl").write_text("".join(reply(minute, "basketball_nba", *both) for minute in (0, 10, 30)))
    (folder / "c-nba-2.jsonl").write_text(reply(40, "basketball_nba", both[0]) + reply(80, "basketball_nba", both[0]))
    (folder / "c-nhl.jsonl").write_text(reply(0, "icehockey_nhl", ("iced", "Seals", "Terns")) + "{broken\n")


def _betfair(folder, until):
    change, definition, offers = exchange.change, exchange.definition, exchange.offers
    messages = {
        4: change(offers(1, 1.9, 1.92), offers(2, 2.08, 2.12), defined=definition()),
        60: change(offers(1, 1.8, 1.82), offers(2, 2.2, 2.24)),
        101: change(defined=definition(statuses={1: "WINNER", 2: "LOSER"}, status="CLOSED", version=2)),
    }
    exchange.write(folder, *(exchange.message(*each) for each in messages.items() if each[0] <= until), name="d-market")


def _recording(folder, until):
    def pushed(event_id, home, away):
        game = dict(event_id=event_id, sport="tennis", home=home, away=away, start_time=START.isoformat())
        prices = [(book, side, 1.91) for book in CROWD for side in ("home", "away")]
        prices += [("soft", "home", 2.15), ("soft", "away", 1.72)]
        ticks = [game | dict(book=book, market="h2h", outcome=side, price=price) for book, side, price in prices]
        return dict(feed="http", text=json.dumps(ticks))

    lines = {
        6: pushed("pushed-1", "Ash", "Birch"),
        7: pushed("pushed-2", "Cedar", "Elm"),
        8: pushed("pushed-3", "Fir", "Gorse"),
        9: dict(mark="decision", text=json.dumps(dict(source_id="pushed-3", same_as="pushed-1"))),
        20: dict(feed="http", mark="lost"),
        30: pushed("pushed-2", "Cedar", "Elm"),
        110: dict(mark="clock"),
    }
    header = dict(fairline_recording=1, run=at(0).isoformat(), feeds=dict(http=dict(kind="http")))
    stamped = [
        dict(received=(at(minute) + timedelta(seconds=1)).isoformat()) | line
        for minute, line in lines.items()
        if minute <= until
    ]
    (folder / "e-recording.jsonl").write_text("".join(json.dumps(line) + "\n" for line in [header, *stamped]))
