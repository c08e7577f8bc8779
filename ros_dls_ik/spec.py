"""Declare a setting once, with its default, unit, range and text; checks, ROS parameters and docs follow."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .errors import SettingError, brief, real_array, unknown


class Spec(NamedTuple):
    """What a setting means, and the values that it takes. `kind` is a type, or a list of one."""

    kind: Any
    text: str
    unit: str = ""
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[str, ...] = ()

    def check(self, name: str, value: Any) -> Any:
        """The value in its plain type. Lists become tuples."""
        if isinstance(self.kind, list):
            if isinstance(value, str) and self.kind == [str]:
                value = [value] if value else []
            if isinstance(value, str) or not isinstance(value, Sequence | np.ndarray) or np.isscalar(value):
                raise SettingError(f"{name} must be a list, got {brief(value)}")
            return tuple(self._replace(kind=self.kind[0]).check(name, item) for item in value)
        if self.kind is bool:
            if not isinstance(value, bool | np.bool_):
                raise SettingError(f"{name} must be true or false, got {brief(value)}")
            return bool(value)
        if self.kind is str:
            if not isinstance(value, str) or (self.choices and value not in self.choices):
                raise SettingError(
                    unknown(name, value, self.choices) if self.choices else f"{name} must be text, got {brief(value)}"
                )
            return value
        if isinstance(value, bool) or not isinstance(value, Real):
            raise SettingError(f"{name} must be a number, got {brief(value)}")
        if not self.low <= value <= self.high:  # type: ignore[operator]
            raise SettingError(f"{name} must be from {self.low:g} to {self.high:g}, got {brief(value)}")
        if self.kind is int and float(real_array(value, name, SettingError)) % 1:
            raise SettingError(f"{name} must be a whole number, got {brief(value)}")
        return self.kind(value)


def setting(default: Any, *spec: Any, **named: Any) -> Any:
    return dataclasses.field(default=default, metadata={"spec": Spec(*spec, **named)})


def specs(cls: Any) -> dict[str, Spec]:
    return {field.name: field.metadata["spec"] for field in dataclasses.fields(cls)}


def like(cls: Any, name: str) -> Any:
    """The same setting as another class has."""
    return setting(getattr(cls, name), *specs(cls)[name])


class _Named:
    __slots__ = ("__dict__", "_named")  # a slot stays out of `vars`
    _named: frozenset[str]


@dataclass(frozen=True, kw_only=True)
class Checked(_Named):
    """A dataclass of `setting` fields that checks itself, and knows which of them it was given."""

    def __new__(cls, **values: Any) -> Any:
        known = specs(cls)
        for name in values:
            if name not in known:
                raise SettingError(unknown("setting", name, known))
        self = super().__new__(cls)
        # `dataclasses.replace` names every field, and passes the very objects that the untouched ones hold.
        untouched = {name for name in values if values[name] is getattr(cls, name)} if len(values) == len(known) else ()
        object.__setattr__(self, "_named", frozenset(values).difference(untouched))
        return self

    def __post_init__(self) -> None:
        for name, spec in specs(self).items():
            if name in self._named:
                object.__setattr__(self, name, spec.check(name, getattr(self, name)))

    def __reduce__(self) -> tuple[Any, tuple]:
        return functools.partial(type(self), **self.given()), ()

    def given(self) -> dict[str, Any]:
        """The fields that were given, whether or not they equal their defaults."""
        return {name: getattr(self, name) for name in specs(self) if name in self._named}


def describe_values(spec: Spec) -> str:
    """The values that a setting takes, in words."""
    if isinstance(spec.kind, list):
        return f"list: {describe_values(spec._replace(kind=spec.kind[0]))}"
    if spec.kind in (str, bool):
        return ", ".join(filter(None, spec.choices)) or ("text" if spec.kind is str else "true, false")
    bounded = math.isfinite(spec.low) or math.isfinite(spec.high)
    return f"{f'{spec.low:g} to {spec.high:g}' if bounded else 'numbers'} {spec.unit}".strip()
