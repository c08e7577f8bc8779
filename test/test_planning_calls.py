"""What a planner needs of the library: commands' numbers, `preview` and `reset`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from test_servo import FORWARD, loop
from test_streams import START

from benchmarks.loop import DT, lagging_plant, moved
from benchmarks.robots import READY, panda
from ros_dls_ik import Box, DlsError, Robot, Servo, Status

TABLE = {"table": Box((0.5, 1.0, 0.2), (0.45, 0.0, 0.2))}


def test_every_command_has_a_number_that_shows_from_the_next_step():
    servo = Servo(panda())
    out = servo.step(READY)
    commands = (
        lambda: servo.command_twist(FORWARD),
        lambda: servo.command_pose(START),
        lambda: servo.command_pose(START[:3, 3]),
        lambda: servo.command_trajectory([1.0], [START]),
        lambda: servo.command_joint_velocities(np.ones(7)),
        lambda: servo.command_joint_positions(READY),
        servo.stop,
    )
    for number, command in enumerate(commands, start=1):
        assert command() == number and out.command == number - 1
        out = servo.step(READY)
        assert out.command == out.tips["panda_hand_tcp"].command == out.copy().command == number


def test_each_tip_speaks_of_its_own_command():
    robot = Robot.load("dual_arm")
    servo = Servo(robot)
    numbers = [servo.command_pose(robot.pose(robot.home, tip), tip) for tip in robot.tips]
    out = servo.step(robot.home)
    assert [tip.command for tip in out.tips.values()] == numbers and out.command == numbers[-1]


@pytest.mark.parametrize("kind", ["twist", "jog", "joints", "path"])
def test_blocked_is_not_carried_over_to_a_command_that_leads_away(kind):
    run = loop(acceleration_scale=0.25, floor=START[2, 3] - 0.05)
    servo, down = run.servo, np.linalg.pinv(panda().jacobian(READY)) @ (0, 0, -0.1, 0, 0, 0)
    if kind in ("jog", "joints"):
        run.plant.q[3], down = panda().limits.upper[3] - 0.02, np.eye(7)[3]
    send = {
        "twist": lambda way: servo.command_twist([0, 0, -0.1 * way, 0, 0, 0]),
        "jog": lambda way: servo.command_joint_velocities(way * down),
        "joints": lambda way: servo.command_joint_positions(run.positions[0] + way * down),
        "path": lambda way: servo.command_trajectory(
            servo.time + np.arange(2), [moved(panda().pose(run.plant.q), (0, 0, -z * way)) for z in (0, 0.1)]
        ),
    }[kind]
    run.run(2.0, lambda _: send(1), 10_000 if kind == "path" else 50)
    assert run.out.status & Status.BLOCKED
    number = send(-1)
    run.run(DT)
    assert run.out.command == number and not run.out.status & Status.BLOCKED


@pytest.mark.parametrize(("inside", "flag"), [(0.02, Status.REACHED), (0.005, Status.BLOCKED), (-0.1, Status.BLOCKED)])
def test_a_joint_target_that_stops_short_is_blocked(inside, flag):
    run, goal = loop(), READY.copy()
    goal[0] = panda().limits.upper[0] - inside
    run.servo.command_joint_positions(goal)
    run.run(3.0)
    assert run.out.status & (Status.REACHED | Status.BLOCKED) == flag


@pytest.mark.parametrize(
    ("twist", "frame", "settings", "seconds"),
    [
        ((0, 0.05, 0, 0, 0, 0.2), None, {}, 0.3),
        ((0, 0, 0.05, 0, 0, 0), "panda_hand", {}, 0.3),
        ((0, 0.5, 0, 0, 0, 0), None, {"max_linear_speed": 0.1}, 0.3),
        ((0.2, 0, 0, 0, 0, 0), None, {}, 4.0),
        ((0, 0, -0.2, 0, 0, 0), None, {"self_collision": True}, 3.0),
    ],
    ids=["free", "in a link", "capped", "at the edge", "at a table"],
)
def test_a_preview_tells_what_the_twist_does(twist, frame, settings, seconds):
    run = loop(**settings)
    run.servo.set_obstacles(TABLE if "self_collision" in settings else {})
    run.servo.command_twist(twist, frame)
    run.run(seconds)
    real = run.out.copy()
    run.servo.stop()
    run.run(DT)
    told = run.servo.preview(twist, frame)
    assert_allclose([told.achieved, told.residual], [real.achieved, real.residual], atol=2e-3)
    assert told.sigma_min == pytest.approx(real.sigma_min, abs=1e-3)
    assert not (told.status ^ real.status) & (Status.BLOCKED | Status.COLLISION | Status.SPEED_LIMIT | Status.DAMPED)


def test_a_preview_changes_nothing_and_follows_the_settings_and_the_scene():
    runs = [loop(plant=lagging_plant), loop(plant=lagging_plant)]
    for run in runs:
        run.servo.set_obstacles(TABLE)
        run.servo.command_twist([0, 0, -0.3, 0, 0, 0])
    runs[0].run(2.0)
    runs[1].run(DT)
    runs[1].run(2.0 - DT, lambda _: runs[1].servo.preview(FORWARD), 100)
    assert np.array_equal(runs[0].positions, runs[1].positions)
    servo, down = runs[1].servo, [0, 0, -0.3, 0, 0, 0]
    assert servo.preview(down).status & Status.BLOCKED
    servo.set_obstacles({})
    servo.configure(max_linear_speed=0.1)
    assert servo.preview(down).achieved[2] == pytest.approx(-0.1, abs=1e-4)


def test_a_bad_preview_is_refused():
    servo = Servo(panda())
    with pytest.raises(DlsError, match="no step has reported"):
        servo.preview(FORWARD)
    servo.step(READY)
    for arguments, cause in [
        (([1, 2],), "6 numbers"),
        ((FORWARD, "x"), "unknown frame"),
        ((FORWARD, None, "x"), "tip"),
    ]:
        with pytest.raises(DlsError, match=cause):
            servo.preview(*arguments)


def test_after_a_reset_an_episode_runs_as_on_a_new_servo():
    used, new = (loop(plant=lagging_plant, self_collision=True, max_linear_speed=0.3) for _ in range(2))
    for run in (used, new):
        run.servo.set_obstacles(TABLE)
    used.servo.command_trajectory([0, 2], [START, moved(START, (0, 0.3, 0))])
    for _ in range(700):
        out = used.servo.step(READY + 0.3)
    assert out.status & Status.NOT_FOLLOWING
    used.servo.reset()
    out = used.servo.step(READY - 0.3)
    assert not out.velocity.any() and out.status == Status.IDLE
    used.servo.reset()
    for run in (used, new):
        run.servo.command_twist([0, 0, -0.5, 0, 0, 0])
        run.run(1.5)
    assert_allclose(used.positions, new.positions, atol=1e-6)
    assert used.out.status & Status.COLLISION
    assert used.out.command == 2 and used.servo.time == pytest.approx(2.201)
