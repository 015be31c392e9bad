"""Marks plain functions for numba and compiles them, importing numba only when something must run fast."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
Tables = TypeVar("Tables")

# Kernel functions allocate nothing, so they run without reference counting, which would cost more than they do.
OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_SHORT = 900  # bytes of bytecode, under which a call would cost more than the function
_kernels: dict[Callable[..., Any], bool] = {}  # whether numba knows it yet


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
    import numba
    from numba.extending import overload, register_jitable

    from fairline.jit.references import address_of

    if not any(_kernels.values()):
        overload(by_reference, inline="always")(address_of)
    for function, is_registered in list(_kernels.items()):
        if not is_registered:
            is_short = len(function.__code__.co_code) < _SHORT
            _kernels[function] = bool(register_jitable(**OPTIONS, forceinline=is_short)(function))
    # numba notices edits to the entry's own file only. A name that covers its callees keeps the cache honest.
    entry.__qualname__ = f"{entry.__name__}_{_digest(entry)}"
    dispatcher = numba.njit(nogil=True, error_model="numpy")(entry)
    with suppress(RuntimeError):  # neither the install nor the home folder can be written to
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


def is_cached(entry: Callable[..., Any]) -> bool:
    """Whether the first call will not have to compile it."""
    dispatcher: Any = compiled(entry)
    folder = dispatcher.stats.cache_path
    return bool(dispatcher.signatures or (folder and any(Path(folder).glob(f"*{entry.__qualname__}*.nbc"))))


def _digest(entry: Callable[..., Any]) -> str:
    """A digest of the code and constants that `entry` reaches."""
    reached, digest = [entry], hashlib.sha256()
    for function in reached:
        code = function.__code__
        values = [function.__globals__.get(name) for name in code.co_names]
        modules = [v for v in values if isinstance(v, ModuleType) and v.__name__.startswith("fairline.")]
        values += [vars(module).get(name) for module in modules for name in code.co_names]
        reached += [v for v in dict.fromkeys(filter(callable, values)) if v in _kernels and v not in reached]
        constants = [getattr(v, "_fields", v) for v in values if isinstance(v, int | float | tuple | type)]
        digest.update(repr((code.co_code, code.co_consts, code.co_names, constants, OPTIONS, _SHORT)).encode())
    return digest.hexdigest()[:12]
