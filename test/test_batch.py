"""Each arm of a `ServoBatch` gives, to the bit, what a `Servo` gives."""

import copy
import functools
import gc
import logging
import multiprocessing
import pickle

import numpy as np
import pytest
from test_runtime import run_plain

from benchmarks.loop import moved
from benchmarks.robots import READY, panda
from ros_dls_ik import Box, DlsError, Points, Robot, Servo, ServoBatch, Settings, Sphere, Status
from ros_dls_ik.control.result import StepResult

pytestmark = pytest.mark.both
PERIOD = 0.004
FORWARD = np.array([0.1, 0.0, 0.0, 0.0, 0.0, 0.0])


@functools.cache
def robot_named(name):
    if name == "two tips":
        return Robot.load("panda", tip=["panda_hand_tcp", "panda_link4"])
    return panda() if name == "panda" else Robot.load("panda", mobile=name)


class Twins:
    """A batch and as many servos, which are told the same, on robots that are each late by their own amount."""

    def __init__(self, robot=None, count=4, **settings):
        self.robot, self.random = robot or panda(), np.random.default_rng(0)
        self.batch = ServoBatch(self.robot, count, PERIOD, **settings)
        self.servos = [Servo(self.robot, PERIOD, **settings) for _ in range(count)]
        self.q = self.robot.home + self.random.uniform(-0.1, 0.1, (count, len(self.robot.home)))
        self.velocity, self.seen = np.zeros_like(self.q), 0

    def among(self, which):
        return self.servos if which is None else [self.servos[index] for index in which]

    def command(self, kind, rows, which=None, **keywords):
        numbers = getattr(self.batch, kind)(rows, which=which, **keywords)
        singles = zip(self.among(which), rows, strict=True)
        assert numbers.tolist() == [getattr(servo, kind)(row, **keywords) for servo, row in singles]

    def call(self, name, *arguments, which=None, **keywords):
        getattr(self.batch, name)(*arguments, **keywords, **({} if which is None else {"which": which}))
        for servo in self.among(which):
            getattr(servo, name)(*arguments, **keywords)

    def targets(self, tip=None):
        return np.array([moved(self.robot.pose(q, tip), self.random.uniform(-0.1, 0.1, 6)) for q in self.q])

    def run(self, steps, elapsed=None):
        for _ in range(steps):
            out = self.batch.step(self.q, elapsed)
            for index, servo in enumerate(self.servos):
                single = servo.step(self.q[index], elapsed)
                assert out[index]._record.tobytes() == single._record.tobytes(), (index, servo.time)
                assert out.nearest_pair[index] == single.nearest_pair
            self.velocity += np.linspace(1.0, 0.2, len(self.q))[:, None] * (out.velocity - self.velocity)
            self.q = self.q + self.velocity * PERIOD
            self.seen |= np.bitwise_or.reduce(out.status)
        assert self.batch.time == self.servos[0].time
        return out

    def do_a_bit_of_everything(self):
        count, start = len(self.q), self.q
        for tip in self.robot.tips:
            self.command("command_pose", self.targets(tip), tip=tip)
            self.run(30)
            self.command("command_pose", self.targets(tip)[:, :3, 3], tip=tip)
            self.run(10, 0.005)
            for turn in (0.0, 0.01):
                self.command(
                    "command_delta", self.random.uniform(-1, 1, (count, 6)) * np.repeat([0.01, turn], 3), tip=tip
                )
                self.run(5)
            for frame in (None, "panda_link7"):
                for kind in ("command_twist", "command_delta"):
                    self.command(kind, self.random.uniform(-0.1, 0.1, (2, 6)), [2, 0], tip=tip, frame=frame)
                    self.run(5)
            self.command("command_pose", [moved(np.eye(4), (0, 0, 0.2))], [1], tip=tip, frame="panda_link7")
            self.call("reset", which=[0, 3])
            self.run(3)
            for twist in (0.0, 0.0, 0.1):
                self.command("command_twist", np.full((count, 6), twist), tip=tip)
                self.run(5)
            self.call("stop", which=[1])
        self.run(5)
        assert np.abs(self.q - start).max(axis=1).min() > 0.005


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("panda", {}),
        ("panda", {"output": "position", "tool_offset": [0, 0, 0.1, 0, 0.2, 0], "max_linear_speed": 0.2}),
        ("panda", {"self_collision": True, "floor": 0.0, "settings": Settings(gain=10.0)}),
        ("two tips", {"tip_ranks": [0, 1]}),
        ("omni", {}),
        ("differential", {"floor": 0.0}),
    ],
)
def test_each_arm_is_a_servo(name, settings):
    Twins(robot_named(name), **settings).do_a_bit_of_everything()


def test_obstacles_are_each_arms_own():
    twins, tip = Twins(), panda().pose(READY)[:3, 3]
    twins.command("command_twist", [FORWARD * 4] * 4)
    twins.run(10)
    cloud = Points(tip + twins.random.uniform(-0.1, 0.1, (200, 3)) + (0.3, 0, 0))
    twins.call("set_obstacles", {"cloud": cloud, "ball": Sphere(0.02, (0, 0, 0.03), link="panda_hand_tcp")}, which=[1])
    for step in range(120):
        twins.call("set_obstacles", {"wall": Box((0.02, 1, 1), np.add(tip, (0.25 - 1e-4 * step, 0, 0)))}, which=[0, 3])
        out = twins.run(1)
    assert [pair and pair[1] for pair in out.nearest_pair] == ["wall", "cloud", None, "wall"]
    assert twins.seen & Status.COLLISION and np.isinf(out.distance).tolist() == [False, False, True, False]
    twins.call("reset")
    twins.do_a_bit_of_everything()
    twins.call("set_obstacles", {})
    assert twins.run(1).nearest_pair == [None] * 4


@pytest.mark.parametrize("fields", [{"tool_offset": [0, 0, 0.1, 0, 0, 0], "priority": "position"}, {"floor": 0.3}])
def test_settings_change_while_running_and_outlast_a_reset_and_a_pickle(fields):
    twins = Twins()
    twins.command("command_pose", twins.targets())
    twins.run(20)
    for servo in (twins.batch[2], twins.servos[2]):
        servo.configure(speed_scale=0.1, axes=["x", "y", "z", "rz"])
    twins.call("configure", **fields)
    assert twins.batch.settings == twins.servos[0].settings != twins.batch[2].settings == twins.servos[2].settings
    twins.do_a_bit_of_everything()
    twins.batch = pickle.loads(pickle.dumps(twins.batch))
    twins.do_a_bit_of_everything()


def test_an_arms_own_servo_takes_any_call_and_outlives_the_batch():
    twins = Twins()
    for servo in (twins.batch[-1], twins.servos[-1]):
        servo.command_trajectory([0.0, 1.0], [panda().pose(twins.q[-1]), panda().pose(READY)])
    assert twins.run(30, 0.005).velocity.any(axis=1).tolist() == [False, False, False, True]
    last, twins.batch = twins.batch[3], None
    gc.collect()
    assert (last.step(twins.q[3]).velocity == twins.servos[3].step(twins.q[3]).velocity).all()
    assert last.time == twins.servos[3].time


@pytest.mark.parametrize("settings", [{}, {"self_collision": True}])
@pytest.mark.parametrize("clone", [copy.copy, lambda batch: pickle.loads(pickle.dumps(batch))])
def test_a_copy_goes_on_exactly_and_leaves_the_original_alone(clone, settings):
    twins = Twins(**settings)
    twins.call("set_obstacles", {"ball": Sphere(0.05, (0.5, 0, 0.4))}, which=[1])
    twins.command("command_pose", twins.targets())
    twins.run(60)
    original, q = twins.batch, twins.q
    expected = [copy.copy(servo).step(row) for servo, row in zip(twins.servos, q, strict=True)]
    twins.batch = clone(original)
    twins.do_a_bit_of_everything()
    assert (original.step(q).velocity == [out.velocity for out in expected]).all()


def test_the_result_has_every_figure_with_a_row_an_arm():
    twins = Twins(robot_named("omni"), output="position")
    twins.command("command_pose", twins.targets())
    out = twins.run(20)
    kept, tip = pickle.loads(pickle.dumps(out)), twins.robot.tips[0]
    twins.run(1)
    names = [name for name in dir(StepResult) if not name.startswith("_") and name not in ("copy", "tips")]
    assert {"velocity", "status", "position", "base_twist", "stuck_joints"} < set(names) and len(out) == 4
    for name in names:
        np.testing.assert_equal(getattr(out, name), [getattr(single, name) for single in kept], name)
        if hasattr(out[0].tips[tip], name):
            np.testing.assert_equal(getattr(out.tips[tip], name), [getattr(each.tips[tip], name) for each in kept])
    assert (out.status & Status.BAD_INPUT).shape == (4,) and "4 arms" in repr(out)


def test_bad_joints_fault_only_their_own_arm():
    twins = Twins()
    twins.command("command_twist", [FORWARD] * 4)
    twins.run(10)
    twins.q[1, 2], twins.q[2, 0] = np.nan, np.inf
    out = twins.run(30)
    assert ((out.status & Status.BAD_INPUT) > 0).tolist() == [False, True, True, False]
    assert out.velocity.any(axis=1).tolist() == [True, False, False, True]


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        ("command_twist", FORWARD, FORWARD * np.nan),
        ("command_delta", FORWARD, FORWARD * 1e4),
        ("command_pose", [0.5, 0.0, 0.5], [0.5, np.inf, 0.5]),
        ("command_pose", moved(panda().pose(READY), FORWARD), 2 * np.eye(4)),
    ],
)
def test_a_bad_command_stops_only_its_own_arm(kind, good, bad, caplog):
    twins = Twins(count=3)
    twins.command("command_twist", [FORWARD] * 3)
    twins.run(10)
    with caplog.at_level(logging.WARNING, "ros_dls_ik"):
        assert getattr(twins.batch, kind)([good, bad, good]).tolist() == [2, 0, 2]
    assert "arm 1" in caplog.text
    for servo in twins.among([0, 2]):
        getattr(servo, kind)(np.array(good))
    twins.servos[1].core.end(Status.BAD_INPUT)
    assert ((twins.run(1).status & Status.BAD_INPUT) > 0).tolist() == [False, True, False]
    assert twins.run(30).velocity.any(axis=1).tolist() == [True, False, True]
    twins.command(kind, np.array([good] * 3))
    assert twins.run(5).velocity.any(axis=1).all()


def test_rows_that_the_kernel_leaves_to_the_servo_are_obeyed():
    twins = Twins(count=2)
    twins.command("command_pose", twins.targets())
    rough = twins.targets()
    rough[0, :3, :3] *= 1.0004
    for kind, rows in (("command_pose", rough), ("command_pose", np.array([[500.0, 0, 0], [0.4, 0, 0.4]]))):
        twins.command(kind, rows)
        assert twins.run(5).velocity.any(axis=1).all()
    twins.command("command_pose", twins.targets())  # the far position has left a layout without an orientation
    twins.run(5)


def drive(batch, steps=12):
    random = np.random.default_rng(1)
    q = np.asfortranarray(READY + random.uniform(-0.2, 0.2, (len(batch), 7)))
    for _ in range(steps):
        batch.command_twist(random.uniform(-0.2, 0.2, (len(batch), 6)).astype(np.float32))
        q += batch.step(q).velocity * batch.period
    return q


def test_threads_change_nothing_and_no_arm_is_left_out():
    count = 1100  # more than one to a map of memory, and no whole number of shares
    alone, together = (drive(ServoBatch(panda(), count, PERIOD, threads)) for threads in (1, 3))
    start = drive(ServoBatch(panda(), count), 0)
    assert (alone == together).all() and (alone != start).any(axis=1).all()


@pytest.mark.once
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_another_process_goes_on_exactly():
    batch = ServoBatch(panda(), 256, PERIOD, 2)
    drive(batch, 1)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert (pool.apply(drive, (batch,)) == drive(batch)).all()


@pytest.mark.once
def test_it_runs_as_plain_python():
    program = "from test_batch import *; print(*drive(ServoBatch(panda(), 2, PERIOD), 4).ravel())"
    expected = drive(ServoBatch(panda(), 2, PERIOD), 4).ravel()
    assert np.array(run_plain(program).split(), float) == pytest.approx(expected, abs=1e-9)


def test_arms_are_chosen_by_a_mask_or_by_indices_and_one_row_serves_all():
    batch, q = ServoBatch(panda(), 3), np.tile(READY, (3, 1))
    for which, stopped in (([True, False, True], [0, 2]), ([-1], [2]), (1, [1]), ([], []), (None, [0, 1, 2])):
        batch.command_twist(FORWARD)
        batch.reset(which)
        assert np.flatnonzero(batch.step(q).status & Status.IDLE).tolist() == stopped
    assert len(batch.command_twist(np.zeros((0, 6)), which=[])) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: ServoBatch(panda(), 0), "count must be from 1 to 65536"),
        (lambda _: ServoBatch(panda(), 2, threads=0), "threads must be"),
        (lambda _: ServoBatch(panda(), 2, gian=3), "gain"),
        (lambda batch: batch.step(READY), r"q must have shape \(3, 7\)"),
        (lambda batch: batch.step([[0.0], [1.0, 2.0]]), "real numbers"),
        (lambda batch: batch.command_pose(np.zeros((2, 3))), r"\(3, 4, 4\) or \(3, 3\)"),
        (lambda batch: batch.command_twist(np.zeros((3, 6)), which=[1]), r"\(1, 6\)"),
        (lambda batch: batch.command_twist(FORWARD, tip="elbow"), "unknown tip"),
        (lambda batch: batch.command_delta(FORWARD, frame="elbow"), "unknown frame"),
        (lambda batch: batch.reset([True, False]), "3 entries"),
        (lambda batch: batch.reset([3]), "not among the 3"),
        (lambda batch: batch.reset([0, 1, 1]), "twice"),
        (lambda batch: batch.stop([0.5]), "mask or indices"),
        (lambda batch: batch.configure(gain=-1.0), "gain"),
        (lambda batch: batch.set_obstacles({"a": 1}), "must be a shape"),
    ],
)
def test_a_wrong_call_says_why_and_changes_nothing(call, message):
    twins = Twins(count=3)
    twins.command("command_twist", [FORWARD] * 3)
    with pytest.raises(DlsError, match=message):
        call(twins.batch)
    twins.run(2)
