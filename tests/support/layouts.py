"""One generated set of games, written in each layout that people hold, beside the ticks that each must give."""

import random
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import polars as pl

from fairline.maths.odds_formats import to_american

TOWNS = ["Alder", "Birch", "Cedar", "Hazel", "Larch", "Maple", "Rowan", "Spruce"]  # one for each layout
BOOKS = ["pinnacle", "bet365", "draftkings", "fanduel"]
MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
NEW_YORK = ZoneInfo("America/New_York")


def games(town, count=12):
    """Each has quotes by book and moment (0 to 2): a moneyline, a spread and a total, in American prices."""
    rng = random.Random(1)
    for number in range(count):
        spread, total = rng.choice([-7.5, -4.5, 3.5, 6.5]), rng.choice([41.5, 44.5, 48.5])

        def pair(chance):
            chance += rng.gauss(0, 0.02)
            return [round(to_american(1 / (side * 1.03))) for side in (chance, 1 - chance)]

        quotes = {
            (book, moment): SimpleNamespace(
                ml=pair(0.5 - 0.03 * spread), spread=spread + moment, ats=pair(0.5), total=total + moment, ou=pair(0.5)
            )
            for book in BOOKS
            for moment in range(3)
        }
        start = datetime(2026, 12, 24, 18, tzinfo=UTC) + number * DAY
        home, away = f"{town} {rng.choice(['Ash', 'Yew'])} {number}", f"{town} Elm {number}"
        scores = rng.sample(range(3, 40), 2)
        yield SimpleNamespace(id=f"{town}{number}", home=home, away=away, start=start, scores=scores, quotes=quotes)


def decimal(american):
    return round(1 + (american / 100 if american > 0 else -100 / american), 2)


def ticks(game, book, moment, ts, markets=("h2h", "spreads", "totals"), spelled=int, **instead):
    quote = game.quotes[book, moment]
    bets = zip(
        ("h2h", "h2h", "spreads", "spreads", "totals", "totals"),
        ("home", "away", "home", "away", "over", "under"),
        (None, None, quote.spread, -quote.spread, quote.total, quote.total),
        (*quote.ml, *quote.ats, *quote.ou),
        strict=True,
    )
    event = dict(ts=ts, event_id=game.id, sport=None, home=game.home, away=game.away, start_time=game.start, book=book)
    return [
        event | dict(market=market, outcome=outcome, line=line, price=spelled(price)) | instead
        for market, outcome, line, price in bets
        if market in markets
    ]


def made_id(game, day, time=""):
    return f"{day:%Y-%m-%d}-{time}{game.home}-v-{game.away}".lower().replace(" ", "-")


def a_row_a_book(game):
    for book, moment in game.quotes:
        ts, quote = game.start - (30 - 10 * moment) * MINUTE, game.quotes[book, moment]
        row = dict(fetched_at=ts, game_id=game.id, home_team=game.home, away_team=game.away, kickoff=game.start)
        row |= dict(sportsbook=book, home_ml=quote.ml[0], away_ml=quote.ml[1], spread=quote.spread)
        row |= dict(spread_home_price=quote.ats[0], spread_away_price=quote.ats[1], total=quote.total)
        row |= dict(over_price=quote.ou[0], under_price=quote.ou[1])
        yield row | dict(home_score=game.scores[0], away_score=game.scores[1]), ticks(game, book, moment, ts)


def one_cell_for_the_teams(game):
    event_id = made_id(game, game.start, "1800-")
    for row, long in a_row_a_book(game):
        match = f"{game.away} @ {game.home}" if game.scores[0] % 2 else f"{game.home} v {game.away}"
        row = {header: cell for header, cell in row.items() if header not in ("game_id", "home_team", "away_team")}
        yield {"Match": match} | row, [tick | {"event_id": event_id} for tick in long]


def columns_for_each_book(game):
    row = {"Start": game.start, "Home": game.home, "Away": game.away, "FTHG": game.scores[0], "FTAG": game.scores[1]}
    long = []
    for book, title in zip(BOOKS, ("Pinnacle", "Bet365", "DraftKings", "alpha_bet"), strict=True):
        row |= {f"{title}_{side}": decimal(price) for side, price in zip("12", game.quotes[book, 2].ml, strict=True)}
        instead = {"event_id": made_id(game, game.start)}
        long += [
            t | {"book": title.lower()} for t in ticks(game, book, 2, game.start - MINUTE, ["h2h"], decimal, **instead)
        ]
    yield row, long


def nflverse(game):
    local, quote = game.start.astimezone(NEW_YORK), game.quotes["pinnacle", 2]
    row = dict(game_id=game.id, season=2026, gameday=f"{local:%Y-%m-%d}", gametime=f"{local:%H:%M}")
    row |= dict(away_team=game.away, away_score=game.scores[1], home_team=game.home, home_score=game.scores[0])
    row |= dict(location="Home", result=game.scores[0] - game.scores[1], total=sum(game.scores), home_rest=7)
    row |= dict(home_moneyline=quote.ml[0], away_moneyline=quote.ml[1], spread_line=-quote.spread)
    row |= dict(home_spread_odds=quote.ats[0], away_spread_odds=quote.ats[1], total_line=quote.total)
    long = ticks(game, "pinnacle", 2, game.start - MINUTE, sport="americanfootball_nfl")
    yield row | dict(over_odds=quote.ou[0], under_odds=quote.ou[1]), [tick | {"book": "nflverse"} for tick in long]


def open_and_close(game):
    row = {"Date": f"{game.start:%d-%b-%y}", "Kick Off (local)": "18:00", "Home Team": game.home}
    row |= {"Away Team": game.away, "Home Score": game.scores[0], "Away Score": game.scores[1]}
    row |= {"Home Goals": 1, "Away Goals": 2, "Home Odds": 1.5, "Away Odds": 2.5}
    long = []
    for word, moment, before in (("Open", 0, DAY), ("Max", 1, None), ("Close", 2, MINUTE)):
        quote = game.quotes["bet365", moment]
        names = ["Home Odds", "Away Odds", "Home Line Odds", "Away Line Odds", "Total Score Over", "Total Score Under"]
        cells = dict(zip(names, map(decimal, (*quote.ml, *quote.ats, *quote.ou)), strict=True))
        cells |= {"Home Line": quote.spread, "Away Line": -quote.spread, "Total Score": quote.total}
        row |= {f"{name} {word}": cell for name, cell in cells.items()}
        if before:
            long += ticks(
                game, "bet365", moment, game.start - before, spelled=decimal, event_id=made_id(game, game.start)
            )
    yield row, [tick | {"book": "unknown"} for tick in long]


def winner_and_loser(game):
    game.scores = [2, 1] if game.scores[0] > game.scores[1] else [0, 2]
    if game.home > game.away:  # so that the long form is in the alphabet's order
        game.home, game.away = game.away, game.home
    won, names = int(game.scores[0] < 2), (game.home, game.away)
    start = game.start.replace(hour=23, minute=59)
    row = {"ATP": 1, "Date": f"{start:%d/%m/%Y}", "Winner": names[won], "Loser": names[1 - won], "WRank": 5, "W1": 6}
    row |= {"Wsets": game.scores[won], "Lsets": game.scores[1 - won], "Comment": "Completed", "MaxW": 3, "MaxL": 3}
    long = []
    for book, code in (("bet365", "B365"), ("pinnacle", "PS")):
        prices = game.quotes[book, 2].ml
        row |= {f"{code}W": decimal(prices[won]), f"{code}L": decimal(prices[1 - won])}
        instead = {"event_id": made_id(game, start), "start_time": start, "sport": "tennis"}
        long += ticks(game, book, 2, start - MINUTE, ["h2h"], decimal, **instead)
    yield row, long


def a_row_a_team(game):
    for book in BOOKS:
        ts, quote = game.start - 30 * MINUTE, game.quotes[book, 0]
        for side, venue in enumerate(("home", "away")):
            row = dict(timestamp=ts, game_id=game.id, start=game.start, book=book, team=getattr(game, venue))
            row |= dict(home_away=venue, points=game.scores[side], moneyline=quote.ml[side])
            row |= dict(spread=quote.spread * (1 - 2 * side), spread_odds=quote.ats[side], total=quote.total)
            yield row | dict(over_odds=quote.ou[0], under_odds=quote.ou[1]), [] if side else ticks(game, book, 0, ts)


def spread_and_total_in_one_column(game):
    start = game.start.astimezone(NEW_YORK).replace(hour=23, minute=59).astimezone(UTC)
    instead = {"event_id": made_id(game, game.start), "start_time": start}
    long = ticks(game, "bet365", 0, start - DAY, ["spreads", "totals"], lambda price: -110, **instead)
    long += ticks(game, "bet365", 2, start - MINUTE, ["spreads", "totals"], lambda price: -110, **instead)
    long += ticks(game, "bet365", 2, start - MINUTE, ["h2h"], **instead)
    for side, venue, team in ((1, "V", game.away), (0, "H", game.home)):
        row = {"Date": int(f"{game.start:%m%d}"), "Rot": 102 - side, "VH": venue, "Team": team, "1st": 0}
        row["Final"] = game.scores[side]
        for header, moment in (("Open", 0), ("Close", 2)):
            quote = game.quotes["bet365", moment]
            row[header] = abs(quote.spread) if (quote.spread > 0) == side else quote.total
        row |= {"ML": quote.ml[side], "2H": 3}
        yield row, [tick | {"book": "sportsbookreviews"} for tick in long if side]


LAYOUTS = [
    a_row_a_book,
    one_cell_for_the_teams,
    columns_for_each_book,
    nflverse,
    open_and_close,
    winner_and_loser,
    a_row_a_team,
    spread_and_total_in_one_column,
]


def tables(layout):
    """The layout's table, its ticks and its results."""
    rows, long, results = [], [], []
    unit = "sets" if layout is winner_and_loser else "score"
    for game in games(TOWNS[LAYOUTS.index(layout)]):
        for row, its_ticks in layout(game):
            rows.append(row)
            long += its_ticks
        results.append({"id": long[-1]["event_id"], f"home_{unit}": game.scores[0], f"away_{unit}": game.scores[1]})
    return [pl.DataFrame(table, infer_schema_length=None) for table in (rows, long, results)]
