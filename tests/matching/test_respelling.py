"""The matcher alone: on chosen pairs, over a season, and on real fixtures respelt. `-s` prints the rates."""

import random
from collections import Counter
from datetime import timedelta

import polars as pl
import pytest

import fairline
from fairline.config.settings import Matching
from fairline.matching.matcher import Matcher
from fairline.store.store import Store
from fairline.ticks import TICKS, Batch
from scenes import SHARED, START, at, needs_recordings

LEAGUES = dict(nfl="americanfootball_nfl", ncaaf="americanfootball_ncaaf", mlb="baseball_mlb", worldcup="soccer_wc")
# English, and not the alias tables: a nickname is the last word, with the one before if that is one of these.
FIRST_HALVES = """
    Big Black Blue Crimson Delta Demon Fighting Golden Great Green Horned Mean Mountain Nittany Ragin Ragin' Rainbow
    Red Runnin Runnin' Scarlet Sun Tar Thundering White Wolf Yellow"""
ACCENTS = str.maketrans("aeioun", "áéíöüñ")


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "matches.duckdb") as store:
        yield store


def listed(matcher, store, feed, games, ts=None):
    """The events that these games, each an id, a sport, two teams and a start, are given to."""
    given = dict(zip(("event_id", "sport", "home", "away", "start_time"), zip(*games, strict=True), strict=True))
    given |= {name: [value] * len(games) for name, value in dict(step=0, ts=ts or at(0), action=3, feed=feed).items()}
    batch, changes = matcher.apply(
        Batch(pl.DataFrame({name: given.get(name, [None] * len(games)) for name in TICKS}, TICKS))
    )
    store.write(changes)
    store.event_ids.update(batch.ticks["event_id"])
    return batch.ticks.filter(action=3).tail(len(games)).select("event_id", "home", "away").rows()


def test_chosen_pairs(store):
    pairs = [
        (True, "soccer_epl: Manchester United v Wolverhampton Wanderers", "soccer: Man Utd v Wolves"),
        (True, "soccer: 1. FC Köln v Borussia Mönchengladbach", "soccer: FC Koln v M'gladbach"),
        (True, "soccer: Bodø/Glimt v Vålerenga", "soccer: Bodo Glimt v Valerenga"),
        (True, "soccer: Arsenal (W) v Chelsea (W)", "soccer_wsl: Arsenal v Chelsea"),
        (True, "basketball_nba: Los Angeles Lakers v Boston Celtics", "basketball_nba: Los Angeles L v Boston"),
        (True, "basketball_nba: Owls v Foxes", ": Foxes v Owls"),
        (True, "tennis_atp: Carlos Alcaraz v Jannik Sinner", "tennis: Sinner v Alcaraz"),
        (True, "basketball_nba: Ashby Owls v Kelby Foxes", "basketball_nba: Ashby v Kelby"),
        (False, "soccer: Manchester United v Leeds", "soccer: Manchester City v Leeds"),
        (False, "soccer: Arsenal v Chelsea", "soccer: Arsenal Women v Chelsea Women"),
        (False, "soccer: Arsenal v Chelsea", "soccer_wsl: Arsenal v Chelsea"),
        (False, "soccer: Spain U21 v Italy U21", "soccer: Spain U19 v Italy U19"),
        (False, "soccer: Barcelona v Sevilla", "soccer: Barcelona B v Sevilla"),
        (False, "soccer: Ajax v PSV", "soccer: Jong Ajax v Jong PSV"),
        (False, "soccer: Arsenal v Chelsea", "soccer: Arsenal (Kray) v Chelsea (Boom)"),
        (False, "soccer: Austria v Niger", "soccer: Australia v Nigeria"),
        (False, "soccer: TBD v TBA", "soccer: TBD v TBA"),
        (False, "soccer: France v Spain", "handball: France v Spain"),
        (False, "baseball_mlb: New York Mets v Chicago Cubs", "baseball_mlb: New York v Chicago"),
        (False, "basketball_nba: Boston Celtics v New York Knicks", ": Boston v New York"),
        (False, "basketball_wnba: Indiana Fever v Chicago Sky", "basketball: Indiana v Chicago"),
        (False, "basketball_ncaab: Duke v Kansas", "basketball_wncaab: Duke v Kansas"),
        (False, "americanfootball_ncaaf: Miami (OH) v Ohio", "americanfootball_ncaaf: Miami (FL) v Ohio State"),
        (False, "handball: Alby v Corby", "handball: Alby State v Corby Tech"),
    ]
    matcher = Matcher(store, Matching(), {})
    for day, (is_same, *texts) in enumerate(pairs):
        games = [
            (f"{day} {place}", sport or None, *teams.split(" v "), START + timedelta(2 * day))
            for place, (sport, teams) in enumerate(text.split(": ") for text in texts)
        ]
        first, second = listed(matcher, store, "ticks", games)
        assert (first[0] == second[0]) == is_same, texts


@pytest.mark.slow
def test_memory_stays_flat_and_what_was_put_away_is_still_found(store):
    def games(feed, day):
        return [(f"{feed}{day}-{n}", "soccer", f"Alby{n}", f"Corby{n}", START + timedelta(day)) for n in range(5)]

    matcher, held = Matcher(store, Matching(), {}), []
    for day in range(30):
        listed(matcher, store, "odds_api", games("a", day), at(0) + timedelta(day))
        listed(matcher, store, "kalshi", games("b", day), at(0) + timedelta(day))
        held.append(matcher.open_listings)
    assert max(held[15:]) <= max(held[:15]) <= 110  # of 300: three days, and the week that is being searched
    for feed, name, day in (("kalshi", "b", 2), ("polymarket", "c", 12)):
        assert [row[0] for row in listed(matcher, store, feed, games(name, day))] == [f"a{day}-{n}" for n in range(5)]


def place_and_nickname(name, league):
    words = name.split()
    if league == "worldcup" or len(words) == 1:
        return name, name
    cut = -2 if len(words) > 2 and words[-2] in FIRST_HALVES.split() and words[0] != "Bowling" else -1
    return " ".join(words[:cut]), " ".join(words[cut:])


def initials(name, league):
    """KC Chiefs, and BUF Bills. A country has three letters."""
    place, nickname = place_and_nickname(name, league)
    short = "".join(word[0] for word in place.split()) if " " in place else place[:3].upper()
    return short if place == nickname else f"{short} {nickname}"


def clipped(name, league):
    place, nickname = place_and_nickname(name, league)
    for word, short in dict(State="St.", Northern="N.", Southern="S.", Eastern="E.", Western="W.", North="N.").items():
        place = place.replace(f"{word} ", f"{short} ").replace(f" {word}", f" {short}")
    return place if name == nickname else f"{place} {nickname}".upper()


STYLES = {
    "city only": lambda name, league: place_and_nickname(name, league)[0],
    "nickname only": lambda name, league: place_and_nickname(name, league)[1],
    "initials": initials,
    "St. and N.": clipped,
    "accents": lambda name, league: name.translate(ACCENTS),
    "reversed": lambda name, league: name,
    "shifted": lambda name, league: name,
}


@pytest.mark.slow
@needs_recordings
def test_real_fixtures_respelt(store):
    """A fifth of the fixtures are withheld from the first feed, as decoys. Every style also reverses and shifts."""
    matcher, chance = Matcher(store, Matching(), {}), random.Random(0)
    tried, matched, decoys, wrong = Counter(), Counter(), 0, []
    for league, sport in LEAGUES.items():
        fixtures = pl.read_csv(SHARED / f"data/odds-api/{league}.results.csv", try_parse_dates=True)
        fixtures = fixtures.select("id", "home_team", "away_team", "commence_time").rows()
        for years, (style, respell) in enumerate(STYLES.items(), 2):  # styles must not help each other
            first, second, expected = [], [], []
            for game, home, away, start in fixtures:
                game, start = f"{style} {game}", start + timedelta(365 * years)
                if is_listed := chance.random() > 0.2:
                    first.append((game, sport, home, away, start))
                teams = [respell(home, league), respell(away, league)]
                is_reversed = style == "reversed" or chance.random() < 0.3
                shift = timedelta(minutes=chance.randint(-60, 60) if style == "shifted" else chance.randint(-10, 10))
                second.append((f"other {game}", sport, *(teams[::-1] if is_reversed else teams), start + shift))
                expected.append((game, is_reversed) if is_listed else None)
            listed(matcher, store, "odds_api", first)
            listed(matcher, store, "kalshi", second)
            merged = "SELECT source_id, (event_id, is_reversed) FROM matches WHERE status = 'merged'"
            found = dict(store.connection.execute(merged).fetchall())
            for game, right in zip(second, expected, strict=True):
                decoys += right is None
                tried[style, league] += right is not None
                matched[style, league] += right is not None and found.get(game[0]) == right
                wrong += [game] if found.get(game[0], right) != right else []
    for style in STYLES:
        print(f"{style:14}", *(f"{each} {matched[style, each]}/{tried[style, each]}" for each in LEAGUES), sep="  ")
    print(f"{matched.total()} of {tried.total()} matched, {decoys} decoys, {len(wrong)} wrong")
    assert wrong == []
    assert matched.total() >= 0.95 * tried.total()


@pytest.mark.slow
@needs_recordings
def test_one_feed_s_real_seasons_merge_nothing(tmp_path):
    files = sorted(path for path in (SHARED / "data/football-data/test").rglob("*") if path.is_file())[:3]
    assert fairline.replay(files, tmp_path / "real.duckdb").events > 900
    assert fairline.sql("FROM matches", tmp_path / "real.duckdb").is_empty()
