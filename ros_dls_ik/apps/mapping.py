"""Which stick, trigger or button does what: reading a mapping file. `docs/teleoperation.md` describes it."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..errors import SettingError, brief, unknown
from ..model.files import share_folder
from ..spec import Checked, Spec, setting, specs
from .entries import document, entry, inside

MAPPINGS = ("game_controller", "xbox", "spacemouse")
FRAMES = ("base", "tool", "mixed")
MOBILE_FRAMES = (*FRAMES, "odom")
MOTIONS = ("x", "y", "z", "rx", "ry", "rz")
ACTIONS = ("dead_man", "home", "faster", "slower", "next_frame")

_CONTROL = {
    "axis": Spec(int, "Index into the axes.", "", 0, 255),
    "button": Spec(int, "Index into the buttons.", "", 0, 255),
    "scale": Spec(float, "A factor; negative reverses.", "", -100.0, 100.0),
    "rest": Spec(float, "What a released trigger reads.", "", -1.0, 1.0),
    "pressed": Spec(float, "What a fully pressed trigger reads.", "", -1.0, 1.0),
}
_GRIPPER = {
    "joint": Spec(str, "Its name in the joint states."),
    "opened": Spec(float, "The joint's position then.", "", -100.0, 100.0),
    "closed": Spec(float, "Likewise.", "", -100.0, 100.0),
    "seconds": Spec(float, "For the whole stroke.", "s", 0.05, 100.0),
    "topic": Spec(str, "Of a forward position controller of its own."),
    "action": Spec(str, "A GripperCommand or ParallelGripperCommand."),
    "effort": Spec(float, "The most that the action may exert; 0 names no limit.", "N or N m", 0.0, 1e4),
}
_TOPIC = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)
_LEAST_TRAVEL = 0.1


class Control(NamedTuple):
    """A button, a stick's axis, or with `rest` and `pressed` a trigger."""

    axis: int | None = None
    button: int | None = None
    scale: float = 1.0
    rest: float | None = None
    pressed: float = -1.0


@dataclass(frozen=True, kw_only=True)
class Response(Checked):
    dead_zone: float = setting(0.1, float, "Share of a control's travel that does nothing.", "", 0.0, 0.9)
    curve: float = setting(2.0, float, "Exponent on the rest of the travel; 1 is linear.", "", 0.2, 10.0)
    linear_speed: float = setting(0.25, float, "At full deflection and the top step.", "m/s", 0.0, 10.0)
    angular_speed: float = setting(1.0, float, "Likewise.", "rad/s", 0.0, 30.0)
    speed_steps: Sequence[float] = setting((0.1, 0.25, 0.5, 1.0), [float], "Shares of those speeds.", "", 1e-4, 1.0)
    first_speed: float = setting(0.5, float, "The step nearest to this is the first.", "", 0.0, 1.0)
    frame: str = setting("base", str, "The first frame.", choices=MOBILE_FRAMES)
    repeats_when_unplugged: bool = setting(False, bool, "Its driver goes on sending the last state.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.speed_steps or list(self.speed_steps) != sorted(set(self.speed_steps)):
            raise SettingError(f"speed_steps must be one or more rising numbers, got {brief(self.speed_steps)}")


class GripperMapping(NamedTuple):
    open: Control
    close: Control
    joint: str
    opened: float
    closed: float
    seconds: float = 1.0
    topic: str = ""
    action: str = ""
    effort: float = 0.0


class PadMapping(NamedTuple):
    response: Response
    motion: Mapping[str, Sequence[Control]]  # an axis of the twist is the sum of its controls
    actions: Mapping[str, Control]
    gripper: GripperMapping | None = None

    @property
    def controls(self) -> list[Control]:
        jaws = (self.gripper.open, self.gripper.close) if self.gripper else ()
        return [*self.actions.values(), *jaws, *(control for group in self.motion.values() for control in group)]


def _control(value: Any) -> Control:
    fields = {key: _CONTROL[key].check(key, given) for key, given in entry(value, _CONTROL).items()}
    if ("axis" in fields) == ("button" in fields):
        raise SettingError("give either `axis` or `button`")
    if "rest" in fields or "pressed" in fields:
        if not {"axis", "rest", "pressed"} <= set(fields):
            raise SettingError("a trigger needs `axis`, `rest` and `pressed`")
        if abs(fields["pressed"] - fields["rest"]) < _LEAST_TRAVEL:
            raise SettingError(f"`rest` and `pressed` must differ by at least {_LEAST_TRAVEL}")
    return Control(**fields)


def _gripper(value: Any) -> GripperMapping:
    fields = dict(entry(value, GripperMapping._fields))
    for key in GripperMapping._fields:
        if key not in fields and key not in GripperMapping._field_defaults:
            raise SettingError(f"`{key}` is missing")
    for key in ("open", "close"):
        with inside(key):
            fields[key] = _control(fields[key])
    fields |= {key: spec.check(key, fields[key]) for key, spec in _GRIPPER.items() if key in fields}
    gripper = GripperMapping(**fields)
    if gripper.opened == gripper.closed:
        raise SettingError("`opened` and `closed` must differ")
    if gripper.topic and gripper.action:
        raise SettingError("give either `topic` or `action`")
    if gripper.effort and not gripper.action:
        raise SettingError("`effort` needs an `action`")
    if (name := gripper.topic or gripper.action) and not _TOPIC.fullmatch(name):
        raise SettingError(f"{brief(name)} is not the name of {'a topic' if gripper.topic else 'an action'}")
    return gripper


def _section(content: dict[str, Any], name: str, keys: Sequence[str]) -> dict[str, Any]:
    with inside(name):
        return entry(content.pop(name, None), keys)


def read_mapping(source: str) -> PadMapping:
    """`source` is one of `MAPPINGS`, or a file."""
    if source not in MAPPINGS and not os.path.exists(source) and not set(source) & set("./\\"):
        raise SettingError(f"{unknown('mapping', source, MAPPINGS)}, or the path of a YAML file")
    path = share_folder() / "config" / f"teleop_{source}.yaml" if source in MAPPINGS else source
    with document(path, ("motion", "actions", *specs(Response)), ("gripper",)) as content:
        motion, actions = {}, {}
        for name, value in _section(content, "motion", MOTIONS).items():
            with inside(f"motion.{name}"):
                motion[name] = [_control(item) for item in (value if isinstance(value, list) else [value])]
        for name, value in _section(content, "actions", ACTIONS).items():
            with inside(f"actions.{name}"):
                actions[name] = _control(value)
        if "dead_man" not in actions:
            raise SettingError("actions must have a `dead_man`")
        if actions["dead_man"].axis is not None and actions["dead_man"].rest is None:
            raise SettingError("a `dead_man` on an axis needs `rest` and `pressed`, or it may count as held at rest")
        if not any(motion.values()):
            raise SettingError("motion must have at least one control")
        with inside("gripper"):
            gripper = _gripper(content.pop("gripper")) if "gripper" in content else None
        return PadMapping(Response(**content), motion, actions, gripper)
