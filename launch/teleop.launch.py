"""A joystick driver and `dls_teleop`, for a servo that is already running."""

from ros_dls_ik.nodes.teleop import TeleopParameters
from ros_dls_ik.spec import Spec, specs
from ros_dls_ik.stack.launching import CLOCK, chosen, description, given
from ros_dls_ik.stack.programs import DRIVERS, teleop_stack

TELEOP = chosen(TeleopParameters, "mapping", "servo")
DRIVER = {
    "driver": Spec(str, "What reads the device. Empty: what suits the mapping.", choices=(*DRIVERS, "none")),
    "joy_topic": Spec(str, "Where the Joy messages are. Empty: the driver's own topic."),
}


def stack(context, namespace, file):
    return teleop_stack(namespace, file, given(context, TELEOP, CLOCK), **given(context, DRIVER))


def generate_launch_description():
    return description(stack, specs(TeleopParameters), TELEOP, DRIVER, CLOCK)
