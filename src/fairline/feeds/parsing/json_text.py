"""What the JSON formats share: telling them apart, and the limit on nesting."""

import re
from functools import lru_cache
from itertools import accumulate

from fairline.feeds.parsing.limits import MAX_JSON_NESTING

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
