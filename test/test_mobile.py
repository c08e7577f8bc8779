"""A base and an arm, driven as one."""

import copy
import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.drive import ALLOWED, ROBOTS, drive_to, far_poses, hold, mobile_robot, on_wheels
from benchmarks.loop import FAULTS, along_and_off, moved, reported
from benchmarks.referee import Referee
from ros_dls_ik import Box, Robot, Servo, Status, solve_ik
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.control.settings import GENTLE_SETTINGS
from ros_dls_ik.errors import CommandError

PARKED = ["base_x", "base_y", "base_yaw"]
SLOPPY = {"slip": 0.05, "rate": 50.0}
FORWARD = np.array([0.1, 0, 0, 0, 0, 0])
KINDS = ["differential", "omni"]


def cart(kind="differential"):
    return mobile_robot("Panda, differential") if kind == "differential" else Robot.load("panda", mobile=kind)


def hand(run):
    return run.robot.pose(run.plant.q)


def twists(run, stretch=slice(None)):
    return np.array(run.velocities[stretch])[:, :3]


def least_distance(run, obstacles):
    referee = Referee(run.robot)
    referee.set_obstacles(obstacles)
    return min(map(referee.distance, run.positions[::-20]))


def box_at(size, *place):
    return Box(size, moved(np.eye(4), place))


@pytest.mark.parametrize("name", ROBOTS)
def test_far_poses_are_reached_on_a_late_slipping_base(name):
    for index, target in enumerate(far_poses(mobile_robot(name), 6, seed=1)):
        figures = drive_to(on_wheels(mobile_robot(name), (0.01, 0.02)[index % 2], SLOPPY), target)
        assert figures["time"] < ALLOWED and figures["error"] < 2e-4
        assert not (figures["sideways"] or figures["rocking"] or figures["faults"]), figures


@pytest.mark.parametrize("output", ["velocity", "position"])
@pytest.mark.parametrize("name", ["Stretch 3", "Panda, differential"])
def test_the_two_lags_are_told_apart(name, output):
    late = {"delay": 0.2, "lag": 0.05, "arm": lambda q: Plant(q, delay=0.04)}
    run = on_wheels(mobile_robot(name), 0.004, late, output=output)
    figures = drive_to(run, moved(hand(run), (1.0, 0.8, 0.1)))
    assert figures["time"] < ALLOWED and not (figures["rocking"] or figures["faults"]), figures
    assert run.out.base_lag == pytest.approx(0.25, abs=0.03) and run.out.robot_lag == pytest.approx(0.04, abs=0.015)


def test_the_base_twist_is_the_velocity_in_the_bases_own_axes():
    robot = cart("omni")
    run = on_wheels(robot, q=np.r_[3.0, -2.0, 2.5, robot.home[3:]])
    run.servo.command_pose(moved(hand(run), (1.0, 0.5, 0, 0, 0, 1.0)))
    run.run(1.0)
    q = run.plant.measure()
    out = run.servo.step(q)
    assert abs(out.base_twist).min() > 0.05 and out.velocity[2] == out.base_twist[2]
    assert complex(*out.velocity[:2]) == pytest.approx(complex(*out.base_twist[:2]) * np.exp(1j * q[2]))
    assert_allclose(out.pose, robot.pose(q), atol=1e-9)
    assert_allclose(out.sent, robot.jacobian(q) @ out.velocity, atol=1e-9)
    with pytest.raises(AttributeError, match="mobile"):
        _ = Servo(Robot.load("panda")).step(robot.home[3:]).base_twist


@pytest.mark.parametrize("name", ROBOTS)
def test_a_small_command_moves_no_wheel(name):
    robot = mobile_robot(name)
    ways = np.eye(3)[1:] if name == "Stretch 3" else np.eye(3)  # its arm cannot go forward
    for way in (*ways, *-ways):
        run = on_wheels(robot, 0.01)
        target = moved(hand(run), 0.08 * way)
        run.servo.command_pose(target)
        run.run(3.0)
        assert not twists(run).any() and run.error_to(target)[0] < 1e-4


def test_nor_does_it_when_the_arm_starts_far_from_home():
    run = on_wheels(cart(), 0.01, q=cart().home + np.r_[0, 0, 0, 1.5, 0.6, 0, 0.4, 0, 0, 0])
    run.servo.command_twist(0.5 * FORWARD)
    run.run(1.5)
    assert not twists(run).any() and run.out.achieved[0] == pytest.approx(0.05, abs=1e-3)


@pytest.mark.parametrize("name", ["Panda, differential", "UR5e, omni", "Stretch 3"])
@pytest.mark.parametrize("bearing", [0.0, 1.6, 2.4, 3.1, -1.0])
def test_the_base_follows_a_twist_and_the_hand_keeps_its_line(name, bearing):
    run, twist = on_wheels(mobile_robot(name), 0.01), 0.1 * np.array([math.cos(bearing), math.sin(bearing), 0, 0, 0, 0])
    start = hand(run)
    run.servo.command_twist(twist)
    run.run(20.0)
    run.servo.command_twist(np.zeros(6))
    run.run(1.5)
    seconds, metres, degrees = along_and_off(run.poses(every=10), start, twist).T
    is_exact = name != "Stretch 3"  # whose late base alone can move the hand forward
    assert seconds[-1] > (19.0 if is_exact else 10.0) and seconds.max() < (20.05 if is_exact else 20.3)
    assert metres.max() < (0.002 if is_exact else 0.03) and degrees.max() < (0.5 if is_exact else 6.0)
    assert np.diff(seconds).max() < 0.1 * 1.12
    assert not run.flags & (FAULTS | Status.BLOCKED) and not run.broken_limits()
    assert Status.IDLE in run.out.status and not run.out.velocity.any()


@pytest.mark.parametrize(
    ("name", "bearing"),
    [("Panda, differential", 0.0), ("UR5e, omni", 0.0), ("PR2", 1.6), ("PR2, differential", 2.36)],
)
def test_a_twist_that_outruns_the_base_gives_up_speed_and_not_its_line(name, bearing):
    run = on_wheels(mobile_robot(name), 0.004, **GENTLE_SETTINGS)
    start, twist = hand(run), 0.25 * np.array([math.cos(bearing), math.sin(bearing), 0, 0, 0, 0])
    run.servo.command_twist(twist)
    run.run(8.0)
    run.servo.command_twist(np.zeros(6))
    run.run(2.0)
    seconds, metres, _ = along_and_off(run.poses(every=25), start, twist).T
    assert seconds[-1] > 2.5 and metres.max() < 0.003 and np.diff(seconds).max() < 0.1 * 1.03


def test_a_differential_base_turns_toward_its_work():
    run = on_wheels(cart(), 0.01)
    run.servo.command_pose(hand(run)[:3, 3] * (-5, 1, 1))
    run.run(10.0)
    assert Status.REACHED in run.out.status and math.cos(run.plant.q[2]) < -0.9 and twists(run)[:, 0].min() > -0.05


@pytest.mark.parametrize("settings", [{}, {"locked_joints": PARKED}])
@pytest.mark.parametrize("twist", [(0.1, 0, 0), (-0.1, 0, 0), (0, 0.1, 0), (0, 0, 0.2)])
def test_a_hand_holds_its_place_while_someone_else_drives(twist, settings):
    for rate, ramp in ((500, 1e-9), (50, 0.2)):
        run = on_wheels(cart(), 0.002, {"rate": rate}, **settings)
        assert hold(run, twist, ramp) < 0.004
        assert not (run.flags & FAULTS or twists(run, slice(0, 900)).any())


@pytest.mark.parametrize("command", [lambda servo: servo.stop(), lambda servo: servo.command_twist(np.zeros(6))])
def test_an_arm_without_a_target_rides_along(command):
    run = on_wheels(cart())
    run.plant.foreign = np.array([0.3, 0.0, 0.3])
    run.run(1.0, lambda _: command(run.servo))
    assert not np.any(run.velocities) and not run.flags & FAULTS


def test_locking_the_bases_joints_parks_it():
    run = on_wheels(cart("omni"), 0.01)
    run.servo.command_pose(moved(hand(run), (3.0, 1.0, 0)))
    run.run(2.0)
    run.servo.configure(locked_joints=PARKED)
    run.run(1.0)
    assert not twists(run, run.run(3.0)).any() and Status.BLOCKED in run.out.status and not run.broken_limits()
    run.servo.configure(locked_joints=["base_yaw"])
    turning = twists(run, run.run(12.0))[:, 2]
    assert Status.REACHED in run.out.status and not turning.any()


@pytest.mark.parametrize("jump", [(0, 0.012, 0), (0.5, 0, 0), (0, 0, 0.05), (-20.0, 3.0, 3.0)])
@pytest.mark.parametrize("reach", [0.0, 2.0])
def test_a_jump_of_the_odometry_ends_the_command(jump, reach):
    run = on_wheels(cart(), 0.002, SLOPPY if reach == 0.0 else {})
    run.servo.command_pose(moved(hand(run), (reach, 0, 0)))
    run.run(2.0)
    before, run.plant.odometry_error = np.abs(run.velocities[-1]), np.array(jump)
    after = np.abs(run.velocities[run.run(0.9)])
    assert Status.BAD_INPUT in run.out.status and (after <= before + 1e-9).all() and not after[-1].any()
    run.servo.command_twist(FORWARD)
    run.run(0.3)
    assert not run.out.status & FAULTS and run.out.achieved[0] == pytest.approx(0.1, abs=0.01)


def test_a_yaw_that_wraps_is_no_jump_and_noise_moves_no_wheel():
    robot, random = cart(), np.random.default_rng(0)
    run = on_wheels(robot, q=np.r_[0, 0, 3.0, robot.home[3:]])

    def spoil(_):
        yaw = run.plant.q[2]
        run.plant.odometry_error = np.array([0, 0, math.remainder(yaw, math.tau) - yaw]) + random.normal(0, 1e-4, 3)

    run.servo.command_pose(hand(run))
    assert not twists(run, run.run(1.0, spoil)).any()
    target = moved(hand(run), (-1.0, -1.0, 0, 0, 0, 1.0))
    run.servo.command_pose(target)
    run.run(10.0, spoil)
    assert run.plant.q[2] > 3.3 and run.error_to(target)[0] < 1e-3 and not run.flags & FAULTS
    assert not twists(run, run.run(1.0, spoil)).any()


@pytest.mark.parametrize("fault", ["deaf", "reversed", "nan"])
def test_a_base_that_fails_stops_everything(fault):
    run = on_wheels(cart(), cart={"slip": {"deaf": 1.0, "reversed": 2.0}.get(fault, 0.0)})
    run.servo.command_pose(moved(hand(run), (3.0, 0, 0)))
    run.run(0.5)
    run.plant.odometry_error = np.array([0.0, math.nan if fault == "nan" else 0.0, 0.0])
    run.run(2.0)
    assert run.flags & FAULTS == (Status.BAD_INPUT if fault == "nan" else Status.NOT_FOLLOWING)
    assert not run.out.velocity.any() and abs(run.plant.q[0]) < 0.35 and not run.broken_limits()


def test_the_tips_caps_count_the_bases_motion():
    run = on_wheels(cart(), max_linear_speed=0.15, max_angular_speed=0.3)
    assert drive_to(run, moved(hand(run), (0.8, 0.5, 0.1)))["time"] < ALLOWED
    poses = run.poses(every=10)
    assert np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1).max() < 0.15 * 0.04 * 1.05


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("settings", [{}, GENTLE_SETTINGS])
@pytest.mark.parametrize("wall", [((0.1, 9.0, 0.1), 1.0, 0, 0.06), ((0.1, 9.0, 2.0), 1.2, 0, 1.0)], ids=["low", "high"])
def test_obstacles_stay_in_the_world_and_the_base_keeps_clear_of_them(kind, settings, wall):
    run, obstacles = on_wheels(cart(kind), 0.01, SLOPPY, floor=0.0, **settings), {"wall": box_at(*wall)}
    reported(run.servo).set_obstacles(obstacles)
    run.servo.command_pose(moved(hand(run), (3.0, 0, 0)))
    run.run(15.0)
    assert 0.012 < least_distance(run, obstacles) < 0.03 and run.plant.q[0] > 0.3 and not run.flags & FAULTS
    assert Status.COLLISION | Status.BLOCKED in run.out.status and abs(twists(run, run.run(1.0))).max() < 0.005


def test_the_arm_reaches_over_what_holds_the_base_back():
    run = on_wheels(cart(), 0.01)
    reported(run.servo).set_obstacles({"kerb": box_at((0.1, 9.0, 0.1), 1.0, 0, 0.06)})
    target = moved(hand(run), (1.15, 0, 0))
    assert drive_to(run, target)["time"] < ALLOWED and run.plant.q[0] < 0.9


def test_the_floor_and_the_box_stay_in_the_world_and_the_base_rolls_on_the_floor():
    run = on_wheels(cart(), 0.01, floor=0.0, workspace=(-1, -1, 0, 1.5, 1, 1))
    reported(run.servo).command_twist(3 * FORWARD)
    run.run(2.0)
    assert not run.flags & Status.COLLISION
    run.run(8.0)
    assert 1.45 < run.poses()[:, 0, 3].max() <= 1.5 and Status.WORKSPACE_LIMIT | Status.BLOCKED in run.out.status


def test_a_pose_in_the_bases_link_is_placed_as_that_stood_at_its_stamp():
    run = on_wheels(cart())
    run.servo.command_pose(moved(hand(run), (1.0, 2.0, 0)))
    run.run(1.0)
    stamp, then = run.servo.time, run.robot.pose(run.plant.q, "panda_link0")
    run.run(1.0)
    assert np.linalg.norm(run.robot.pose(run.plant.q, "panda_link0") - then) > 0.2
    assert_allclose(run.servo.core.links.in_base("panda_link0", stamp), then, atol=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_joint_commands_drive_the_base_in_odom(kind):
    run = on_wheels(cart(kind), 0.01, SLOPPY)
    goal = run.robot.home + np.r_[-0.4, 0.7, 0.5, 0.3, np.zeros(6)]
    run.servo.command_joint_positions(goal)
    run.run(15.0)
    assert Status.REACHED in run.out.status and not run.flags & (FAULTS | Status.BLOCKED)
    assert_allclose(run.plant.q, goal, atol=0.01 if kind == "differential" else 1e-3)
    run.servo.command_joint_velocities(np.r_[0.1 * math.cos(0.5), 0.1 * math.sin(0.5), np.zeros(8)])
    run.run(1.0)
    assert_allclose(run.out.base_twist, (0.1, 0, 0), atol=1e-3)
    run.servo.command_joint_velocities(np.r_[0.0, 0.1, np.zeros(8)])
    run.run(1.0)
    assert run.out.base_twist.any() == (kind == "omni") == (run.out.joints_at_limit != ["base_y"])


@pytest.mark.parametrize("name", ["Panda, differential", "omni"])
@pytest.mark.parametrize("settings", [{}, GENTLE_SETTINGS])
def test_a_route_takes_the_base_round_a_wall(name, settings):
    run = on_wheels(cart(name.split()[-1]), 0.01, SLOPPY, floor=0.0, **settings)
    obstacles, target = {"wall": box_at((0.1, 1.2, 2.0), 1.0, 0, 1.0)}, moved(hand(run), (2.0, 0.1, 0.1))
    reported(run.servo).set_obstacles(obstacles)
    route = run.servo.plan(target, timeout=20.0)
    run.servo.command_route(route)
    run.run(2.0 * route.times[-1] + 3.0)
    assert Status.REACHED in run.out.status and not run.flags & (FAULTS | Status.BLOCKED)
    assert run.error_to(target)[0] < 0.01 and not run.broken_limits()
    assert least_distance(run, obstacles) > 0.012
    if name != "omni":
        steps, headings = np.diff(route.positions[:, :2], axis=0), route.positions[1:, 2]
        assert abs(((steps[:, 0] + 1j * steps[:, 1]) * np.exp(-1j * headings)).imag).max() < 1e-4


def test_a_route_that_the_arm_can_make_alone_moves_no_wheel_and_a_parked_base_goes_nowhere():
    run = on_wheels(cart(), 0.01)
    target = moved(hand(run), (0.1, 0.3, -0.1))
    run.servo.command_route(run.servo.plan(target))
    run.run(4.0)
    assert run.error_to(target)[0] < 2e-4 and not twists(run).any()
    run.servo.configure(locked_joints=PARKED)
    assert "out of reach" in run.servo.plan(moved(target, (2.0, 0, 0)), timeout=20.0).reason


def test_ik_and_a_preview_use_the_base():
    run = on_wheels(mobile_robot("Stretch 3"))
    assert solve_ik(run.robot, moved(hand(run), (5.0, -3.0, 0.2))).converged
    assert_allclose(run.servo.preview(FORWARD).achieved, FORWARD, atol=0.002)


def test_a_copy_goes_on_as_the_original_and_a_reset_forgets_the_base():
    run = on_wheels(cart())
    target = moved(hand(run), (1.0, 1.0, 0))
    run.servo.command_pose(target)
    first = run.velocities[run.run(1.0)]
    twins = copy.deepcopy(run.servo), pickle.loads(pickle.dumps(run.servo))
    for _ in range(50):
        q = run.plant.measure()
        run.run(run.period)
        assert all(np.array_equal(twin.step(q).velocity, run.out.velocity) for twin in twins)
    again = on_wheels(cart())
    again.servo = run.servo
    run.servo.reset()
    again.run(run.period)
    run.servo.command_pose(target)
    assert_allclose(again.velocities[again.run(1.0)], first, atol=1e-9)


def circle(start, time):
    """1 m in radius, at 0.15 m/s."""
    angle = 0.15 * time
    return moved(start, (math.sin(angle), 1.0 - math.cos(angle), 0.05 * math.sin(5 * angle), 0, 0, angle))


@pytest.mark.parametrize("name", ["Panda, differential", "Stretch 3", "PR2"])
@pytest.mark.parametrize("form", ["stream", "path", "deltas"])
def test_the_base_follows_a_moving_target(name, form):
    run, times = on_wheels(mobile_robot(name), 0.01, SLOPPY), np.arange(0.0, 20.01, 0.05)
    start, servo = hand(run), run.servo
    poses = np.array([circle(start, time) for time in times])
    senders = {
        "stream": lambda time: servo.command_pose(circle(start, time)),
        "deltas": lambda time: servo.command_delta(
            [*(circle(start, time + 0.05) - circle(start, time))[:3, 3], 0, 0, 0.15 * 0.05]
        ),
    }
    if form == "path":
        servo.command_trajectory(servo.time + times, poses)
    run.run(20.0, senders.get(form), every=5)
    run.run(18.0 if form == "path" else 6.0)  # a path waits for the base
    off = np.linalg.norm(run.poses(every=20)[:, None, :3, 3] - poses[:, :3, 3], axis=2).min(axis=1)
    assert off.max() < (0.03 if name == "Stretch 3" else 0.008) and run.error_to(poses[-1])[0] < 0.01
    assert Status.REACHED in run.out.status and not run.flags & (FAULTS | Status.BLOCKED)


@pytest.mark.parametrize("kind", KINDS)
def test_two_hands_carry_a_box_across_the_room(kind):
    robot = Robot.load("dual_arm", mobile=kind)
    run, (left, right) = on_wheels(robot, 0.01, self_collision=True), robot.tips

    def held(q):
        return np.linalg.inv(robot.pose(q, left)) @ robot.pose(q, right)

    target = moved(robot.pose(robot.home, left), (1.0, 1.0, 0.05, 0, 0, 1.0))
    run.servo.command_pose(held(robot.home), right, relative_to=left)
    run.servo.command_pose(target, left)
    run.run(15.0)
    assert_allclose(robot.pose(run.plant.q, left), target, atol=1e-3)
    assert max(abs(held(q) - held(robot.home)).max() for q in run.positions[::10]) < 0.003


@pytest.mark.parametrize("command", ["twist", "pose"])
def test_the_force_limit_holds_while_the_base_drives_the_hand_into_a_wall(command):
    run, forces = on_wheels(cart(), 0.002, max_force=20.0, max_linear_speed=0.05), [0.0]
    random = np.random.default_rng(0)

    def feel(_):
        forces.append(2000.0 * max(hand(run)[0, 3] - 0.65, 0.0))
        run.servo.set_wrench(random.normal([-forces[-1], 0, 0, 0, 0, 0], 0.01))

    feel(0.0)
    run.servo.command_twist(FORWARD) if command == "twist" else run.servo.command_pose(moved(hand(run), (2.0, 0, 0)))
    run.run(12.0, feel)
    assert run.plant.q[0] > 0.1 and 15.0 < forces[-1] < 25.0 and max(forces) < 35.0 and not run.flags & FAULTS


def test_a_reading_that_a_stall_has_misdated_is_no_jump():
    run = on_wheels(cart(), 0.002)
    run.servo.command_pose(moved(hand(run), (3.0, 0, 0)))
    run.run(2.0)
    run.plant.advance(0.08)
    run.run(1.0)
    assert not run.flags & FAULTS and np.abs(run.velocities[-500:])[:, 3:].max() < 0.05


@pytest.mark.parametrize("speed", [0.2, 0.3, 0.5])
def test_the_base_catches_up_with_a_hand_that_has_run_ahead(speed):
    robot = Robot.load("mobile")
    run = on_wheels(robot, 0.01, max_linear_speed=0.3, locked_joints=PARKED)
    run.servo.command_twist(10 * speed * FORWARD)
    run.run(4.0)
    stretched = run.out.sigma_min
    run.servo.configure(locked_joints=[])
    run.run(8.0)
    assert stretched < 0.04 and run.out.sigma_min > 0.1 and run.out.achieved[0] == pytest.approx(min(speed, 0.3), 0.05)


@pytest.mark.parametrize("name", ["Panda, differential", "PR2, differential"])
@pytest.mark.parametrize("change", [(0, 0, 0, 0, 0, 0.8), (-0.15, -0.25, -0.1)])
def test_what_the_arm_does_easily_it_does_alone(name, change):
    run = on_wheels(mobile_robot(name), 0.01)
    assert drive_to(run, moved(hand(run), change))["time"] < 3.0 and not twists(run).any()


@pytest.mark.parametrize("settings", [{}, GENTLE_SETTINGS])
@pytest.mark.parametrize("name", ["Panda, differential", "PR2, differential"])
def test_a_hand_that_wanders_is_followed_closely_and_the_base_stays_about(name, settings):
    run = on_wheels(mobile_robot(name), 0.01, SLOPPY, **settings)
    start = hand(run)

    def wanted(time):
        return moved(start, 0.15 * np.sin(np.array([0.9, 0.7, 0.3]) * time) * (1, 1, 0.3))

    stretch = run.run(30.0, lambda time: run.servo.command_pose(wanted(time)), every=2)
    errors = [pose[:3, 3] - wanted(30.0 - 0.1 * n)[:3, 3] for n, pose in enumerate(run.poses(stretch, 10)[::-1])]
    assert np.linalg.norm(errors[:-20], axis=1).max() < 0.02 and np.abs(run.positions)[:, :3].max() < 0.6


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("command", ["twist", "pose"])
def test_the_base_stands_under_a_hand_that_is_sent_too_high(kind, command):
    run = on_wheels(cart(kind), 0.01)
    start = hand(run)
    run.servo.command_twist(np.roll(FORWARD, 2)) if command == "twist" else run.servo.command_pose(
        moved(start, (0, 0, 2))
    )
    run.run(20.0)
    assert abs(twists(run, run.run(3.0))).max() < 0.005 and Status.BLOCKED in run.out.status
    assert np.linalg.norm((hand(run) - start)[:2, 3]) < (0.01 if command == "twist" else 0.15)


@pytest.mark.parametrize("delay", [0.1, 0.2])
def test_a_base_that_turns_as_it_slides_along_an_obstacle_keeps_clear(delay):
    run = on_wheels(Robot.load("mobile", mobile="omni"), 0.01, {"delay": delay})
    obstacles = {"box": box_at((0.3, 0.3, 0.1), 0.65, 0.01, 0.08)}
    run.servo.set_obstacles(obstacles)
    run.servo.command_twist([0.4, -0.2, 0, 0, 0, -1])
    run.run(7.0)
    assert 0.012 < least_distance(run, obstacles) < 0.03


def test_a_trajectory_that_takes_a_differential_base_sideways_is_refused():
    run, times = on_wheels(cart(), 0.01), np.linspace(0.0, 8.0, 41)
    postures = np.tile(run.robot.home, (len(times), 1))
    postures[:, :2] = np.outer(times, (0.1, 0.01))
    with pytest.raises(CommandError, match="sideways"):
        run.servo.command_joint_trajectory(run.servo.time + times, postures)
    turn = 0.5 * (1.0 - np.cos(times * math.pi / 8.0))
    postures[:, :3] = np.c_[np.sin(turn), 1.0 - np.cos(turn), turn]
    run.servo.command_joint_trajectory(run.servo.time + times, postures)
    run.run(12.0)
    assert Status.REACHED in run.out.status and np.allclose(run.plant.q, postures[-1], atol=0.005)


def test_a_robot_that_was_driven_out_of_reach_does_not_drive_back():
    run = on_wheels(cart(), 0.01)
    run.servo.command_pose(hand(run))
    run.plant.foreign = np.array([-0.1, 0.0, 0.0])
    run.run(10.0)
    run.plant.foreign = np.zeros(3)
    run.run(3.0)
    assert Status.NOT_FOLLOWING & run.flags and not twists(run).any()


def test_a_dead_band_on_one_axis_is_no_fault():
    run = on_wheels(cart("omni"), 0.01, **GENTLE_SETTINGS)
    send = run.plant.wheels.command
    run.plant.wheels.command = lambda twist: send(twist * (abs(twist) > 0.02))
    assert not drive_to(run, moved(hand(run), (2.0, 0.1, 0, 0, 0, 0.03)))["faults"]
