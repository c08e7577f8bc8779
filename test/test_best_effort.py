"""What the arm makes of a command that it cannot follow, or can follow only past a singularity."""

from pathlib import Path

import numpy as np
import pytest

from benchmarks.loop import Loop, moved, near_home, unit_vector
from benchmarks.robots import corpus_robot, panda, vendor_ur5e
from ros_dls_ik import Robot, Servo, Status
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.control.settings import GENTLE_SETTINGS

HERE = Path(__file__).parent


def loop(robot, q, period=0.004, **settings):
    return Loop(lambda robot: Servo(robot, period, **settings), robot, q, period=period)


@pytest.mark.parametrize("name", ["arm6", "panda"])
def test_a_roll_past_the_limit_leaves_the_tool_in_place_and_aimed(name):
    robot = panda() if name == "panda" else Robot.load(HERE / "arm6.urdf", home=[0, -1.57, 1.57, -1.57, -1.57, 0])
    random = np.random.default_rng(7)
    for has_a_way_to_go in (False, False, True, True):
        q = near_home(robot, random, 0.4)
        q[-1] = robot.limits.upper[-1] - 0.1
        target = robot.pose(
            q + np.r_[has_a_way_to_go * random.uniform(-0.3, 0.3, len(q) - 1), random.uniform(1.2, 2.5)]
        )
        run = loop(robot, q, **GENTLE_SETTINGS)
        run.servo.command_pose(target)
        run.run(6.0)
        poses = run.poses(slice(-1, None) if has_a_way_to_go else slice(None), every=20)
        assert np.linalg.norm(poses[:, :3, 3] - target[:3, 3], axis=1).max() < 0.005
        assert (poses[:, :3, 2] @ target[:3, 2]).min() > np.cos(np.radians(2))
        assert run.out.status & (Status.BLOCKED | Status.REACHED) and (
            name == "panda" or Status.BLOCKED in run.out.status
        )


@pytest.mark.parametrize("speed", [0.002, 0.02, 0.06])
@pytest.mark.parametrize("name", ["hanging_arm", "2r"])
def test_a_straight_arm_follows_a_slow_twist_inward_and_no_faster(name, speed):
    robot = Robot.load("2r" if name == "2r" else HERE / "hanging_arm.urdf")
    inward, run = np.array([-1, 0, 0] if name == "2r" else [0, 0, 1]), loop(robot, 0 * robot.home, **GENTLE_SETTINGS)
    run.servo.command_twist(np.r_[speed * inward, 0, 0, 0])
    run.run(4.0)
    way = run.poses()[:, :3, 3] @ inward
    assert way[-1] - way[0] > 0.7 * 4.0 * speed and np.diff(way).max() / 0.02 < 1.1 * speed + 0.001


def test_a_blocked_five_joint_arm_comes_to_rest():
    robot, random = corpus_robot("so101.urdf"), np.random.default_rng(7)
    pushes = [([-0.075, 0.979, 0.536, 0.564, -0.415], [-0.049, -0.265, 0.086, -0.084, -0.008, 0.052])]
    pushes += [(random.uniform(-1, 1, 5), 0.2 * np.r_[unit_vector(random), unit_vector(random)]) for _ in range(7)]
    for q, twist in pushes:
        run = loop(robot, q, 0.008)
        run.servo.command_twist(twist)
        run.run(5.0)
        for speeds in np.array(run.velocities[run.run(4.0)]).T:
            assert np.count_nonzero(np.diff(np.sign(speeds[np.abs(speeds) > 0.02]))) <= 1


def test_a_blocked_arm_still_rolls_its_tool():
    robot = corpus_robot("so101.urdf")
    run = loop(robot, np.zeros(5), 0.008)
    run.servo.command_pose(far := moved(robot.pose(np.zeros(5)), (0.3, 0, 0)))
    run.run(3.0)
    before, axis = run.plant.q[4], robot.jacobian(run.plant.q)[3:, 4]
    run.servo.command_pose(moved(far, np.r_[0, 0, 0, 0.5 * axis]))
    run.run(4.0)
    assert run.plant.q[4] - before > 0.3


def gentle_push(robot, q, direction, speed, seconds):
    """Returns the run, and the most by which its tip left the line."""
    run, start = loop(robot, q, **GENTLE_SETTINGS), robot.pose(q)[:3, 3]
    run.servo.command_twist([*speed * np.array(direction), 0, 0, 0])
    run.run(seconds)
    return run, np.linalg.norm(np.cross(run.poses()[:, :3, 3] - start, direction), axis=1).max()


@pytest.mark.parametrize("speed", [0.125, 0.25])
@pytest.mark.parametrize(("name", "wrist"), [("arm6", -1.57), ("ur5e", -1.57), ("ur5e", -0.5), ("ur5e", -0.2)])
def test_a_gentle_arm_brakes_for_the_edge_and_keeps_its_line_and_its_elbow(name, wrist, speed):
    robot, q = vendor_ur5e() if name == "ur5e" else Robot.load(HERE / "arm6.urdf"), [0, -1.57, 1.57, -1.57, wrist, 0]
    run, off_line = gentle_push(robot, q, (np.sign(robot.pose(q)[0, 3]), 0, 0), speed, 8.0)
    assert off_line < 2e-3 and np.min(run.positions, axis=0)[2] > 0.0
    assert run.out.status & Status.BLOCKED and run.out.sigma_min < 0.02


def test_a_gentle_arm_slows_down_where_its_line_passes_its_base():
    run, off_line = gentle_push(vendor_ur5e(), [0, -1.57, 1.57, -1.57, -1.57, 0], (-0.99499, 0.1, 0), 0.25, 6.0)
    assert off_line < 2e-3 and run.plant.q[0] > 2.0


@pytest.mark.parametrize("seed", range(20))
def test_a_twist_keeps_to_its_line_wherever_that_ends(seed):
    robot, random = vendor_ur5e(), np.random.default_rng(seed)
    run, way = loop(robot, near_home(robot, random, 0.5), **GENTLE_SETTINGS), unit_vector(random)
    run.servo.command_twist(np.r_[random.uniform(0.05, 0.25) * way, 0, 0, 0])
    run.run(8.0)
    shifts = run.poses(every=20)[:, :3, 3] - robot.pose(run.positions[0])[:3, 3]
    assert np.linalg.norm(np.cross(shifts, way), axis=1).max() < 0.002 and shifts[-1] @ way > 0.05


BLOCKINGS = {
    "a locked joint": ({"locked_joints": ["panda_joint6"]}, (0, 0, 0, 0, 5.0, -0.7)),
    "its workspace": ({"workspace": [-1, -0.2, 0, 1, 0.2, 1]}, (0, 0.25, 0, 0, 0, 0)),
    "the floor": ({"floor": 0.0}, (0, 0, -0.25, 0, 0, 0)),
}


@pytest.mark.parametrize("noise", [0.0, 1e-4])
@pytest.mark.parametrize("cause", BLOCKINGS)
def test_a_blocked_arm_rests(cause, noise):
    settings, twist = BLOCKINGS[cause]
    for seed in range(3):
        run = loop(panda(), near_home(panda(), np.random.default_rng(seed), 0.2), **GENTLE_SETTINGS | settings)
        run.plant = Plant(run.plant.q, noise=noise, seed=seed)
        run.servo.command_twist(twist)
        run.run(8.0)
        sent = np.array(run.velocities[run.run(2.0)])
        reversals = (sent[1:] * sent[:-1] < -1e-8).sum(axis=0).max()
        assert Status.BLOCKED in run.out.status and reversals < 5 and np.abs(sent).max() < 0.01, seed


def elbow_travel(run):
    upper_arm = Robot.load("panda", tip="panda_link4")
    places = np.array([upper_arm.pose(q[:4])[:3, 3] for q in run.positions[::10]])
    return np.linalg.norm(places - places[0], axis=1).max()


ELBOW_ASIDE = np.array([1.1, 0.5, -1.2, -2.0, 0.6, 2.0, 0.4])


@pytest.mark.parametrize("noise", [0.0, 2e-5])
@pytest.mark.parametrize("command", ["own pose", "creep"])
def test_the_elbow_swings_unasked_only_with_posture_at_rest(command, noise):
    start, travels = panda().pose(ELBOW_ASIDE), []
    for settings in ({}, {"posture_at_rest": True}):
        run = loop(panda(), ELBOW_ASIDE, **GENTLE_SETTINGS | settings)
        run.plant = Plant(ELBOW_ASIDE, noise=noise)
        run.servo.command_pose(start) if command == "own pose" else run.servo.command_twist([0.001, 0, 0, 0, 0, 0])
        run.run(3.0)
        travels.append(elbow_travel(run))
        assert run.error_to(moved(start, (0.003 * (command == "creep"), 0, 0)))[0] < 5e-4
    assert travels[0] < (0.001 if command == "own pose" else 0.01) and travels[1] > 0.05
