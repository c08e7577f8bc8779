"""What the stacks make of a parent launch file's parameters and remappings. `test_launch.py` runs whole cells."""

import pytest

pytest.importorskip("rclpy")

from rcl_interfaces.srv import ListParameters
from rig import Rig

from ros_dls_ik.ros.parameter_file import ParameterFile
from ros_dls_ik.stack.demo import Demo
from ros_dls_ik.stack.programs import SERVO_NAMES, servo_stack, teleop_stack

pytestmark = pytest.mark.once


def test_the_servo_takes_the_parents_parameters_that_it_has_beneath_its_own(tmp_path):
    (tmp_path / "cell.yaml").write_text("""
/**: {ros__parameters: {cell_name: , gain: 3, obstacles: {post: {radius: 0.1}}}}
/**/move_group: {ros__parameters: {rate: 10}}
/left/dls_watchdog: {ros__parameters: {misspelt: 1}}
""")
    (tmp_path / "own.yaml").write_text("/**: {ros__parameters: {speed_scale: 0.2, base: b}}")
    file = ParameterFile(tmp_path / "own.yaml")
    parents = [("gain", 9), ("speed_scale", 1.0), ("use_sim_time", True), ("axes", ("x", "y")), ("site", "hall")]
    file.inherit([*parents, str(tmp_path / "cell.yaml")], (*SERVO_NAMES, "use_sim_time"))
    servo, watchdog = servo_stack("/left", file, {"base": "c"})
    inherited = {"gain": 3, "use_sim_time": True, "axes": ["x", "y"], "obstacles.post.radius": 0.1}
    assert servo.parameters == inherited | {"speed_scale": 0.2, "base": "c", "watchdog_wait": 10.0}
    assert watchdog.parameters == {"use_sim_time": True, "misspelt": 1}  # named for it, so for it to refuse


def test_a_parent_can_set_every_parameter_of_the_servo(ros):
    Rig(ros, obstacles={"post": {"type": "sphere", "radius": 0.1, "position": [1.0, 0.0, 0.5]}})
    names = {name.partition(".")[0] for name in ros.call(ListParameters, "dls_servo/list_parameters").result.names}
    assert names - {"use_sim_time", "start_type_description_service"} == set(SERVO_NAMES)


def test_the_parents_remappings_lead_ours_on():
    rules = [("/left/commands", "/arm"), ("commands", "/second"), ("joy", "/pad"), ("joint_states", "states")]
    servo, _ = servo_stack("/left", ParameterFile(), {}, "commands", "/joint_states")
    assert servo.under(rules, "/left").remappings == {"~/joint_velocities": "/arm", "joint_states": "/joint_states"}
    assert [each.under(rules, "/").remappings for each in teleop_stack("/", ParameterFile(), {})] == [
        {"joy": "/pad"}
    ] * 2
    one_of_two = Demo("/cell", ParameterFile(), {"robot": "dual_arm"}, {}).core()[1]
    assert one_of_two.under(rules, "/cell").remappings == {"joint_states": "/cell/states"}
