"""Structs and lists of them as compiled code sees them: one pointer."""

import operator
from typing import Any, NamedTuple

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)

from .arrays import ArrayType, make_array, tag

_SCALARS = (types.float64, types.int64, types.boolean)


class Place(NamedTuple):
    offset: int
    numba_type: Any
    shape: tuple[Any, ...]


FIELDS: dict[str, dict[str, Place]] = {}  # by the struct's name and the field's


class StructType(types.Type):
    """A pointer to a struct. Known by name alone, so that cached code finds it again."""


class ListType(types.Type):
    """A pointer to the number of some structs, and then their addresses."""

    def __init__(self, item: StructType) -> None:
        self.item = item
        super().__init__(f"list[{item}]")


register_model(StructType)(models.OpaqueModel)
register_model(ListType)(models.OpaqueModel)


@infer_getattr
class _Attributes(AttributeTemplate):
    key = StructType

    def generic_resolve(self, owner: StructType, name: str) -> Any:
        field = FIELDS[owner.name].get(name)
        return field and field.numba_type


def _load_constant(builder: Any, base: Any, offset: Any, llvm_type: Any) -> Any:
    """Load a pointer or a size. These never change, and saying so lets loops keep them in registers."""
    value = builder.load(cgutils.pointer_add(builder, base, offset, llvm_type.as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _scalar_pointer(context: Any, builder: Any, base: Any, field: Place) -> Any:
    pointer_type = context.get_data_type(field.numba_type).as_pointer()
    return cgutils.pointer_add(builder, base, field.offset, pointer_type)


@lower_getattr_generic(StructType)
def _get(context: Any, builder: Any, owner: StructType, base: Any, name: str) -> Any:
    field = FIELDS[owner.name][name]
    if field.numba_type in _SCALARS:
        data = tag(builder.load(_scalar_pointer(context, builder, base, field)), f"{owner}.{name}")
        return context.data_model_manager[field.numba_type].from_data(builder, data)
    if not isinstance(field.numba_type, ArrayType):
        return _load_constant(builder, base, field.offset, cgutils.voidptr_t)
    word = cgutils.intp_t
    shape = [
        word(size) if isinstance(size, int) else _load_constant(builder, base, field.offset + 8 * (axis + 1), word)
        for axis, size in enumerate(field.shape)
    ]
    data = _load_constant(builder, base, field.offset, context.get_value_type(field.numba_type.dtype).as_pointer())
    return make_array(builder, data, shape)


@lower_setattr_generic(StructType)
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    field = FIELDS[signature.args[0].name][name]
    if field.numba_type not in _SCALARS:
        raise TypeError(f"{name} cannot be rebound: write into it")
    value = context.cast(builder, arguments[1], signature.args[1], field.numba_type)
    data = context.get_value_as_data(builder, field.numba_type, value)
    tag(builder.store(data, _scalar_pointer(context, builder, arguments[0], field)), f"{signature.args[0]}.{name}")


@infer_global(operator.getitem)
class _Item(AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        items = arguments[0]
        return items.item(items, types.intp) if isinstance(items, ListType) else None


@lower_builtin(operator.getitem, ListType, types.intp)
def _item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (items, index), word = arguments, cgutils.intp_t
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, index, _load_constant(builder, items, 0, word))
    return _load_constant(builder, items, builder.mul(builder.add(index, word(1)), word(8)), cgutils.voidptr_t)


@unbox(StructType)
def _unbox(owner: StructType, instance: Any, call: Any) -> NativeValue:
    buffer = call.pyapi.alloca_buffer()
    failed = cgutils.is_not_null(call.builder, call.pyapi.get_buffer(instance, buffer))
    pointer = call.builder.load(call.builder.bitcast(buffer, cgutils.voidptr_t.as_pointer()))
    call.pyapi.release_buffer(buffer)
    return NativeValue(pointer, is_error=failed)
