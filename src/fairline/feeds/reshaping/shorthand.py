"""The shorthand of American betting sheets: dates with no year, and one column for both the spread and the total."""

import re

import polars as pl

from fairline.errors import FairlineError
from fairline.feeds.files.input_file import InputFile
from fairline.feeds.parsing.dialect import Dialect
from fairline.feeds.parsing.numbers import learn_decimal_marks, parse_numbers
from fairline.feeds.reshaping.melting import is_offered

_USUAL_PRICE = "-110"


def with_years(dates: pl.Series, file_name: str, year: int | None, file: InputFile) -> pl.Series:
    """Completes dates such as 1025 for 25 October. They are in order, so a fall in the month is a new year."""
    parts = dates.str.extract_groups(r"^(?<month>1[0-2]|0?[1-9])(?<day>[0-3]\d)(?:[.,]0+)?$").struct.unnest()
    if not (months := parts["month"].cast(pl.Int32)).count():
        return dates
    if year is None:
        if not (season := re.search(r"(?<!\d)((?:19|20)\d\d)([-_](?:\d\d){1,2})?(?!\d)", file_name)):
            raise FairlineError(
                f"its dates, such as {dates.drop_nulls()[0]!r}, have no year. Give the first date's year with --year"
            )
        year = int(season[1]) + (bool(season[2]) and months.drop_nulls()[0] < 7)  # 2020-21 may have begun in January
    file.note(f"Its dates have no year, so the first is taken to be in {year}. If not, give --year")
    step = months.forward_fill().diff().fill_null(0)
    years = year + ((step < -5).cast(pl.Int32) - (step > 9).cast(pl.Int32)).cum_sum()
    whole = pl.format("{}-{}-{}", pl.lit(years), pl.col("month").str.zfill(2), "day")
    return parts.select(whole).to_series().fill_null(dates)


def spread_and_total(header: str, away: pl.Series, home: pl.Series, file: InputFile) -> list[tuple[str, pl.Series]]:
    """The smaller number is the spread, on the favourite's row, and the larger is the total. Neither has a price."""
    file.note(f"Its spreads and totals have no prices, so each is taken at {_USUAL_PRICE}")
    learn_decimal_marks([away, home], dialect := Dialect())
    numbers = pl.DataFrame({"away": parse_numbers(away, dialect).values, "home": parse_numbers(home, dialect).values})
    rows = numbers.select(pl.all().abs().fill_nan(None)).with_columns(
        small=pl.min_horizontal(pl.all().abs()), large=pl.max_horizontal(pl.all().abs())
    )
    # Where one of the two is missing, the other games show which is left.
    whole = rows.drop_nulls()
    middle = whole.select((pl.col("small").median() + pl.col("large").median()) / 2).item()
    is_whole = pl.col("away").is_not_null() & pl.col("home").is_not_null()
    small, large, limit = pl.col("small"), pl.col("large"), pl.lit(middle, pl.Float64)
    spread = pl.when(is_whole | (small < limit)).then(pl.when(pl.col("home") == small).then(-small).otherwise(small))
    lines = rows.select(spread=spread, total=pl.when(is_whole | (large > limit)).then(large)).cast(pl.String)

    columns = []
    for market, line, sides in (("spread", "home spread", ("home", "away")), ("total", "total", ("over", "under"))):
        cells = lines[market]
        for texts, read in ((away, numbers["away"]), (home, numbers["home"])):  # so that a bad cell is rejected
            bad = [text for text in texts.filter(read.is_null()).drop_nulls().unique() if is_offered(text)]
            cells = cells.fill_null(texts.set(~texts.is_in(bad).fill_null(False), None))
        prices = pl.select(pl.when(cells.is_not_null()).then(pl.lit(_USUAL_PRICE))).to_series()
        columns += [(f"{header} {line}", cells), *((f"{header} {side} {market} odds", prices) for side in sides)]
    return columns
