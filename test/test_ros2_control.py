"""The servo's node, on a maker's files and under `dls_sim`'s controllers."""

import re
from pathlib import Path

import coal
import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TwistStamped
from rcl_interfaces.srv import GetParameters, ListParameters, SetParameters
from rclpy.parameter import Parameter, get_parameter_value, parameter_value_to_python
from rig import Rig, twist_message
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import SetBool
from test_makers_files import FR3_LIMITS, fr3_like

from benchmarks.referee import Referee
from benchmarks.robots import corpus_file, panda, snake, vendor_files, vendor_ur5e
from benchmarks.supervised import Supervised
from ros_dls_ik import Box, Feedback, Robot, Status
from ros_dls_ik.ros.handles import LATCHED
from ros_dls_ik.ros.parameter_file import ParameterFile

CONFIG = Path(__file__).parents[1] / "config"


class Cell:
    """`dls_sim` and a servo. The arm is judged by the simulator's joint states, at their stamps."""

    def __init__(self, ros, robot, shared, simulator=(), **servo):
        self.ros, self.robot = ros, robot
        if simulator is not None:
            ros.start("dls_sim", **shared, **dict(simulator))
        self.servo = ros.start("dls_servo", **shared, **servo)
        self.states = ros.listen(JointState, "joint_states")
        self._reports = ros.listen(DiagnosticArray, "dls_servo/diagnostics", 1)
        ros.await_log(self.servo)
        self._twists = ros.publisher(TwistStamped, "dls_servo/delta_twist_cmds")
        ros.until(lambda: self.states and self._reports and not self.report.status & Status.STALE_STATE)

    @property
    def report(self):
        return Feedback.from_message(self._reports[-1])

    def q(self, index=-1):
        return np.array(self.states[index].position[: len(self.robot.home)])

    def time(self, index=-1):
        return self.states[index].header.stamp.sec + 1e-9 * self.states[index].header.stamp.nanosec

    def push(self, twist, until):
        self.ros.until(until, lambda: self._twists.publish(twist_message(*twist)))

    def push_for(self, twist, seconds):
        end = self.time() + seconds
        self.push(twist, lambda: self.time() >= end)

    def travel(self, twist, seconds):
        """In mm, over so many seconds from when the arm starts to move."""
        start, first = self.q(), len(self.states)
        self.push(twist, lambda: np.abs(self.q() - start).max() > 1e-9)
        began = next(i for i in range(first, len(self.states)) if np.abs(self.q(i) - start).max() > 1e-9)
        self.push(twist, lambda: self.time() > self.time(began) + seconds)
        ended = next(i for i in range(began, len(self.states)) if self.time(i) >= self.time(began) + seconds)
        return 1e3 * (self.robot.pose(self.q(ended)) - self.robot.pose(start))[:3, 3]

    def activate(self, active):
        assert self.ros.call(SetBool, "dls_sim/activate_controller", data=active).success


def panda_cell(ros, output, rate=200, simulator=(), **servo):
    return Cell(ros, panda(), {"robot": "panda", "output": output, "rate": rate}, simulator, **servo)


def test_a_makers_ur5e_moves_freely_and_stops_above_a_table(ros, monkeypatch):
    """On a coal whose hull builders raise, as they do in ROS's build."""

    def refuse(*_):
        raise RuntimeError("Library built without qhull")

    monkeypatch.setattr(coal.BVHModelBase, "buildConvexHull", refuse)
    for kind in (coal.ConvexBase, coal.Convex):
        monkeypatch.setattr(kind, "convexHull", refuse, raising=False)
    robot, table = vendor_ur5e(), {"type": "box", "size": [0.6, 1.2, 0.1], "position": [0.6, 0.0, 0.25]}
    shared = vendor_files() | {"rate": 250}
    cell = Cell(ros, robot, shared, self_collision=True, obstacles={"table": table}, command_timeout=1)
    assert cell.travel([0, 0.05], 4.0) == pytest.approx([0, 200, 0], abs=3)
    assert not cell.report.status & (Status.COLLISION | Status.UNPROTECTED)
    cell.push([0, 0, -0.2], lambda: Status.COLLISION | Status.BLOCKED in cell.report.status_now)
    referee = Referee(robot)
    referee.set_obstacles({"table": Box(table["size"], table["position"])})
    assert cell.report.nearest_pair[1] == "table" and robot.pose(cell.q())[2, 3] == pytest.approx(0.32, abs=0.003)
    assert min(referee.distance(cell.q(index)) for index in range(0, len(cell.states), 25)) > 0.018


@pytest.mark.parametrize(("interface", "rate"), [("velocity", 100), ("position", 500)])
def test_trajectory_output_through_the_trajectory_controller(ros, interface, rate):
    cell = panda_cell(ros, "trajectory", rate, {"interface": interface}, command_timeout=1)
    assert cell.travel([0, 0.1], 2.0) == pytest.approx([0, 196, 0], abs=5)


def test_an_arm_that_runs_on_behind_a_deactivated_controller_is_reported_and_stopped(ros):
    cell = panda_cell(ros, "velocity", command_timeout=1)
    cell.push_for([0, 0.03], 0.3)
    cell.activate(False)
    cell.push([0], lambda: cell.report.status & Status.NOT_FOLLOWING)
    ros.await_log(cell.servo, "keeps moving after it was told to stop")
    cell.activate(True)
    ros.until(lambda: not any(cell.states[-1].velocity) and cell.report.status == Status.IDLE)


@pytest.mark.parametrize("output", ["position", "velocity"])
def test_a_controller_that_comes_back_gets_no_jump(ros, output):
    cell, twist = panda_cell(ros, output, simulator={"stops_when_deactivated": True}, command_timeout=1), [0, 0.08]
    cell.push_for(twist, 0.3)
    cell.activate(False)
    cell.push_for(twist, 0.6)
    assert "do not follow" in cell.servo.log
    stood, first = cell.q(), len(cell.states)
    cell.activate(True)
    cell.push_for(twist, 0.5)
    assert np.abs(cell.q() - stood).max() < 0.003
    ros.until(lambda: not cell.report.status & Status.NOT_FOLLOWING)
    cell.push(twist, lambda: np.abs(cell.q() - stood).max() > 0.03)
    moved = next(index for index in range(first, len(cell.states)) if np.abs(cell.q(index) - stood).max() > 1e-9)
    # Without the check the setpoint has run on by 0.06 rad.
    assert np.abs(cell.q(moved) - stood).max() < 0.003
    assert output != "velocity" or np.abs(cell.states[moved].velocity).max() < 0.1


def test_checks_without_shapes_show_in_both_diagnostics(ros):
    health = ros.listen(DiagnosticArray, "/diagnostics", 1)
    robot = snake(3)
    cell = Cell(ros, robot, {"robot_description": robot.model.description.text, "rate": 100}, self_collision=True)
    status = ros.until(lambda: health and "not protected" in health[-1].status[0].message and health[-1].status[0])
    assert (
        status.level == status.WARN
        and "no collision shapes" in status.message
        and cell.report.status_now & Status.UNPROTECTED
    )


def parameters_of(ros, node):
    names = sorted(ros.call(ListParameters, f"{node}/list_parameters").result.names)
    values = ros.call(GetParameters, f"{node}/get_parameters", names=names).values
    return dict(zip(names, map(parameter_value_to_python, values), strict=True))


def test_ros2_param_sets_infinity_and_its_dump_loads_again(ros, tmp_path):
    """The values are converted, and the file is written, by the calls that `ros2 param` makes."""

    def set_from_text(**texts):
        changes = [Parameter(name).to_parameter_msg() for name in texts]
        for change, text in zip(changes, texts.values(), strict=True):
            change.value = get_parameter_value(text)
        return [
            result.successful
            for result in ros.call(SetParameters, "dls_servo/set_parameters", parameters=changes).results
        ]

    Rig(ros, obstacles={"post": {"type": "sphere", "radius": 0.1, "position": [1, 0, 0.5]}}, joint_weights=[1] * 7)
    assert set_from_text(max_linear_speed="inf", damping="1e-2", gain="nan", clearance="far") == [
        True,
        True,
        False,
        False,
    ]
    dumped = parameters_of(ros, "dls_servo")
    assert (dumped["max_linear_speed"], dumped["damping"], dumped["obstacles.post.radius"]) == (np.inf, 0.01, 0.1)
    live = ("use_sim_time", "floor", "axes", "axis_weights", "joint_weights", "position_tolerance", "target_timeout")
    assert all(set_from_text(**{name: str(dumped[name]) for name in live}))
    (tmp_path / "dump.yaml").write_text(yaml.dump({"/again": {"ros__parameters": dumped}}))
    again = ros.start("dls_servo", "-r", "__node:=again", "--params-file", str(tmp_path / "dump.yaml"))
    ros.until(lambda: "ready" in again.log or again.poll() is not None)
    assert again.poll() is None, again.log
    assert parameters_of(ros, "again") == dumped


@pytest.mark.once
@pytest.mark.parametrize("arm", ["panda", "ur", "fr3", "so101", "trajectory"])
def test_the_shipped_files_start_the_servo_and_suit_the_spawner(ros, arm):
    file, more = CONFIG / f"{arm}_ros2_control.yaml", {"limits": str(FR3_LIMITS)} if arm == "fr3" else {}
    if arm == "fr3":
        text = fr3_like().replace('"a"', '"fr3_link0"').replace('"h"', '"fr3_link8"')
    else:
        text = corpus_file("so101.urdf" if arm == "so101" else "ur5e.urdf").read_text() if arm != "panda" else ""
    ros.node.create_publisher(String, "robot_description", LATCHED).publish(String(data=text))
    ros.await_log(ros.start("dls_servo", "--params-file", str(file), **more))
    sections = {name: section["ros__parameters"] for name, section in yaml.safe_load(file.read_text()).items()}
    controllers = [values for name, values in sections.items() if name.endswith("_controller")]
    assert controllers and all(
        "/" in each["type"] and each["joints"] == sections["/**/dls_servo"]["joints"] for each in controllers
    )
    assert arm != "fr3" or ros.node.count_subscribers("franka_gripper/joint_states") == 1


@pytest.mark.once
@pytest.mark.parametrize("late", ["in the network", "from the servo"])
def test_the_fr3s_recipe_keeps_its_jerk_limit_when_a_command_is_four_cycles_late(late):
    scale = ParameterFile(str(CONFIG / "fr3_ros2_control.yaml")).of("/dls_servo")["acceleration_scale"]
    bench = Supervised(Robot.load(fr3_like(), limits=FR3_LIMITS), rate=1000, acceleration_scale=scale)
    seen = [np.zeros(7)]  # by the arm, in each cycle

    def is_missed():
        is_late = len(seen) % 37 < 4
        seen.append(bench.sent[-1] if bench.sent and not (is_late and late == "in the network") else seen[-1])
        return is_late and late == "from the servo"

    bench.is_missed = is_missed
    for speeds in np.random.default_rng(0).uniform(-3, 3, (3, 7)):
        bench.run(0.5, lambda speeds=speeds: bench.orders.joints([], [], speeds.tolist()))
    bench.run(0.5)
    assert 1000 < 1e6 * np.abs(np.diff(seen, 2, axis=0)).max() < 5000


@pytest.mark.once
def test_each_recipe_swaps_its_controller_in_and_the_urs_leaves_the_description_to_the_calibrated_driver():
    page = (CONFIG.parent / "docs" / "ros2-control.md").read_text(encoding="utf-8")
    recipes = [block for block in re.findall(r"```bash\n(.*?)```", page, re.DOTALL) if "servo.launch.py" in block]
    assert len(recipes) == len(list(CONFIG.glob("*_ros2_control.yaml")))
    for recipe in recipes:
        controller = re.search(r"command_topic:=/(\w+)/", recipe)[1]
        assert re.search(rf"--deactivate \w+ --activate {controller}\n", recipe) and "robot:=" not in recipe
        assert "spawner" not in recipe or f"spawner {controller} --inactive" in recipe
    assert "kinematics_params_file:=" in page
    assert (
        not {"robot", "robot_description"} & ParameterFile(str(CONFIG / "ur_ros2_control.yaml")).of("/dls_servo").keys()
    )
