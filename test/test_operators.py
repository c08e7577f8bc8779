"""A hand's motion, partly beyond the arm's reach."""

import numpy as np
import pytest

from benchmarks import operators
from benchmarks.loop import FAULTS, Loop, moved
from benchmarks.robots import panda, vendor_ur5e
from benchmarks.turning import six_axes
from ros_dls_ik import Servo, Status

pytestmark = pytest.mark.once
ROBOTS = {"panda": panda, "ur5e": vendor_ur5e, "six axes": six_axes}


def rms_of_standing_still(robot, seed):
    hand = operators.Hand(robot, np.random.default_rng(seed))
    shifts = [(hand.pose(time) - hand.start)[:3, 3] for time in np.arange(0.0, operators.SECONDS, 0.1)]
    return 1e3 * np.sqrt(np.square(shifts).sum(axis=1).mean())


@pytest.mark.parametrize("form", ["stream", "chunks", "path"])
@pytest.mark.parametrize(("name", "rate"), [("panda", 15), ("panda", 100), ("ur5e", 30), ("ur5e", 60)])
def test_the_arm_is_never_left_behind_for_good(name, rate, form):
    figures = operators.operate(Servo, ROBOTS[name](), form, rate, 1, 1)
    assert figures["rms mm"] < 0.5 * rms_of_standing_still(ROBOTS[name](), 1)  # the hand ends where it began
    assert figures["mm off, 3 s after"] < 1 and not figures["faults or broken"]


@pytest.mark.parametrize("name", ROBOTS)
def test_a_path_with_one_point_beyond_reach_says_so_and_goes_on(name):
    robot, shown = ROBOTS[name](), []
    run, start = Loop(lambda robot: Servo(robot, 0.004), robot, robot.home, period=0.004), robot.pose(robot.home)
    outward = np.r_[start[:2, 3], 0] / np.linalg.norm(start[:2, 3])
    far, end = moved(start, outward * (1.2 - start[:3, 3] @ outward)), moved(start, (0, 0, -0.05))
    run.servo.command_trajectory([0, 3, 6, 6.5], [start, far, start, end])
    run.run(9.5, lambda _: shown.append(run.out and np.linalg.norm(run.out.residual[:3])), 10)
    way = (run.poses()[:, :3, 3] - start[:3, 3]) @ outward
    assert 0.2 < way.max() < (far - start)[:3, 3] @ outward - 0.1 and max(shown[1:]) > 0.1
    assert run.error_to(end)[0] < 1e-3 and Status.REACHED in run.out.status
    assert not (run.flags & FAULTS or run.broken_limits())
