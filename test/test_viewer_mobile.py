"""The viewer and a mobile robot, without a browser."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("viser")

from viewing import BRISK, Reader

from ros_dls_ik import Robot
from ros_dls_ik.apps.comparison import compare_methods
from ros_dls_ik.control.settings import Settings
from ros_dls_ik.viewer import readout
from ros_dls_ik.viewer.commander import Commander
from ros_dls_ik.viewer.following import Following
from ros_dls_ik.viewer.geometry import looks_of, size_of
from ros_dls_ik.viewer.targets import Targets

pytestmark = pytest.mark.once
FRAME = 1 / 30  # s


def test_the_joints_of_the_base_are_no_part_of_the_arm():
    robot = Robot.load("mobile")
    assert size_of(robot) < 1.5 and not {"odom", "base_x_link", "base_y_link"} & looks_of(robot)[0].keys()
    assert readout.joints(robot, robot.home + 40.0, ()).count('"track"') == len(robot.home) - 2
    assert not any(run.q[:, :3].any() for run in compare_methods(robot, "tool", Settings()).runs.values())


def test_the_view_follows_a_robot_that_has_left_its_middle():
    robot, following = Robot.load("mobile"), Following()
    servo = SimpleNamespace(robot=robot, positions=robot.home, tip_poses=lambda: [robot.pose(servo.positions)])
    servo.positions[:2] = 500.0, -20.0
    following.centre(servo)
    start, frames = following.shift, iter(range(1000))
    assert start == pytest.approx([-500.3, 20.0, 0.0], abs=0.05)
    for way, seconds, least, most in ((0.2, 1.0, 0.0, 0.0), (2.8, FRAME, 0.1, 0.5), (0.0, 3.0, 2.7, 2.75)):
        servo.positions[1] += way
        for _ in range(round(seconds / FRAME)):
            following.update(FRAME * next(frames), servo, 1.0)
        assert least <= math.dist(following.shift, start) <= most


def test_a_drag_drives_the_base_and_home_leaves_it_there(ros, scene):
    ros.start("dls_sim", robot="mobile", rate=50.0, start=[3.0, -2.0, 0.0, *Robot.load("mobile").home[3:].tolist()])
    ros.start("dls_servo", robot="mobile", rate=50.0, diagnostics_rate=25.0, max_linear_speed=0.6, **BRISK)
    servo, complaints = Reader(ros), []
    commander = Commander(ros.node, [servo], complaints.append)
    output = commander.outputs[servo]
    commander.targets[servo] = Targets(scene, "/s", servo, output, 1.0, print)
    servo.until(lambda: servo.said() == "Idle")

    def finish():
        while output.tab is not None or output.is_stopping:
            ros.run_for(FRAME)
            servo.take(ros.machine.now)
            commander.update(ros.machine.now, None)

    commander.update(ros.machine.now, None)
    handle = np.eye(4)
    handle[:3, 3] = servo.tip_poses()[0][:3, 3] + (1.5, 0.3, -0.3)
    for phase in ("start", "update", "end"):
        commander.drag(servo, 0, phase, handle, 1)
    finish()
    assert servo.tip_poses()[0][:3, 3] == pytest.approx(handle[:3, 3], abs=2e-3) and servo.positions[0] > 4.0
    place = servo.positions[:3].copy()
    commander.request("home", None, 1)
    finish()
    assert servo.positions == pytest.approx([*place, *servo.robot.home[3:]], abs=3e-3) and not complaints
