"""Blank figures in the report's style. Importing this needs the `plots` extra."""

from collections.abc import Iterator
from contextlib import contextmanager

from fairline.errors import missing_extra

try:
    import matplotlib
    from matplotlib.figure import Figure
except ModuleNotFoundError:
    raise missing_extra("a plot", "plots") from None

from fairline.analysis.report.plots import ACCENT, LABEL, MUTED, STYLE

__all__ = ["ACCENT", "LABEL", "MUTED", "Figure", "styled_figure"]


@contextmanager
def styled_figure(width: float, height: float) -> Iterator[Figure]:
    with matplotlib.rc_context(STYLE):
        matplotlib.rcParams["text.parse_math"] = False  # a label may hold dollar signs
        yield Figure(figsize=(width, height), dpi=130, layout="constrained")
