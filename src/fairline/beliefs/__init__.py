"""What a bettor knows, as beliefs that can be added, priced and plotted. See docs/price-beliefs.md."""

from fairline.beliefs.belief import Belief
from fairline.beliefs.bets import bets_from_alerts, read_bets
from fairline.beliefs.logit_normal import LogitNormal
from fairline.beliefs.packets import NO_KNOWLEDGE, Beta, Dirichlet
from fairline.beliefs.record import Bet, Record
from fairline.beliefs.scenarios import Scenarios
from fairline.beliefs.series import Race, SeriesCheck

__all__ = [
    "NO_KNOWLEDGE",
    "Belief",
    "Bet",
    "Beta",
    "Dirichlet",
    "LogitNormal",
    "Race",
    "Record",
    "Scenarios",
    "SeriesCheck",
    "bets_from_alerts",
    "read_bets",
]
