"""Columns of numbers and prices, however they are spelled."""

import re
from collections.abc import Iterable
from contextlib import suppress

import polars as pl

from fairline.errors import FairlineError
from fairline.feeds.parsing.cells import ParsedColumn, distinct, is_blank, parse_the_rest, translate
from fairline.feeds.parsing.dialect import AmbiguousError, Dialect
from fairline.maths.odds_formats import MINUS_SIGNS, Spelling, bare_format, from_american, read_price

_DECORATION = re.compile(r"[$£€\s]|(?<=\d)['\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3})")
_EITHER_MARK = r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"  # 1,250 and 1.250
_SHOWS_MARK = {"point": r"\.\d+\D*$", "comma": r",\d+\D*$"}
_GROUPED = {
    "point": re.compile(r"[+-]?\d{1,3}(,\d{3})+(\.\d*)?"),
    "comma": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}


def learn_decimal_marks(columns: Iterable[pl.Series], dialect: Dialect) -> None:
    """Note which decimal marks a source uses. Call this on all its numbers before parsing any."""
    texts = [column for column in columns if column.dtype == pl.String and column.count()]
    if all(column.cast(pl.Float64, strict=False).count() == column.count() for column in texts):
        # No commas, so nothing is ambiguous here; but later rows may need to know.
        if any("." in text[-3:] for column in texts for text in column.head(50).to_list() if text):
            dialect.decimal_marks.add("point")
        return
    cells = pl.concat(texts).unique()
    unambiguous = cells.filter(~cells.str.contains(_EITHER_MARK) & ~cells.str.contains(r",.*,\d+$|\..*\.\d+$"))
    dialect.decimal_marks |= {mark for mark, shown in _SHOWS_MARK.items() if unambiguous.str.contains(shown).any()}


def parse_numbers(column: pl.Series, dialect: Dialect) -> ParsedColumn:
    """Floats, which may be NaN or infinite."""
    column = _as_float_or_text(column)
    if column.dtype == pl.Float64:
        return ParsedColumn(column)

    def read(text: str) -> float | None:
        if text.strip().lower() in ("pk", "pick"):  # a level spread
            return 0.0
        text = re.sub(r"(?i)^\s*[ou]\s?(?=\d)", "", text)  # a total as a book shows it: o47.5
        whole, half, rest = text.partition("½")
        if half and not rest.strip():
            return float(f"{whole.translate(MINUS_SIGNS).strip()}.5")
        return None if is_blank(text) else float(_plain(text, dialect).replace("_", "?"))

    return parse_the_rest(_quick_floats(column, dialect), column, read)


def parse_prices(column: pl.Series, dialect: Dialect) -> ParsedColumn:
    """Decimal prices, null for a withdrawal."""
    column = _as_float_or_text(column)
    numbers = column if column.dtype == pl.Float64 else _quick_floats(column, dialect)
    # Prices in this range are plainly decimal, so they skip the slow path, which handles each distinct value.
    ordinary = (numbers > 1) & (numbers < 100)
    if column.dtype == pl.String:
        ordinary &= ~column.str.starts_with("+")
    quick = numbers if ordinary.all() else numbers.set(~ordinary, None)
    if quick.count():
        dialect.price_spellings.add(Spelling.DECIMAL)

    prices: dict[str, tuple[float, Spelling]] = {}
    if quick.null_count() > column.null_count():
        column = column.cast(pl.String)
        for text in sorted(distinct(column.filter(quick.is_null()))):
            with suppress(ValueError):
                prices[text] = read_price(_plain(text, dialect))
    american = _bare_prices_are_american(prices, dialect)

    def read(text: str) -> float | None:
        if text.strip().lower() in ("", "null"):
            return None
        if text not in prices:
            raise ValueError(text)
        price, spelling = prices[text]
        return from_american(price) if american and spelling is Spelling.BARE else price

    return parse_the_rest(quick, column, read)


def check_long_prices(ticks: pl.DataFrame, dialect: Dialect) -> None:
    """Refuses a file in which unsigned prices, taken as decimal, make every side of a bet a 100 to 1 shot."""
    if not dialect.bare_price or dialect.options.price_format or Spelling.SIGNED in dialect.price_spellings:
        return
    outcome = pl.col("outcome")
    sides = (("home", "away"), ("over", "under"), ("yes", "no"), (pl.col("home"), pl.col("away")))
    has_both_sides = pl.any_horizontal((outcome == one).any() & (outcome == other).any() for one, other in sides)
    if Spelling.DECIMAL not in dialect.price_spellings:
        has_both_sides |= outcome.n_unique() > 1
    # In play, a draw can be all but certain and not be listed again.
    quotes = ticks.filter((pl.col("ts") < pl.col("start_time")).fill_null(True) & pl.col("price").is_not_null())
    quotes = quotes.filter(pl.col("event_id").is_in(pl.col("event_id").filter(pl.col("price") >= 100).implode()))
    markets = quotes.group_by("ts", "event_id", "book", "market", "subject", pl.col("line").abs(), maintain_order=True)
    has_no_favourite = (pl.col("price").min() >= 100) & ((1 / pl.col("price")).sum() < 0.5)
    found = markets.agg("price", is_absurd=has_both_sides & has_no_favourite).filter("is_absurd")
    if found.height:
        prices = ", ".join(f"{price:g}" for price in found["price"][0].head(5))
        raise FairlineError(
            f"as decimal, the prices {prices} on {found['event_id'][0]!r} leave no outcome any chance. "
            "Say which they are with --price-format american or --price-format decimal"
        )


def _bare_prices_are_american(prices: dict[str, tuple[float, Spelling]], dialect: Dialect) -> bool:
    for text, (_, spelling) in prices.items():
        dialect.price_spellings.add(spelling)
        if spelling is Spelling.BARE:
            dialect.bare_price = dialect.bare_price or text
    if dialect.options.price_format or not dialect.bare_price:
        return dialect.options.price_format == "american"
    found = bare_format(dialect.price_spellings)
    no_evidence = not dialect.price_spellings & {Spelling.SIGNED, Spelling.DECIMAL}
    if found is None or (no_evidence and dialect.more_to_come):
        raise AmbiguousError(
            f"the price {dialect.bare_price!r} could be decimal or American, as both formats occur. "
            "Say which with --price-format decimal or --price-format american"
        )
    return found == "american"


def _as_float_or_text(column: pl.Series) -> pl.Series:
    # A 32-bit 1.91 goes through text, since widening it would give 1.9099999.
    if column.dtype.is_integer() or column.dtype == pl.Float64:
        return column.cast(pl.Float64)
    return column.cast(pl.String)


def _decimal_mark(dialect: Dialect) -> str | None:
    marks = dialect.decimal_marks
    return dialect.options.decimal_mark or (next(iter(marks)) if len(marks) == 1 else None)


def _quick_floats(texts: pl.Series, dialect: Dialect) -> pl.Series:
    if _decimal_mark(dialect) == "comma":  # where a point may group thousands
        texts = translate(texts, lambda text: _plain(text, dialect), pl.String()).values
    return texts.cast(pl.Float64, strict=False)


def _plain(text: str, dialect: Dialect) -> str:
    """A number as Python writes it: no currency, no grouping, and a point for the decimal mark."""
    plain = text.translate(MINUS_SIGNS)
    if not re.search(r"\d\s+(\d{1,2}|\d{4,})\b", plain):  # a space there cannot be a thousands separator
        plain = _DECORATION.sub("", plain)
    mark = _decimal_mark(dialect)
    if mark is None and "," in plain and re.match(_EITHER_MARK, plain):
        raise AmbiguousError(
            f"the comma in {text!r} could mark decimals or thousands. "
            "Say which mark the decimals have with --decimal-mark comma or --decimal-mark point"
        )
    if mark == "comma" and _GROUPED["comma"].fullmatch(plain):
        plain = plain.replace(".", "")
    elif mark != "comma" and _GROUPED["point"].fullmatch(plain):
        plain = plain.replace(",", "")
    return plain.replace(",", ".")
