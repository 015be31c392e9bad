"""The fast way through a JSON array: objects with much the same keys, decoded straight into columns."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl
from msgspec.json import Decoder

from fairline.errors import FairlineError
from fairline.feeds.parsing.json_text import JSON_ERRORS, as_text

_MOST_KEYS = 200


class FlatObjects:
    """Gives the same cells as the slow path, or None. polars' own reader is not used, since it reformats numbers."""

    def __init__(self, find_positions: Callable[[Sequence[str]], Mapping[str, int]], needed: str) -> None:
        """`find_positions` gives each field's place among some keys. Every object must have the `needed` field."""
        self._find_positions, self._needed = find_positions, needed
        self._keys: list[str] = []
        self._positions: Mapping[str, int] = {}
        self._decoder: Decoder[Any] | None = None

    def read(self, array: str) -> pl.DataFrame | None:
        with suppress(*JSON_ERRORS, ValueError, FairlineError):
            if self._decoder:
                with suppress(msgspec.ValidationError):
                    return self._columns(self._decoder.decode(array))
            self._learn(msgspec.json.decode(array, type=list[dict[str, msgspec.Raw]]))
            return self._columns(self._decoder.decode(array)) if self._decoder else None
        return None

    def _learn(self, objects: list[dict[str, msgspec.Raw]]) -> None:
        keys = list(dict.fromkeys(chain(self._keys, *objects)))
        if len(keys) > _MOST_KEYS or self._needed not in (positions := self._find_positions(keys)):
            return
        # A key may be left out, unless another would then stand for its field.
        required = {
            at
            for field, at in positions.items()
            if field == self._needed or field in self._find_positions(keys[:at] + keys[at + 1 :])
        }
        defaults = [msgspec.NODEFAULT if at in required else None for at in range(len(keys))]
        fields = [(f"key{at}", Any, msgspec.field(default=defaults[at], name=key)) for at, key in enumerate(keys)]
        row = msgspec.defstruct("Row", fields, kw_only=True, forbid_unknown_fields=True, gc=False)
        self._decoder = Decoder(list[row], float_hook=str)  # type: ignore[valid-type]
        self._keys, self._positions = keys, positions

    def _columns(self, rows: list[Any]) -> pl.DataFrame:
        cells = {field: map(attrgetter(f"key{at}"), rows) for field, at in self._positions.items()}
        return pl.DataFrame({field: _as_column(list(values)) for field, values in cells.items()})


def _as_column(values: list[Any]) -> pl.Series:
    try:
        return pl.Series(values, dtype=pl.String)
    except TypeError:
        return pl.Series(list(map(as_text, values)), dtype=pl.String)
