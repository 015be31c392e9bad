"""Teaches numba to pass a named tuple of arrays as one pointer.

By value, such a tuple is up to a hundred machine words, copied at every call. That would be most of the
kernel's running time and compile time.
"""

from typing import Any

from numba.core import cgutils, types
from numba.core.imputils import impl_ret_borrowed
from numba.core.types.containers import BaseNamedTuple
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model


class Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Reference({target})")

    def member(self, name: str) -> tuple[int, Any]:
        place = self.target.fields.index(name)
        kind = self.target.types[place]
        return place, Reference(kind) if isinstance(kind, BaseNamedTuple) else kind


class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())


class _Members(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:
        return kind.member(name)[1] if name in kind.target.fields else None


def _load_member(context: Any, builder: Any, kind: Reference, pointer: Any, name: str) -> Any:
    place, member = kind.member(name)
    address = cgutils.gep_inbounds(builder, pointer, 0, place)
    return (
        address if isinstance(member, Reference) else impl_ret_borrowed(context, builder, member, builder.load(address))
    )


def _on_stack(typing: Any, target: Any) -> Any:
    return Reference(target)(target), lambda context, builder, signature, values: cgutils.alloca_once_value(
        builder, *values
    )


register_model(Reference)(_Model)
infer_getattr(_Members)
lower_getattr_generic(Reference)(_load_member)
_address = intrinsic(_on_stack)


def address_of(tables):  # type: ignore[no-untyped-def]  # numba wants the lambda's signature
    """The compiled form of `jit.by_reference`."""
    return lambda tables: _address(tables)
