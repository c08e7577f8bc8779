"""Obstacles and joints off the chain that move, or that were never reported."""

import functools

import numpy as np
import pytest
from test_crowd import FINGERTIPS, TIP, among, beads, gantry

from benchmarks import approach
from benchmarks.loop import Loop, moved
from benchmarks.referee import PairReferee
from benchmarks.robots import panda
from benchmarks.turning import six_axes
from ros_dls_ik import Box, DlsError, Robot, Servo, Sphere, Status
from ros_dls_ik.control.settings import GENTLE_SETTINGS
from ros_dls_ik.model.collision import collision_model
from ros_dls_ik.model.solids import outline
from ros_dls_ik.model.unreported import in_node, range_of

slider = functools.cache(lambda: gantry("", beads([(0, 0, 0)], 0.01)))


@pytest.mark.parametrize("kind", [*approach.KINDS, "arm"])
def test_the_arm_stands_or_leaves_by_the_time_they_meet(kind):
    random, speeds = np.random.default_rng(7), []
    for robot, settings in [(panda(), {}), (six_axes(), GENTLE_SETTINGS)] * 4:
        speeds.append(
            approach.other_arm(settings, random) if kind == "arm" else approach.ball(robot, kind, settings, random)
        )
    figures = approach.summary(speeds)
    assert figures["met"] >= 3 and figures["most mm/s"] < 1


def speeds_toward(report, seconds=1.0, speed=0.3):
    """Of a bead that is sent along x, with the scene that `report` gives at 30 Hz."""
    run = among({}, slider())
    run.servo.command_joint_velocities([speed, 0])
    run.run(seconds, lambda now: run.servo.set_obstacles(report(now)), every=33)
    return np.array(run.velocities)[:, 0], np.array(run.positions)[:, 0]


def test_an_arm_with_no_command_does_not_dodge_and_one_that_leaves_is_not_held():
    def coming(now):
        return {"ball": Sphere(0.05, (0.3 - 0.8 * now, 0, 0))}

    assert not speeds_toward(coming, speed=0.0)[1].any()
    assert speeds_toward(coming, 0.4, speed=-0.3)[0][100:] == pytest.approx(-0.3)


def test_what_leaves_or_passes_by_slows_nothing():
    for velocity, start in (((0.5, 0, 0), (0.15, 0, 0)), ((0, 1, 0), (0.2, 0.2, 0))):
        speeds, _ = speeds_toward(
            lambda now, v=velocity, at=start: {"ball": Sphere(0.05, np.add(at, np.multiply(v, now)))}
        )
        assert speeds[100:] == pytest.approx(0.3)


def test_once_it_has_halted_the_arm_goes_on_to_the_clearance():
    _, places = speeds_toward(lambda now: {"ball": Sphere(0.05, (1.0 - min(now, 0.5), 0, 0))}, 3.0)
    assert places[-1] == pytest.approx(0.42, abs=1e-3)


def test_a_door_that_swings_toward_the_arm_counts_though_its_middle_stands():
    def door(now):
        return {"door": Box((0.02, 0.1, 2.0), moved(np.eye(4), (0.7, 0, -0.9, 0, -0.5 * now, 0)))}

    run = among({}, slider(), locked_joints=["z"])
    run.servo.command_joint_velocities([0.3, 0])
    run.run(1.2, lambda now: run.servo.set_obstacles(door(now)), every=33)
    gaps = 0.7 - 0.9 * np.tan(0.5e-3 * np.arange(1201)) - np.array(run.positions)[:, 0] - 0.022
    assert run.velocities[np.argmax(gaps < 0)][0] == 0 and gaps.min() < 0


def test_a_velocity_that_was_given_holds_until_the_obstacle_is_set_again():
    run = among({"ball": Sphere(0.05, (0.9, 0, 0), velocity=(-0.5, 0, 0))}, slider())
    run.servo.command_joint_velocities([0.3, 0])
    run.run(1.5)
    places = np.array(run.positions)[:, 0]
    assert run.velocities[np.argmax(0.9 - 0.5e-3 * np.arange(1501) - places < 0.06)][0] == 0
    run.servo.set_obstacles({"ball": Sphere(0.05, (0.9, 0, 0))})
    run.run(0.3)
    assert run.out.velocity[0] == pytest.approx(0.3)
    run.servo.set_obstacles({"ball": Sphere(0.05, (0.9, 0, 0), velocity=(-0.5, 0, 0))})
    run.servo.set_obstacles({"other": Sphere(0.05, (5, 0, 0))})
    run.run(0.01)
    assert run.servo.core.arm.contacts.movers.furthest == 0


def test_a_fast_thing_counts_though_a_load_keeps_changing():
    def report(now):
        load = Box((0.01 + 1e-4 * now,) * 3, (0, 0.3, 0), link="tool0")
        return {"ball": Sphere(0.05, (2.0 - 2.0 * now, 0, 0)), "load": load}

    speeds, places = speeds_toward(report)
    assert speeds[np.argmax(2.0 - 2e-3 * np.arange(len(places)) - places < 0.06)] == 0 and speeds.max() > 0.29


def test_a_crowd_that_was_said_to_be_leaving_never_comes_to_slow_the_arm():
    run = among({str(y): Sphere(0.05, (1.2, 0.05 * y, 0.5), velocity=(0.3, 0, 0)) for y in range(-10, 10)})
    run.servo.step(run.plant.q, 4.0)
    run.run(1.5)
    run.servo.command_twist([0.2, 0, 0, 0, 0, 0])
    assert run.poses(run.run(0.5))[-1, 0, 3] > TIP[0] + 0.08 and not run.out.status & Status.OVERLOADED


def test_noise_flips_and_things_that_swap_their_names_are_no_motion():
    random, cells = np.random.default_rng(0), [(0.4, 0.08 * y, 0.08 * z) for y in range(-3, 4) for z in range(-3, 4)]

    def voxels(_):
        return {str(name): Box((0.08,) * 3, cells[cell]) for name, cell in enumerate(random.permutation(len(cells)))}

    def fitted(_):
        flipped = random.integers(2) * np.pi
        return {"wall": Box((0.08, 1, 1), moved(np.eye(4), (0.4 + random.uniform(-1e-3, 1e-3), 0, 0, 0, 0, flipped)))}

    def detected(_):
        places = random.permutation([(0.41, 0, 0), (0.9, 0.2, 0)]) + random.uniform(-5e-4, 5e-4, (2, 3))
        return {
            str(name): Sphere(0.05, moved(np.eye(4), np.r_[at, random.normal(size=3)]))
            for name, at in enumerate(places)
        }

    for report in (voxels, fitted, detected):
        assert speeds_toward(report, 2.0)[1][-1] == pytest.approx(0.33, abs=3e-3)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"velocity": (1, 0)}, "3 numbers"),
        ({"velocity": (np.nan, 0, 0)}, "finite"),
        ({"velocity": (1e3, 0, 0)}, "at most"),
        ({"velocity": (1, 0, 0), "link": "tool0"}, "moves with that link"),
    ],
)
def test_a_bad_velocity_is_refused(fields, cause):
    with pytest.raises(DlsError, match=cause):
        Sphere(0.1, **fields)


def test_it_waits_for_a_second_arm_that_was_never_reported_and_says_so(caplog):
    left, right = (Robot.load("dual_arm", tip=f"{side}_tool") for side in ("left", "right"))
    run = Loop(lambda robot: Servo(robot, self_collision=True), left, left.home)
    run.servo.command_twist([0, -0.2, 0, 0, 0, 0])
    run.run(0.3)
    assert not np.any(run.velocities) and run.out.status & Status.UNPROTECTED
    assert "may be touching" in caplog.text and "was never reported" in run.servo.core.unprotected
    others = dict.fromkeys(left.model.kinematics.sources, 0.0) | dict(zip(right.joint_names, right.home, strict=True))
    run.servo.set_other_joints(others)
    run.run(0.3)
    assert not np.any(run.velocities) and not run.out.status & Status.UNPROTECTED
    run.servo.command_twist([0, -0.2, 0, 0, 0, 0])
    run.run(3.0)
    assert 0.018 < PairReferee(left).gap(np.r_[run.plant.q, [*others.values()][len(left.home) :]]) < 0.03


def test_fingers_that_were_never_reported_keep_clear_as_if_they_were_open():
    ends = []
    for fingers in ({}, {"panda_finger_joint1": 0.04}, {"panda_finger_joint1": 0.0}):
        run = Loop(Servo, panda(), panda().home)
        run.servo.set_obstacles({"post": Box((0.02, 0.02, 0.1), (TIP[0], 0.2, FINGERTIPS - 0.04))})
        run.servo.set_other_joints(fingers)
        run.servo.command_twist([0, 0.2, 0, 0, 0, 0])
        ends.append(run.poses(run.run(1.5))[-1, 1, 3])
    assert ends == pytest.approx([ends[1], ends[1], ends[1] + 0.04], abs=1e-3) and ends[1] > 0.1


@pytest.mark.parametrize(("name", "tip"), [("panda", None), ("dual_arm", "left_tool"), ("arm_hand", "thumb_tip")])
def test_the_shape_behind_unreported_joints_holds_it_wherever_they_are(name, tip):
    robot, random = Robot.load(name, tip=tip), np.random.default_rng(0)
    kinematics, count = robot.model.kinematics, len(robot.home)
    unreported, ways = range(count, len(kinematics.sources)), random.normal(size=(3, 300))
    ways /= np.linalg.norm(ways, axis=0)
    ranges = np.array([range_of(robot, source) for source in unreported])
    postures = np.clip(random.uniform(-0.2, 1.2, (30, len(ranges))), 0, 1) * np.diff(ranges).T + ranges[:, 0]
    swept = [(solid, in_node(robot, solid, solid.name, set(unreported))) for solid in collision_model(robot).solids]
    assert any(each.is_swept for _, each in swept)
    for solid, (hull, node, _) in (each for each in swept if each[1].is_swept):
        link = kinematics.link_on(node)
        pose = robot.pose(robot.home, link) @ np.linalg.inv(kinematics.attachments[link][1]) @ hull.placement
        outer = ((hull.form.corners @ pose[:3, :3].T + pose[:3, 3]) @ ways).max(axis=0) + hull.form.padding
        points, radius = outline(solid)
        for others in postures:
            pose = kinematics.poses(np.r_[robot.home, others], [solid.name])[0] @ solid.placement
            assert (((points @ pose[:3, :3].T + pose[:3, 3]) @ ways).max(axis=0) + radius <= outer + 1e-5).all()


@pytest.mark.parametrize(("kind", "seed"), [("given", 63), ("cloud", 47)])
def test_an_arm_with_little_acceleration_stops_before_it_turns_away_from_what_comes(kind, seed):
    assert approach.ball(six_axes(), kind, GENTLE_SETTINGS, np.random.default_rng(seed)) < 1e-3
