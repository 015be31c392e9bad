"""Reads a TOML file into typed structs, with errors that name the key and suggest the right one."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from fairline.config.text_encoding import encoding_of
from fairline.errors import FairlineError

Struct = TypeVar("Struct", bound=msgspec.Struct)

BACKSLASH_ADVICE = "Put a path that has backslashes in single quotes"
MAX_BYTES = 16 * 2**20


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            if len(content := file.read(MAX_BYTES + 1)) > MAX_BYTES:
                raise FairlineError(f"{path} is over the limit of {MAX_BYTES >> 20} MB")
        return tomllib.loads(content.decode(encoding_of(content) or "utf_8").removeprefix("\ufeff"))
    except OSError as error:
        raise FairlineError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        advice = f". {BACKSLASH_ADVICE}" if re.match("Unescaped|Invalid hex", str(error)) else ""
        raise FairlineError(f"{path} is not valid TOML: {error}{advice}") from None


def convert(values: dict[str, Any], kind: type[Struct], origin: object) -> Struct:
    try:
        return msgspec.convert(values, kind)
    except msgspec.ValidationError as error:
        message = str(error).replace("`$.", "`").replace("Object contains unknown field", "unknown setting")
        if unknown := re.match(r"unknown setting `(.*?)`", message):
            tables = _key_tables(msgspec.inspect.type_info(kind))
            for key in difflib.get_close_matches(unknown[1].lower(), tables, n=1):
                message += f"; did you mean `{key}` ({tables[key]})?"
        if wrong := re.fullmatch(r"Invalid enum value .* - at `(.*)`", message):
            message += _choices(msgspec.inspect.type_info(kind), wrong[1].split("."))
        raise FairlineError(f"{origin}: {message}") from None


def _choices(info: msgspec.inspect.Type, keys: list[str]) -> str:
    """Advice on what the setting under these keys may be, if it is one of a fixed list."""
    if isinstance(info, msgspec.inspect.StructType) and keys:
        return "".join(_choices(field.type, keys[1:]) for field in info.fields if field.encode_name == keys[0])
    if isinstance(info, msgspec.inspect.LiteralType):
        return f"; choose from {', '.join(map(str, info.values))}"
    return ""


def _key_tables(info: msgspec.inspect.Type, table: str = "") -> dict[str, str]:
    """Every key that may stand in a file of this type, and the table that it belongs in."""
    tables: dict[str, str] = {}
    if isinstance(info, msgspec.inspect.StructType):
        for field in info.fields:
            tables = _key_tables(field.type, f"{table}.{field.encode_name}".lstrip(".")) | tables
            tables[field.encode_name] = f"under [{table}]" if table else "at the top level"
    elif isinstance(info, msgspec.inspect.DictType):
        tables = _key_tables(info.value_type, f"{table}.NAME")
    elif isinstance(info, msgspec.inspect.CollectionType):
        tables = _key_tables(info.item_type, f"[{table}]")
    elif isinstance(info, msgspec.inspect.UnionType):
        for member in info.types:
            tables |= _key_tables(member, table)
    return tables
