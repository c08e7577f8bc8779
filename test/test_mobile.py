"""A base and an arm, driven as one."""

import copy
import math
import pickle

import numpy as np
import pytest
from driving import FORWARD, KINDS, PARKED, SLOPPY, cart, hand, twists
from numpy.testing import assert_allclose

from benchmarks.drive import ALLOWED, ROBOTS, drive_to, far_poses, follow, mobile_robot, on_wheels, random_twists
from benchmarks.loop import FAULTS, along_and_off, moved
from ros_dls_ik import Robot, Servo, Status, solve_ik
from ros_dls_ik.control.settings import GENTLE_SETTINGS
from ros_dls_ik.errors import CommandError


@pytest.mark.parametrize("name", ROBOTS)
def test_far_poses_are_reached_on_a_late_slipping_base(name):
    for index, target in enumerate(far_poses(mobile_robot(name), 6, seed=1)):
        figures = drive_to(on_wheels(mobile_robot(name), (0.01, 0.02)[index % 2], SLOPPY), target)
        assert figures["time"] < ALLOWED and figures["error"] < 2e-4
        assert not (figures["sideways"] or figures["rocking"] or figures["faults"]), figures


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
    assert metres.max() < 0.002 and degrees.max() < 0.5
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


@pytest.mark.parametrize("settings", [{}, GENTLE_SETTINGS], ids=["library", "node"])
@pytest.mark.parametrize("degrees", [22, 68, 225, 293, 315, 338])
def test_a_stretch_keeps_a_fast_twist_on_its_line_to_the_end_of_the_stop(degrees, settings):
    run = on_wheels(mobile_robot("Stretch 3"), 0.008, **settings)
    figures = follow(run, 0.3, math.radians(degrees), 6.0)
    assert figures["off"] < 0.003 and figures["peak"] < 1.1 and figures["mean"] > 0.05, figures
    assert not run.flags & (FAULTS | Status.BLOCKED) and Status.IDLE in run.out.status


@pytest.mark.parametrize("settings", [{}, GENTLE_SETTINGS], ids=["library", "node"])
@pytest.mark.parametrize(
    ("name", "degrees"), [("Panda, differential", 125), ("PR2, differential", 240), ("Stretch 3", 280)]
)
@pytest.mark.parametrize("seconds", [2.0, 3.0, 5.0])
def test_a_stop_under_a_turning_base_does_not_speed_the_hand_up(name, degrees, seconds, settings):
    run = on_wheels(mobile_robot(name), 0.01, **settings)
    run.servo.command_twist(
        [0.25 * math.cos(math.radians(degrees)), 0.25 * math.sin(math.radians(degrees)), 0, 0, 0, 0]
    )
    first = run.run(seconds).stop - 2
    run.servo.stop()
    run.run(2.0)
    speeds = np.linalg.norm(np.diff(run.poses(slice(first, None), 1)[:, :3, 3], axis=0), axis=1) / run.period
    assert speeds.max() < speeds[0] + 0.025 and not run.out.velocity.any() and not run.broken_limits()
    assert (np.diff(np.abs(run.velocities[first + 2 :])[:, 3:], axis=0) < 1e-3).all()


def test_a_twist_that_waits_for_the_base_says_so():
    run = on_wheels(mobile_robot("Stretch 3"), 0.01)
    run.servo.command_twist([0.0, -0.1, 0, 0, 0, 0])
    run.run(3.0)
    assert np.linalg.norm(run.out.achieved[:3]) < 0.07 and Status.SPEED_LIMIT in run.out.status


@pytest.mark.parametrize(("speed", "degrees"), [(0.1, 135), (0.1, 136), (0.3, 97), (0.3, 105), (0.3, 112)])
def test_a_base_that_turns_under_a_cramped_arm_does_not_drag_the_hand(speed, degrees):
    figures = follow(on_wheels(mobile_robot("PR2, differential")), speed, math.radians(degrees), 2.0 / speed)
    assert figures["off"] < 0.008 and figures["peak"] < 1.1 and figures["mean"] > 0.3, figures


@pytest.mark.parametrize("name", ROBOTS)
def test_random_twists_from_random_postures_keep_their_line_and_speed(name):
    figures = random_twists(name, 4)
    assert figures["Off the line, worst mm"] < 10.0 and figures["Peak speed over the twist's"] < 1.1, figures


def test_a_base_that_changes_its_mind_gives_the_hand_no_surge():
    robot = mobile_robot("PR2, differential")
    low, high = robot.model.span
    q = np.r_[0, 0, 0, low[3:] + (high - low)[3:] * (0.37, 0.45, 0.42, 0.48, 0.34, 0.6, 0.52, 0.53)]
    run = on_wheels(robot, 0.02, q=q)
    assert follow(run, 0.12, 3.78, 5.0)["peak"] < 1.1 and np.ptp(np.sign(twists(run)[:, 2])) == 2


def test_the_base_sets_off_no_faster_than_a_stretched_arm_can_slow_down():
    robot = mobile_robot("PR2")
    low, high = robot.model.span
    q = np.r_[0, 0, 0, low[3:] + (high - low)[3:] * (0.52, 0.64, 0.68, 0.51, 0.51, 0.38, 0.55, 0.55)]
    run = on_wheels(robot, 0.01, q=q, **GENTLE_SETTINGS)
    assert follow(run, 0.09, 0.42, 5.0)["peak"] < 1.06 and twists(run).any()


def test_a_differential_base_turns_toward_its_work():
    run = on_wheels(cart(), 0.01)
    run.servo.command_pose(hand(run)[:3, 3] * (-5, 1, 1))
    run.run(10.0)
    assert Status.REACHED in run.out.status and math.cos(run.plant.q[2]) < -0.9 and twists(run)[:, 0].min() > -0.05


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


def test_the_tips_caps_count_the_bases_motion():
    run = on_wheels(cart(), max_linear_speed=0.15, max_angular_speed=0.3)
    assert drive_to(run, moved(hand(run), (0.8, 0.5, 0.1)))["time"] < ALLOWED
    poses = run.poses(every=10)
    assert np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1).max() < 0.15 * 0.04 * 1.05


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
