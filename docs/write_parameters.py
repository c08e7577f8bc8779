"""Prints `parameters.md` from the declarations of the settings. Run by `make docs`."""

from ros_dls_ik.control.ik import IkOptions
from ros_dls_ik.control.settings import GENTLE_SETTINGS, Settings
from ros_dls_ik.nodes.pad import PadParameters
from ros_dls_ik.nodes.planner import AS_THE_SERVO, PlannerParameters
from ros_dls_ik.nodes.servo.parameters import LIVE, ServoParameters
from ros_dls_ik.nodes.sim import SimParameters
from ros_dls_ik.nodes.sim_camera import SimCameraParameters
from ros_dls_ik.nodes.teleop import TeleopParameters
from ros_dls_ik.nodes.watchdog import WatchdogParameters
from ros_dls_ik.ros.robot_source import RobotParameters
from ros_dls_ik.spec import describe_values, specs
from ros_dls_ik.viewer.parameters import ViewerParameters

INTRODUCTION = """# Parameters

<!-- Written by `make docs`; change the declarations, not this page. -->

A misspelt name or a value out of range ends the start-up, or is refused while running. Whole numbers may stand for
real ones, and `inf` for no limit. The output of `ros2 param dump` is a parameter file that starts the same servo again.
`dls_servo` also takes [`obstacles`](scene.md#the-parameter-file) and ROS's `use_sim_time`."""
IN_THE_NODE = GENTLE_SETTINGS | {"self_collision": "true if the robot has shapes"}


def shown(value):
    if isinstance(value, tuple):
        return " ".join(map(shown, value))
    return f"{value:g}" if isinstance(value, float) else str(value).lower()


def section(title, text, cls, without=(), in_the_node=(), borrowed=()):
    lines = [f"## {title}", "", text, "", "| Name | Default | Values | Meaning |", "|---|---|---|---|"]
    for name, spec in specs(cls).items():
        default = shown(getattr(cls, name)) + (f"; node: {shown(in_the_node[name])}" if name in in_the_node else "")
        default = "the servo's" if name in borrowed else default
        if name not in without:
            lines.append(f"| `{name}` | {default} | {describe_values(spec)} | {spec.text} |")
    return "\n".join(lines)


def page():
    live = ", ".join(f"`{name}`" for name in LIVE)
    settings = (
        "Keywords of `Servo`, and parameters of `dls_servo` that may change while it runs. Presets and "
        "[small arms](own-robot.md#arms-with-few-joints) adjust some defaults."
    )
    sections = [
        section("Settings", settings, Settings, in_the_node=IN_THE_NODE),
        section("The robot", "For `dls_servo`, `dls_sim` and `dls_sim_camera`.", RobotParameters),
        section("dls_servo", f"These may change while it runs: {live}.", ServoParameters),
        section("dls_sim", "Besides the robot's.", SimParameters, without=specs(RobotParameters)),
        "## dls_touch\n\nIt drives `dls_ik demo --touch`, and has no parameters.",
        section("dls_sim_camera", "Besides the robot's and `obstacles`.", SimCameraParameters, specs(RobotParameters)),
        section("dls_watchdog", "It learns the rest from the servo.", WatchdogParameters),
        section("dls_teleop", "See [Teleoperation](teleoperation.md).", TeleopParameters),
        section("dls_pad", "See [A pad without ROS's joy](teleoperation.md#a-pad-without-joy).", PadParameters),
        section("dls_planner", "See [The planner](planner.md).", PlannerParameters, borrowed=AS_THE_SERVO),
        section("dls_viewer", "See [The viewer](viewer.md).", ViewerParameters),
        section("solve_ik", "Keywords, besides `obstacles`.", IkOptions),
    ]
    return "\n\n".join([INTRODUCTION, *sections])


if __name__ == "__main__":
    print(page())
