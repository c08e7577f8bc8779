"""One tip: what the servo returns, and what it does at limits and faults."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.loop import DT, Loop, broken_limits, ideal_plant, lagging_plant, moved
from benchmarks.robots import READY, panda
from benchmarks.scenarios import circle
from ros_dls_ik import DlsError, Robot, Servo, Settings, Sphere, Status, dls
from ros_dls_ik.apps.plant import Plant

FORWARD = np.array([0.1, 0, 0, 0, 0, 0])
METRIC = np.repeat([1.0, 0.3], 3)
EXTRAS_OFF = {"posture_gain": 0, "error_damping": 0, "line_weight": 1, "escape_speed": 0, "passing_tube": 0}


def loop(robot=None, q=None, plant=ideal_plant, **settings):
    robot = robot or panda()
    return Loop(lambda robot: Servo(robot, **settings), robot, robot.home if q is None else q, plant)


def panda_with(**limits):
    return Robot.load("panda", limits={f"panda_{joint}": entry for joint, entry in limits.items()})


def travel(run):
    return (run.robot.pose(run.plant.q) - run.robot.pose(run.positions[0]))[:3, 3]


@pytest.mark.parametrize("method", ["adaptive", "fixed", "truncated", "pinv", "jparse"])
@pytest.mark.parametrize("elbow", [-2.0, -0.55])
def test_without_extras_it_is_the_textbook_formula(method, elbow):
    q, twist = np.array([0.1, 0.3, 0.1, elbow, 0.2, 1.5, 0.3]), np.array([4, -2, 3, 5, -6, 2]) * 1e-3
    servo = Servo(panda(), method=method, **EXTRAS_OFF)
    servo.command_twist(twist)
    for _ in range(150):
        out = servo.step(q)
    expected = dls(METRIC[:, None] * panda().jacobian(q), METRIC * twist, method)
    assert_allclose(out.velocity, expected.velocity, atol=1e-9)
    assert_allclose([out.sigma_min, out.damping], [expected.sigma_min, expected.damping], atol=1e-10)
    assert bool(out.status & Status.DAMPED) == (method == "fixed" or (elbow > -1 and method != "pinv"))


@pytest.mark.parametrize("plant", [ideal_plant, lagging_plant])
def test_feedback_is_that_of_the_velocity_returned(plant):
    robot, twist = panda(), np.array([2.0, 1, 0, 0, 0, 1])
    servo, plant, seen = Servo(robot), plant(READY), Status(0)
    servo.command_twist(twist)
    for _ in range(1500):
        q = plant.measure()
        out = servo.step(q)
        assert_allclose(out.achieved, robot.jacobian(q) @ out.velocity, atol=1e-10)
        assert_allclose(out.residual, twist - out.achieved, atol=1e-12)
        plant.command(out.velocity.copy())
        plant.advance(DT)
        seen |= out.status
    assert Status.SPEED_LIMIT | Status.ACCELERATION_LIMIT | Status.DAMPED in seen


def test_warm_started_sigma_min_stays_exact():
    run = loop()
    run.servo.command_twist([0.3, 0.1, 0.2, 0.5, 0, 1])
    for _ in range(50):
        run.run(0.1)
        expected = np.linalg.svd(METRIC[:, None] * panda().jacobian(run.positions[-2]), compute_uv=False)[-1]
        assert run.out.sigma_min == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("end", [lambda servo: servo.stop(), lambda servo: servo.command_twist([0] * 6)])
def test_a_stop_brakes_to_exactly_zero_even_far_from_the_rest_posture(end):
    run = loop(q=READY + 0.3)
    run.servo.command_twist(3 * FORWARD)
    run.run(0.3)
    end(run.servo)
    stopping = run.run(0.4)
    assert run.velocities[stopping.start].any() and not np.any(run.velocities[-100:])
    assert run.out.status == Status.IDLE and run.broken_limits() == []


def test_a_blocked_twist_says_so_winds_nothing_up_and_reverses_at_once():
    run = loop()
    run.servo.command_twist(2 * FORWARD)
    run.run(0.5)
    assert not run.out.status & Status.BLOCKED
    run.run(6.0)
    assert run.out.status & Status.BLOCKED
    assert_allclose(run.out.residual, 2 * FORWARD, atol=1e-3)
    edge = travel(run)
    assert_allclose(edge[1:], 0, atol=1e-3)
    run.servo.command_twist(-2 * FORWARD)
    run.run(1.0)
    assert edge[0] - travel(run)[0] > 0.14 and not run.out.status & Status.BLOCKED


def test_a_changing_twist_keeps_the_axes_that_it_leaves_alone():
    run = loop(plant=lagging_plant)
    run.run(6.0, lambda time: run.servo.command_twist((1.1 + np.sin(9 * time)) * FORWARD), every=10)
    assert np.abs(run.poses()[:, 1:3, 3] - panda().pose(READY)[1:3, 3]).max() < 2e-3


@pytest.mark.parametrize("bound", [{"min_position": -0.02, "max_position": 0.02}, {"max_velocity": 0.02}])
def test_other_joints_take_over_from_a_saturated_one(bound):
    run = loop(panda_with(joint1=bound))
    run.servo.command_twist([0, 0.1, 0, 0, 0, 0])
    run.run(2.0)
    assert_allclose(travel(run), [0, 0.2, 0], atol=0.02)
    assert np.abs(travel(run)[[0, 2]]).max() < 1e-3 and run.broken_limits() == []


@pytest.mark.parametrize("angle", [3.0, np.pi, 3.3])
def test_a_half_turn_goes_the_short_way(angle):
    start = np.r_[READY[:6], 0.0]
    run, target = loop(q=start), moved(panda().pose(start), (0, 0, 0, 0, 0, angle))
    run.servo.command_pose(target)
    run.run(0.1)
    assert np.linalg.norm(run.out.pose_error[3:]) <= np.pi
    assert angle == np.pi or np.sign(run.out.achieved[5]) == np.sign(np.pi - angle)
    run.run(3.0)
    assert run.out.status & Status.REACHED and run.error_to(target)[1] < 1e-3


def test_a_position_leaves_the_orientation_free():
    run = loop()
    run.servo.command_pose([0.2, 0.6, 0.6])
    run.run(2.5)
    assert run.out.status & Status.REACHED and run.error_to(panda().pose(READY))[1] > 0.3
    assert not run.out.requested[3:].any() and not run.out.residual[3:].any()


@pytest.mark.parametrize("every", [1, 33, 100])
def test_a_jump_in_a_repeated_or_moving_target_is_not_a_velocity(every):
    run, start = loop(), panda().pose(READY)
    run.run(2.5, lambda t: run.servo.command_pose(moved(start, (0.1 * (t > 0.5), 0.02 * t, 0))), every)
    assert 0.0999 < (run.poses()[:, 0, 3] - start[0, 3]).max() < 0.101


@pytest.mark.parametrize(("predicts", "most"), [(True, 0.001), (False, 0.008)])
def test_a_stream_with_jitter_and_losses_is_still_smooth(predicts, most):
    run, start, random = loop(stream_prediction=predicts), panda().pose(READY), np.random.default_rng(0)
    run.run(4.0, lambda t: random.random() < 0.2 or run.servo.command_pose(circle(start, t - random.uniform(0, DT))))
    assert run.error_to(circle(start, 4.0))[0] < most and run.peak_acceleration(slice(1500, None), 20) < 6


def test_the_rest_posture_is_home_if_given_and_else_the_start():
    start, text = READY + np.array([0.5, 0, -0.4, 0, 0, 0, 0]), panda().model.description.text
    with_home, without = (loop(robot, start, posture_at_rest=True) for robot in (panda(), Robot.load(text)))
    for run in (with_home, without):
        run.servo.command_pose(panda().pose(start))
        run.run(3.0)
        assert run.error_to(panda().pose(start))[0] < 1e-5
    null_direction = np.linalg.svd(panda().jacobian(with_home.plant.q))[2][-1]
    assert abs(null_direction @ (with_home.plant.q - READY)) < 0.1 * abs(null_direction @ (start - READY))
    assert_allclose(without.plant.q, start, atol=1e-9)


def test_started_outside_a_limit_it_only_moves_in():
    run = loop(q=np.r_[READY[:3], 0.0, READY[4:]])
    run.servo.command_joint_velocities(np.eye(7)[3])
    run.run(0.4)
    assert run.plant.q[3] == 0 and run.out.joints_at_limit == ["panda_joint4"]
    assert Status.JOINT_LIMIT | Status.BLOCKED in run.out.status
    run.servo.command_joint_positions(READY)
    run.run(2.0)
    assert run.out.status & Status.REACHED and run.broken_limits() == []


def test_a_joint_target_past_a_limit_is_not_called_reached():
    run = loop()
    run.servo.command_joint_positions(np.r_[4.0, READY[1:]])
    run.run(3.0)
    assert run.plant.q[0] == pytest.approx(2.8973 - 0.01, abs=1e-4)
    assert (
        run.out.status & (Status.JOINT_LIMIT | Status.BLOCKED | Status.REACHED) == Status.JOINT_LIMIT | Status.BLOCKED
    )


@pytest.mark.parametrize(
    "command",
    [
        lambda servo: servo.command_twist([1, 1, 0, 0, 0, 3]),
        lambda servo: servo.command_pose(moved(panda().pose(READY), (0.2, 0.3, 0, 0, 0, 1.5))),
        lambda servo: servo.command_joint_velocities([2] * 7),
    ],
)
def test_tip_speed_caps_hold_for_every_kind_of_command(command):
    run, speeds = loop(max_linear_speed=0.2, max_angular_speed=0.5), []
    command(run.servo)
    for _ in range(1000):
        run.run(DT)
        speeds.append(np.linalg.norm(run.out.achieved.reshape(2, 3), axis=1) / (0.2, 0.5))
    assert 0.99 < np.max(speeds) < 1.005


def test_axes_and_weights():
    free, twist = loop(axes=["x", "y", "z"], posture_gain=0), [0, 0.1, 0, 0, 0, 5]
    heavy = loop(axes="x y z", posture_gain=0, joint_weights=[100, 1, 1, 1, 1, 1, 1])
    for run in (free, heavy):
        run.servo.command_twist(twist)
        run.run(0.2)
        assert_allclose([run.out.requested[5], run.out.achieved[1]], [0, 0.1], atol=1e-4)
    assert abs(heavy.out.velocity[0]) < 0.05 * abs(free.out.velocity[0])
    errors = []
    for weights in ([1] * 6, [1, 1, 1, 10, 10, 10]):
        run = loop(axis_weights=weights)
        run.servo.command_pose(moved(panda().pose(READY), (0.8, 0, 0)))
        run.run(4.0)
        errors.append(np.linalg.norm(run.out.pose_error[3:]))
    assert errors[1] < 0.1 * errors[0]


def test_frames():
    run, hand = loop(), panda().pose(READY, "panda_hand")
    with pytest.raises(DlsError, match="panda_finger_joint1"):
        run.servo.command_twist(FORWARD, frame="panda_leftfinger")
    run.servo.set_other_joints({"panda_finger_joint1": 0.04})
    run.servo.command_twist([0, 0.1, 0, 0, 0, 0], frame="panda_leftfinger")
    run.run(DT)
    assert_allclose(run.out.requested[:3], 0.1 * hand[:3, 1], atol=1e-12)
    run.servo.command_pose([0, 0, 0], frame="panda_leftfinger")
    run.run(1.5)
    assert_allclose(panda().pose(run.plant.q)[:3, 3], (hand @ [0, 0.04, 0.0584, 1])[:3], atol=1e-4)


class SlowPlant(Plant):
    """Reports every so many ticks, a little late and never evenly."""

    def __init__(self, q, every):
        super().__init__(q, noise=2e-5)
        self.every, self.history, self.reading = every, [], np.array(q)

    def measure(self):
        self.history.append(super().measure())
        if len(self.history) % self.every == 0:
            self.reading = self.history[-self._random.integers(2, 5)]
        return self.reading


@pytest.mark.parametrize("every", [4, 20])
@pytest.mark.parametrize("kind", ["twist", "pose"])
def test_slow_late_noisy_states_cause_no_chatter(every, kind):
    run, start = loop(plant=lambda q: SlowPlant(q, every)), panda().pose(READY)
    send = run.servo.command_twist if kind == "twist" else run.servo.command_pose
    run.run(2.0, lambda time: send(FORWARD if kind == "twist" else moved(start, FORWARD * time)))
    assert run.peak_acceleration(slice(500, None)) < 2.0
    assert_allclose(travel(run), [0.2, 0, 0], atol=3e-3)


def test_with_the_nodes_gentle_limits_a_plant_may_skip_or_repeat_commands():
    run, random = loop(speed_scale=0.5, acceleration_scale=0.25), np.random.default_rng(0)
    run.run(10.0, lambda _: run.servo.command_twist(random.normal(size=6)), every=200)
    sent = np.array(run.velocities)
    late, ticks = sent.copy(), np.arange(7, len(sent), 37)
    late[ticks] = sent[ticks - 1]
    for seen in (late, np.delete(sent, ticks, axis=0), np.insert(sent, ticks, sent[ticks], axis=0)):
        assert broken_limits(panda(), READY + np.cumsum(seen, axis=0) * DT, seen) == []


def test_lowering_the_limits_at_full_speed_near_a_joint_limit_breaks_none():
    run = loop()
    run.servo.command_joint_velocities(3 * np.eye(7)[0])
    run.run(1.1)
    run.servo.configure(acceleration_scale=0.02, speed_scale=0.1)
    run.run(2.0)
    assert run.plant.q[0] > 2.7 and run.broken_limits() == []


@pytest.mark.parametrize("bad", [np.full(7, np.nan), np.full(7, np.inf), READY + 1, READY[:6], "q", None, [1e300] * 7])
def test_bad_joint_states_brake_and_end_the_command(bad):
    run = loop()
    run.servo.command_twist(2 * FORWARD)
    run.run(0.3)
    out = run.servo.step(bad)
    assert out.status & Status.BAD_INPUT and np.isfinite([*out.velocity, *out.achieved, out.sigma_min]).all()
    run.velocities.append(out.velocity.copy())
    run.run(0.5)
    assert not run.out.velocity.any() and run.broken_limits() == []
    run.servo.command_twist(FORWARD)
    run.run(0.1)
    assert run.out.achieved[0] == pytest.approx(0.1, abs=1e-3)


def test_an_arm_that_stops_following_is_braked_and_its_stream_is_ignored():
    run = loop()
    run.run(0.3, lambda _: run.servo.command_twist(FORWARD), every=10)
    run.plant.advance = lambda seconds: None
    run.run(1.0, lambda _: run.servo.command_twist(FORWARD), every=10)
    assert run.out.status & Status.NOT_FOLLOWING and not np.any(run.velocities[-200:])


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (lambda s: s.command_twist([1, 2, 3]), "6 numbers"),
        (lambda s: s.command_twist(np.full(6, np.nan)), "finite"),
        (lambda s: s.command_twist(np.full(6, 1e300)), "below"),
        (lambda s: s.command_twist(np.ones(6, complex)), "real"),
        (lambda s: s.command_twist(-FORWARD, frame="panda_hnd"), "did you mean 'panda_hand'"),
        (lambda s: s.command_twist(-FORWARD, tip="panda_link3"), "panda_hand_tcp"),
        (lambda s: s.command_pose(np.diag([1.0, 1, -1, 1])), "rotation"),
        (lambda s: s.command_pose(panda().pose(READY).T), "transposed"),
        (lambda s: s.command_pose(np.eye(3)), "4x4"),
        (lambda s: s.command_pose(np.full((4, 4), np.inf)), "finite"),
        (lambda s: s.command_joint_positions([0] * 6), "7 numbers"),
        (lambda s: s.set_other_joints({"nose": 0}), "panda_finger_joint1"),
        (lambda s: s.set_other_joints({"panda_finger_joint1": [0.01, 0.02]}), "one number"),
        (lambda s: s.set_other_joints({"panda_finger_joint1": []}), "one number"),
        (lambda s: s.configure(gian=3), "did you mean 'gain'"),
        (lambda s: s.configure(joint_weights=[1]), "7 entries"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_the_command_in_place(command, cause):
    run = loop()
    run.servo.command_twist(FORWARD)
    with pytest.raises(DlsError, match=cause):
        command(run.servo)
    run.run(0.1)
    assert_allclose(run.out.achieved, FORWARD, atol=1e-4)


@pytest.mark.parametrize(
    "fields", [{"gain": -1}, {"gain": "fast"}, {"damping": np.nan}, {"method": "dls"}, {"axes": ["w"]}, {"axes": []}]
)
def test_bad_settings_are_refused_by_name(fields):
    with pytest.raises(DlsError, match=next(iter(fields))):
        Settings(**fields)


def test_missed_ticks_are_not_taken_for_an_arm_that_does_not_follow():
    servo, q = Servo(panda()), READY
    servo.command_twist(FORWARD)
    for _ in range(600):
        out = servo.step(q, 4 * DT)
        q = q + 4 * DT * out.velocity
    assert out.achieved[0] == pytest.approx(0.1, abs=1e-3)


@pytest.mark.parametrize("in_joints", [False, True])
def test_a_target_that_ends_when_reached_does_not_end_in_passing(in_joints):
    run = loop(acceleration_scale=0.25)
    run.servo.core.end_targets_when_reached()
    run.servo.command_twist(2.5 * FORWARD)
    run.run(0.4)
    here = run.plant.q
    run.servo.command_joint_positions(here) if in_joints else run.servo.command_pose(panda().pose(here))
    run.run(2.0)
    assert run.out.status == Status.REACHED | Status.IDLE and run.error_to(panda().pose(here))[0] < 3e-4
    assert run.servo.step(here + 0.3).status == Status.IDLE


def test_a_stopped_stream_lends_no_velocity_to_the_next_target():
    run, start = loop(), panda().pose(READY)
    run.run(1.0, lambda time: run.servo.command_pose(moved(start, FORWARD * time)), every=33)
    run.servo.stop()
    run.run(0.09)
    target = moved(panda().pose(run.plant.q), (0.004, 0, 0))
    run.servo.command_pose(target)
    assert run.poses(run.run(0.5))[:, 0, 3].max() < target[0, 3] + 1e-4


@pytest.mark.parametrize("position", [(0.16, 0.48, 2.03), (0.01, 1.51, 1.27), (0.21, 0.43, 1.75)])
def test_a_stretched_arm_does_not_mistake_its_self_motion_for_a_way_out(position):
    run, start = loop(), panda().pose(READY)
    run.servo.command_pose(moved(start, position - start[:3, 3]))
    run.run(4.0)
    assert run.peak_acceleration(run.run(2.0)) < 0.5 and np.abs(run.out.velocity).max() < 0.1


def test_a_setting_that_was_given_counts_even_if_it_is_the_classes_default():
    robot, six = Robot.load("2r"), Settings().axes
    given = [Settings(axes=six), dataclasses.replace(Settings(axes=list(six)), gain=3)]
    for settings in (*given, *map(copy.deepcopy, given), pickle.loads(pickle.dumps(given[0]))):
        assert Servo(robot, settings=settings).settings.axes == six
    for settings in (Settings(), dataclasses.replace(Settings(), gain=3), copy.copy(Settings(gain=3))):
        assert Servo(robot, settings=settings).settings.axes == ("x", "y")
    finger = Robot.load("arm_hand", base="palm", tip="index_tip")
    assert Servo(finger).settings.damping < Servo(finger, settings=Settings(damping=0.05)).settings.damping == 0.05
    assert list(vars(given[0])) == [field.name for field in dataclasses.fields(Settings)]


@pytest.mark.parametrize("last", ["position", "twist", "jog"])
def test_without_a_command_sigma_min_is_that_of_a_pose(last):
    servo = Servo(panda())
    expected = np.linalg.svd(METRIC[:, None] * panda().jacobian(READY), compute_uv=False)[-1]
    servo.command_pose(panda().pose(READY)[:3, 3])
    assert servo.step(READY).sigma_min > 1.5 * expected
    {"position": servo.stop, "twist": lambda: servo.command_twist(0 * FORWARD)}.get(
        last, lambda: servo.command_joint_velocities(np.full(7, 1e-9))
    )()
    assert servo.step(READY).sigma_min == pytest.approx(expected)


def test_a_result_describes_itself_and_its_copy_stays():
    run = loop(floor=0.0)
    run.servo.command_twist(FORWARD)
    run.run(0.2)
    kept, text = run.out.copy(), repr(run.out)
    run.servo.stop()
    run.run(0.2)
    assert "status=OK" in text and "sigma_min=0.1" in text and "status=IDLE" in repr(run.out.tips["panda_hand_tcp"])
    assert kept.status == 0 and kept.velocity.any() and kept.nearest_pair[1] == "floor" and "status=OK" in repr(kept)
    assert kept.copy().tips["panda_hand_tcp"].achieved[0] == pytest.approx(0.1) and kept.pose[0, 3] < run.out.pose[0, 3]
    lacking = [name for name in dir(run.out) if not name.startswith("_") and not hasattr(kept, name)]
    assert lacking == ["base_twist", "position"]


@pytest.mark.parametrize("output", ["velocity", "position"])
def test_each_step_returns_a_result_that_later_steps_leave_alone(output):
    servo, q, log, path = Servo(panda(), 0.004, output=output), READY, [], []
    servo.set_obstacles({"first": Sphere(0.05, (0.3, 0.4, 0.5))})
    servo.command_twist(FORWARD)
    for _ in range(100):
        log.append(servo.step(q))
        path.append(q)
        q = q + log[-1].velocity * servo.period
    servo.set_obstacles({"second": Sphere(0.05, (0.3, 0.4, 0.5))})
    log[-1].velocity *= 2.0
    assert servo.step(q).nearest_pair[1] == "second"
    for out, q in zip(pickle.loads(pickle.dumps(log)), path, strict=True):
        assert np.abs(out.tips["panda_hand_tcp"].pose - panda().pose(q)).max() < 1e-12
        assert out.nearest_pair[1] == "first" and hasattr(out, "position") == (output == "position")
    assert log[0].status & Status.ACCELERATION_LIMIT and not log[-1].status
