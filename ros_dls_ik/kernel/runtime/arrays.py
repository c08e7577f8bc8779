"""A struct's arrays as compiled code sees them: a pointer and a shape.

Numba's own arrays take seven words or more to pass, and test every index for being negative. These have `len`, `shape`
and integer indices from 0, where fewer indices than dimensions give a row. There are no slices and no iteration.
"""

import operator
from collections.abc import Sequence
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, make_attribute_wrapper, models, register_model


class ArrayType(types.Type):
    """Contiguous, with the last index running fastest."""

    def __init__(self, dtype: Any, ndim: int) -> None:
        self.dtype, self.ndim = dtype, ndim
        super().__init__(f"{dtype}{ndim}d")


@register_model(ArrayType)
class _ArrayModel(models.StructModel):
    def __init__(self, manager: Any, array: ArrayType) -> None:
        members = [("data", types.CPointer(array.dtype)), ("shape", types.UniTuple(types.intp, array.ndim))]
        super().__init__(manager, array, members)


make_attribute_wrapper(ArrayType, "shape", "shape")


def tag(access: Any, kind: str) -> Any:
    """Tell LLVM that a load or store shares no memory with one of another kind, so that values stay in registers."""
    node, start = access.module.add_metadata, cgutils.intp_t(0)
    kind_node = node([kind, node(["kernel"]), start])
    access.set_metadata("tbaa", node([kind_node, kind_node, start]))
    return access


def make_array(builder: Any, data: Any, shape: Sequence[Any]) -> Any:
    """The value of an array with this pointer and these sizes."""
    return cgutils.pack_struct(builder, [data, cgutils.pack_array(builder, shape)])


def locate(context: Any, builder: Any, array: Any, indices: Sequence[Any]) -> tuple[Any, list[Any]]:
    """The address of an entry or a row, and the shape that is left."""
    shape, offset = cgutils.unpack_tuple(builder, builder.extract_value(array, 1)), cgutils.intp_t(0)
    for axis, size in enumerate(shape):
        offset = builder.mul(offset, size, flags=["nsw"])
        if axis < len(indices):
            if context.enable_boundscheck:
                cgutils.do_boundscheck(context, builder, indices[axis], size)
            offset = builder.add(offset, indices[axis], flags=["nsw"])
    return builder.gep(builder.extract_value(array, 0), [offset], inbounds=True), shape[len(indices) :]


def _index_type(array: Any, index: Any) -> Any:
    """What the index is converted to, or None if it does not fit the array."""
    parts = index.types if isinstance(index, types.BaseTuple) else [index]
    if isinstance(array, ArrayType) and len(parts) <= array.ndim and all(isinstance(p, types.Integer) for p in parts):
        return types.UniTuple(types.intp, len(parts)) if isinstance(index, types.BaseTuple) else types.intp
    return None


@infer_global(len)
class _Length(AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        return signature(types.intp, *arguments) if isinstance(arguments[0], ArrayType) else None


@infer_global(operator.getitem)
class _Read(AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        array, index = arguments[0], _index_type(*arguments)
        if index is None:
            return None
        left = array.ndim - getattr(index, "count", 1)
        return signature(ArrayType(array.dtype, left) if left else array.dtype, array, index)


@infer_global(operator.setitem)
class _Write(AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        array, index = arguments[0], _index_type(*arguments[:2])
        if index is None or getattr(index, "count", 1) < array.ndim:
            return None
        return signature(types.none, array, index, array.dtype)


def _indices(builder: Any, index_type: Any, index: Any) -> list[Any]:
    return cgutils.unpack_tuple(builder, index) if isinstance(index_type, types.BaseTuple) else [index]


@lower_builtin(len, ArrayType)
def _length(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    return builder.extract_value(arguments[0], [1, 0])


@lower_builtin(operator.getitem, ArrayType, types.Any)
def _read(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    address, shape = locate(context, builder, arguments[0], _indices(builder, call.args[1], arguments[1]))
    return make_array(builder, address, shape) if shape else tag(builder.load(address), str(call.return_type))


@lower_builtin(operator.setitem, ArrayType, types.Any, types.Any)
def _write(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    address, _ = locate(context, builder, arguments[0], _indices(builder, call.args[1], arguments[1]))
    tag(builder.store(arguments[2], address), str(call.args[2]))
    return context.get_dummy_value()
