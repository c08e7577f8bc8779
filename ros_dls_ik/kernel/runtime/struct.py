"""Named blocks of memory that Python and compiled code share.

Numba checks and unpacks every argument on every call, which for the servo's arrays would cost more than the
solve. A struct crosses as one pointer, and both sides read its fields by name.

A field is a `float`, `int` or `bool`, another struct, or is annotated with its shape: an array, or a list
of structs. A dimension is a number, or the name of a size given to the constructor. Arrays start as zeros
and are written in place, never rebound.
"""

import ctypes
import math
import operator
from collections.abc import Collection
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_origin

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    overload,
    register_model,
    unbox,
)
from numpy.typing import NDArray

from .arrays import ArrayType, make_array
from .quads import WIDTH

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Spatial = Annotated[Floats, 6]
Pose = Annotated[Floats, 4, 4]
PerJoint = Annotated[Floats, "joints"]

_SCALARS = {
    float: (ctypes.c_double, types.float64),
    int: (ctypes.c_int64, types.int64),
    bool: (ctypes.c_bool, types.boolean),
}


class _Field(NamedTuple):
    offset: int
    numba_type: Any
    python_type: Any
    shape: tuple[int | str, ...]


_LAYOUTS: dict[str, dict[str, _Field]] = {}


class _StructType(types.Type):
    """A pointer to a struct. Known by name alone, so that cached code finds it again."""


class _ListType(types.Type):
    """A pointer to the number of some structs, and then their addresses."""

    def __init__(self, item: _StructType) -> None:
        self.item = item
        super().__init__(f"list[{item}]")


def _aligned_zeros(shape: list[int], dtype: str) -> NDArray[Any]:
    """Of eight-byte numbers. Quads that straddle cache lines would cost a large solve a tenth of its time."""
    size = math.prod(shape)
    memory = np.zeros(size + WIDTH, dtype)
    start = -(memory.ctypes.data // 8) % WIDTH
    return memory[start : start + size].reshape(shape)


class Struct(ctypes.Structure):
    """Base of every class decorated with `struct`."""

    def __init__(self, **sizes: int) -> None:
        self.address = ctypes.addressof(self)
        self._kept_alive: dict[str, Any] = {}
        for name, field in _LAYOUTS[type(self).__name__].items():
            shape = [sizes[size] if isinstance(size, str) else size for size in field.shape]
            if isinstance(field.numba_type, _StructType):
                self.attach(name, field.python_type(**sizes))
            elif isinstance(field.numba_type, _ListType):
                self.attach(name, tuple(get_args(field.python_type)[0](**sizes) for _ in range(shape[0])))
            elif shape:
                array = _aligned_zeros(shape, field.numba_type.dtype.name)
                self._bind(name, array, array, [array.ctypes.data, *shape])

    def attach(self, name: str, value: "Struct | tuple[Struct, ...]") -> None:
        """Point a field at another struct, or list of structs, of its type."""
        if isinstance(value, Struct):
            self._bind(name, value, value, [value.address])
        else:
            addresses = np.array([len(value), *(item.address for item in value)], dtype=np.int64)
            self._bind(name, value, (value, addresses), [addresses.ctypes.data])

    def copy_from(self, other: "Struct", keep: Collection[str]) -> None:
        """Take on the contents of a struct of the same sizes, but for the fields, at any depth, that are to `keep`."""
        for name in _LAYOUTS[type(self).__name__]:
            if name in keep:
                continue
            ours, theirs = getattr(self, name), getattr(other, name)
            if isinstance(ours, np.ndarray):
                ours[...] = theirs
            elif isinstance(ours, Struct):
                ours.copy_from(theirs, keep)
            elif isinstance(ours, tuple):
                for item, source in zip(ours, theirs, strict=True):
                    item.copy_from(source, keep)
            else:
                setattr(self, name, theirs)

    def _bind(self, name: str, value: Any, memory: Any, words: list[int]) -> None:
        getattr(self, f"_{name}_words")[:] = words
        self._kept_alive[name] = memory
        setattr(self, name, value)


_S = TypeVar("_S", bound=type[Struct])


def struct(cls: _S) -> _S:
    """Lay out the annotated fields of `cls`, and make it an argument type of compiled functions."""
    slots: list[tuple[str, Any]] = []
    described = []
    for name, hint in cls.__annotations__.items():
        python_type, *shape = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        if python_type in _SCALARS:
            c_type, numba_type = _SCALARS[python_type]
            slots.append((name, c_type))
        else:
            if python_type in (Floats, Ints):
                numba_type = ArrayType(types.float64 if python_type == Floats else types.int64, len(shape))
            elif shape:
                numba_type = _ListType(get_args(python_type)[0]._numba_type_)
            else:
                numba_type = python_type._numba_type_
            words = 1 + getattr(numba_type, "ndim", 0)
            slots.append((f"_{name}_words", ctypes.c_int64 * words))
        described.append((name, numba_type, python_type, tuple(shape)))
    cls._fields_ = slots
    _LAYOUTS[cls.__name__] = {
        name: _Field(getattr(cls, slot).offset, *rest)
        for (slot, _), (name, *rest) in zip(slots, described, strict=True)
    }
    cls._numba_type_ = _StructType(cls.__name__)  # type: ignore[attr-defined]
    return cls


register_model(_StructType)(models.OpaqueModel)
register_model(_ListType)(models.OpaqueModel)


@infer_getattr
class _Attributes(AttributeTemplate):
    key = _StructType

    def generic_resolve(self, owner: _StructType, name: str) -> Any:
        field = _LAYOUTS[owner.name].get(name)
        return field and field.numba_type


def _load_constant(builder: Any, base: Any, offset: Any, llvm_type: Any) -> Any:
    """Load a pointer or a size. These never change, and saying so lets loops keep them in registers."""
    value = builder.load(cgutils.pointer_add(builder, base, offset, llvm_type.as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _scalar_pointer(context: Any, builder: Any, base: Any, field: _Field) -> Any:
    pointer_type = context.get_data_type(field.numba_type).as_pointer()
    return cgutils.pointer_add(builder, base, field.offset, pointer_type)


@lower_getattr_generic(_StructType)
def _get(context: Any, builder: Any, owner: _StructType, base: Any, name: str) -> Any:
    field = _LAYOUTS[owner.name][name]
    if field.python_type in _SCALARS:
        return context.unpack_value(builder, field.numba_type, _scalar_pointer(context, builder, base, field))
    if not isinstance(field.numba_type, ArrayType):
        return _load_constant(builder, base, field.offset, cgutils.voidptr_t)
    word = cgutils.intp_t
    shape = [
        word(size) if isinstance(size, int) else _load_constant(builder, base, field.offset + 8 * (axis + 1), word)
        for axis, size in enumerate(field.shape)
    ]
    data = _load_constant(builder, base, field.offset, context.get_value_type(field.numba_type.dtype).as_pointer())
    return make_array(builder, data, shape)


@lower_setattr_generic(_StructType)
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    field = _LAYOUTS[signature.args[0].name][name]
    if field.python_type not in _SCALARS:
        raise TypeError(f"{name} cannot be rebound: write into it")
    value = context.cast(builder, arguments[1], signature.args[1], field.numba_type)
    context.pack_value(builder, field.numba_type, value, _scalar_pointer(context, builder, arguments[0], field))


@intrinsic
def _item(typing_context: Any, items: _ListType, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = cgutils.intp_t
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, arguments[1], _load_constant(builder, arguments[0], 0, word))
        offset = builder.mul(builder.add(arguments[1], word(1)), word(8))
        return _load_constant(builder, arguments[0], offset, cgutils.voidptr_t)

    return items.item(items, types.intp), generate


@overload(operator.getitem, jit_options={"_nrt": False})
def _getitem(items: Any, index: Any) -> Any:
    def implementation(items: Any, index: Any) -> Any:
        return _item(items, index)

    return implementation if isinstance(items, _ListType) else None


@unbox(_StructType)
def _unbox(owner: _StructType, instance: Any, call: Any) -> NativeValue:
    buffer = call.pyapi.alloca_buffer()
    failed = cgutils.is_not_null(call.builder, call.pyapi.get_buffer(instance, buffer))
    pointer = call.builder.load(call.builder.bitcast(buffer, cgutils.voidptr_t.as_pointer()))
    call.pyapi.release_buffer(buffer)
    return NativeValue(pointer, is_error=failed)
