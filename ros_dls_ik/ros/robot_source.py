"""The parameters that say which robot a node works on, and loading it."""

from collections.abc import Sequence
from dataclasses import dataclass

from rclpy.serialization import deserialize_message
from std_msgs.msg import String

from ..errors import DescriptionError, SettingError, brief
from ..model.mobile import KINDS
from ..model.robot import Robot, is_text
from ..spec import Checked, setting
from .handles import LATCHED, Inbox
from .process import Process


@dataclass(frozen=True, kw_only=True)
class RobotParameters(Checked):
    robot: str = setting("", str, "A preset, or a URDF, xacro or MJCF file. Empty: `robot_description`.")
    robot_description: str = setting("", str, "URDF or MJCF text. Empty: the topic of that name.")
    xacro_args: Sequence[str] = setting((), [str], "Arguments for a xacro URDF or SRDF, each `name:=value`.")
    tip: Sequence[str] = setting((), [str], "The link or MJCF site to servo, or several. Empty: the obvious one.")
    base: str = setting("", str, "The link that poses and twists refer to. Empty: the root.")
    mobile: str = setting(
        "", str, "Puts `base` on wheels; poses then refer to `odom`. Empty: as the preset has it.", choices=("", *KINDS)
    )
    home: Sequence[float] = setting((), [float], "The rest posture and the goal of `~/home`, in the chain's order.")
    limits: str = setting("", str, "MoveIt's `joint_limits.yaml`.")
    srdf: str = setting("", str, "An SRDF file, for the links that need no self-collision check.")


def _await_description(process: Process) -> str:
    inbox = Inbox(process.node, String, "robot_description", LATCHED)
    process.machine.wait(inbox.wait, 1.0)
    while not (messages := inbox.take()):
        process.warn("description", f"waiting for a URDF on {inbox.topic}; or set the parameter `robot`")
        process.machine.wait(inbox.wait, 0.2)
    inbox.close()
    return deserialize_message(messages[-1][0], String).data


def load_robot(process: Process, parameters: RobotParameters) -> Robot:
    """It waits for a description, if the parameters give none."""
    text = "" if parameters.robot else parameters.robot_description or _await_description(process)
    return robot_from(parameters, text)


def robot_from(parameters: RobotParameters, description: str) -> Robot:
    """The `description` counts if the parameters name no `robot`."""
    # Only text: a path or a macro from the network must never be opened or run.
    if not (parameters.robot or is_text(description)):
        raise DescriptionError(f"robot_description must be URDF text, got {brief(description)}")
    for argument in parameters.xacro_args:
        if ":=" not in argument:
            raise SettingError(f"xacro_args must each be name:=value, got {brief(argument)}")
    return Robot.load(
        parameters.robot or description,
        tip=parameters.tip or None,
        base=parameters.base or None,
        home=parameters.home or None,
        limits=parameters.limits or None,
        srdf=parameters.srdf or None,
        xacro_args=dict(argument.split(":=", 1) for argument in parameters.xacro_args),
        mobile=parameters.mobile or None,
    )
