"""Four doubles in one register, for the few loops that run along all the joints.

LLVM's own vectoriser is off (see `compiler.py`), so those loops say so themselves. These work on any processor.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from .arrays import ArrayType, locate, tag
from .compiler import IS_PLAIN

WIDTH = 4
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_LANES = [ir.IntType(32)(lane) for lane in range(WIDTH)]


class _QuadType(types.Type):
    pass


@register_model(_QuadType)
class _QuadModel(models.PrimitiveModel):
    def __init__(self, manager: Any, quad: _QuadType) -> None:
        super().__init__(manager, quad, _VECTOR)


_QUAD = _QuadType("quad")


def _operation(plain: Callable[..., Any]) -> Callable[[Any], Any]:
    """`plain` stands in for it where nothing is compiled."""
    return (lambda _: plain) if IS_PLAIN else intrinsic


def _address(context: Any, builder: Any, row_type: Any, row: Any, start: Any) -> Any:
    if row_type != ArrayType(types.float64, 1):
        raise TypeError(f"quads need a row of doubles, not {row_type}")
    if context.enable_boundscheck:
        locate(context, builder, row, [builder.add(start, start.type(WIDTH - 1))])
    return builder.bitcast(locate(context, builder, row, [start])[0], _VECTOR.as_pointer())


@_operation(lambda row, start: row[start : start + WIDTH].copy())
def read(typing_context: Any, row: Any, start: Any) -> Any:
    """row[start : start + 4]"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return tag(builder.load(_address(context, builder, row, *arguments), align=8), "float64")

    return _QUAD(row, types.intp), generate


@_operation(lambda row, start, quad: np.copyto(row[start : start + WIDTH], quad))
def write(typing_context: Any, row: Any, start: Any, quad: Any) -> Any:
    """row[start : start + 4] = quad"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        tag(builder.store(arguments[2], _address(context, builder, row, *arguments[:2]), align=8), "float64")

    return types.none(row, types.intp, _QUAD), generate


@_operation(lambda value: np.full(WIDTH, value))
def spread(typing_context: Any, value: Any) -> Any:
    """The value, four times."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        quad = _VECTOR(None)
        for lane in _LANES:
            quad = builder.insert_element(quad, arguments[0], lane)
        return quad

    return _QUAD(types.float64), generate


@_operation(np.add)
def plus(typing_context: Any, a: Any, b: Any) -> Any:
    """a + b"""
    return _QUAD(_QUAD, _QUAD), lambda context, builder, signature, arguments: builder.fadd(*arguments)


@_operation(np.multiply)
def times(typing_context: Any, a: Any, b: Any) -> Any:
    """a * b"""
    return _QUAD(_QUAD, _QUAD), lambda context, builder, signature, arguments: builder.fmul(*arguments)


@_operation(lambda a, b, c: a * b + c)
def times_plus(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.fmuladd.v4f64"), arguments)

    return _QUAD(_QUAD, _QUAD, _QUAD), generate


@_operation(np.sum)
def total(typing_context: Any, quad: Any) -> Any:
    """The sum of the four."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b, c, d = (builder.extract_element(arguments[0], lane) for lane in _LANES)
        return builder.fadd(builder.fadd(a, c), builder.fadd(b, d))

    return types.float64(_QUAD), generate
