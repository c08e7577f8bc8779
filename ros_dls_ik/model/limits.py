"""Joint limits, from the URDF and MoveIt's `joint_limits.yaml`, with cautious defaults for the rest."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import DescriptionError, brief, unknown
from .description import Description, Joint
from .yaml_files import read_yaml

# Turning and sliding joints, in SI units.
_DEFAULTS = {"velocity": (1.0, 0.1), "acceleration": (5.0, 1.0)}
_RATES = ("velocity", "acceleration", "jerk")
_KEYS = (
    *(f"has_{kind}_limits" for kind in ("position", *_RATES, "deceleration", "effort", "soft")),
    *(f"max_{kind}" for kind in ("position", *_RATES, "deceleration", "effort")),
    *("min_position", "min_velocity", "min_acceleration", "min_jerk", "angle_wraparound"),
    *("k_position", "k_velocity", "soft_lower_limit", "soft_upper_limit"),
    *("deceleration_limit", "velocity_offset"),
)
# What a robot enforces on top of its plain limits, and how the stricter of two values is chosen.
_ENFORCED = {"soft_lower_limit": max, "soft_upper_limit": min, "deceleration_limit": min, "velocity_offset": max}

LimitsSource = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Limits:
    """Read-only arrays in the order of `robot.joint_names`; infinity means no limit."""

    lower: NDArray[np.float64]
    upper: NDArray[np.float64]
    velocity: NDArray[np.float64]
    acceleration: NDArray[np.float64]
    jerk: NDArray[np.float64]

    def __post_init__(self) -> None:
        for values in vars(self).values():
            values.flags.writeable = False

    def __reduce__(self) -> tuple[type, tuple]:
        return Limits, tuple(vars(self).values())


class Taper(NamedTuple):
    """Speed limits that fall toward the position limits: sqrt(2 * deceleration * distance) - offset."""

    deceleration: NDArray[np.float64]  # rad/s^2; infinite for a joint without
    offset: NDArray[np.float64]  # rad/s


def _is_moveit_entry(entry: Any) -> bool:
    """Misspelt keys count too, so that they get an error of their own."""
    return isinstance(entry, Mapping) and (
        not entry or any(key in _KEYS or str(key).startswith(("has_", "max_", "min_")) for key in entry)
    )


def _joint_table(source: LimitsSource) -> Mapping[str, Any]:
    """The entries under `joint_limits`, which a ROS parameter file nests a few keys deep."""
    is_file = isinstance(source, str | os.PathLike)
    content = table = read_yaml(source) if isinstance(source, str | os.PathLike) else source
    for _ in range(5):
        if not isinstance(table, Mapping):
            break
        if "joint_limits" in table:
            content = table["joint_limits"]
            break
        inner = [value for value in table.values() if isinstance(value, Mapping)]
        table = inner[0] if len(inner) == 1 else None
    if not isinstance(content, Mapping) or not content:
        raise DescriptionError(f"limits must hold 'joint_limits:' with an entry for each joint, got {brief(content)}")
    if not any(map(_is_moveit_entry, content.values())):
        raise DescriptionError(
            f"{brief(str(source)) if is_file else 'limits'} is not in MoveIt's format; it may be a maker's own. "
            "Use the joint_limits.yaml of the robot's MoveIt configuration instead, or write "
            "`joint_limits: {JOINT: {max_velocity: ..., max_acceleration: ...}}`"
        )
    return content


def _read_entry(name: str, entry: Any) -> dict[str, float]:
    owner = f"limits of joint {brief(name)}"
    if not isinstance(entry, Mapping):
        raise DescriptionError(f"{owner} must be a mapping, got {brief(entry)}")
    for key in entry:
        if key not in _KEYS:
            raise DescriptionError(f"{owner}: {unknown('key', key, _KEYS)}")
    wanted = [("lower", "min_position", "position"), ("upper", "max_position", "position")]
    wanted += [(kind, f"max_{kind}", kind) for kind in (*_RATES, "deceleration")]
    wanted += [(key, key, "soft" if key.startswith("soft") else key) for key in _ENFORCED]
    found = {}
    for limit, key, kind in wanted:
        switch, value = entry.get(f"has_{kind}_limits"), entry.get(key)
        if not isinstance(switch, bool | None):
            raise DescriptionError(f"{owner}: has_{kind}_limits must be true or false, got {brief(switch)}")
        if switch is False or (key not in entry and (switch is None or kind in ("position", "soft"))):
            continue
        if isinstance(value, bool) or not isinstance(value, Real) or not (abs(value) == math.inf or abs(value) < 1e30):  # type: ignore[operator]
            raise DescriptionError(f"{owner}: {key} must be a number, got {brief(value)}")
        if kind in _RATES and value < 0:
            raise DescriptionError(f"{owner}: {key} must be positive, got {value}")
        if value != 0 or kind in ("position", "soft"):  # MoveIt's set-up assistant writes 0 for "not known"
            found[limit] = float(value)
    if "deceleration" in found:
        found["acceleration"] = min(abs(found.pop("deceleration")), found.get("acceleration", math.inf))
    return found


def _position_range(joint: Joint, given: Mapping[str, float]) -> tuple[float, float]:
    if joint.type != "continuous" and not given.keys() - _ENFORCED.keys():
        raise DescriptionError(f"joint {brief(joint.name)} is {joint.type} but has no <limit>")
    unset = math.inf if joint.type == "continuous" else 0.0
    lower, upper = given.get("lower", -unset), given.get("upper", unset)
    if lower > upper or lower == math.inf or upper == -math.inf:
        raise DescriptionError(f"joint {brief(joint.name)} has its lower limit {lower} above its upper {upper}")
    return lower + 0.0, upper


def _override(limits: dict[str, float], entry: Mapping[str, float]) -> None:
    for key, value in entry.items():
        limits[key] = _ENFORCED[key](value, limits.get(key, value)) if key in _ENFORCED else value


def _narrow_to_soft_limits(limits: dict[str, float]) -> bool:
    """False if they leave no range, as the zeros of a template do."""
    lower, upper = limits.get("lower", -math.inf), limits.get("upper", math.inf)
    low, high = max(lower, limits.get("soft_lower_limit", lower)), min(upper, limits.get("soft_upper_limit", upper))
    if low < high and (low, high) != (lower, upper):
        limits.update(lower=low, upper=high)
    return low < high or lower == upper


def _taper(rows: Mapping[str, Mapping[str, float]]) -> Taper:
    values = [(row.get("deceleration_limit", math.inf), row.get("velocity_offset", 0.0)) for row in rows.values()]
    for (name, row), (deceleration, offset) in zip(rows.items(), values, strict=True):
        span = row["upper"] - row["lower"]
        if not (deceleration > 0.0 and 0.0 <= offset < 1e9) or (offset and offset**2 >= deceleration * span):
            raise DescriptionError(
                f"joint {brief(name)} could not move with deceleration_limit {deceleration:g} "
                f"and velocity_offset {offset:g}"
            )
    return Taper(*np.array(values).T)


def _narrow_by_follower(limits: dict[str, float], follower: Mapping[str, float], gear: float, offset: float) -> None:
    """Keep a mimic joint's limits too, unless they contradict its leader's, as sloppy ones often do."""
    if "lower" in follower and "upper" in follower:
        low, high = sorted((follower[end] - offset) / gear for end in ("lower", "upper"))
        if max(low, limits["lower"]) < min(high, limits["upper"]):
            limits.update(lower=max(low, limits["lower"]), upper=min(high, limits["upper"]))
    for kind in _RATES:
        if follower.get(kind, 0.0) > 0.0:
            limits[kind] = min(limits[kind], follower[kind] / abs(gear))


def read_limits(
    description: Description, names: Sequence[str], on_chain: Sequence[Joint], sources: Sequence[LimitsSource]
) -> tuple[Limits, Taper, list[str]]:
    """The limits of the named joints, later sources overriding earlier ones, and any doubts about them."""
    doubts = []
    given = {name: dict(description.joints[name].limits) for name in description.couplings}
    for name, limits in given.items():
        if description.joints[name].type == "continuous":
            given[name] = {kind: value for kind, value in limits.items() if kind in _RATES}
    for source in sources:
        table = _joint_table(source)
        strangers = [name for name in table if name not in description.joints]
        if len(strangers) == len(table):
            raise DescriptionError(f"limits: {unknown('joint', strangers[0], names)}")
        if strangers:
            doubts.append(f"limits name joints that the robot lacks: {', '.join(map(brief, strangers))}")
        for name in table.keys() & given.keys():
            _override(given[name], _read_entry(name, table[name]))
    rows: dict[str, dict[str, float]] = {}
    guessed: dict[str, list[str]] = {kind: [] for kind in _DEFAULTS}
    for name in names:
        joint = description.joints[name]
        lower, upper = _position_range(joint, given[name])
        if lower == upper:
            doubts.append(f"joint {brief(name)} has equal lower and upper limits, so it is held still")
        row = rows[name] = {"jerk": math.inf, **given[name], "lower": lower, "upper": upper}
        if not _narrow_to_soft_limits(row):
            doubts.append(f"ignored the soft limits of joint {brief(name)}, which leave it no range")
        for kind, defaults in _DEFAULTS.items():
            if not row.get(kind, 0.0) > 1e-9:
                row[kind] = defaults[joint.type == "prismatic"]
                guessed[kind].append(brief(name))
    for joint in on_chain:
        if joint.mimics is not None:
            leader, gear, offset = description.couplings[joint.name]
            if gear != 0.0:
                _narrow_to_soft_limits(given[joint.name])
                _narrow_by_follower(rows[leader], given[joint.name], gear, offset)
    for (kind, (turning, sliding)), per in zip(_DEFAULTS.items(), ("s", "s^2"), strict=True):
        if guessed[kind]:
            doubts.append(
                f"no {kind} limit for {', '.join(guessed[kind])}: using {turning:g} rad/{per} or "
                f"{sliding:g} m/{per}; give the real ones with `limits`"
            )
    table_by_kind = np.array([[row[kind] for row in rows.values()] for kind in ("lower", "upper", *_RATES)])
    return Limits(*table_by_kind), _taper(rows), doubts


def limits_table(names: Sequence[str], limits: Limits) -> dict[str, dict[str, float]]:
    """The finite limits, in the form that `read_limits` takes."""
    keys = {"min_position": limits.lower, "max_position": limits.upper}
    keys |= {f"max_{kind}": getattr(limits, kind) for kind in _RATES}
    return {
        name: {key: float(values[index]) for key, values in keys.items() if math.isfinite(values[index])}
        for index, name in enumerate(names)
    }
