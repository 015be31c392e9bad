"""What each column of a table may mean: from --column, the publisher's codes or its header."""

from collections.abc import Mapping, Sequence

from fairline.feeds.parsing.columns import header_key, require_overrides
from fairline.feeds.reshaping.fields import ROW_FIELDS, Fields
from fairline.feeds.reshaping.football_data import FOOTBALL_CODES, TENNIS_CODES
from fairline.feeds.reshaping.headers import (
    PRICE,
    TEAMS,
    Meaning,
    is_known_book,
    meaning_of,
    names_a_bet,
    with_sides_named,
)
from fairline.feeds.reshaping.price_columns import Meanings
from fairline.feeds.reshaping.publishers import Publisher

_PLACINGS = {"winner": "home", "loser": "away"}
_CODES = {key: meaning._replace(is_doubtful=True) for key, meaning in (FOOTBALL_CODES | TENNIS_CODES).items()}


def chosen_meanings(headers: Sequence[str], overrides: Mapping[str, str]) -> tuple[Meanings, set[int]]:
    """The columns that --column names as prices or lines, and those that it leaves out."""
    keys = [header_key(header) for header in headers]
    chosen, ignored = {}, set()
    for field, header in overrides.items():
        meaning = meaning_of(field) if names_a_bet(field) and field not in ROW_FIELDS else None
        if not header:
            ignored |= {at for at, key in enumerate(keys) if key == header_key(field)}
            ignored |= {at for at, other in enumerate(headers) if meaning and meaning_of(other) == meaning}
        elif meaning:
            require_overrides(headers, {field: 0} if header_key(header) in keys else {}, {field: header})
            kind = meaning.kind or (PRICE if meaning.market in (None, "h2h") else None)
            chosen[keys.index(header_key(header))] = _with_winner_home(meaning)._replace(kind=kind, is_doubtful=False)
    return chosen, ignored


def header_meanings(
    headers: Sequence[str], publisher: Publisher, described: set[int], fields: Fields
) -> tuple[Meanings, set[int]]:
    """The meaning of each header that is not `described`, and which of them are the publisher's own codes."""
    meanings, trusted = {}, set()
    for position, header in enumerate(with_sides_named(headers)):
        if position in described:
            continue
        if meaning := publisher.codes.get(header_key(header)):
            trusted.add(position)
        elif not publisher.is_coded:
            meaning = _CODES.get(header_key(header)) or meaning_of(header)
        if not meaning or ("book" in fields and not (is_known_book(meaning.book) or header_key(header) in _CODES)):
            continue
        if meaning.side not in (*TEAMS, *_PLACINGS) or (meaning.side in _PLACINGS) == ("winner" in fields):
            meanings[position] = _with_winner_home(meaning)
    return meanings, trusted


def _with_winner_home(meaning: Meaning) -> Meaning:
    """The winner is home only until `in_neutral_order` reorders each row."""
    return meaning._replace(side=_PLACINGS.get(meaning.side or "", meaning.side))
