"""Reading MoveIt's `joint_limits.yaml`."""

import difflib
import math
import os
import re
from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any, NamedTuple

from ..errors import DescriptionError, brief, unknown
from .description import Description
from .yaml_files import read_yaml

RATES = ("velocity", "acceleration", "jerk")
# Each limit's key, by the flag `has_..._limits` that goes with it. Franka's two have none.
_LIMIT_KEYS = {
    "position": {"lower": "min_position", "upper": "max_position"},
    **{kind: {kind: f"max_{kind}"} for kind in (*RATES, "deceleration")},
    "soft": {"soft_lower_limit": "soft_lower_limit", "soft_upper_limit": "soft_upper_limit"},
    "": {"deceleration_limit": "deceleration_limit", "velocity_offset": "velocity_offset"},
}
_KEYS = (
    *(f"has_{kind}_limits" for kind in (*_LIMIT_KEYS, "effort") if kind),
    *(key for keys in _LIMIT_KEYS.values() for key in keys.values()),
    *(f"min_{kind}" for kind in RATES),
    *("max_effort", "angle_wraparound", "k_position", "k_velocity"),
)
# Other words for those of a limit's key. A word may also be cut short, as in `max_vel`.
_SYNONYMS = {"speed": "velocity", "maximum": "max", "minimum": "min", "upper": "max", "lower": "min"}
_SYNONYMS |= {"angle": "position", "velocities": "velocity"}
_FILLERS = ("joint", "limit", "limits", "soft", "angular", "linear", "rad", "deg", "m", "s", "per", "sec")
_DIGITS = re.compile(r"\d+")
_GRIPPER = re.compile(r"finger|grip|hand|jaw|knuckle|thumb", re.IGNORECASE)

LimitsSource = str | os.PathLike[str] | Mapping[str, Any]


class Entry(NamedTuple):
    """What a file says of one joint."""

    limits: dict[str, float]  # named as in a URDF
    caps: list[tuple[str, float]]  # rates that may lower the joint's limit, and never raise it


def _is_moveit_entry(entry: Any) -> bool:
    """Misspelt keys count too, so that they get an error of their own."""
    return isinstance(entry, Mapping) and (
        not entry or any(key in _KEYS or str(key).startswith(("has_", "max_", "min_")) for key in entry)
    )


def _joint_table(source: LimitsSource, joints: Collection[str]) -> Mapping[str, Any]:
    """The entries under `joint_limits`, which a ROS parameter file nests a few keys deep."""
    is_file = isinstance(source, str | os.PathLike)
    content = table = read_yaml(source) if isinstance(source, str | os.PathLike) else source
    for _ in range(5):
        if not isinstance(table, Mapping):
            break
        if "joint_limits" in table:
            if outside := [name for name in table if name in joints]:
                raise DescriptionError(f"limits: joint {brief(outside[0])} must be indented under 'joint_limits:'")
            if twin := difflib.get_close_matches("joint_limits", map(str, table.keys() - {"joint_limits"}), 1, 0.9):
                raise DescriptionError(f"limits: move the entries of {brief(twin[0])} under 'joint_limits:'")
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


def _number(entry: Mapping[str, Any], key: str, owner: str) -> float:
    value = entry.get(key)
    if isinstance(value, bool) or not isinstance(value, Real) or not (abs(value) == math.inf or abs(value) < 1e30):  # type: ignore[operator]
        raise DescriptionError(f"{owner}: {key} must be a number, got {brief(value)}")
    return float(value)


def _key_meant(key: Any) -> str | None:
    """The known key that this one misspells, or the limit that it names in fewer or other words."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", str(key)[:200])]
    telling = [_SYNONYMS.get(word, word) for word in words if word not in _FILLERS]
    for kind in ("position", *RATES, "deceleration"):
        for end in ("max", "min") if kind == "position" else ("max",):
            if telling and all(word == end or (len(word) > 2 and kind.startswith(word)) for word in telling):
                is_soft = kind == "position" and "soft" in words
                return f"soft_{'upper' if end == 'max' else 'lower'}_limit" if is_soft else f"{end}_{kind}"
    spelt = {known.replace("_", ""): known for known in _KEYS}
    return next((spelt[close] for close in difflib.get_close_matches("".join(words), spelt, n=1, cutoff=0.85)), None)


def _refuse_lost_limits(entry: Mapping[str, Any], owner: str) -> None:
    """MoveIt passes over unknown keys, so makers ship some. But one that is meant as a limit must not be lost."""
    for key, value in entry.items():
        if key in _KEYS:
            continue
        if meant := _key_meant(key):
            raise DescriptionError(f"{owner}: unknown key {brief(key)}; did you mean {meant!r}?")
        if isinstance(value, Mapping) and any(map(_key_meant, value)):
            raise DescriptionError(f"{owner}: unknown key {brief(key)} holds limits; check its indentation")


def _read_entry(name: str, entry: Any) -> Entry:
    """MoveIt's set-up assistant writes 0 for "not known". Any other value counts, whatever its flag says."""
    owner = f"limits of joint {brief(name)}"
    if not isinstance(entry, Mapping):
        raise DescriptionError(f"{owner} must be a mapping, got {brief(entry)}")
    _refuse_lost_limits(entry, owner)
    found = Entry({}, [(kind, -_number(entry, f"min_{kind}", owner)) for kind in RATES if entry.get(f"min_{kind}")])
    for kind, keys in _LIMIT_KEYS.items():
        flag, is_range = entry.get(f"has_{kind}_limits"), kind in ("position", "soft")
        if not isinstance(flag, bool | None):
            raise DescriptionError(f"{owner}: has_{kind}_limits must be true or false, got {brief(flag)}")
        if flag is False and not any(entry.get(key) for key in keys.values()):
            continue
        for limit, key in keys.items():
            if key not in entry and (is_range or not flag):
                continue
            value = _number(entry, key, owner)
            if kind in RATES and value < 0:
                raise DescriptionError(f"{owner}: {key} must be positive, got {value:g}")
            if flag is False and not is_range:
                found.caps.append(("acceleration" if kind == "deceleration" else kind, abs(value)))
            elif value or is_range:
                found.limits[limit] = value
    return found


def _spelling(name: Any) -> str:
    """Without the word that nearly all names share, which would make them all alike."""
    return re.sub(r"[\W_]", "", str(name)[:200].casefold()).replace("joint", "j")


def _meant(stranger: Any, table: Mapping[str, Any], used: Collection[str]) -> str | None:
    """The joint whose name it may be a slip for. A maker's file that also serves a gripper leaves no joint out."""
    spelt, is_gripper = _spelling(stranger), bool(_GRIPPER.search(str(stranger)))
    numbered_alike = {_spelling(name): name for name in used if _DIGITS.findall(name) == _DIGITS.findall(spelt)}
    if same := difflib.get_close_matches(spelt, numbered_alike, n=1, cutoff=0.9):
        return numbered_alike[same[0]]
    left_out = {_spelling(name): name for name in used if name not in table}
    for spelling, name in left_out.items():
        if (len(spelt) > 1 and spelt in spelling) or (spelt.endswith(spelling) and not is_gripper):  # a prefix differs
            return name
    alike = [spelling for spelling, name in left_out.items() if not is_gripper or _GRIPPER.search(name)]
    return next((left_out[close] for close in difflib.get_close_matches(spelt, alike, n=1, cutoff=0.5)), None)


def read_entries(
    source: LimitsSource, description: Description, used: Collection[str]
) -> tuple[dict[str, Entry], list[str]]:
    """The entries of the joints that are `used`, and doubts about the file."""
    table = _joint_table(source, description.joints)
    strangers = [name for name in table if name not in description.joints]
    if len(strangers) == len(table):
        raise DescriptionError(f"limits: {unknown('joint', strangers[0], used)}")
    unmoving = description.joints.keys() - description.couplings.keys()
    fixed = [name for name, entry in table.items() if name in unmoving and _read_entry(name, entry).limits]
    for stranger in strangers + fixed:
        if stranger in _KEYS:
            raise DescriptionError(f"limits: {stranger} must be indented under a joint")
        if meant := _meant(stranger, table, used):
            kind = "fixed" if stranger in fixed else "unknown"
            raise DescriptionError(
                f"limits: {kind} joint {brief(stranger)}; did you mean {brief(meant)}? If not, delete its entry"
            )
    entries = {name: _read_entry(name, entry) for name, entry in table.items() if name in description.couplings}
    doubts = [f"limits name joints that the robot lacks: {', '.join(map(brief, strangers))}"] if strangers else []
    if ignored := list(dict.fromkeys(key for name in entries for key in table[name] if key not in _KEYS)):
        doubts.append(f"ignored unknown keys in the limits: {', '.join(map(brief, ignored[:10]))}")
    return {name: entry for name, entry in entries.items() if name in used}, doubts
