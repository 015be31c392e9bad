"""Bookmaker against punter: what an opinion of a given accuracy earns. See docs/test-an-edge.md."""

from fairline.study.advice import Verdict, published_advice, verdict
from fairline.study.findings import Study, simulate
from fairline.study.parameters import Parameters, calibrated_sigma

__all__ = ["Parameters", "Study", "Verdict", "calibrated_sigma", "published_advice", "simulate", "verdict"]
