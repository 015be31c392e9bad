"""The columns that describe a row as a whole: its game, its book and its time."""

from collections.abc import Mapping, Sequence

import polars as pl

from fairline.errors import FairlineError
from fairline.feeds.files.grid import Grid
from fairline.feeds.parsing.columns import GAME_FIELDS, REQUIRED, TICK_FIELDS, find_fields, header_key
from fairline.feeds.parsing.scores import RESULT_FIELDS
from fairline.feeds.parsing.split_times import with_dates
from fairline.feeds.reshaping.publishers import Publisher

Fields = dict[str, int]  # the position of each

MATCHUP = r"^\s*(?<first>.+?)\s+(?<word>(?i:vs?\.?|versus|at|@|-|\u2013))\s+(?<second>.+?)\s*$"
SCORED_FIELDS = [field for field in RESULT_FIELDS if field not in ("event_id", "value")]
ROW_FIELDS = {
    field: f"{TICK_FIELDS.get(field, '')} {RESULT_FIELDS.get(field, '')} {GAME_FIELDS.get(field, '')}"
    for field in (*TICK_FIELDS, *SCORED_FIELDS, *GAME_FIELDS)
}
_OUTCOMES = {"home", "away", "draw", "h", "a", "x", "0", "1", "2", "3"}
_PROP_OUTCOMES = {"over", "under", "o", "u", "yes", "no"}


def row_fields(grid: Grid, overrides: Mapping[str, str], publisher: Publisher, taken: Sequence[int]) -> Fields:
    """`taken` are the columns that the user has named as prices or lines."""
    headers = ["" if position in taken else header for position, header in enumerate(grid.headers)]
    keys = [header_key(header) for header in headers]
    spellings = ROW_FIELDS | dict(publisher.fields)
    if {"hometeam", "awayteam"} <= set(keys):  # then a bare `home` is a price
        overrides = {side: headers[keys.index(f"{side}team")] for side in ("home", "away")} | dict(overrides)
    if publisher.fields:
        overrides = {field: "" for field, others in publisher.fields.items() if not others} | dict(overrides)
    fields = find_fields(headers, spellings, overrides)
    if "home" in fields or "loser" not in fields:
        fields = {field: position for field, position in fields.items() if field not in ("winner", "loser")}
    elif "winner" in fields:
        fields |= {"home": fields["winner"], "away": fields["loser"]}
    if "home" in fields or not ("matchup" in fields and names_two_teams(grid, fields["matchup"])):
        fields.pop("matchup", None)
    if "team" in keys and not fields.keys() & {"outcome", "subject", "side"} and "outcome" not in overrides:
        fields["outcome"] = keys.index("team")
    if "event_id" in fields and keys[fields["event_id"]] == "id" and "event_id" not in overrides:
        fields = fields if _identifies_games(grid, fields) else {f: at for f, at in fields.items() if f != "event_id"}
    # A date goes with a time by its name. Otherwise it is the game's, but only if the game has no id or no time.
    day = {"start_date": fields.pop("start_date")} if "start_date" in fields else {}
    is_tick_format = fields.keys() >= set(REQUIRED) and "start_date" not in overrides
    return ({} if is_tick_format else day) | with_dates(headers, fields, overrides)


def without_misread_side(grid: Grid, fields: Fields, overrides: Mapping[str, str]) -> Fields:
    """`side` is back or lay in the tick format, but many scrapers mean the team by it."""
    if "side" not in fields or "side" in overrides:
        return fields
    named: Fields = {field: fields[field] for field in ("side", "outcome", "home", "away") if field in fields}
    words = {
        column.name: set(column.str.strip_chars().str.to_lowercase().drop_nulls()) for column in grid.sample(named)
    }
    sides = words.pop("side") - {""}
    rest = {field: position for field, position in fields.items() if field != "side"}
    if not sides or sides & {"back", "lay"}:
        return fields
    if "outcome" not in fields:
        return rest | {"outcome": fields["side"]}
    if sides & _PROP_OUTCOMES and not words["outcome"] & _PROP_OUTCOMES:
        side, outcome = (grid.headers[fields[field]] for field in ("side", "outcome"))
        raise FairlineError(
            f"both {side!r} and {outcome!r} could hold the outcome. Give --column outcome={side!r}, "
            f"with --column subject={outcome!r} if that is a player"
        )
    # Other words, such as B and L, may yet mean back and lay. Their rows are rejected.
    return rest if sides <= _OUTCOMES.union(_PROP_OUTCOMES, *words.values()) else fields


def with_bare_time_resolved(grid: Grid, fields: Fields, overrides: Mapping[str, str]) -> Fields:
    """A bare `time` is the start, unless there is one already or each game is listed at several times."""
    is_bare = "ts" in fields and header_key(grid.headers[fields["ts"]]) in ("time", "datetime")
    if not is_bare or "start_time" in fields or "ts" in overrides:
        return fields
    game = [field for field in ("event_id", "matchup", "home", "away") if field in fields]
    rows = grid.sample({field: fields[field] for field in (*game, "ts", "date") if field in fields})
    day = ["date"] if "date" in fields else [pl.col("ts").str.slice(0, 10).alias("day")]
    times = rows.group_by(*game, *day).agg(pl.col("ts").n_unique())["ts"]
    if 2 * (times > 1).sum() >= max(len(times), 1):
        return fields
    placed = {{"ts": "start_time", "date": "start_date"}.get(field, field): at for field, at in fields.items()}
    return placed | {"start_date": fields["date"]} if "date" in fields else placed


def _identifies_games(grid: Grid, fields: Fields) -> bool:
    """A column named just `id` may number the rows, and not the games."""
    game = [field for field in ("home", "away", "matchup", "start_time", "start_date") if field in fields]
    if not {"home", "matchup"} & fields.keys():
        return not {"price", "book"} & fields.keys()
    rows = grid.sample({field: fields[field] for field in (*game, "event_id")})
    return rows["event_id"].n_unique() <= 1.1 * rows.n_unique(game)  # some teams meet twice a day


def with_teams(rows: pl.DataFrame) -> pl.DataFrame:
    if "matchup" in rows.columns:
        cells = rows["matchup"].drop_nulls().unique()
        parts = cells.str.extract_groups(MATCHUP).struct.unnest()
        is_visit = parts["word"].str.to_lowercase().is_in(["@", "at"]).fill_null(False)
        home, away = (parts[a].zip_with(is_visit, parts[b]) for a, b in (("second", "first"), ("first", "second")))
        teams = pl.DataFrame({"matchup": cells, "home": home, "away": away, "is_visit": is_visit})
        return rows.join(teams, "matchup", how="left", maintain_order="left")
    return rows.with_columns(
        pl.selectors.by_name("home", "away", require_all=False).str.strip_chars().replace("", None)
    )


def names_two_teams(grid: Grid, position: int) -> bool:
    cells = grid.sample({"matchup": position})["matchup"].drop_nulls()
    return 2 * cells.str.contains(MATCHUP).sum() > len(cells)
