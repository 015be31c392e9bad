"""Players' statistics from cells of text."""

import math
from collections.abc import Callable

import polars as pl

from fairline.feeds.parsing import names
from fairline.feeds.parsing.cells import is_blank, translate
from fairline.feeds.parsing.columns import TICK_FIELDS
from fairline.feeds.rejects import excerpt
from fairline.ticks import SETTLEMENTS, STATISTIC, Batch

STATISTIC_FIELDS = {
    "event_id": f"{TICK_FIELDS['event_id']} id",
    "subject": f"{TICK_FIELDS['subject']} name",
    "market": f"{TICK_FIELDS['market']} stat statistic stat_type",
    "value": "stat_value actual",
}

OnReject = Callable[[int, str, str], None]  # the line, the reason and the detail
SUMMARY_ROW = r"(?i)^\s*((grand |sub-? ?)?totals?|sum|average|mean)\s*:?\s*$"


def statistics_of(raw: pl.DataFrame, reject: OnReject) -> Batch:
    """`raw` has STATISTIC_FIELDS as text, and each row's line in `row`.

    A row whose value is blank or bad is kept without it, or else its player would be taken not to have played.
    """
    raw = raw.remove(pl.col("event_id").cast(pl.String).str.contains(SUMMARY_ROW))
    keys = {"event_id": names.name, "subject": names.name, "market": names.market}
    rows = pl.DataFrame([translate(raw[field], rule, pl.String()).values for field, rule in keys.items()])
    values, is_bad = translate(raw["value"], _value, pl.Float64())
    is_named = rows.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    refused = raw.filter(~is_named if is_bad is None else ~is_named | is_bad)
    for *cells, line in refused.select(*STATISTIC_FIELDS, "row").iter_rows():
        event_id, subject, market, value = (excerpt(cell or "") for cell in cells)
        reject(line, "bad statistic", f"{value} as {market} of {subject} in {event_id}")
    rows = rows.with_columns(line=values, outcome=None, result=pl.lit(STATISTIC)).filter(is_named)
    return Batch(settlements=rows.select(*SETTLEMENTS).cast(SETTLEMENTS))


def _value(text: str) -> float | None:
    if is_blank(text):
        return None
    if not math.isfinite(value := float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))):
        raise ValueError(text)
    return value
