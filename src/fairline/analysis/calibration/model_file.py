"""Writes a model as TOML that people can read and edit: one line for each book."""

from typing import Any

import msgspec
import tomlkit

from fairline.config.model import Model

HEADER = """\
# Written by `fairline calibrate`. A scope is SPORT/MARKET; what it leaves out comes from a wider one.
# nu: what a book's line is worth in observations, with its 90% range. sigma: the same as an error at even money.
# favourite, first, draw: its bias, in log odds. weights: how each feature multiplies nu, with standard errors.
# shared_nu: the cap on the posterior at 0.25, 1, 6, 24 and 120 hours before the start.
# adjustments: how far the market's recent moves shift each line.
# authors: the nu that your own forecasts have earned, for `fairline simulate`. They are not books.

"""


def model_text(model: Model) -> str:
    values: dict[str, Any] = msgspec.to_builtins(model)
    scopes = values.pop("scopes")
    lines = [tomlkit.dumps(values)]
    for name in sorted(scopes):
        books = scopes[name].pop("books", {})
        title = f"scopes.{tomlkit.key(name).as_string()}"
        lines += [f"[{title}]", *_assignments(scopes[name])]
        if books:
            lines += [f"[{title}.books]", *_assignments(dict(sorted(books.items(), key=lambda book: -book[1]["nu"])))]
        lines.append("")
    return HEADER + "\n".join(lines)


def _assignments(values: dict[str, Any]) -> list[str]:
    return [f"{tomlkit.key(key).as_string()} = {_inline(value)}" for key, value in values.items()]


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(_assignments(value)) + " }"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_inline, value)) + "]"
    return str(tomlkit.item(int(value) if isinstance(value, float) and value >= 100 else value).as_string())
