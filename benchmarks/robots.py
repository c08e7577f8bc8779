"""The robots that the measurements use. Other people's descriptions come from `ROS_DLS_IK_ROBOTS`."""

import functools
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from ros_dls_ik import Robot

READY = np.array([0, -1, 0, -3, 0, 2, 1]) * np.pi / 4
HOME = np.array([0, 0, 0, -2, 0, 2, -1]) * np.pi / 4
SHOULDER = np.array([0.0, 0.0, 0.333])


class MissingRobot(Exception):
    pass


def corpus_file(name: str) -> Path:
    folder = os.environ.get("ROS_DLS_IK_ROBOTS")
    if not folder:
        raise MissingRobot(f"needs {name}: set ROS_DLS_IK_ROBOTS to a folder of public robot descriptions")
    return Path(folder, name)


@functools.cache
def corpus_robot(name: str, acceleration: float | None = None) -> Robot:
    """With the base and the tips that the folder's `index.json` gives."""
    entry = next(entry for entry in json.loads(corpus_file("index.json").read_text()) if entry["file"] == name)
    robot = Robot.load(corpus_file(name), tip=entry["tips"], base=entry["base"])
    if acceleration is None:
        return robot
    limits = {joint: {"max_acceleration": acceleration} for joint in robot.joint_names}
    return Robot.load(corpus_file(name), tip=entry["tips"], base=entry["base"], limits=limits)


def vendor_files() -> dict[str, Any]:
    """A UR5e as its maker ships it, as parameters. Puts its packages on `ROS_PACKAGE_PATH`."""
    share = corpus_file("vendor") / "share"
    os.environ["ROS_PACKAGE_PATH"] = str(share)
    return {
        "robot": str(share / "ur_description/urdf/ur.urdf.xacro"),
        "srdf": str(share / "ur_moveit_config/srdf/ur.srdf.xacro"),
        "limits": str(share / "ur_moveit_config/config/joint_limits.yaml"),
        "xacro_args": ["ur_type:=ur5e", "name:=ur", "safety_limits:=true"],
        "base": "base_link",
        "tip": "tool0",
        "home": [0.0, -1.57, 1.57, -1.57, -1.57, 0.0],
    }


@functools.cache
def vendor_ur5e(srdf: bool = True) -> Robot:
    files = vendor_files()
    chain = (files[name] for name in ("robot", "tip", "base", "home", "limits"))
    arguments = dict(argument.split(":=") for argument in files["xacro_args"])
    return Robot.load(*chain, srdf=files["srdf"] if srdf else None, xacro_args=arguments)


@functools.cache
def panda(home: str = "ready") -> Robot:
    return Robot.load("panda", home={"ready": READY, "home": HOME}[home])


def snake(joints: int, tips: int = 1) -> Robot:
    """A 1.4 m serial arm of alternating pitch and roll joints, with tips spread along it."""
    parts = ['<robot name="snake"><link name="l0"/>']
    for i in range(joints):
        parts.append(
            f'<link name="l{i + 1}"/><joint name="j{i}" type="revolute"><parent link="l{i}"/>'
            f'<child link="l{i + 1}"/><origin xyz="0 0 {1.4 / joints}"/><axis xyz="0 {i % 2} {1 - i % 2}"/>'
            '<limit lower="-2.5" upper="2.5" velocity="2" acceleration="10" effort="1"/></joint>'
        )
    names = [f"l{joints * (k + 1) // tips}" for k in range(tips)]
    return Robot.load("".join(parts) + "</robot>", tip=names, home=np.full(joints, 0.8))
