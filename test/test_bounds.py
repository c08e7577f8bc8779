"""The box, the tilt and locked joints."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks import jobs
from benchmarks.late import late_plant
from benchmarks.loop import Loop, ideal_plant, moved
from benchmarks.robots import panda
from ros_dls_ik import Box, DlsError, Robot, Servo, Status, solve_ik

PERIOD = 0.004
START = panda().pose(panda().home)
LOCKED = ["panda_joint1", "panda_joint5"]


def loop(robot=None, **settings):
    robot = robot or panda()
    return Loop(lambda robot: Servo(robot, PERIOD, **settings), robot, robot.home, period=PERIOD)


def under(height):
    return [-np.inf] * 3 + [np.inf, np.inf, START[2, 3] + height]


def rise(run):
    return run.poses(every=2)[:, 2, 3] - START[2, 3]


@pytest.mark.parametrize("plant", [ideal_plant, late_plant])
@pytest.mark.parametrize(("job", "unit"), [(jobs.boxed, "mm"), (jobs.upright, "deg")])
def test_random_commands_never_leave_the_bounds(job, unit, plant):
    figures = job(panda(), plant, seed=7, runs=10)
    assert (figures["runs that left"], figures["faults"], figures["broken"]) == (0, 0, 0)
    assert figures[f"median least room {unit}"] < 5


def test_a_twist_stops_at_the_box_and_a_pose_slides_along_it():
    run = loop(workspace=under(0.1))
    run.servo.command_twist([0.1, 0, 0.3, 0, 0, 0])
    run.run(1.5)
    assert Status.WORKSPACE_LIMIT | Status.BLOCKED in run.out.status
    assert run.error_to(moved(START, (0.033, 0, 0.099)))[0] < 0.003
    run.servo.command_pose(moved(START, (0.1, 0.2, 0.12)))
    run.run(3.0)
    assert run.error_to(moved(START, (0.1, 0.2, 0.099)))[0] < 0.002 and rise(run).max() < 0.1


def test_started_outside_it_stays_and_can_only_come_back():
    run = loop(workspace=under(-0.05))
    run.run(0.1)
    assert Status.WORKSPACE_LIMIT | Status.IDLE in run.out.status and not np.any(run.velocities)
    for way, expected in ((1, 0.0), (-1, -0.02), (1, -0.02), (-1, -0.04), (-1, -0.06), (1, -0.051)):
        run.servo.command_twist([0, 0, 0.04 * way, 0, 0, 0])
        run.run(0.5)
        assert rise(run)[-1] == pytest.approx(expected, abs=1.5e-3)


def test_tilted_too_far_it_can_only_come_back():
    run, leans = loop(max_tilt=0.1, tilt_axis=[0, 2 * np.sin(0.3), -2 * np.cos(0.3)]), []
    for way in (-1, 1, 1, 1):
        run.servo.command_twist([0, 0, 0, 0.3 * way, 0, 0])
        run.run(0.6)
        leans.append(np.arcsin(run.robot.pose(run.plant.q)[1, 2]) - 0.3)
    assert_allclose(leans, [-0.3, -0.122, 0.056, 0.097], atol=6e-3)


def test_with_no_tilt_allowed_the_tool_still_moves_and_spins():
    run, target = loop(max_tilt=0.0), moved(START, (0.1, 0.1, -0.1, 0, 0, 0.5))
    run.servo.command_pose(target)
    run.run(4.0)
    assert max(run.error_to(target)) < 2e-3 and np.abs(run.poses()[:, :2, 2]).max() < 5e-3


def test_the_box_holds_the_tool_point_of_every_tip_commanded_or_not():
    robot = Robot.load("panda", tip=["panda_link6", "panda_hand_tcp"])
    run = loop(robot, workspace=[-1, -1, 0.3, 1, 1, 1], tool_offset=[0] * 8 + [0.1, 0, 0, 0])
    run.servo.command_twist([0, 0, -0.2, 0, 0, 0], tip="panda_link6")
    run.run(2.0)
    lowest = min((robot.pose(q, "panda_hand_tcp") @ (0, 0, 0.1, 1))[2] for q in run.positions[::5])
    assert 0.3 < lowest < 0.303


def test_locked_joints_stay_under_every_command_and_the_others_do_the_work():
    run, goal = loop(locked_joints=LOCKED), panda().home + np.array([0, 0.3, 0.3, 0.3, 0, 0.2, 0.4])
    run.servo.command_pose(target := panda().pose(goal))
    run.run(3.0)
    assert Status.REACHED in run.out.status
    run.servo.set_obstacles({"wall": Box((0.1, 2, 2), (0.6, 0, 0))})
    for command, values in (
        (run.servo.command_twist, [0.3, 0.1, 0, 0, 0, 0.2]),
        (run.servo.command_joint_velocities, np.full(7, -0.3)),
        (run.servo.command_joint_positions, goal + 0.1),
    ):
        command(values)
        run.run(2.0)
    assert not np.array(run.velocities)[:, [0, 4]].any() and run.broken_limits() == []
    assert Status.BLOCKED in run.out.status and run.out.joints_at_limit == LOCKED
    solution = solve_ik(panda(), target, panda().home, locked_joints=LOCKED)
    assert solution.converged and not solution.q[[0, 4]].any()
    assert not solve_ik(panda(), panda().pose(goal + 0.2), panda().home, locked_joints=LOCKED).q[[0, 4]].any()


def test_a_joint_that_is_locked_in_mid_move_brakes_within_its_limits():
    run = loop()
    run.servo.command_twist([0, 0.3, 0, 0, 0, 0])
    run.run(0.4)
    run.servo.configure(locked_joints=panda().joint_names[:1])
    run.run(0.3)
    assert run.out.velocity[0] == 0.0 and run.out.achieved[1] > 0.25
    run.servo.configure(locked_joints=panda().joint_names)
    run.run(0.8)
    assert not run.out.velocity.any() and Status.BLOCKED in run.out.status and run.broken_limits() == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"workspace": [0, 0, 1, 1, 1, 1]}, "workspace is empty: its z runs from 1 to 1"),
        ({"workspace": [0, 1]}, "must be 6 numbers"),
        ({"workspace": [0, 0, np.nan, 1, 1, 1]}, "workspace must be from"),
        ({"tilt_axis": [0, 0, 0]}, "not all zero"),
        ({"max_tilt": -0.1}, "max_tilt must be from 0"),
        ({"locked_joints": ["panda_finger_joint1"]}, "Valid: panda_joint1, panda_joint2"),
    ],
)
def test_a_refused_change_leaves_the_old_one_in_force(change, cause):
    run = loop(workspace=under(0.01))
    with pytest.raises(DlsError, match=cause):
        run.servo.configure(**change | {"workspace": change.get("workspace", [])})
    run.servo.command_twist([0, 0, 0.1, 0, 0, 0])
    run.run(0.4)
    assert 0.008 < rise(run).max() < 0.01
