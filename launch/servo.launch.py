"""The servo and its watchdog, for a robot whose driver and controllers are already running."""

from launch.actions import OpaqueFunction
from launch.launch_description import LaunchDescription

from ros_dls_ik.spec import Spec
from ros_dls_ik.stack.launching import CLOCK, PLACE, SERVO, actions, declare, given, place
from ros_dls_ik.stack.programs import servo_stack

TOPICS = {
    "command_topic": Spec(str, "Where the controller listens, such as `/forward_velocity_controller/commands`."),
    "state_topic": Spec(str, "Where the joint states are. Empty: `joint_states` in the namespace."),
}


def start(context):
    return actions(servo_stack(*place(context), given(context, SERVO, CLOCK), **given(context, TOPICS)))


def generate_launch_description():
    return LaunchDescription([*declare(SERVO, TOPICS, CLOCK, PLACE), OpaqueFunction(function=start)])
