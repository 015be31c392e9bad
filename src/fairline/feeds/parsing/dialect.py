"""What has been learned about how one source spells its values."""

from dataclasses import dataclass, field

from fairline.errors import FairlineError
from fairline.feeds.options import ReadOptions
from fairline.maths.odds_formats import Spelling


class AmbiguousError(FairlineError):
    """A value could be read in two ways, and nothing seen so far in its source says which."""


@dataclass
class Dialect:
    """The user's options, and the evidence from one file or feed. Parsing adds to the evidence."""

    options: ReadOptions = field(default_factory=ReadOptions)
    utc_fields: frozenset[str] = frozenset()  # whose header says UTC
    more_to_come: bool = False  # rows not yet read may still resolve an ambiguity
    may_have_stray_dates: bool = False  # true for files; a live feed checks its dates against the clock
    date_orders: set[str] = field(default_factory=set)
    decimal_marks: set[str] = field(default_factory=set)
    price_spellings: set[Spelling] = field(default_factory=set)
    bare_price: str | None = None  # an example, for the message
