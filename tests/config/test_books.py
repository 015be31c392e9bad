"""The table of known books, as the settings and the models use it."""

import pytest

from fairline.config.books import KNOWN_BOOKS, book_title, keys_meant_by
from fairline.config.model import BUNDLED, load_model
from fairline.config.settings import load_settings
from fairline.errors import FairlineError


def test_every_book_has_a_title_that_leads_back_to_it():
    assert all(key in keys_meant_by(book_title(key)) for key in KNOWN_BOOKS)
    assert len(set(map(book_title, KNOWN_BOOKS))) == len(KNOWN_BOOKS)
    titles = [book_title(key) for key in ("williamhill_us", "mgm", "unibet", "corner_shop")]
    assert titles == ["Caesars", "BetMGM", "Unibet", "Corner Shop"]


def test_a_usual_name_means_each_of_its_keys():
    given = {
        "bet_at": ["Draft Kings", "Betfair", "William Hill"],
        "commission": {"betfair": 0.03, "betfair_ex_au": 0.1},
    }
    books = load_settings(books=given).books
    assert all(map(books.can_bet_at, ("draftkings", "dk", "betfair_ex_uk", "williamhill")))
    assert not any(map(books.can_bet_at, ("williamhill_us", "betfair_sb_uk")))
    assert [books.commission_at(key) for key in ("betfair_ex_uk", "betfair_ex_au")] == [0.03, 0.1]


@pytest.mark.parametrize(
    ("slip", "key"),
    [("draftking", "draftkings"), ("FanDual", "fanduel"), ("ceasars", "williamhill_us"), ("pinacle", "pinnacle")],
)
def test_a_slip_for_a_known_book_is_refused_with_its_key(slip, key):
    for books in ({"bet_at": [slip]}, {"inform_only": [slip]}, {"commission": {slip: 0.01}}):
        with pytest.raises(FairlineError, match=f"{slip}.*did you mean `{key}`"):
            load_settings(books=books)
    assert load_settings(books={"bet_at": [slip], "own_keys": [slip]}).books.can_bet_at(slip.lower())


def test_a_user_s_own_keys_are_accepted():
    own = ["mybook", "bookie", "local", "betano", "betdaq", "novibet", "unibet_it", "draftkings_nj", "pinnacle2"]
    assert all(map(load_settings(books={"bet_at": own}).books.can_bet_at, own))


def test_one_owner_s_books_are_copies_beside_those_that_a_model_lists(tmp_path):
    file = tmp_path / "model.toml"
    file.write_text('copies = [["lowvig", "mine"], ["a", "b"]]\n' + (BUNDLED / "starting.toml").read_text())
    assert {("a", "b"), ("betonlineag", "lowvig", "mine"), ("coral", "ladbrokes_uk")} <= set(load_model(file).copies)
