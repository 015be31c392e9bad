"""Puts every line of a market at its closing belief, including the lines that the books had moved away from."""

import polars as pl

from fairline.config.model import ANY, Model
from fairline.engine.updater.evidence import REACH
from fairline.maths.scores import distance_between

_STORED = ("selection_id", "fair_prob", "nu", "at_risk", "in_last_step", "closing_step")
_IS_FIRST_SIDE = pl.col("outcome").is_in(["home", "over"])


def book_worths(model: Model) -> pl.DataFrame:
    """Each known book's nu, as a multiple of an unknown book's."""
    worths = {book: model.book(ANY, ANY, book).nu / model.book(ANY, ANY, ANY).nu for book in model.books()}
    return pl.DataFrame({"book": list(worths), "worth": list(worths.values())})


def closes_of(beliefs: pl.DataFrame, model: Model) -> pl.DataFrame:
    """`beliefs` are the rows of closing_beliefs.sql. A line that cannot be priced from a current one has no close."""
    lines = beliefs.filter(
        pl.col("family").is_in(["spreads", "totals"]) == pl.col("subject").is_null(),
        pl.col("outcome").is_in(["home", "away", "over", "under"]),
        pl.col("line").is_not_null(),
    ).with_columns(cut=pl.when(outcome="home").then(-pl.col("line")).otherwise("line"))
    current = lines.filter("is_current").select(
        "market_id", known_cut="cut", known_chance=_for_own_side(pl.col("fair_prob")), known_nu="nu"
    )
    left_behind = (
        lines.remove("is_current")
        .sort("cut")
        .join_asof(
            current.sort("known_cut", "known_chance", "known_nu"),
            left_on="cut",
            right_on="known_cut",
            by="market_id",
            strategy="nearest",
            check_sortedness=False,
        )
        .drop_nulls("known_cut")
    )
    carried = [_carried(rows, model, *scope) for scope, rows in left_behind.group_by("sport", "family")]
    return pl.concat(rows.select(_STORED) for rows in (beliefs.filter("is_current"), *carried))


def _carried(rows: pl.DataFrame, model: Model, sport: str, family: str) -> pl.DataFrame:
    """Each line as the nearest current one prices it, through the sport's score distribution."""
    if not (scores := model.scores(sport, family)):
        return rows.clear()
    curve, cuts = scores.tabulated().curve, rows.select("cut", "known_cut").unique()
    near = cuts.filter(pl.Series([distance_between(curve, *pair) < REACH for pair in cuts.iter_rows()]))
    rows = rows.join(near, on=cuts.columns, how="semi")
    chance, at_risk = scores.tabulated().carry(
        *(rows[name].to_numpy() for name in ("known_cut", "known_chance", "cut"))
    )
    priced = rows.with_columns(fair_prob=_for_own_side(pl.lit(chance)), nu="known_nu", at_risk=at_risk)
    return priced.filter(pl.col("fair_prob").is_not_nan())


def _for_own_side(chance: pl.Expr) -> pl.Expr:
    """Turns the first side's chance into the row's own, and the reverse."""
    return pl.when(_IS_FIRST_SIDE).then(chance).otherwise(1 - chance)
