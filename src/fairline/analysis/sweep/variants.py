"""Turns the values to try into settings, and a database, for each combination."""

import hashlib
import json
import math
import re
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from fairline.config.settings import DECISIVE_SECTIONS, Settings
from fairline.config.toml_file import convert
from fairline.errors import FairlineError

MAX_VARIANTS = 64
_MAX_NAME_LENGTH = 150


class Variant(NamedTuple):
    labels: dict[str, str]  # each swept setting's value, as text
    settings: Settings


def read_sweeps(texts: Iterable[str]) -> dict[str, list[Any]]:
    """Parse texts such as `alerts.min_edge=0.01,0.02`. A value is TOML, or else plain text."""
    sweeps: dict[str, list[Any]] = {}
    for text in texts:
        key, _, values = map(str.strip, text.partition("="))
        if not values:
            raise FairlineError(f"--sweep {text!r} is not SETTING=VALUES, such as alerts.min_edge=0.01,0.02")
        sweeps.setdefault(key, []).extend(_read_values(values, may_be_toml=key != "model"))
    return sweeps


def _read_values(text: str, may_be_toml: bool) -> list[Any]:
    if may_be_toml:
        with suppress(tomllib.TOMLDecodeError, RecursionError):
            return list(tomllib.loads(f"values = [{text}]")["values"])
    words = [word.strip() for word in text.split(",") if word.strip()]
    if len(words) > 1 and may_be_toml:  # so that a refusal names the word at fault
        return [value for word in words for value in _read_values(word, may_be_toml)]
    return words


def variants(settings: Settings, sweeps: Mapping[str, Iterable[Any]]) -> list[Variant]:
    """Every combination, each with a database in a folder beside that of `settings`."""
    choices = {key: _choices(key, values) for key, values in sweeps.items()}
    if not choices:
        raise FairlineError("a sweep needs a setting to vary, such as alerts.min_edge")
    if (count := math.prod(map(len, choices.values()))) > MAX_VARIANTS:
        raise FairlineError(f"the sweep has {count:,} combinations, and the limit is {MAX_VARIANTS}")
    found = []
    for chosen in product(*(each.items() for each in choices.values())):
        labels = {key: label for key, (label, _) in zip(choices, chosen, strict=True)}
        values = msgspec.to_builtins(settings)
        values["db"] = str(Path(f"{settings.db}.sweep") / _file_name(labels))
        for key, (_, value) in zip(choices, chosen, strict=True):
            _set_nested(values, key, value)
        found.append(Variant(labels, convert(values, Settings, f"sweeping {_as_text(labels)}")))
    return found


def _choices(key: str, values: Iterable[Any]) -> dict[str, Any]:
    """The distinct values, by their labels."""
    section, _, name = key.partition(".")
    if key != "model" and not (section in DECISIVE_SECTIONS and name):
        raise FairlineError(
            f"{key!r} cannot be swept. Name model, or a setting with its section, such as alerts.min_edge. "
            f"The sections are {', '.join(DECISIVE_SECTIONS)}"
        )
    if isinstance(values, str) or not isinstance(values, Iterable) or not (listed := list(values)):
        raise FairlineError(f"the sweep of {key} needs a list of values")
    plain = msgspec.to_builtins(listed, enc_hook=_to_builtin)
    return {value if isinstance(value, str) else json.dumps(value): value for value in plain}


def _to_builtin(value: Any) -> Any:
    """Converts paths and numpy numbers."""
    return value.item() if hasattr(value, "item") else str(value)


def _set_nested(values: dict[str, Any], key: str, value: Any) -> None:
    *tables, name = key.split(".")
    for table in tables:
        if not isinstance(values := values.setdefault(table, {}), dict):
            raise FairlineError(f"{key!r} cannot be swept, as {table} has no settings under it")
    values[name] = value


def _as_text(labels: Mapping[str, str]) -> str:
    return ",".join(f"{key}={label}" for key, label in sorted(labels.items()))


def _file_name(labels: Mapping[str, str]) -> str:
    """The name depends only on the values, so a sweep that is repeated or widened finds its databases again."""
    text = _as_text(labels)
    name = re.sub(r"[^a-z0-9_.,=-]+", "_", text.lower())[:_MAX_NAME_LENGTH]
    if name != text:
        name += "-" + hashlib.sha256(ascii(text).encode()).hexdigest()[:8]
    return f"{name}.duckdb"
