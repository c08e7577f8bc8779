"""Joint limits, from the URDF and MoveIt's `joint_limits.yaml`, with cautious defaults for the rest."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import DescriptionError, brief
from .description import Description, Joint
from .limits_file import RATES, LimitsSource, read_entries
from .mobile import BASE_JOINTS, ENDLESS

# Turning and sliding joints, in SI units.
_DEFAULTS = {"velocity": (1.0, 0.1), "acceleration": (5.0, 1.0)}
# A mobile base's joints: a slow walk, from which it stops in 0.1 m.
_BASE_DEFAULTS = {"velocity": (1.0, 0.4), "acceleration": (1.5, 0.8)}
# Past these, and well past the URDF's own limit, a file's value is in degrees or millimetres. Accelerations cannot be
# told so: makers' files have 300 rad/s^2.
_PLAUSIBLE = {"lower": (20.0, 5.0), "upper": (20.0, 5.0), "velocity": (14.0, 5.0)}
_WELL_PAST = 1.5
_UNLIMITED = 1e5  # what people write for "no limit" starts here
_ROUNDING = 0.01  # the share by which a limit may differ when it is copied by hand
_FULL_TURN = (1.0 - _ROUNDING) * math.tau
_NOTABLE = 0.1  # share of a leader's range or rate; a mimic joint that takes more is named
# The limits that a file can only tighten, and how the stricter of two values is chosen.
_STRICTER = dict.fromkeys(("lower", "soft_lower_limit", "command_lower_limit", "velocity_offset"), max)
_STRICTER |= dict.fromkeys(("upper", "soft_upper_limit", "command_upper_limit", "deceleration_limit"), min)
# The ranges that controllers enforce: <safety_controller>'s, and <ros2_control>'s.
_ENFORCED = (("soft_lower_limit", "soft_upper_limit"), ("command_lower_limit", "command_upper_limit"))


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


def _position_range(joint: Joint, given: Mapping[str, float]) -> tuple[float, float]:
    if joint.type != "continuous" and not given.keys() & {"lower", "upper", *RATES}:
        raise DescriptionError(f"joint {brief(joint.name)} is {joint.type} but has no <limit>")
    unset = math.inf if joint.type == "continuous" else 0.0
    lower, upper = given.get("lower", -unset), given.get("upper", unset)
    if lower > upper or lower == math.inf or upper == -math.inf:
        raise DescriptionError(f"joint {brief(joint.name)} has its lower limit {lower} above its upper {upper}")
    return lower + 0.0, upper


def _leaders_range(follower: Mapping[str, float], gear: float, offset: float) -> tuple[float, float]:
    """Where a leader keeps its follower within the follower's own limits."""
    ends = (follower.get("lower", -math.inf), follower.get("upper", math.inf))
    low, high = sorted((end - offset) / gear for end in ends)
    return low, high


def _has_placeholder_range(description: Description, joint: Joint) -> bool:
    """A mimic joint's full turn, such as 0 to 2 pi, that is wide enough for its travel but misses most of that."""
    leader, gear, offset = description.couplings[joint.name]
    lower, upper = (description.joints[leader].limits.get(end, 0.0) for end in ("lower", "upper"))
    width = joint.limits.get("upper", 0.0) - joint.limits.get("lower", 0.0)
    if joint.type != "revolute" or not gear or width < max(_FULL_TURN, abs(gear) * (upper - lower)):
        return False
    low, high = _leaders_range(joint.limits, gear, offset)
    return min(high, upper) - max(low, lower) < 0.5 * (upper - lower) and lower < upper


def _described(
    description: Description, name: str, doubts: list[str]
) -> tuple[dict[str, float], list[tuple[str, float]]]:
    """What the URDF says of a joint: its limits, and the caps that ros2_control puts on its rates."""
    joint, caps = description.joints[name], []
    limits = dict(joint.limits)
    for interface, low, high in description.command_bounds.get(name, ()):
        if interface == "position":
            _override(limits, {"command_lower_limit": low, "command_upper_limit": high})
        elif interface in RATES:
            caps += [(interface, -low), (interface, high)]
    if limits.get("jerk", 0.0) < 0.0:
        raise DescriptionError(f"joint {brief(name)}: <limit jerk> must be positive, got {limits['jerk']:g}")
    if _has_placeholder_range(description, joint):
        doubts.append(f"ignored the range of mimic joint {brief(name)}, a full turn that its leader mostly leaves")
        limits = {key: value for key, value in limits.items() if key not in ("lower", "upper")}
    if joint.type == "continuous":
        # By URDF's rules it has no range. One that a controller enforces counts, unless it holds every angle.
        if 0.0 < limits.pop("upper", 0.0) - limits.pop("lower", 0.0) < _FULL_TURN:
            doubts.append(f"joint {brief(name)} is continuous, so its lower and upper are ignored; make it revolute")
        for low_key, high_key in _ENFORCED:
            if not 0.0 < limits.get(high_key, math.inf) - limits.get(low_key, -math.inf) < _FULL_TURN:
                limits = {key: value for key, value in limits.items() if key not in (low_key, high_key)}
    return limits, caps


def _check_units(joint: Joint, entry: Mapping[str, float]) -> None:
    slides = joint.type == "prismatic"
    for kind in (kind for kind in _PLAUSIBLE if kind in entry):
        own = max(abs(joint.limits.get(each, 0.0)) for each in ((kind,) if kind in RATES else ("lower", "upper")))
        if max(_PLAUSIBLE[kind][slides], _WELL_PAST * own) < abs(entry[kind]) < _UNLIMITED:
            raise DescriptionError(
                f"limits of joint {brief(joint.name)}: the {kind} limit {entry[kind]:g} looks like "
                + ("millimetres; write metres" if slides else "degrees; write radians, or `!degrees` before it")
                + ". If it is right, put it in the URDF"
            )


def _loosened(limits: Mapping[str, float], entry: Mapping[str, float]) -> Iterator[str]:
    """The kinds of limit that an entry goes beyond, by more than rounding."""
    for kind in ("lower", "upper", *RATES, "deceleration"):
        if kind in limits and kind in entry:
            old, new = limits[kind], entry[kind]
            if kind in ("lower", "upper"):
                if (new - old if kind == "upper" else old - new) > _ROUNDING * abs(old):
                    yield "range"
            elif 0.0 < (1.0 + _ROUNDING) * abs(old) < abs(new):
                yield kind


def _override(limits: dict[str, float], entry: Mapping[str, float]) -> None:
    for key, value in entry.items():
        limits[key] = _STRICTER[key](value, limits.get(key, value)) if key in _STRICTER else value


def _settle_rates(limits: dict[str, float], caps: Sequence[tuple[str, float]], slides: bool) -> None:
    """One acceleration limit serves for braking too. A cap is no reason to exceed a default."""
    if 0.0 < (deceleration := abs(limits.pop("deceleration", 0.0))) < math.inf:
        acceleration = limits.get("acceleration", 0.0)
        limits["acceleration"] = min(deceleration, acceleration) if acceleration > 0.0 else deceleration
    if not limits.get("jerk", 0.0) > 1e-9:
        limits.pop("jerk", None)
    for kind, cap in caps:
        default = _DEFAULTS[kind][slides] if kind in _DEFAULTS else math.inf
        if 1e-9 < cap < (limits[kind] if limits.get(kind, 0.0) > 1e-9 else default):
            limits[kind] = cap


def _narrow_to_soft_limits(limits: dict[str, float]) -> bool:
    """False if some leave no range, as the zeros of a template do."""
    all_count = True
    for low_key, high_key in _ENFORCED:
        lower, upper = limits.get("lower", -math.inf), limits.get("upper", math.inf)
        low, high = max(lower, limits.get(low_key, lower)), min(upper, limits.get(high_key, upper))
        if low < high and (low, high) != (lower, upper):
            limits.update(lower=low, upper=high)
        all_count &= low < high or lower == upper
    return all_count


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
    low, high = _leaders_range(follower, gear, offset)
    if max(low, limits["lower"]) < min(high, limits["upper"]):
        limits.update(lower=max(low, limits["lower"]), upper=min(high, limits["upper"]))
    for kind in RATES:
        if follower.get(kind, 0.0) > 0.0:
            limits[kind] = min(limits[kind], follower[kind] / abs(gear))


def _losses(before: Mapping[str, float], after: Mapping[str, float]) -> Iterator[str]:
    old, new = ({**row, "range": row["upper"] - row["lower"]} for row in (before, after))
    for kind in ("range", *RATES):
        if new[kind] < (1.0 - _NOTABLE) * old[kind] < math.inf:
            yield f"{1.0 - new[kind] / old[kind]:.0%} of the {kind}"


def _given(
    description: Description, used: Sequence[str], sources: Sequence[LimitsSource], doubts: list[str]
) -> dict[str, dict[str, float]]:
    """By joint, the limits that the URDF and the sources give. A rate that none gives is left out."""
    given, caps = {}, {}
    for name in used:
        given[name], caps[name] = _described(description, name, doubts)
    # A motor that drives a screw or a gear may make any number of turns, at any speed.
    leaders = {coupling.leader for name, coupling in description.couplings.items() if name != coupling.leader}
    motors = {name for name in leaders if description.joints[name].type == "continuous"}
    for source in sources:
        entries, about_names = read_entries(source, description, used)
        doubts += about_names
        loosened: dict[str, dict[str, None]] = {}
        for name, entry in entries.items():
            if name not in motors:
                _check_units(description.joints[name], entry.limits)
            for kind in _loosened(given[name], entry.limits):
                loosened.setdefault(kind, {})[brief(name)] = None
            _override(given[name], entry.limits)
            caps[name] += entry.caps
        for kind, joints in loosened.items():
            doubts.append(
                f"limits cannot widen the URDF's range, which stays in force for {', '.join(joints)}"
                if kind == "range"
                else f"limits raise the {kind} limit above the robot's own for {', '.join(joints)}"
            )
    for name, limits in given.items():
        _settle_rates(limits, caps[name], description.joints[name].type == "prismatic")
    return given


def _settle_base(given: dict[str, dict[str, float]], mobile: str) -> None:
    """Its rates are in its own axes. A differential base has one speed, whichever way it faces."""
    for name in BASE_JOINTS:
        if any(abs(given[name].get(end, math.inf)) < ENDLESS for end in ("lower", "upper")):
            raise DescriptionError(f"limits: joint {brief(name)} can have no range; bound the tips with `workspace`")
        given[name].update(lower=-math.inf, upper=math.inf)
        for kind, defaults in _BASE_DEFAULTS.items():
            if not given[name].get(kind, 0.0) > 1e-9:
                given[name][kind] = defaults[name != BASE_JOINTS[-1]]
    if mobile == "differential":
        given[BASE_JOINTS[1]] = given[BASE_JOINTS[0]]


def read_limits(
    description: Description,
    names: Sequence[str],
    on_chain: Sequence[Joint],
    sources: Sequence[LimitsSource],
    mobile: str | None,
) -> tuple[Limits, Taper, list[str]]:
    """The limits of the named joints, and any doubts about them. A source narrows ranges and replaces rates."""
    doubts: list[str] = []
    followers = dict.fromkeys(joint.name for joint in on_chain if joint.mimics is not None)
    given = _given(description, [*names, *followers], sources, doubts)
    if mobile:
        _settle_base(given, mobile)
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
    for name in followers:
        leader, gear, offset = description.couplings[name]
        if gear != 0.0:
            _narrow_to_soft_limits(given[name])
            before = dict(rows[leader])
            _narrow_by_follower(rows[leader], given[name], gear, offset)
            if taken := " and ".join(_losses(before, rows[leader])):
                doubts.append(f"the limits of mimic joint {brief(name)} take {taken} of its leader {brief(leader)}")
    for (kind, (turning, sliding)), per in zip(_DEFAULTS.items(), ("s", "s^2"), strict=True):
        if guessed[kind]:
            doubts.append(
                f"no {kind} limit for {', '.join(guessed[kind])}: using {turning:g} rad/{per} or "
                f"{sliding:g} m/{per}; give the real ones with `limits`"
            )
    table_by_kind = np.array([[row[kind] for row in rows.values()] for kind in ("lower", "upper", *RATES)])
    return Limits(*table_by_kind), _taper(rows), doubts


def limits_table(names: Sequence[str], limits: Limits) -> dict[str, dict[str, float]]:
    """The finite limits, in the form that `read_limits` takes."""
    keys = {"min_position": limits.lower, "max_position": limits.upper}
    keys |= {f"max_{kind}": getattr(limits, kind) for kind in RATES}
    return {
        name: {key: float(values[index]) for key, values in keys.items() if math.isfinite(values[index])}
        for index, name in enumerate(names)
    }
