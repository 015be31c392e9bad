"""The statistics that props are on, under The Odds API's keys, and their shapes until a model fits them."""

import re

LADDER_MARKS = "^alternate_|_alternate$|_over$"
# A yes in these is an over at 0.5.
ANYTIME = {
    "player_anytime_td": "player_tds",
    "player_goal_scorer_anytime": "player_goals",
    "player_try_scorer_anytime": "player_tries",
}
TEAM_TOTALS = "team_totals"


def _of(prefix: str, **dispersions: float) -> dict[str, float]:
    return {f"{prefix}_{name}": dispersion for name, dispersion in dispersions.items()}


# Variance over mean. These are round, model-written values that have not been checked against results.
DISPERSIONS = {
    "americanfootball": _of("player", pass_yds=20, rush_yds=15, reception_yds=19, rush_reception_yds=16)
    | _of("player", pass_rush_yds=20, pass_attempts=1.9, pass_completions=1.5, rush_attempts=1.7, receptions=1.15)
    | _of("player", tds=1, pass_tds=0.9, rush_tds=1, reception_tds=1, pass_interceptions=1)
    | _of("player", field_goals=0.9, kicking_points=1.9, tackles_assists=1.15, solo_tackles=1.15),
    "aussierules": _of("player", disposals=1.3, goals=1.1, marks=1.3, tackles=1.3, kicks=1.2, handballs=1.3),
    "baseball": _of("pitcher", strikeouts=1, hits_allowed=0.95, walks=0.95, earned_runs=1.5)
    | _of("batter", hits=0.85, singles=0.9, doubles=1, home_runs=1, total_bases=2.1, hits_runs_rbis=2, rbis=1.55)
    | _of("batter", runs_scored=0.95, walks=1, strikeouts=0.85, stolen_bases=1.1)
    | {TEAM_TOTALS: 2.25},
    "basketball": _of("player", points=2.6, rebounds=1.35, assists=1.2, threes=1.15, blocks=1.1, steals=1.05)
    | _of("player", points_rebounds_assists=2.5, points_rebounds=2.5, points_assists=2.4, rebounds_assists=1.4)
    | _of("player", blocks_steals=1.1, turnovers=1),
    "icehockey": _of("player", goals=1, assists=1, points=1, power_play_points=1, shots_on_goal=1.1)
    | _of("player", blocked_shots=1.15, total_saves=1.7)
    | {TEAM_TOTALS: 1},
    "rugbyleague": _of("player", tries=1),
    "soccer": _of("player", goals=1, assists=1, shots=1.25, shots_on_target=1.1) | {TEAM_TOTALS: 1},
}
# How far off the deviation may be, as a share. The further a count is from Poisson, the less is known of it.
NEAR_POISSON, NEAR_POISSON_ERROR, UNFITTED_ERROR = 1.2, 0.07, 0.14


def family_of(market: str) -> str:
    """The market whose belief this one shares: `totals` for `alternate_totals`."""
    return ANYTIME.get(market) or re.sub(LADDER_MARKS, "", market)


def is_handicap(market: str) -> bool:
    return "spreads" in market or "handicap" in market
