"""A first parameter file for a robot: `config/servo.yaml`, with the robot filled in."""

import math
import os
from collections.abc import Mapping
from typing import Any

import yaml

from ..errors import DlsError, brief
from ..model.collision import collision_model
from ..model.files import read_text, share_folder
from ..model.robot import PRESETS, Robot

_SECTION = "  ros__parameters:\n"


def _line(name: str, value: Any) -> str:
    """Text is quoted, so that a link named `on` or `1e3` stays text."""
    style = "" if name == "home" else '"'
    text = yaml.safe_dump(value, default_style=style, default_flow_style=True, width=math.inf, allow_unicode=True)
    return f"{name}: {text.strip()}"


def _robot_lines(robot: Robot, parameters: Mapping[str, Any]) -> list[str]:
    values = {**parameters, "tip": list(robot.tips), **({} if robot.mobile else {"base": robot.base})}
    arm = slice(robot.model.base_count, None)
    for name in {"robot", "limits", "srdf"} & values.keys():
        if name != "robot" or values[name] not in PRESETS:
            values[name] = os.path.abspath(os.path.expanduser(values[name]))
    lines = [_line(name, value) for name, value in values.items()]
    lines += [
        "# The controller's joints. Their order matters only if it is not one of ros2_control's.",
        _line("joints", robot.joint_names[arm]),
    ]
    if robot.model.given_home is None:
        lines += ["# A guess. `~/home` moves there, so check it against your cell before you switch it on."]
        lines += [f"# {_line('home', robot.home[arm].round(3).tolist())}"]
    if robot.model.doubts and "limits" not in values:
        lines += ["# The description's limits are incomplete: give MoveIt's file.", "# limits: joint_limits.yaml"]
    if (shapes := collision_model(robot)).lost or not shapes.has_self_pairs:
        lines += ["# The arm does not move until its shapes can be checked, or you switch that check off."]
        lines += ["# self_collision: false"]
    elif shapes.has_shapes:
        lines += ["# Keep the links apart. `floor` and `obstacles` add the surroundings.", "self_collision: true"]
    return lines


def write_starter(path: str, robot: Robot, parameters: Mapping[str, Any], replace: bool) -> None:
    settings = read_text(share_folder() / "config" / "servo.yaml").partition(_SECTION)[2]
    own = "".join(f"    {line}\n" for line in _robot_lines(robot, parameters))
    try:
        with open(path, "w" if replace else "x", encoding="utf-8") as stream:
            stream.write(f"/**/dls_servo:\n{_SECTION}{own}\n{settings}")
    except FileExistsError:
        raise DlsError(f"{brief(path)} exists; add --force to replace it") from None
    except OSError as error:
        raise DlsError(f"cannot write {brief(path)}: {error.strerror}") from None
