"""Tables with two rows for each game, one a team. They are paired into a table with one row for each game."""

from collections.abc import Iterator, Mapping
from pathlib import PurePath

import polars as pl

from fairline.errors import FairlineError
from fairline.feeds.files.grid import Grid
from fairline.feeds.files.input_file import InputFile
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing.cells import translate
from fairline.feeds.parsing.columns import TEAM_FIELDS, find_fields, list_headers
from fairline.feeds.rejects import excerpt
from fairline.feeds.reshaping.fields import ROW_FIELDS, names_two_teams
from fairline.feeds.reshaping.headers import PRICE, TOTALS, Meaning, meaning_of
from fairline.feeds.reshaping.shorthand import spread_and_total, with_years

MAX_ROWS = 2_000_000  # all are in memory at once
_SHARED = ("event_id", "ts", "start_date", "start_time", "book", "period")
_VENUES = dict.fromkeys(("h", "home", "true", "1", "vs"), "home") | dict.fromkeys(("n", "neutral"), "neutral")
_VENUES |= dict.fromkeys(("v", "a", "away", "visitor", "road", "false", "0", "@"), "away")


def has_team_rows(grid: Grid, options: ReadOptions) -> bool:
    fields = {field: ROW_FIELDS[field] for field in ("home", "market", "outcome", "subject", "matchup")}
    found = find_fields(grid.headers, fields | {"team": TEAM_FIELDS["team"]}, options.columns)
    return found.keys() - {"matchup"} == {"team"} and not (
        "matchup" in found and names_two_teams(grid, found["matchup"])
    )


def paired(grid: Grid, options: ReadOptions) -> Grid:
    shared = {field: ROW_FIELDS[field] for field in _SHARED}
    fields = find_fields(grid.headers, shared | TEAM_FIELDS, options.columns)
    if not fields.keys() & {"venue", "event_id", "opponent"}:
        raise FairlineError(
            f"it has a row for each team, but nothing that pairs them. {list_headers(grid.headers)}. "
            "Give --column venue=HEADER for the column that says home or away, or --column event_id=HEADER"
        )
    chunks, count = [], 0
    for chunk in grid.text({str(position): position for position in range(len(grid.headers))}):
        chunks.append(chunk.with_columns(pl.col(pl.String).str.strip_chars().replace("", None)))
        if (count := count + chunk.height) > MAX_ROWS:
            raise FairlineError(f"it has a row for each team, and over the limit of {MAX_ROWS:,} such rows. Split it")
    if not count:
        raise FairlineError("it has no rows under its header")
    away, home = _pairs(pl.concat(chunks), fields, grid.file)
    columns = _game_columns(away, home, grid, fields, options)
    games = pl.DataFrame({str(place): cells for place, (_, cells) in enumerate(columns)} | {"row": away["row"]})

    def read(file: InputFile, positions: Mapping[str, int]) -> Iterator[pl.DataFrame]:
        yield games.select("row", **{name: str(position) for name, position in positions.items()})

    return Grid(grid.file, [header for header, _ in columns], read)


def _pairs(rows: pl.DataFrame, fields: Mapping[str, int], file: InputFile) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The away rows and their home rows. At a neutral venue the first listed is away."""
    cell = {field: pl.col(str(position)) for field, position in fields.items()}
    key = [cell[field] for field in _SHARED if field in cell]
    if "opponent" in cell:
        key += [pl.min_horizontal(cell["team"], cell["opponent"]), pl.max_horizontal(cell["team"], cell["opponent"])]
    key = key or [pl.lit(0)]
    rows = rows.with_columns(game=pl.struct(part.alias(str(place)) for place, part in enumerate(key)).hash())
    if is_keyed := bool(cell.keys() & {"event_id", "opponent"}):
        rows = rows.sort(pl.col("row").min().over("game"), maintain_order=True)
    venues = ["neutral"] * rows.height
    if "venue" in fields:
        venues = translate(
            rows[str(fields["venue"])], lambda text: _VENUES.get(text.lower()), pl.String()
        ).values.to_list()
    games = rows["game"].to_list()
    # With no id, only the order shows that a row is missing.
    leads = [venue for venue in venues[:20:2] if venue != "neutral"]
    usual = ("home", "away") if leads.count("home") > leads.count("away") else ("away", "home")
    orders = {usual, ("neutral", "neutral"), usual[::-1] if is_keyed else usual}
    pairs, first = [], 0
    while first < rows.height:
        if tuple(venues[first : first + 2]) in orders and games[first] == games[first + 1]:
            pairs.append((first + 1, first) if venues[first] == "home" else (first, first + 1))
            first += 2
        else:
            team = excerpt(rows[str(fields["team"])][first] or "")
            file.reject(rows["row"][first], "unpaired row", f"no row beside it has the opponent of {team}")
            first += 1
    away, home = (rows[[pair[side] for pair in pairs]] for side in (0, 1))
    return away, home


def _game_columns(
    away: pl.DataFrame, home: pl.DataFrame, grid: Grid, fields: Mapping[str, int], options: ReadOptions
) -> list[tuple[str, pl.Series]]:
    """The paired columns, under headers that a table of games might have: `ML` becomes `away ML` and `home ML`."""
    field_at = {position: field for field, position in fields.items()}
    meanings = [None if at in field_at else meaning_of(header) for at, header in enumerate(grid.headers)]
    has_moneyline = any(one and one.market == "h2h" for one in meanings)
    columns: list[tuple[str, pl.Series]] = []
    for position, (header, meaning) in enumerate(zip(grid.headers, meanings, strict=True)):
        cells, field = (away[str(position)], home[str(position)]), field_at.get(position)
        if not header and position and (line := meanings[position - 1]) and line.market in ("spreads", "totals"):
            # A column with no header holds the price of the line before it.
            header, meaning = f"{grid.headers[position - 1]} odds", line._replace(kind=PRICE)
        if options.columns.get(header) == "":
            continue
        if field in ("team", "score"):
            columns += zip((f"away {field}", f"home {field}"), cells, strict=True)
        elif field == "start_date":
            name = PurePath(grid.file.name).name
            columns.append((header, with_years(cells[0], name, options.year, grid.file)))
        elif field in ("venue", "opponent"):
            continue
        elif meaning is None or meaning.side in TOTALS:
            columns.append((header, cells[0].fill_null(cells[1])))
        elif has_moneyline and meaning == Meaning(moment=meaning.moment):
            columns += spread_and_total(header, *cells, grid.file)
        else:
            sides = TOTALS if meaning.market == "totals" else ("away", "home")
            kind = " line" if meaning.market == "totals" and not meaning.kind else ""
            columns += ((f"{side} {header}{kind}", column) for side, column in zip(sides, cells, strict=True))
    return columns
