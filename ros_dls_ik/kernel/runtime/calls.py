"""Lets one entry point call another's machine code, which is then neither compiled twice nor rounded differently."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .compiler import IS_PLAIN, symbol_of


def calling(function: Callable[..., Any]) -> Callable[[tuple[Any, ...]], Any]:
    """A kernel of a tuple of arguments, for an entry point that is compiled earlier and returns an int or nothing."""
    if IS_PLAIN:
        return lambda arguments: function(*arguments)
    result = types.int64 if function.__annotations__["return"] is int else types.none

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention, kinds = context.call_conv, signature.args[0].types
        callee = cgutils.get_or_insert_function(
            builder.module, convention.get_function_type(result, kinds), symbol_of(function)
        )
        status, value = convention.call_function(
            builder, callee, result, kinds, cgutils.unpack_tuple(builder, values[0])
        )
        with cgutils.if_unlikely(builder, status.is_error):  # an index out of bounds, where those are checked
            convention.return_status_propagate(builder, status)
        return value

    return intrinsic(lambda typing_context, arguments: (result(arguments), lower))
