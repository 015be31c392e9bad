"""The user's options for files whose content is ambiguous."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class ReadOptions:
    """Settings for reading files. Where one is None, it is detected from each file's content."""

    columns: dict[str, str] = field(default_factory=dict)  # field -> header
    timezone: str | None = None  # of times that carry no offset
    date_order: Literal["dmy", "mdy"] | None = None  # of 01/02/2027
    price_format: Literal["decimal", "american"] | None = None  # of an unsigned 150
    decimal_mark: Literal["point", "comma"] | None = None  # of 1,250
    expiry: float = 3600  # seconds unseen after which an Odds API event is sent whole again
    frozen_after: float = 300  # seconds by which an Odds API market may lag its reply
    sheet: str | None = None  # the one to read of each workbook
    book: str | None = None  # of a table that names none
    sport: str | None = None  # likewise
    year: int | None = None  # of the first of dates that have none
