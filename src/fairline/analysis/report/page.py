"""The report as one HTML page that needs no other file. Importing this needs the `plots` extra."""

from pathlib import Path

import jinja2
import polars as pl

from fairline.analysis.report import plots, tables
from fairline.analysis.report.build import Report
from fairline.analysis.report.naming import with_names

_MOST_CALIBRATION_PLOTS = 16


def render_page(report: Report, name: str) -> str:
    report = with_names(report)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html").render(
        name=name,
        report=report,
        tables=tables,
        clv_reach=_reach(report.breakdown),
        totals_plot=plots.running_totals(report.running_totals) if len(report.running_totals) > 1 else None,
        bankroll_plot=plots.bankrolls(report.bankroll) if len(report.bankroll) else None,
        calibration_plots=_calibration_plots(report.calibration),
    )


def _reach(breakdown: pl.DataFrame) -> float:
    """How far the CLV bars go each side of zero: one scale for all, which a few wide intervals may overrun."""
    widest = pl.max_horizontal(pl.col("clv", "clv_lo", "clv_hi").abs())
    return max(breakdown.select(widest.quantile(0.9)).item() or 0.0, 0.01)


def _calibration_plots(calibration: pl.DataFrame) -> dict[str, str]:
    """Where there are too many sources, the posterior, the inside line and the books with the most games."""
    sources = calibration.partition_by("source")
    sources[2:] = sorted(sources[2:], key=lambda bins: -bins["outcomes"].sum())
    return {bins["source"][0]: plots.calibration(bins) for bins in sources[:_MOST_CALIBRATION_PLOTS]}
