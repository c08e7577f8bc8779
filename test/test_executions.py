"""The goals of `~/follow_joint_trajectory` in the supervisor, on a fake clock."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.loop import moved
from benchmarks.supervised import Supervised
from ros_dls_ik import Box, DlsError, Robot, Status
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.control.supervision.execution import Execution
from ros_dls_ik.control.supervision.joint_request import Code, joint_request
from ros_dls_ik.control.supervision.timeouts import Timeouts

HOME = Robot.load("panda").home
NAMES = ["panda_joint7", "panda_joint1"]
WALL = {"wall": Box((0.25, 0.02, 0.3), moved(np.eye(4), (0.35, 0.22, 0.4)))}


def swing(angle=0.8, seconds=2.0):
    """Both joints turn by the angle, from home and from rest to rest."""
    share = np.linspace(0.0, 1.0, 21)[:, None]
    return {
        "names": NAMES,
        "times": seconds * share[:, 0],
        "positions": HOME[[6, 0]] + angle * share**2 * (3.0 - 2.0 * share),
        "velocities": np.ones(2) * 6.0 * angle * share * (1.0 - share) / seconds,
    }


def each_joint(position, velocity=0.0):
    return [(name, position, velocity) for name in NAMES]


class Bench(Supervised):
    def __init__(self, **keywords):
        super().__init__(**keywords)
        self.news = []
        self.run(0.05)

    def send_goal(self, **changes):
        try:
            request = joint_request(self.robot.joint_names, **swing() | changes)
        except DlsError as error:
            request = error
        execution = Execution(self.servo, request, lambda: self.news.append(execution.progress))
        self.supervisor.execute(execution)
        self.sent_at = self.now
        return execution

    def result(self, execution):
        while not execution.result:
            assert self.now < self.sent_at + 30.0, self.log
            self.run(self.period)
        self.took = self.now - self.sent_at
        return execution.result

    def assert_stopped_short(self):
        self.run(3.0)
        assert Status.IDLE in self.status and Status.REACHED not in self.status and self.plant.q[0] < 0.7


@pytest.mark.parametrize("output", ["velocity", "trajectory"])
@pytest.mark.parametrize("changes", [{}, {"velocities": ()}])
def test_some_joints_in_any_order_are_followed_on_time(output, changes):
    bench = Bench(output=output)
    execution = bench.send_goal(path_tolerance=each_joint(0.02, 0.2), goal_time_tolerance=0.5, **changes)
    assert bench.result(execution) == (Code.SUCCESSFUL, "reached") and 1.95 < bench.took < 2.5
    assert_allclose(bench.plant.q - HOME, [0.8, 0, 0, 0, 0, 0, 0.8], atol=1e-3)
    middle = min(bench.news, key=lambda progress: abs(progress.time - 1.0))
    assert_allclose([middle.desired, middle.actual], [[HOME[[6, 0]] + 0.4, [0.6, 0.6]]] * 2, atol=0.03)
    assert abs(middle.path_time - middle.time) < 0.03 and 35 < len(bench.news) < 55


def test_a_stamp_sets_the_start():
    bench = Bench()
    execution = bench.send_goal(stamp=bench.stamp() + 1_000_000_000)
    assert not bench.run(0.95) & (Status.BLOCKED | Status.REACHED | Status.IDLE)
    assert_allclose(bench.plant.q, HOME, atol=1e-3)
    assert bench.result(execution).code == Code.SUCCESSFUL and 2.95 < bench.took < 3.5


def test_a_single_point_is_gone_to_in_its_time():
    bench = Bench()
    execution = bench.send_goal(times=[2.0], positions=[HOME[[6, 0]] + 0.3], velocities=[[]])
    assert bench.result(execution).code == Code.SUCCESSFUL and 1.9 < bench.took < 2.5


def test_the_arm_stops_at_a_last_point_that_has_a_velocity():
    bench = Bench()
    half = {key: values[:11] for key, values in swing().items()}
    assert bench.result(bench.send_goal(**half)).code == Code.SUCCESSFUL
    assert np.max(bench.path, axis=0)[0] == pytest.approx(0.4, abs=2e-3)


def test_a_trajectory_that_is_too_fast_takes_longer_unless_time_is_limited():
    bench = Bench()
    assert bench.result(bench.send_goal(**swing(seconds=0.2))).code == Code.SUCCESSFUL and bench.took > 0.6
    bench = Bench()
    code, text = bench.result(bench.send_goal(**swing(seconds=0.2), goal_time_tolerance=0.1))
    assert code == Code.GOAL_TOLERANCE_VIOLATED and "short of the path's end" in text
    bench.assert_stopped_short()


def test_a_late_arm_breaks_a_path_tolerance_and_meets_a_wide_goal_tolerance_early():
    strict, wide, tight = (Bench(plant=Plant(HOME, delay=0.05, lag=0.05)) for _ in range(3))
    assert strict.result(strict.send_goal()).text == "reached"
    assert wide.result(wide.send_goal(goal_tolerance=each_joint(0.05, -1.0))).code == Code.SUCCESSFUL
    assert 1.99 < wide.took < strict.took
    code, text = tight.result(tight.send_goal(path_tolerance=[("panda_joint1", 0.01, 0.0)]))
    assert code == Code.PATH_TOLERANCE_VIOLATED and "position of 'panda_joint1'" in text
    tight.assert_stopped_short()


def test_a_blocked_path_is_aborted_with_what_blocks_it():
    bench = Bench(timeouts=Timeouts(target_timeout=0.5))
    bench.servo.set_obstacles(WALL)
    code, text = bench.result(bench.send_goal(goal_tolerance=each_joint(-1.0)))
    assert code == Code.PATH_TOLERANCE_VIOLATED and "'wall'" in text
    bench.servo.set_obstacles({})
    bench.assert_stopped_short()


@pytest.mark.parametrize(
    ("interrupt", "text"),
    [
        (lambda bench: bench.run(0.01, lambda: bench.orders.twist(bench.tip, (0.0,) * 6)), "replaced"),
        (lambda bench: bench.send_goal(**swing(0.0)) and bench.send_goal().cancel(), "replaced"),
        (lambda bench: bench.orders.dead_man.hear(True, bench.now), "dead-man"),
        (lambda bench: bench.supervisor.pause(True), "paused"),
        (lambda bench: setattr(bench, "report", lambda q: None), "waiting for"),
    ],
)
def test_what_ends_a_goal_is_named(interrupt, text):
    bench = Bench()
    execution = bench.send_goal()
    bench.run(0.5)
    interrupt(bench)
    assert bench.result(execution).code == Code.INVALID_GOAL and text in execution.result.text
    bench.run(3.0)
    assert bench.plant.q[0] < 0.4


def test_a_cancel_brakes():
    bench = Bench()
    execution = bench.send_goal()
    bench.run(0.5)
    execution.cancel()
    assert bench.result(execution).text == "cancelled"
    bench.assert_stopped_short()


@pytest.mark.parametrize("text", ["dead-man", "paused"])
def test_a_goal_that_may_not_start_never_does(text):
    bench = Bench()
    bench.supervisor.pause(text == "paused")
    bench.orders.dead_man.hear(text == "dead-man", bench.now)
    assert text in bench.result(bench.send_goal()).text
    bench.supervisor.pause(False)
    bench.orders.dead_man.hear(False, bench.now)
    bench.run(1.0)
    assert_allclose(bench.plant.q, HOME, atol=1e-9)


@pytest.mark.parametrize(
    ("changes", "code", "text"),
    [
        ({"names": ["panda_joint7", "elbow"]}, Code.INVALID_JOINTS, "elbow"),
        ({"names": ["panda_joint7"] * 2}, Code.INVALID_JOINTS, "each once"),
        ({"goal_tolerance": [("panda_joint2", 0.1, 0.0)]}, Code.INVALID_JOINTS, "panda_joint2"),
        ({"path_tolerance": each_joint(math.nan)}, Code.INVALID_GOAL, "tolerance"),
        ({"times": [], "positions": [], "velocities": []}, Code.INVALID_GOAL, "points"),
        ({"times": np.ones(21)}, Code.INVALID_GOAL, "rise"),
        ({"positions": np.zeros((21, 3))}, Code.INVALID_GOAL, "3 positions"),
        ({"positions": np.full((21, 2), math.nan)}, Code.INVALID_GOAL, "finite"),
        ({"positions": np.full((21, 2), 1e3)}, Code.INVALID_GOAL, "at most 100"),
        ({"stamp": 200 * 10**9}, Code.INVALID_GOAL, "future"),
        ({"stamp": 10**9}, Code.OLD_HEADER_TIMESTAMP, "ago"),
    ],
)
def test_a_bad_goal_moves_nothing_and_says_why(changes, code, text):
    bench = Bench()
    result = bench.result(bench.send_goal(**changes))
    assert result.code == code and text in result.text and text in bench.log
    bench.run(0.5)
    assert_allclose(bench.plant.q, HOME, atol=1e-9)
