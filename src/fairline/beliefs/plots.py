"""Plots of beliefs, as matplotlib figures. Importing this needs the `plots` extra."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from fairline.beliefs.checks import check_whole
from fairline.beliefs.figures import ACCENT, LABEL, Figure, styled_figure
from fairline.beliefs.logit_normal import LogitNormal
from fairline.beliefs.packets import Beta
from fairline.beliefs.record import Record
from fairline.beliefs.scenarios import Scenarios

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fairline.jit.records import Floats

Drawable = Beta | LogitNormal | Scenarios
MAX_CURVES = 40
_PERCENT = "{x:.1%}"


def plot_beliefs(beliefs: Mapping[str, Drawable]) -> Figure:
    """Each belief under its label: a density, or a stem for each scenario."""
    with styled_figure(8, 3.6) as figure:
        _draw(figure.subplots(), beliefs, [(f"C{number}", 1.0) for number in range(len(beliefs))])
        return figure


def plot_narrowing(stages: Mapping[str, Drawable]) -> Figure:
    """One belief as evidence arrives, in order: its densities, and below them its mean and 90% interval."""
    with styled_figure(8, 4 + 0.22 * len(stages)) as figure:
        top, bottom = figure.subplots(2, sharex=True, height_ratios=(3.2, 0.4 + 0.22 * len(stages)))
        shades = [(ACCENT, float(shade)) for shade in np.linspace(1, 0.25, len(stages))[::-1]]
        _draw(top, stages, shades)
        for row, (belief, colour) in enumerate(zip(stages.values(), shades, strict=True)):
            bottom.plot(belief.interval(), [row, row], color=colour, linewidth=3)
            bottom.plot(belief.mean, row, "o", color=ACCENT, markersize=5)
        bottom.set_yticks(range(len(stages)), list(stages))
        bottom.set(ylim=(len(stages) - 0.4, -0.6), xlabel="chance: mean and 90% interval")
        top.set_xlabel("")
        return figure


def plot_record(record: Record) -> Figure:
    """The posterior of the edge, with its positive part shaded."""
    rates, price = _span(record.strike_rate), record.effective_price
    edges, density = rates * price - 1, record.strike_rate.density(rates) / price
    with styled_figure(8, 3.6) as figure:
        axes = figure.subplots()
        axes.plot(edges, density, color=ACCENT)
        axes.fill_between(edges, density, where=(edges > 0).tolist(), color=ACCENT, alpha=0.2, linewidth=0)
        axes.axvline(0, color=LABEL, linewidth=0.8)
        axes.set_title(f"{record.bets:,} bets: the edge is positive with a chance of {record.prob_edge:.0%}")
        axes.set(xlabel="edge", ylabel="density", ylim=(0, None))
        axes.xaxis.set_major_formatter(_PERCENT)
        return figure


def _draw(axes: Axes, beliefs: Mapping[str, Drawable], colours: Sequence[tuple[str, float]]) -> None:
    check_whole("the number of beliefs in a plot", len(beliefs), 1, MAX_CURVES)
    peaks = []
    for (label, belief), colour in zip(beliefs.items(), colours, strict=True):
        if isinstance(belief, Scenarios):
            chances, heights = belief.nodes()
            axes.vlines(chances, 0, heights, color=colour, linewidth=1)
            axes.plot(chances, heights, "o", color=colour, label=label)
        else:
            chances = _span(belief)
            heights = belief.density(chances)
            axes.plot(chances, heights, color=colour, label=label)
            heights = heights[5:-5]  # a density may be infinite at either end
        peaks.append(heights.max())
    has_density = not all(isinstance(belief, Scenarios) for belief in beliefs.values())
    axes.set(xlabel="chance", ylabel="density" if has_density else "weight", ylim=(0, 1.08 * max(peaks)))
    axes.margins(x=0.03)
    axes.xaxis.set_major_formatter(_PERCENT)
    axes.legend(ncols=1 + len(beliefs) // 12)


def _span(belief: Beta | LogitNormal) -> Floats:
    return np.linspace(*belief.interval(0.9995), 400).clip(1e-9, 1 - 1e-9)
