"""Has numba optimise the kernel once.

Left to itself, it links all of a function's callees into it, optimises the whole and emits it. So the code at the
bottom of a chain of ten calls is compiled ten times. Here each kernel function is emitted alone and as it is, and only
the entry point takes in the rest.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _OneFunction(JITCodeLibrary):  # type: ignore[misc]
    def __init__(self, codegen: Any) -> None:
        super().__init__(codegen, "kernel")
        self._callees: dict[Any, None] = {}

    def add_linking_library(self, library: Any) -> None:
        library.get_pointer_to_function("")  # emits it, so that calls to it can be resolved
        self._callees[library] = None

    def _optimize_final_module(self) -> None:
        pass

    def _verify_declare_only_symbols(self) -> None:
        pass

    def _get_module_for_linking(self) -> Any:
        whole = super()._get_module_for_linking().clone()
        own = {function.name for function in whole.functions if not function.is_declaration}
        for library in reversed(self._callees_first({})):  # the linker drops what nothing calls yet
            whole.link_in(JITCodeLibrary._get_module_for_linking(library), preserve=True)
        # No call may be left to a shared name, since that would reach the copy that was never optimised.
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


class KernelCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, typing_context: Any, target_context: Any, library: Any, *others: Any) -> None:
        super().__init__(typing_context, target_context, _OneFunction(target_context.codegen()), *others)
