"""Lets an entry point read the caller's own array. To check and copy it in Python takes twenty times as long."""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from .arrays import locate, tag
from .compiler import IS_PLAIN

_DOUBLE = np.dtype(np.float64)
_WORD = cgutils.intp_t
# In words after Python's own header, as NumPy's binary interface fixes them: `PyArrayObject_fields`.
_TYPE, _DATA, _DIMENSIONS, _SHAPE, _STRIDES, _DTYPE = -1, 0, 1, 2, 3, 5
# Machine code is kept on disk, so it finds these by name.
_KNOWN = {"ros_dls_ik_ndarray": np.ndarray, "ros_dls_ik_double": _DOUBLE}
for _name, _object in _KNOWN.items():
    binding.add_symbol(_name, id(_object))


class _GivenType(types.Type):
    pass


register_model(_GivenType)(models.OpaqueModel)
unbox(_GivenType)(lambda kind, instance, call: NativeValue(instance))


class Given:
    """The annotation of an argument that may be any Python object."""

    numba_type = _GivenType("given")


def _take_plain(out: Any, given: Any) -> bool:
    if is_alike := type(given) is np.ndarray and given.dtype is _DOUBLE and given.shape == out.shape:
        out[...] = given
    return is_alike


def _lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    def field(index: int, kind: Any) -> Any:
        offset = object.__basicsize__ + 8 * index
        return builder.load(cgutils.pointer_add(builder, arguments[1], offset, kind.as_pointer()))

    def along(index: int, axis: int) -> Any:
        return builder.load(builder.gep(field(index, _WORD.as_pointer()), [_WORD(axis)]))

    def require(value: Any, wanted: Any) -> None:
        passed = builder.append_basic_block()
        builder.cbranch(builder.icmp_unsigned("==", value, wanted), passed, end)
        builder.position_at_end(passed)

    end, is_taken = builder.append_basic_block(), cgutils.alloca_once(builder, cgutils.bool_t)
    builder.store(cgutils.false_bit, is_taken)
    shape = cgutils.unpack_tuple(builder, builder.extract_value(arguments[0], 1))
    for index, name in zip((_TYPE, _DTYPE), _KNOWN, strict=True):
        known = builder.module.globals.get(name) or ir.GlobalVariable(builder.module, cgutils.int8_t, name)
        require(field(index, cgutils.voidptr_t), known)
    require(field(_DIMENSIONS, cgutils.int32_t), cgutils.int32_t(len(shape)))
    for axis, size in enumerate(shape):
        require(along(_SHAPE, axis), size)
    data, strides = field(_DATA, cgutils.voidptr_t), [along(_STRIDES, axis) for axis in range(len(shape))]
    with cgutils.loop_nest(builder, shape, _WORD) as indices:
        for index, stride in zip(indices, strides, strict=True):
            data = builder.gep(data, [builder.mul(index, stride)])
        value = builder.load(builder.bitcast(data, ir.DoubleType().as_pointer()), align=1)
        tag(builder.store(value, locate(context, builder, arguments[0], indices)[0]), "float64")
    builder.store(cgutils.true_bit, is_taken)
    builder.branch(end)
    builder.position_at_end(end)
    return builder.load(is_taken)


def _typed(typing_context: Any, out: Any, given: Any) -> Any:
    return types.boolean(out, Given.numba_type), _lower


# take(out, given) copies a plain NumPy array of doubles with the same shape. For anything else it returns False.
take = _take_plain if IS_PLAIN else intrinsic(_typed)
