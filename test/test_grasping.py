"""Pairs that may touch, and objects that links carry."""

import numpy as np
import pytest

from benchmarks.late import late_plant
from benchmarks.loop import Loop, ideal_plant, moved
from benchmarks.referee import Referee
from benchmarks.robots import panda
from ros_dls_ik import Box, Capsule, DlsError, Robot, Servo, Sphere, Status, solve_ik
from ros_dls_ik.control.settings import GENTLE_SETTINGS

PERIOD, TIP, FINGERS = 0.004, "panda_hand_tcp", ("panda_leftfinger", "panda_rightfinger")
START = panda().pose(panda().home)
TABLE = {"table": Box((0.5, 1.0, 0.2), (0.45, 0, 0.1))}
CROWD = {f"far {number}": Sphere(0.01, (-1.0, 0.03 * number, 0)) for number in range(30)}
ROD = Capsule(0.01, 0.2, (0, 0, 0.1), link=TIP)  # it ends 0.21 m beyond the tip


def among(obstacles, plant=ideal_plant, robot=None, **settings):
    robot = robot or panda()
    run = Loop(lambda robot: Servo(robot, PERIOD, **GENTLE_SETTINGS | settings), robot, robot.home, plant, PERIOD)
    run.servo.set_obstacles(obstacles)
    return run


def push(run, *velocity, seconds=2.5):
    run.servo.command_twist([*velocity, 0, 0, 0])
    run.run(seconds)
    return run.robot.pose(run.plant.q)[:3, 3]


@pytest.mark.parametrize("others", [{}, CROWD], ids=["few", "many"])
def test_fingers_that_may_touch_the_table_reach_it_while_the_hand_keeps_its_clearance(others):
    run = among(TABLE | others, self_collision=True)
    assert push(run, 0, 0, -0.2)[2] == pytest.approx(0.229, abs=1e-3) and run.out.nearest_pair[0] in FINGERS
    run.servo.set_allowed_contacts([(finger, "table") for finger in FINGERS])
    assert push(run, 0, 0, -0.2, seconds=1.0)[2] < 0.19 and run.out.nearest_pair == ("panda_hand", "table")
    assert run.out.distance == pytest.approx(0.02, abs=1e-3)
    push(run, 0, 0, 0.2, seconds=0.6)
    run.servo.set_allowed_contacts([])
    assert push(run, 0, 0, -0.2, seconds=1.5)[2] == pytest.approx(0.229, abs=1e-3)


def test_an_allowed_pair_outlasts_its_obstacle_and_does_not_pass_to_another():
    run = among(TABLE)
    run.servo.set_allowed_contacts([(finger, "table") for finger in FINGERS])
    run.servo.set_obstacles({})
    run.servo.set_obstacles({"bench": TABLE["table"]})
    assert push(run, 0, 0, -0.2)[2] > 0.22
    run.servo.set_obstacles(TABLE)
    assert push(run, 0, 0, -0.2, seconds=1.0)[2] < 0.19


def test_links_may_be_allowed_to_touch_each_other():
    run = among({}, self_collision=True)
    run.run(0.02)
    pair = run.out.nearest_pair
    run.servo.set_allowed_contacts([pair[::-1]])
    for self_collision in (True, False, True):
        run.servo.configure(self_collision=self_collision)
        run.run(0.02)
        assert run.out.nearest_pair != pair


@pytest.mark.parametrize("plant", [ideal_plant, late_plant])
@pytest.mark.parametrize("others", [{}, CROWD], ids=["few", "many"])
def test_a_carried_object_stops_at_the_clearance_and_stays_where_it_is_put_down(plant, others):
    run = among(TABLE | others, plant)
    push(run, 0.05, 0, 0, seconds=0.5)
    run.servo.set_obstacles(TABLE | others | {"rod": ROD})  # in mid-move
    assert push(run, 0, 0, -0.1)[2] == pytest.approx(0.2 + 0.02 + 0.21, abs=1.5e-3)
    assert run.out.nearest_pair == ("rod", "table") and Status.COLLISION | Status.BLOCKED in run.out.status
    assert run.poses()[:, 2, 3].min() > 0.425 and run.broken_limits() == []
    rod = Capsule(0.01, 0.2, run.robot.pose(run.plant.q) @ ROD.shape.shape_in_link)
    run.servo.set_obstacles(TABLE | others | {"rod": rod})
    run.servo.set_allowed_contacts([(finger, "rod") for finger in FINGERS])
    assert push(run, 0, 0, 0.1, seconds=1.5)[2] > 0.53


def test_a_carried_object_is_kept_from_the_arm_itself_but_does_not_lock_the_wrist():
    run, referee = among({"ball": Sphere(0.05, (-0.1, 0, 0.1), link=TIP)}), Referee(panda())
    for way in (1, -1):
        run.servo.command_twist([0, 0, 0, 0, 0, way])
        run.run(1.0)
    assert not run.flags & Status.COLLISION
    push(run, -0.1, 0, 0)
    assert run.out.nearest_pair[0] == "ball" and run.out.nearest_pair[1].startswith("panda_link")
    referee.set_obstacles({"ball": Sphere(0.05, (run.robot.pose(run.plant.q) @ (-0.1, 0, 0.1, 1))[:3])})
    assert referee.distance(run.plant.q) == pytest.approx(0.02, abs=2e-3)


@pytest.mark.parametrize("slip", [0.006, 0.03])
def test_an_object_that_slips_in_the_hand_is_guarded_where_it_now_is(slip):
    run, slipped = among(TABLE | {"rod": ROD}), {"rod": Capsule(0.01, 0.2, (0, 0, 0.1 + slip), link=TIP)}
    run.run(0.1)
    for obstacles in (slipped, slipped | {"ball": Sphere(0.01, link=TIP)}):
        run.servo.set_obstacles(TABLE | obstacles)
        assert push(run, 0, 0, -0.1, seconds=1.0)[2] == pytest.approx(0.43 + slip, abs=1e-3)
        push(run, 0, 0, 0.1, seconds=0.2)


def test_objects_in_two_hands_are_kept_apart():
    robot = Robot.load("dual_arm")
    run = among({tip: Sphere(0.1, (0, 0, 0.25), link=tip) for tip in robot.tips}, robot=robot)
    run.servo.command_twist([0, -0.2, 0, 0, 0, 0], tip="left_tool")
    run.run(3.0)
    left, right = (robot.pose(run.plant.q, tip) @ (0, 0, 0.25, 1) for tip in robot.tips)
    assert 0.219 < np.linalg.norm(left - right) < 0.235 and set(run.out.nearest_pair) == set(robot.tips)


def test_an_object_on_a_link_that_cannot_move_is_a_fixed_obstacle():
    run = among({"table": Box((0.5, 1.0, 0.2), (0.45, 0, 0.1), link="panda_link0")})
    assert push(run, 0, 0, -0.2)[2] == pytest.approx(0.229, abs=1e-3)


def test_solve_ik_and_preview_know_what_is_carried_and_allowed():
    scene, low = TABLE | {"rod": ROD}, moved(START, (0, 0, -0.1))
    assert not solve_ik(panda(), low, obstacles=scene, max_iterations=500).converged
    assert solve_ik(panda(), low, obstacles=scene, allowed_contacts=[("table", "rod")]).converged
    run = among(scene)
    push(run, 0, 0, -0.1, seconds=1.5)
    assert Status.BLOCKED in run.servo.preview([0, 0, -0.1, 0, 0, 0]).status
    run.servo.set_allowed_contacts([("table", "rod")])
    assert run.servo.preview([0, 0, -0.1, 0, 0, 0]).achieved[2] == pytest.approx(-0.1, abs=1e-3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda servo: servo.set_allowed_contacts([("rod", "tabel")]), "did you mean 'table'.*panda_hand"),
        (lambda servo: servo.set_allowed_contacts([("rod", "table"), ("rod",)]), "must be two names"),
        (lambda servo: servo.set_allowed_contacts(["rod table"]), "must be two names"),
        (lambda servo: servo.set_allowed_contacts([("rod", "rod")]), "two different names"),
        (lambda servo: servo.set_allowed_contacts(None), "a list of pairs"),
        (lambda servo: servo.set_obstacles({"rod": Sphere(0.1, link="palm")}), "unknown link 'palm'.*panda_hand"),
        (lambda servo: Sphere(0.1, link=3), "link must be a name"),
    ],
)
def test_a_refused_change_leaves_the_old_one_in_force(change, cause):
    run = among(TABLE | {"rod": ROD})
    with pytest.raises(DlsError, match=cause):
        change(run.servo)
    run.run(0.02)
    assert run.out.nearest_pair == ("rod", "table")
