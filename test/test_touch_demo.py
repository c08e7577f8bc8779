"""Contact in MuJoCo: the peg of the benchmark, and `dls_ik demo --touch`."""

import importlib.util

import numpy as np
import pytest
from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import JointState

from ros_dls_ik import DlsError, Robot
from ros_dls_ik.ros.parameter_file import ParameterFile
from ros_dls_ik.stack.demo import Demo

pytestmark = pytest.mark.once
pytest.importorskip("mujoco")

from benchmarks import peg  # noqa: E402


@pytest.mark.parametrize("actuators", ["position", "velocity"])
def test_a_peg_beside_its_hole_goes_in_gently_if_it_yields(actuators):
    yielding, stiff = (peg.insert(peg.ours, "six axes", actuators, 5.0, **each) for each in (peg.YIELDING, {}))
    assert yielding["mm short"] < peg.IN_WITHIN and yielding["most force N"] < 8.0 < stiff["most force N"]


def test_the_demo_wipes_a_tilted_board_and_inserts_a_peg(ros):
    """By the simulator's own sensor, which is exact, and its joints."""
    states, wrenches = ros.listen(JointState, "joint_states", 1), ros.listen(WrenchStamped, "dls_sim/wrench", 1)
    stack = Demo("/", ParameterFile(), {}, {}, touches=True)
    programs = [each for each in (*stack.core(), *stack.toucher()) if each.executable != "dls_watchdog"]
    *_, demo = [ros.start(each.executable, *each.ros_arguments(ros.folder)) for each in programs]
    ros.until(lambda: "put the peg" in demo.log or "gave up" in demo.log or demo.poll() is not None, timeout=60)
    assert "wiped the board" in demo.log and "put the peg" in demo.log, demo.log

    robot, count = Robot.load(programs[0].parameters["robot"]), min(len(states), len(wrenches))
    x, y, z = np.array([robot.pose(state.position)[:3, 3] for state in states[-count:]]).T
    forces = [
        (each.wrench.force.x, each.wrench.force.y, each.wrench.force.z - 0.2 * 9.81) for each in wrenches[-count:]
    ]
    means = np.array([np.convolve(part, np.ones(20) / 20, "same") for part in np.transpose(forces)])
    wiping = (y < 0.0) & (z < 0.106) & (x < 0.447)
    assert np.ptp(z[wiping]) > 0.01 and np.sqrt(np.mean((means[2, wiping] + 10.0) ** 2)) < 2.0
    assert 1.0 < np.linalg.norm(means[:, y > 0.1], axis=0).max() < 10.0
    assert (x[-1], y[-1]) == pytest.approx((0.42, 0.15), abs=3e-4) and z[-1] < 0.083


@pytest.mark.parametrize(
    ("given", "simulator", "cause"),
    [({"robot": "panda"}, {}, "leave `robot` out"), ({}, {"physics": False}, "needs physics"), ({}, {}, r"\[mujoco\]")],
)
def test_the_demo_says_what_it_needs(given, simulator, cause, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(DlsError, match=cause):
        Demo("/", ParameterFile(), given, simulator, touches=True)
