"""The servo and its watchdog on a simulated robot. Unlike `dls_ik demo`, this runs in your own ROS domain."""

from ros_dls_ik.nodes.sim import SimParameters
from ros_dls_ik.spec import Spec
from ros_dls_ik.stack.demo import Demo
from ros_dls_ik.stack.launching import SERVO, chosen, description, given, log_folder
from ros_dls_ik.stack.programs import SERVO_NAMES

ROBOT = SERVO | {"robot": Spec(str, "A preset, or a URDF, xacro or MJCF file. Empty: `panda`.")}
SIMULATOR = chosen(SimParameters, "delay", "lag", "noise")
EXTRAS = {
    "planner": Spec(bool, "Drive the arm through the edge of its workspace. Empty: false."),
    "camera": Spec(bool, "Add a simulated depth camera, and a scene that only it sees. Empty: false."),
    "touch": Spec(bool, "In MuJoCo, wipe a tilted board and insert a peg, in place of `planner`. Empty: false."),
    "viewer": Spec(bool, "Serve the live view, with commanding on. Empty: false."),
}


def stack(context, namespace, file):
    extras = given(context, EXTRAS)
    shows = {"films": extras.get("camera", False), "touches": extras.get("touch", False)}
    demo = Demo(namespace, file, given(context, ROBOT), given(context, SIMULATOR), **shows)
    programs = demo.core()
    if extras.get("touch"):
        programs += demo.toucher()
    elif extras.get("planner"):
        programs += demo.planners(log_folder())
    if extras.get("viewer"):
        programs.append(demo.viewer({}))
    return programs


def generate_launch_description():
    return description(stack, SERVO_NAMES, ROBOT, SIMULATOR, EXTRAS)
