"""The preset `mobile`, and what shows or drives a mobile robot: the demo, the command line and the pad."""

import math
from pathlib import Path

import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy")

from test_demo_camera import start
from test_teleop import Rig

from ros_dls_ik import Robot, Servo, Status
from ros_dls_ik.apps.plant import Plant, Wheels
from ros_dls_ik.apps.waypoints import read_waypoints
from ros_dls_ik.cli.main import main
from ros_dls_ik.control.settings import GENTLE_SETTINGS
from ros_dls_ik.ros.mobile_states import MobileStates
from ros_dls_ik.ros.parameter_file import ParameterFile
from ros_dls_ik.stack.demo import Demo
from ros_dls_ik.stack.programs import servo_stack

pytestmark = pytest.mark.once
ARM = str(Path(__file__).parent / "arm6.urdf")


@pytest.mark.parametrize("degrees", range(0, 360, 45))
def test_the_preset_reaches_far_in_every_direction(degrees):
    robot, period = Robot.load("mobile"), 0.01
    servo = Servo(robot, period, self_collision=True, floor=0.0, **GENTLE_SETTINGS)
    arm, wheels, target = Plant(robot.home[3:]), Wheels(np.zeros(3), True, 0.03, 0.05), robot.pose(robot.home)
    target[:2, 3] += 1.5 * np.cos(np.radians([degrees, degrees - 90]))
    servo.command_pose(target)
    for _ in range(3000):
        out = servo.step(q := np.r_[wheels.place, arm.q])
        if Status.REACHED in out.status:
            break
        for part, command in ((arm, out.velocity[3:]), (wheels, out.base_twist)):
            part.command(command)
            part.advance(period)
    assert robot.pose(q) == pytest.approx(target, abs=5e-3)


def test_the_tour_leads_the_base(ros):
    demo = Demo("/", ParameterFile(), {"robot": "mobile", "rate": 40.0}, {})
    *_, planner = [start(ros, each) for each in (*demo.core()[:2], *demo.planners(ros.folder))]
    ros.await_log(planner, "reached waypoint 2 ('far shelf')")
    assert "blocked" not in planner.log


@pytest.mark.parametrize("given", [{"robot": "dual_arm"}, {"robot": ARM, "tip": ["tool0"]}])
def test_any_robot_on_wheels_gets_one_servo_and_a_tour_beyond_its_reach(given, tmp_path):
    demo = Demo("/", ParameterFile(), given | {"mobile": "omni"}, {})
    (planner,) = demo.planners(tmp_path)
    assert max(math.hypot(*each.position) for each in read_waypoints(planner.parameters["waypoints"])) > 1.5
    assert demo.core()[0].parameters["mobile"] == "omni"


def test_the_command_line_puts_an_arm_on_wheels(tmp_path, capsys):
    robot, file = [ARM, "--tip", "tool0", "--mobile", "differential"], tmp_path / "servo.yaml"
    assert main(["solve", *robot, "--target", "5", "-3", "0.4"]) == 0
    assert main(["inspect", *robot, "--write", str(file)]) == 0 and "Mobile base" in capsys.readouterr().out
    written = yaml.safe_load(file.read_text())["/**/dls_servo"]["ros__parameters"]
    assert written["mobile"] == "differential" and "base" not in written and len(written["joints"]) == 6
    servo, _ = servo_stack("/", ParameterFile(file), {}, odom_topic="/wheels/odom", base_command_topic="/wheels/cmd")
    assert servo.remappings == {"odom": "/wheels/odom", "~/base_cmd_vel": "/wheels/cmd"}
    assert main(["study", "sweep", "--robot", "mobile"]) == 2 and "fixed base" in capsys.readouterr().err


class MobileRig(Rig):
    def __init__(self, ros, **given):
        super().__init__(ros, **given)
        names = self.robot.joint_names
        self._reader = MobileStates(ros.node, "joint_states", names, len(names), self.robot, "odom")
        self.hold(lambda: np.isfinite(self.q).all(), held=False)

    @property
    def q(self):
        self._reader.take(self.ros.machine.now)
        return self._reader.positions.copy()


def test_the_sticks_keep_the_axes_that_the_base_had_when_they_were_pushed(ros):
    rig = MobileRig(ros, robot="mobile", start=[0.0, 0.0, 0.5 * math.pi, *Robot.load("mobile").home[3:].tolist()])

    def heading_of_last_twist():
        return math.atan2(rig.twists[-1].twist.linear.y, rig.twists[-1].twist.linear.x)

    before = rig.pose[:3, 3]
    rig.hold(lambda: rig.q[2] > 0.5 * math.pi + 0.25, a0=1)
    way = rig.pose[:3, 3] - before
    assert way[0] < -0.1 and np.abs(way[1:]).max() < 0.02 and math.cos(heading_of_last_twist()) == pytest.approx(-1)
    rig.hold(rig.is_still)
    rig.hold_for(40)
    yaw = rig.q[2]
    rig.hold_for(20, a1=1)
    assert heading_of_last_twist() == pytest.approx(yaw, abs=0.02)
    for _ in range(3):  # to the frame `odom`
        rig.hold_for(10, b3=1)
        rig.hold_for(10)
    rig.hold_for(20, a1=1)
    assert heading_of_last_twist() == 0.0
