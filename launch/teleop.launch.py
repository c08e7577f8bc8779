"""A joystick driver and `dls_teleop`, for a servo that is already running."""

from launch.actions import OpaqueFunction
from launch.launch_description import LaunchDescription

from ros_dls_ik.nodes.teleop import TeleopParameters
from ros_dls_ik.spec import Spec
from ros_dls_ik.stack.launching import CLOCK, PLACE, actions, chosen, declare, given, place
from ros_dls_ik.stack.programs import DRIVERS, teleop_stack

TELEOP = chosen(TeleopParameters, "mapping", "servo")
DRIVER = {
    "driver": Spec(str, "What reads the device. Empty: what suits the mapping.", choices=(*DRIVERS, "none")),
    "joy_topic": Spec(str, "Where the Joy messages are. Empty: the driver's own topic."),
}


def start(context):
    return actions(teleop_stack(*place(context), given(context, TELEOP, CLOCK), **given(context, DRIVER)))


def generate_launch_description():
    return LaunchDescription([*declare(TELEOP, DRIVER, CLOCK, PLACE), OpaqueFunction(function=start)])
