"""Named blocks of memory that Python and compiled code share.

Numba checks and unpacks every argument on every call, which for the servo's arrays would cost more than the
solve. A struct crosses as one pointer, and both sides read its fields by name.

A field is a `float`, `int` or `bool`, another struct, or is annotated with its shape: an array, or a list of structs.
A dimension is a number, the name of a size given to the constructor, or a function of those. All starts as zero, but
for a scalar's default and a float after an array's shape. To rebind an array is an error, as is an unknown name.
"""

import ctypes
import math
import operator
from collections.abc import Collection, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple, TypeVar, get_args, get_origin

import numpy as np
from numba import types
from numpy.typing import NDArray

from .arrays import ArrayType
from .compiler import IS_PLAIN
from .pointers import FIELDS, ListType, Place, StructType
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
    kind: Any  # its type, without the shape
    shape: tuple[Any, ...]
    initial: Any


def _aligned(shape: Sequence[int], dtype: Any, values: Any) -> NDArray[Any]:
    """A new array. Quads that straddle cache lines would cost a large solve a tenth of its time."""
    memory = np.empty(math.prod(shape) + WIDTH, dtype)
    array = np.ndarray(shape, dtype, memory, -memory.ctypes.data % (WIDTH * memory.itemsize))
    array[...] = values
    return array


class Struct(ctypes.Structure):
    """Base of every class decorated with `struct`. A copy or a pickle shares no memory with the original."""

    __slots__ = ("_addresses",)
    fields: ClassVar[dict[str, _Field]]

    def __init__(self, **sizes: int) -> None:
        self._addresses: dict[str, Ints] = {}
        for name, (kind, dimensions, initial) in self.fields.items():
            shape = [size(sizes) if callable(size) else sizes.get(size, size) for size in dimensions]
            if kind in _SCALARS:
                setattr(self, name, kind(initial))
            elif kind in (Floats, Ints):
                self.point_at(name, _aligned(shape, np.float64 if kind == Floats else np.int64, initial))
            elif shape:
                self.attach(name, tuple(get_args(kind)[0](**sizes) for _ in range(shape[0])))
            else:
                self.attach(name, kind(**sizes))

    def __reduce__(self) -> tuple[Any, ...]:
        return _blank, (type(self),), {name: getattr(self, name) for name in self.fields}

    def __setstate__(self, values: dict[str, Any]) -> None:  # type: ignore[override]
        self._addresses = {}
        for name, value in values.items():
            if isinstance(value, np.ndarray):
                self.point_at(name, _aligned(value.shape, value.dtype, value))
            elif isinstance(value, Struct | tuple):
                self.attach(name, value)
            else:
                setattr(self, name, value)

    def attach(self, name: str, value: "Struct | tuple[Struct, ...]") -> None:
        """Point a field at another struct, or list of structs, of its type."""
        if isinstance(value, Struct):
            self._bind(name, value, [ctypes.addressof(value)])
        else:
            self._addresses[name] = np.array([len(value), *map(ctypes.addressof, value)], dtype=np.int64)
            self._bind(name, value, [self._addresses[name].ctypes.data])

    def point_at(self, name: str, array: NDArray[Any]) -> None:
        """Point a field at a contiguous array of its type, of any size, without a copy."""
        self._bind(name, array, [array.ctypes.data, *array.shape])

    def copy_from(self, other: "Struct", keep: Collection[str]) -> None:
        """Take on the contents of a struct of the same sizes, but for the fields, at any depth, that are to `keep`."""
        for name in self.fields.keys() - keep:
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

    def _bind(self, name: str, value: Any, words: list[int]) -> None:
        getattr(self, f"_{name}_words")[:] = words
        setattr(self, f"_{name}", value)


def _blank(cls: type[Struct]) -> Struct:
    return cls.__new__(cls)


def _plain_scalar(slot: str, kind: type) -> property:
    """Python's own floats would raise where machine code gives infinity."""
    read = np.float64 if kind is float else kind
    return property(lambda self: read(getattr(self, slot)), lambda self, value: setattr(self, slot, kind(value)))


_S = TypeVar("_S", bound=type[Struct])


def struct(cls: _S) -> _S:
    """Lay out the annotated fields of `cls`, and make it an argument type of compiled functions."""
    if cls.__name__ in FIELDS:
        raise TypeError(f"there are two structs named {cls.__name__}, which compiled code could not tell apart")
    members: dict[str, Any] = {"__module__": cls.__module__, "__doc__": cls.__doc__, "__slots__": []}
    fields, slots, numba_types = {}, [], []
    for name, hint in cls.__annotations__.items():
        kind, *shape = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        initial = shape.pop() if shape and isinstance(shape[-1], float) else vars(cls).get(name, 0)
        fields[name] = _Field(kind, tuple(shape), initial)
        if kind in _SCALARS:
            slots.append((f"_{name}" if IS_PLAIN else name, _SCALARS[kind][0]))
            numba_types.append(_SCALARS[kind][1])
            members |= {name: _plain_scalar(f"_{name}", kind)} if IS_PLAIN else {}
            continue
        if kind in (Floats, Ints):
            numba_types.append(ArrayType(types.float64 if kind == Floats else types.int64, len(shape)))
        else:
            numba_types.append(ListType(get_args(kind)[0].numba_type) if shape else kind.numba_type)
        slots.append((f"_{name}_words", ctypes.c_int64 * (1 + getattr(numba_types[-1], "ndim", 0))))
        members["__slots__"].append(f"_{name}")
        members[name] = property(operator.attrgetter(f"_{name}"))
    members |= {"fields": fields, "_fields_": slots, "numba_type": StructType(cls.__name__)}
    laid_out: Any = type(Struct)(cls.__name__, (Struct,), members)  # type: ignore[misc]
    FIELDS[cls.__name__] = {
        name: Place(getattr(laid_out, slot).offset, numba_type, fields[name].shape)
        for name, (slot, _), numba_type in zip(fields, slots, numba_types, strict=True)
    }
    return laid_out
