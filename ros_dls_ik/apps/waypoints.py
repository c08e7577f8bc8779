"""Reading a waypoint file. `docs/planner.md` describes it."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..errors import SettingError, brief, unknown
from ..model.poses import Matrix, pose_from_rpy, rigid
from ..spec import Spec
from .entries import document, entry, inside

_SPEEDS = {
    "speed": Spec(float, "Along the path.", "m/s", 1e-3, 10.0),
    "turn_speed": Spec(float, "Of the orientation.", "rad/s", 1e-3, 30.0),
}
_KEYS = ("name", "position", "offset", "orientation", "rpy", "tip", *_SPEEDS)
_FURTHEST = 50.0  # m; the servo refuses what lies much further
_TURN = 6.3  # rad


class Waypoint(NamedTuple):
    name: str
    position: Matrix
    rotation: Matrix | None = None  # None: keep the tip's if possible
    is_offset: bool = False  # from where the tip started
    tip: str | None = None  # None: the first
    speed: float = 0.2
    turn_speed: float = 0.8


def _numbers(fields: dict[str, Any], key: str, meaning: str) -> tuple[float, ...]:
    values = Spec([float], meaning, "", -1e9, 1e9).check(key, fields[key])
    if len(values) != len(meaning.split()):
        raise SettingError(f"{key} must be {len(meaning.split())} numbers ({meaning}), got {brief(fields[key])}")
    return values


def _rotation(fields: dict[str, Any]) -> Matrix | None:
    if "orientation" in fields and "rpy" in fields:
        raise SettingError("give `orientation` or `rpy`, not both")
    if "orientation" in fields:
        return rigid((0, 0, 0), _numbers(fields, "orientation", "x y z w"))[:3, :3]
    if "rpy" in fields:
        angles = _numbers(fields, "rpy", "roll pitch yaw")
        if max(map(abs, angles)) > _TURN:
            raise SettingError(f"rpy is in rad, got {brief(fields['rpy'])}; write degrees as `!degrees 90`")
        return pose_from_rpy((0, 0, 0), angles)[:3, :3]
    return None


def _speeds(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: spec.check(key, fields[key]) for key, spec in _SPEEDS.items() if key in fields}


def _waypoint(value: Any, name: str, speeds: dict[str, Any], tips: Sequence[str] | None) -> Waypoint:
    fields = entry(value, _KEYS)
    if not isinstance(fields.get("name", ""), str | int) or isinstance(fields.get("name"), bool):
        raise SettingError(f"name must be text, got {brief(fields['name'])}; put it in quotes")
    if ("position" in fields) == ("offset" in fields):
        raise SettingError("give either `position` or `offset`")
    key = "offset" if "offset" in fields else "position"
    position = np.array(_numbers(fields, key, "x y z"))
    if np.abs(position).max() > _FURTHEST:
        raise SettingError(f"{key} is in m, from {-_FURTHEST:g} to {_FURTHEST:g}; got {brief(fields[key])}")
    tip = Spec(str, "").check("tip", fields["tip"]) if "tip" in fields else None
    if tip is not None and tips is not None and tip not in tips:
        raise SettingError(unknown("tip", tip, tips))
    return Waypoint(name, position, _rotation(fields), key == "offset", tip, **speeds | _speeds(fields))


def read_waypoints(path: str | os.PathLike[str], tips: Sequence[str] | None = None) -> list[Waypoint]:
    """With `tips`, a waypoint for any other link is refused."""
    with document(path, ("waypoints", *_SPEEDS)) as content:
        entries, speeds, waypoints = content.get("waypoints"), _speeds(content), []
        if not isinstance(entries, list) or not entries:
            raise SettingError(f"`waypoints` must be a list of at least one entry, got {brief(entries)}")
        for number, value in enumerate(entries, 1):
            given = value.get("name") if isinstance(value, dict) else None
            name = f"waypoint {number}" + ("" if given in (None, "") else f" ({brief(given)})")
            with inside(name):
                waypoints.append(_waypoint(value, name, speeds, tips))
        return waypoints
