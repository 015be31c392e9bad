"""The encoding of any text file that a user gives."""

import json
import math

# Unrestricted, detection mistakes a few accented names for some other code page.
_ENCODINGS = ["utf_8", "cp1252"]  # the likelier first


def encoding_of(sample: bytes) -> str | None:
    """Detected from the file's first bytes. None if it is not text."""
    if (wide := json.detect_encoding(sample)).startswith(("utf-16", "utf-32")):  # with a byte-order mark or without
        return wide
    if sample.isascii():
        return "utf_8"
    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    # Its ranking goes by how much the text looks like prose, which a table does not.
    fitting = {name for match in matches for name in match.could_be_from_charset}
    return next((name for name in _ENCODINGS if name in fitting), None)
