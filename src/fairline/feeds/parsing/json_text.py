"""What the JSON formats share: recognising JSON, decoding it, and describing its errors."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import accumulate
from typing import Annotated, Any

import msgspec

from fairline.feeds.parsing.limits import MAX_JSON_NESTING
from fairline.feeds.rejects import excerpt

JSON_ERRORS = (msgspec.DecodeError, UnicodeError, RecursionError)
Time = Annotated[datetime, msgspec.Meta(tz=True)]  # ISO 8601, or epoch seconds where the decoder is not strict
Record = tuple[int, dict[str, Any]]  # an object, after its line number
# Numbers stay as written, and the NaN that Python writes spoils one value and not a whole array.
DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
TOO_DEEP = f"nested deeper than the limit of {MAX_JSON_NESTING}"
_SAMPLE = 2**15
_STRING = r'"((?:[^"\\\n]|\\.)*+)"?'


def is_json(head: str) -> bool:
    return bool(re.match(r'\s*(\{\s*["}]|\[\s*[\[\]{])', head))


@lru_cache(maxsize=1)  # each format's recogniser asks in turn
def json_keys(head: str) -> frozenset[str]:
    """The keys at any depth near the start of a JSON text, which need not be whole or valid."""
    if not is_json(head):
        return frozenset()
    return frozenset(key for key, colon in re.findall(_STRING + r"\s*(:?)", head[:_SAMPLE]) if colon)


def too_deep(text: str) -> bool:
    if text.count("[") + text.count("{") <= MAX_JSON_NESTING:
        return False
    brackets = re.findall(r"[\[\]{}]", re.sub(_STRING, "", text))
    depths = accumulate(1 if bracket in "[{" else -1 for bracket in brackets)
    return any(depth > MAX_JSON_NESTING for depth in depths)


def json_fault(error: Exception, text: bytes) -> tuple[str, str]:
    """The reason and detail of a reject for one of JSON_ERRORS."""
    unclosed = re.match(rb"\s*[\[{]", text) and not text.rstrip().endswith((b"]", b"}"))
    reason = "truncated file" if unclosed or "truncated" in str(error) else "bad JSON"
    return reason, f"{error}: {excerpt(text)}"


def field_reader(
    find_positions: Callable[[Sequence[str]], Mapping[str, int]], cache_size: int = 4096
) -> Callable[[dict[str, Any]], dict[str, Any]]:
    """A function that gives an object's values by field name. `find_positions` runs once for each set of keys."""
    positions = lru_cache(cache_size)(find_positions)

    def fields_of(record: dict[str, Any]) -> dict[str, Any]:
        values = list(record.values())
        return {field: values[position] for field, position in positions(tuple(record)).items()}

    return fields_of


def as_text(value: object) -> str | None:
    if value is None or (isinstance(value, str) and value.isascii()):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    # Half a surrogate pair is valid JSON but not valid text.
    return str(value).encode(errors="surrogatepass").decode(errors="replace")
