"""The study's five parameters, and where they come from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fairline.beliefs.belief import sigma_of
from fairline.beliefs.checks import check_range
from fairline.config.model import ANY, Model
from fairline.errors import FairlineError
from fairline.maths.devig import LPSO_HOME_MARGIN
from fairline.study.truth import HOME_CHANCE

OVERROUND = 0.05
BOOK_BIASES = {"lpso": 0.0, "risk-equalising": -0.015}  # in the published study, which also has -0.0225 for the second
_BOOK_SIGMAS, _PUNTER_SIGMAS, _PUNTER_BIASES = (0.01, 0.10), (0.01, 0.15), (-0.10, 0.10)
_MAX_PARAMETER = 0.5  # of any parameter


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """Each party's estimate of the home chance is normal around the truth plus its bias. All are fractions."""

    book_sigma: float
    punter_sigma: float
    book_bias: float = 0.0
    punter_bias: float = 0.0
    overround: float = OVERROUND
    book: str = "lpso"  # how the overround is shared between the sides

    def __post_init__(self) -> None:
        _check_book(self.book)
        for name in ("book_sigma", "punter_sigma", "overround", "book_bias", "punter_bias"):
            check_range(
                f"{name} (5% is 0.05)", getattr(self, name), -_MAX_PARAMETER if "bias" in name else 0, _MAX_PARAMETER
            )

    @property
    def home_margin(self) -> float:
        return LPSO_HOME_MARGIN if self.book == "lpso" else self.overround / 2

    @property
    def is_realistic(self) -> bool:
        return self.book_sigma < 0.07 and max(abs(self.book_bias), abs(self.punter_bias)) <= 0.05


def calibrated_sigma(model: Model, source: str, sport: str = ANY, market: str = "h2h") -> float:
    """The sigma of a book, or of the user's own model, from its ν at the study's mean home chance."""
    sports = model.sports() if sport == ANY else [sport]  # calibrate fits each sport by itself
    # The stand-in for unknown books would give a verdict on nothing.
    known = (name for name in sports if model.book(name, market, source) is not model.book(name, market, ANY))
    if not (known_in := next(known, None)):
        raise FairlineError(
            f"the model has no ν for {source!r} in {sport}/{market}. "
            "Calibrate on recordings that hold its lines, or name the sport and market where it has one"
        )
    return sigma_of(HOME_CHANCE.mean, model.book(known_in, market, source).nu)


def earned_sigma(model: Model, author: str, sport: str = ANY, market: str = "h2h") -> float:
    """The sigma of the user's forecasts, from the ν that they have earned; or of lines that came in as a book's."""
    if earned := model.authors.get(author.lower(), {}).get(market):
        return sigma_of(HOME_CHANCE.mean, earned.earned_nu)
    return calibrated_sigma(model, author, sport, market)


def draw_parameters(random: np.random.Generator, book: str, book_bias: float | None, overround: float) -> Parameters:
    _check_book(book)
    return Parameters(
        book_sigma=random.uniform(*_BOOK_SIGMAS),
        punter_sigma=random.uniform(*_PUNTER_SIGMAS),
        punter_bias=random.uniform(*_PUNTER_BIASES),
        book_bias=BOOK_BIASES[book] if book_bias is None else book_bias,
        overround=overround,
        book=book,
    )


def _check_book(book: str) -> None:
    if book not in BOOK_BIASES:
        raise FairlineError(f"unknown bookmaker {book!r}; the study has {' and '.join(BOOK_BIASES)}")
