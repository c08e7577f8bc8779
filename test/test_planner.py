"""The planner's strategy, on the library's servo."""

import dataclasses
import functools
import itertools
import re

import numpy as np
import pytest

from benchmarks.loop import Loop, ideal_plant, lagging_plant
from benchmarks.planner import drive, planned
from ros_dls_ik import Box, Robot, Servo, Status, solve_ik
from ros_dls_ik.apps.faults import FAULTS
from ros_dls_ik.apps.planner import Planner, PlannerSettings, TipTarget
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.apps.waypoints import Waypoint, read_waypoints
from ros_dls_ik.control.settings import GENTLE_SETTINGS
from ros_dls_ik.model.files import share_folder

pytestmark = pytest.mark.once
CONFIG = share_folder() / "config"


def offset(*xyz, name="there", **fields):
    return Waypoint(name, np.array(xyz, dtype=float), is_offset=True, **fields)


def setup(name, waypoints, plant=ideal_plant, servo=None, **settings):
    robot = Robot.load(name)
    loop = Loop(functools.partial(Servo, **(servo or {})), robot, robot.home, plant)
    return loop, Planner(robot, waypoints, PlannerSettings(**settings))


@pytest.mark.parametrize(("name", "plant"), [("panda", lagging_plant), ("2r", ideal_plant)])
def test_the_shipped_paths_visit_the_singularity_and_return(name, plant):
    waypoints = read_waypoints(CONFIG / f"waypoints_{name}.yaml")
    servo = GENTLE_SETTINGS | {"max_linear_speed": 0.5, "max_angular_speed": 2.0, "self_collision": True}
    loop, planner = setup(name, waypoints, plant, servo, self_collision=True)
    sigma = np.array([feedback.sigma_min for feedback, _ in drive(loop, planner)])
    assert planner.is_done and list(planner.unreachable) == [waypoints[0].name]
    assert (planner.reached, planner.detoured) == (len(waypoints) - 1, 0)
    assert sigma[:300].min() < 0.02
    assert loop.error_to(loop.robot.pose(loop.robot.home))[0] < 1e-3


def test_the_path_brakes_as_gently_as_the_servo_can():
    loop, planner = setup("panda", [offset(0.35, 0, 0, speed=0.5)], servo={"acceleration_scale": 0.25})
    list(drive(loop, planner))
    travel = loop.poses()[:, 0, 3] - loop.robot.pose(loop.robot.home)[0, 3]
    assert planner.reached == 1 and travel.max() < 0.355


def test_the_target_waits_for_a_servo_with_a_low_speed_cap():
    loop, planner = setup("2r", [offset(-0.4, 0, 0, speed=1.0)], servo={"max_linear_speed": 0.1})
    assert max(feedback.position_error for feedback, _ in drive(loop, planner)) < 0.15
    assert (planner.reached, planner.detoured) == (1, 0)


def test_a_slow_path_is_not_taken_for_a_blocked_one():
    loop, planner = setup("2r", [offset(-0.004, 0, 0, speed=0.001)], detours=0)
    list(drive(loop, planner))
    assert planner.reached == 1


def test_a_route_reaches_what_the_servo_alone_does_not():
    figures = planned(seed=0, runs=2)
    assert figures["servo alone %"] < 100
    assert figures["planner %"] == 100 and figures["falsely reported"] == figures["broken"] == 0


def test_passing_through_the_goal_is_no_arrival():
    loop, planner = setup("panda", [offset(0, 0.05, 0)])
    for feedback, _ in itertools.islice(drive(loop, planner), 1000):
        if feedback.position_error < 1e-3 and loop.robot.pose(loop.plant.q)[1, 3] > 0.0493:
            break
    goal = loop.robot.pose(loop.robot.home)
    goal[1, 3] += 0.05
    there, now = solve_ik(loop.robot, goal, loop.plant.q).q, round(1e9 * loop.servo.time)
    for speed, ticks, reached in ((0.1, range(1, 30), 0), (0.0, range(30, 32), 1)):
        for tick in ticks:
            planner.step(now + tick * 10**7, there, dataclasses.replace(feedback, achieved=speed * np.eye(6)[1]))
        assert planner.reached == reached


def test_a_long_pause_is_not_taken_for_a_block():
    loop, planner = setup("2r", [offset(-0.2, 0, 0)], detours=0)
    list(drive(loop, planner, 0.5))
    loop.servo.core.impose(int(Status.PAUSED))
    assert all(command is None for _, command in drive(loop, planner, 2.0))
    loop.servo.core.impose(0)
    list(drive(loop, planner))
    assert planner.reached == 1


def test_it_goes_round_a_wall_and_back_and_says_why_there_is_no_route_into_it(caplog):
    waypoints = [offset(0, 0.2, -0.1, name="inside"), offset(0, 0.45, -0.1, name="behind")]
    loop, planner = setup("panda", waypoints)
    planner.router.obstacles = {"wall": Box((0.5, 0.04, 0.7), (0.45, 0.2, 0.35))}
    loop.servo.set_obstacles(planner.router.obstacles)
    list(drive(loop, planner))
    assert list(planner.unreachable) == ["inside"] and (planner.reached, planner.detoured) == (1, 1)
    assert re.search("inside is unreachable: .*wall", caplog.text)
    planner.restart()
    assert any(isinstance(command, TipTarget) for _, command in drive(loop, planner))
    assert loop.plant.q == pytest.approx(loop.robot.home, abs=3e-3) and not loop.broken_limits()


def test_several_tips_take_turns():
    waypoints = [offset(2, 0, 0, name="far", tip="index_tip"), offset(-0.05, 0, 0.05, tip="little_tip")]
    loop, planner = setup("arm_hand", waypoints)
    commands = [command for _, command in drive(loop, planner)]
    assert {command.tip for command in commands if isinstance(command, TipTarget)} == {"index_tip", "little_tip"}
    assert list(planner.unreachable) == ["far"] and (planner.reached, planner.detoured) == (1, 0)
    start, end = (loop.robot.pose(q, "little_tip")[:3, 3] for q in (loop.robot.home, loop.plant.q))
    assert end - start == pytest.approx([-0.05, 0, 0.05], abs=1e-3)


def test_it_does_not_start_again_after_an_emergency_stop():
    class Stuck(Plant):
        def advance(self, seconds):
            pass

    loop, planner = setup("2r", [offset(-0.5, 0, 0)], Stuck, repeat=True)
    list(drive(loop, planner, 10))
    assert "NOT_FOLLOWING" in planner.failure and not planner.unreachable


def test_a_joint_move_is_a_stream_before_the_arm_has_moved():
    loop, planner = setup("2r", [offset(-0.5, 0, 0)])
    *_, (feedback, _) = drive(loop, planner)
    planner.restart()
    targets = np.array([planner.step(stamp, loop.plant.q, feedback).q for stamp in (1, 2, 3)])
    assert len(np.unique(targets, axis=0)) == 3 and np.abs(targets - loop.plant.q).max() < 0.1


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("when", ["before the start", "in a pause", "on the way"])
def test_it_gives_up_on_a_fault_that_has_stopped_it_and_waits_out_any_other(fault, when):
    loop, planner = setup("2r", [offset(-0.2, 0, 0)])
    list(drive(loop, planner, 0.0 if when == "before the start" else 0.3))
    pause = Status.PAUSED if when == "in a pause" else 0
    for flags in (pause, pause | fault):
        loop.servo.core.impose(int(flags))
        assert all(command is None for _, command in drive(loop, planner, 0.1 if flags else 0.0))
    loop.servo.core.impose(0)
    list(drive(loop, planner))
    assert (planner.reached, fault.name in planner.failure) == ((0, True) if when == "on the way" else (1, False))
