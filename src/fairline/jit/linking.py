"""Has numba compile each kernel function once.

Left to itself, it links all of a function's callees into it, optimises the whole and emits it. So the code at the
bottom of a chain of ten calls is compiled ten times, and again for each width of integer that it is given. Here a
kernel function is only translated, and the entry point takes them all in.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from numba.core import compiler, types
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.types.misc import VarArg, unliteral
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

_NARROW = (types.int8, types.int16, types.int32, types.uint8, types.uint16, types.uint32)


def make_callable(function: Callable[..., Any], *, is_inlined: bool) -> None:
    """Compiled code may then call it, with positional arguments."""

    @cache
    def translated(arguments: tuple[Any, ...]) -> Any:
        typing, target = cpu_target.typing_context, cpu_target.target_context
        library = _OneFunction(target.codegen(), is_inlined)
        return compiler.compile_extra(typing, target, function, arguments, None, _flags(), {}, library)

    class Call(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
            assert not keywords
            return translated(tuple(map(_widened, arguments))).signature

    def call(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        callee = translated(signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, values)

    infer_global(function, types.Function(Call))
    lower_builtin(function, VarArg(types.Any))(call)


def _flags() -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt = False  # kernel functions allocate nothing, and counting references would cost more than they do
    flags.error_model = "numpy"
    return flags


def _widened(kind: Any) -> Any:
    kind = unliteral(kind)
    return types.int64 if kind in _NARROW else kind


class _OneFunction(JITCodeLibrary):  # type: ignore[misc]
    def __init__(self, codegen: Any, is_inlined: bool) -> None:
        super().__init__(codegen, "kernel")
        self._callees: dict[Any, None] = {}
        self._is_inlined = is_inlined

    def add_linking_library(self, library: Any) -> None:
        self._callees[library] = None

    def finalize(self) -> None:
        for function in self._final_module.functions:
            if self._is_inlined and not function.is_declaration:
                function.add_function_attribute("alwaysinline")
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        whole = super()._get_module_for_linking().clone()
        own = {function.name for function in whole.functions if not function.is_declaration}
        for library in reversed(self._callees_first({})):  # the linker drops what nothing calls yet
            whole.link_in(JITCodeLibrary._get_module_for_linking(library), preserve=True)
        # No call may be left to a shared name. It could reach another entry point's copy, which is called differently.
        for function in whole.functions:
            if function.name in own:
                function.add_function_attribute("alwaysinline")
            elif not function.is_declaration:
                function.linkage = "internal"
        return whole

    def _callees_first(self, found: dict[Any, None]) -> dict[Any, None]:
        for library in self._callees:
            if library not in found:
                if isinstance(library, _OneFunction):
                    library._callees_first(found)
                found[library] = None
        return found
