"""The servo and its watchdog, for a robot whose driver and controllers are already running."""

from ros_dls_ik.spec import Spec
from ros_dls_ik.stack.launching import CLOCK, SERVO, description, given
from ros_dls_ik.stack.programs import SERVO_NAMES, servo_stack

OPTIONS = {
    "command_topic": Spec(str, "Where the controller listens, such as `/forward_velocity_controller/commands`."),
    "state_topic": Spec(str, "Where the joint states are. Empty: `joint_states` in the namespace."),
    "wrench_topic": Spec(str, "Where the wrenches of a force sensor are. Empty: `dls_servo/wrench`."),
    "odom_topic": Spec(str, "Where the odometry of a mobile base is. Empty: `odom` in the namespace."),
    "base_command_topic": Spec(str, "Where its wheels' controller listens, such as `/diff_drive_controller/cmd_vel`."),
    "respawn": Spec(bool, "Start the servo again if it ends. Empty: false."),
}


def stack(context, namespace, file):
    return servo_stack(namespace, file, given(context, SERVO, CLOCK), **given(context, OPTIONS))


def generate_launch_description():
    return description(stack, SERVO_NAMES, SERVO, OPTIONS, CLOCK)
