"""The package's errors, and the checks of users' numbers and names that raise them."""

import difflib
import reprlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LISTED = 40


class DlsError(ValueError):
    """Base of every error that this package raises for bad input."""


class DescriptionError(DlsError):
    """A robot description, or a file that goes with it, cannot be used."""


class SettingError(DlsError):
    """A setting is unknown or out of range."""


class CommandError(DlsError):
    """A command, target or obstacle was refused. Nothing has changed."""


def brief(value: Any) -> str:
    """A user's value, quoted on one short line."""
    if isinstance(value, str):
        return repr(value if len(value) <= 200 else value[:200] + "...")
    return reprlib.repr(value.tolist() if isinstance(value, np.ndarray) else value)


def unknown(what: str, name: Any, choices: Iterable[str]) -> str:
    """The message for a name that is not among `choices`."""
    valid = list(choices)
    close = difflib.get_close_matches(name[:200], valid, n=1) if isinstance(name, str) else []
    guess = f"; did you mean {close[0]!r}?" if close else "."
    listed = ", ".join(choice if choice.isprintable() else repr(choice) for choice in valid[:_LISTED])
    more = f" and {len(valid) - _LISTED} more" if len(valid) > _LISTED else ""
    return f"unknown {what} {brief(name)}{guess} Valid: {listed or 'none'}{more}"


def array_or_none(value: Any) -> NDArray[Any]:
    """`value` without a copy or a check, for a caller that judges its `dtype`. A ragged one gives an array of None."""
    try:
        return np.asarray(value)
    except ValueError:
        return np.array(None)


def real_array(value: Any, what: str, error: type[DlsError] = CommandError) -> NDArray[np.float64]:
    """`value` as finite doubles, of any shape."""
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "fiuO":
            raise TypeError
        array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        raise error(f"{what} must be real numbers, got {brief(value)}") from None
    if not np.isfinite(array).all():
        raise error(f"{what} must be finite, got {brief(value)}")
    return array


def real_vector(value: Any, size: int, what: str, error: type[DlsError] = CommandError) -> NDArray[np.float64]:
    array = real_array(value, what, error)
    if array.shape != (size,):
        raise error(f"{what} must be {size} numbers, got shape {array.shape}")
    return array
