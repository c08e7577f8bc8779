"""Lets one entry point call another's machine code, which is then neither compiled twice nor rounded differently."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .compiler import IS_PLAIN


def by_address(function: Callable[..., Any]) -> Callable[[int, tuple[Any, ...]], Any]:
    """A kernel of this entry point's `address_of` and a tuple of its arguments. It returns an int or nothing."""
    if IS_PLAIN:
        return lambda address, arguments: function(*arguments)
    result = types.int64 if function.__annotations__["return"] is int else types.none

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention, kinds = context.call_conv, signature.args[1].types
        callee = builder.inttoptr(values[0], convention.get_function_type(result, kinds).as_pointer())
        status, value = convention.call_function(
            builder, callee, result, kinds, cgutils.unpack_tuple(builder, values[1])
        )
        with cgutils.if_unlikely(builder, status.is_error):  # an index out of bounds, where those are checked
            convention.return_status_propagate(builder, status)
        return value

    return intrinsic(lambda typing_context, address, arguments: (result(types.int64, arguments), lower))
