"""Marks plain functions for numba and compiles them, importing numba only when something must run fast.

With NUMBA_DISABLE_JIT=1 nothing is compiled, so a debugger, coverage and bounds checks all work on the kernel.
"""

import dis
import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from enum import EnumType
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
Tables = TypeVar("Tables")

_INLINED_BELOW = 1500  # bytes of bytecode, under which a call would cost more than the function
_EMPTY_FILE = Path(__file__).parents[1] / "py.typed"
_kernels: dict[Callable[..., Any], bool] = {}  # whether numba knows it yet


def runs_as_python() -> bool:
    return os.environ.get("NUMBA_DISABLE_JIT", "0") != "0"


def kernel(function: Function) -> Function:
    """Let compiled code call `function`. It stays an ordinary function for Python callers."""
    _kernels[function] = False
    return function


def by_reference(tables: Tables) -> Tables:
    """In compiled code, a pointer to a named tuple of arrays, good until the calling function returns."""
    return tables


@cache
def compiled(entry: Function) -> Function:
    """`entry` as machine code, cached on disk and running without the GIL."""
    if runs_as_python():
        return entry
    import numba
    from numba.extending import overload

    from fairline.jit.linking import make_callable
    from fairline.jit.references import address_of

    if not any(_kernels.values()):
        overload(by_reference, inline="always")(address_of)
    for function, is_registered in list(_kernels.items()):
        if not is_registered:
            make_callable(function, is_inlined=_size(function) < _INLINED_BELOW)
            _kernels[function] = True
    dispatcher = numba.njit(nogil=True, error_model="numpy")(_named_by_its_code(entry))
    with suppress(RuntimeError):  # neither the install nor the home folder can be written to
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


@cache
def _size(function: Callable[..., Any]) -> int:
    """Bytes of bytecode, with those of the functions that are inlined in it."""
    callees = [_size(value) for value in set(filter(callable, _globals_used(function))) if value in _kernels]
    return len(function.__code__.co_code) + sum(size for size in callees if size < _INLINED_BELOW)


def needs_compiling(entry: Callable[..., Any]) -> bool:
    """Whether its first call will have to wait for the compiler."""
    if runs_as_python():
        return False
    dispatcher: Any = compiled(entry)
    folder = dispatcher.stats.cache_path
    return not (dispatcher.signatures or (folder and any(Path(folder).glob(f"*{cache_name(entry)}*.nbc"))))


def _named_by_its_code(entry: Callable[..., Any]) -> Callable[..., Any]:
    """A copy whose place in numba's cache depends on `cache_name` alone.

    numba goes by the text of a function's file, so it would recompile for a comment there, and miss a change to a
    function in another file.
    """
    copy = FunctionType(entry.__code__.replace(co_filename=str(_EMPTY_FILE), co_firstlineno=1), entry.__globals__)
    copy.__qualname__ = cache_name(entry)
    return copy


@cache
def cache_name(entry: Callable[..., Any]) -> str:
    """Changes with the instructions and constants that `entry` reaches, and not with comments or docstrings."""
    reached, digest = [entry], hashlib.sha256(repr(_INLINED_BELOW).encode())
    for function in reached:
        values = _globals_used(function)
        reached += [v for v in dict.fromkeys(filter(callable, values)) if v in _kernels and v not in reached]
        constants = [_as_constant(v) for v in values if isinstance(v, int | float | tuple | type)]
        instructions = [(each.opname, each.argval) for each in _instructions(function)]
        digest.update(repr((instructions, constants)).encode())
    return f"{entry.__name__}_{digest.hexdigest()[:12]}"


@cache
def _instructions(function: Callable[..., Any]) -> list[dis.Instruction]:
    return list(dis.get_instructions(function))


def _globals_used(function: Callable[..., Any]) -> list[Any]:
    """With the attributes that it takes from fairline's own modules."""
    values: list[Any] = []
    loaded = None
    for instruction in _instructions(function):
        if instruction.opname == "LOAD_GLOBAL":
            values.append(loaded := function.__globals__.get(instruction.argval))
        elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(loaded, ModuleType):
            loaded = vars(loaded).get(instruction.argval) if loaded.__name__.startswith("fairline.") else None
            values.append(loaded)
    return values


def _as_constant(value: object) -> object:
    """What the compiler takes from a value: an enum's members, a named tuple's fields, or the value itself."""
    return list(value) if isinstance(value, EnumType) else getattr(value, "_fields", value)
