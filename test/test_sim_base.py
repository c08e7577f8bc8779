"""The simulated mobile base, and how other nodes learn where it is."""

import sys

import numpy as np
import pytest
from geometry_msgs.msg import TwistStamped
from rig import twist_message
from sensor_msgs.msg import JointState, PointCloud2

from ros_dls_ik import Robot
from ros_dls_ik.ros.mobile_states import robot_states


@pytest.mark.parametrize("has_odom", [True, False])
def test_the_base_holds_a_command_until_its_timeout_and_tells_its_place(ros, monkeypatch, has_odom):
    if has_odom:
        pytest.importorskip("nav_msgs")
    else:
        monkeypatch.setitem(sys.modules, "nav_msgs.msg", None)
    robot = Robot.load("panda", mobile="differential")
    start = [1.0, 2.0, np.pi / 2, *robot.home[3:].tolist()]
    ros.await_log(ros.start("dls_sim", robot="panda", mobile="differential", rate=200, base_slip=0.1, start=start))
    states = robot_states(ros.node, "joint_states", robot.joint_names, len(start), robot, "odom")
    messages = ros.listen(JointState, "joint_states", 1)
    ros.publisher(TwistStamped, "dls_servo/base_cmd_vel").publish(twist_message(0.2, 0.3))
    ros.run_for(1.0, lambda: states.take(ros.machine.now))
    assert states.positions == pytest.approx([1.0, 2.09, *start[2:]], abs=2e-3)
    assert ("base_x" in messages[-1].name) != has_odom and not states.missing(ros.machine.now - 0.1)

    clouds = ros.listen(PointCloud2, "dls_sim_camera/points", 1)
    ros.start("dls_sim_camera", robot="panda", mobile="differential", width=4, height=4)
    ros.until(lambda: clouds)
    other = ros.start("dls_sim", "-r", "__node:=other", robot="panda", mobile="omni")
    assert other.wait() == 2 and "something else reports joint 'base_x'" in other.log
