"""The page's plots, as SVG. No name from a feed is drawn in one: the page sets those as text."""

import io
from collections.abc import Callable

import matplotlib
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

ACCENT, MUTED, RULE, LABEL = "#1f5fa8", "#98a2b0", "#e6e9ee", "#5b6675"
WIDTHS = {"wide": 10, "narrow": 3.8}  # inches
STYLE = matplotlib.RcParams(
    {
        "svg.fonttype": "none",
        "svg.hashsalt": "fairline",  # the same report gives the same page
        "font.size": 8.5,
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.edgecolor": RULE,
        "axes.labelcolor": LABEL,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.xmargin": 0.01,
        "grid.color": RULE,
        "legend.frameon": False,
        "lines.linewidth": 1.5,
        "xtick.color": RULE,
        "ytick.color": RULE,
        "xtick.labelcolor": LABEL,
        "ytick.labelcolor": LABEL,
    }
)


def _in_both_widths(plot: Callable[[pl.DataFrame, float], str]) -> Callable[[pl.DataFrame], str]:
    """Text in a plot shrinks with it, so a phone is shown one that was drawn narrow."""
    return lambda frame: "".join(f'<div class="{name}">{plot(frame, inches)}</div>' for name, inches in WIDTHS.items())


@_in_both_widths
def running_totals(totals: pl.DataFrame, width: float) -> str:
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(width, 2.8), layout="constrained")
        axes = figure.subplots()
        _line(axes, totals["alerts"], totals["edge"], "Promised edge", MUTED)
        _line(axes, totals["alerts"], totals["clv"], "Closing-line value", ACCENT)
        axes.set(xlabel=f"alerts with a close, {_period(totals)}", ylabel="units")
        _legend(axes)
        return _svg(figure)


@_in_both_widths
def bankrolls(paths: pl.DataFrame, width: float) -> str:
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(width, 3.8), layout="constrained")
        money, falls = figure.subplots(2, sharex=True, height_ratios=(5, 2))
        for plan, colour in (("level", MUTED), ("kelly", ACCENT)):
            path = paths.filter(plan=plan)
            _line(money, path["bets"].cum_sum(), path["bankroll"], plan.capitalize(), colour)
            _line(falls, path["bets"].cum_sum(), path["drawdown"], plan.capitalize(), colour)
        money.set_ylabel("bankroll")
        money.yaxis.set_major_formatter(StrMethodFormatter("{x:,.7g}"))
        _legend(money)
        falls.set(xlabel=f"bets settled, {_period(paths)}", ylabel="drawdown")
        falls.yaxis.set_major_formatter(PercentFormatter(1))
        falls.invert_yaxis()
        return _svg(figure)


def calibration(bins: pl.DataFrame) -> str:
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(2.5, 2.4))
        axes = figure.add_axes((0.18, 0.11, 0.74, 0.85))
        prob, observed, low, high = bins.select("prob", "observed", "observed_lo", "observed_hi").to_numpy().T
        axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8)
        axes.vlines(prob, low, high, color=ACCENT, alpha=0.35)
        axes.plot(prob, observed, "o", color=ACCENT, markersize=3.5, clip_on=False)
        ticks, labels = (0, 0.5, 1), ("0%", "50%", "100%")
        axes.set(xlim=(0, 1), ylim=(0, 1), xticks=ticks, yticks=ticks, xticklabels=labels, yticklabels=labels)
        return _svg(figure)


def _line(axes: Axes, bets: pl.Series, values: pl.Series, label: str, colour: str) -> None:
    """Against the count of bets, since a time axis would be mostly off-season."""
    axes.plot(bets.to_numpy(), values.to_numpy(), label=label, color=colour)
    axes.xaxis.set(major_locator=MaxNLocator(integer=True), major_formatter=StrMethodFormatter("{x:,.0f}"))


def _legend(axes: Axes) -> None:
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)


def _period(frame: pl.DataFrame) -> str:
    return f"{frame['ts'][0]:%d %b %Y} to {frame['ts'][-1]:%d %b %Y}"


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", transparent=True, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "<svg" + text.getvalue().partition("<svg")[2]
