"""Limiting, holding and yielding to a measured wrench."""

import math
import pickle
from collections import deque

import numpy as np
import pytest

from benchmarks.loop import FAULTS, moved, swing
from benchmarks.robots import panda
from benchmarks.turning import six_axes
from ros_dls_ik import DlsError, Servo, Status
from ros_dls_ik.apps.plant import Plant

DT = 0.002
DOWN, PRESS = np.array([0, 0, -0.03, 0, 0, 0]), np.array([0, 0, -10.0, 0, 0, 0])


class Rig:
    """A massless, rigid arm. `world` gives the wrench at the tip from its shift, its pose and the time."""

    def __init__(self, world, robot=None, late=0.01, noise=0.3, delay=0.0, period=DT, **settings):
        self.robot, self.world, self.noise = robot or panda(), world, noise * np.repeat([1, 0.03], 3)
        self.servo, self.plant = Servo(self.robot, period, **settings), Plant(self.robot.home, delay=delay)
        self.start, self.random = self.robot.pose(self.robot.home), np.random.default_rng(0)
        self.readings, self.flags = deque(maxlen=round(late / period) + 1), Status(0)
        self.read = lambda wrench: self.servo.set_wrench(wrench)

    def run(self, seconds, command=None):
        """Returns the true wrenches."""
        wrenches = []
        for tick in range(round(seconds / self.servo.period)):
            self.pose = self.robot.pose(self.plant.q)
            self.shift = self.pose[:3, 3] - self.start[:3, 3]
            wrenches.append(np.resize(np.r_[self.world(self), 0, 0, 0], 6))
            self.readings.append(wrenches[-1] + self.noise * self.random.normal(size=6))
            self.read(self.readings[0])
            if command:
                command(tick * self.servo.period)
            self.out = self.servo.step(self.plant.q)
            self.flags |= self.out.status
            self.plant.command(self.out.velocity)
            self.plant.advance(self.servo.period)
        return np.array(wrenches)


def table(stiffness=8e3, gap=0.005, slope=0.0):
    normal = np.array([0, -slope, 1]) / math.hypot(slope, 1)
    return lambda rig: normal * stiffness * max(-gap - normal @ rig.shift, 0.0)


def nothing(_):
    return np.zeros(3)


@pytest.mark.parametrize("kind", ["twist", "pose", "jog"])
def test_every_command_is_held_at_the_limit_says_so_and_is_free_to_slide_and_to_leave(kind):
    rig = Rig(table(), six_axes() if kind == "jog" else None, late=0.02, max_force=20, max_linear_speed=0.03)
    if kind == "jog":
        rig.servo.command_joint_velocities(np.linalg.pinv(rig.robot.jacobian(rig.robot.home)) @ DOWN)
    else:
        rig.servo.command_twist(DOWN) if kind == "twist" else rig.servo.command_pose(moved(rig.start, 2 * DOWN))
    forces = rig.run(1.5)[:, 2]
    assert 18 < forces[-1] <= forces.max() < 23 and rig.out.status & Status.FORCE_LIMIT
    assert rig.out.wrench[2] == pytest.approx(forces[-1], abs=1) and (kind == "jog" or rig.out.residual[2] < -0.02)
    assert rig.servo.preview(DOWN).achieved[2] > -0.02 and rig.servo.preview(-DOWN).achieved[2] > 0.029
    before = rig.shift
    rig.servo.command_twist([0, 0.03, 0, 0, 0, 0])
    assert rig.run(1.0)[:, 2].max() < 23 and (rig.shift - before)[1] > 0.028
    rig.servo.command_twist(-DOWN)
    assert rig.run(0.15)[-1, 2] == 0 and not rig.flags & FAULTS


def test_a_slide_up_a_slope_or_into_a_wall_is_held_back_too():
    def corner(rig):
        return table()(rig) - (0, 8e3 * max(rig.shift[1] - 0.02, 0), 0)

    for world, least_way in ((table(slope=0.15), 0.08), (corner, 0.02)):
        rig = Rig(world, max_force=20, max_linear_speed=0.04)
        rig.servo.command_pose(moved(rig.start, (0, 0, -0.02)))
        rig.run(1.0)
        rig.servo.command_pose(moved(rig.start, (0, 0.1, -0.02)))
        assert np.linalg.norm(rig.run(5.0), axis=1).max() < 38 and rig.shift[1] > least_way


def test_a_torque_is_limited_whether_it_comes_of_turning_or_of_pressing_off_the_tip():
    def screw(rig):
        return np.r_[
            0, 0, 0, 0, 0, -100 * max(math.atan2(*(rig.pose[:3, :3] @ rig.start[:3, :3].T)[[1, 0], 0]) - 0.05, 0)
        ]

    def edge(rig):
        return np.r_[table()(rig), np.cross((0.2, 0, 0), table()(rig))]

    for world, twist in ((screw, [0, 0, 0, 0, 0, 0.2]), (edge, DOWN)):
        rig = Rig(world, max_torque=2, max_force=100)
        rig.servo.command_twist(twist)
        assert 1.7 < np.linalg.norm(rig.run(2.0)[:, 3:], axis=1).max() < 2.8 and rig.out.status & Status.FORCE_LIMIT


def test_noise_and_a_small_offset_slow_nothing_and_move_nothing():
    rig = Rig(lambda _: np.array([0, -2.0, 0]))
    rig.servo.command_twist([0, 0.4, 0, 0, 0, 0])
    rig.run(0.5)
    assert rig.out.achieved[1] == pytest.approx(0.4, rel=0.02) and not rig.flags & Status.FORCE_LIMIT
    rig = Rig(nothing, noise=1.0, stiffness=0, turning_stiffness=0)
    rig.run(0.1)
    rig.servo.command_pose(rig.start)
    rig.run(3.0)
    assert np.abs(rig.plant.q - rig.robot.home).max() < 1e-5


@pytest.mark.parametrize(
    ("stiffness", "delay", "period"), [(2e3, 0, 0.001), (5e4, 0, 0.02), (5e4, 0.1, DT), (8e3, 0.2, 0.01)]
)
def test_a_wrench_is_made_without_ringing_on_a_stiff_cell_or_a_late_robot(stiffness, delay, period):
    rig = Rig(table(stiffness), late=0.02, delay=delay, period=period)
    rig.servo.command_wrench(PRESS)
    forces = rig.run(5.0)[:, 2]
    last = forces[-round(1 / period) :]
    assert np.abs(last - 10).max() < 1 and swing(last) < 1 and forces.max() < 55 and np.abs(rig.shift[:2]).max() < 1e-4


@pytest.mark.parametrize("kind", ["twist", "stream", "path"])
def test_beside_a_wrench_the_other_command_keeps_the_other_directions(kind):
    rig = Rig(table(slope=0.1))
    rig.servo.command_wrench(PRESS)
    rig.run(1.5)
    if kind == "twist":
        rig.servo.command_twist([0, 0.03, 0.05, 0, 0, 0])
    elif kind == "path":
        times = np.linspace(0, 3, 31)
        rig.servo.command_trajectory(
            rig.servo.time + times, [moved(rig.start, (0, 0.03 * time, -0.005)) for time in times]
        )
    stream = (lambda now: rig.servo.command_pose(moved(rig.start, (0, 0.03 * now, 0.1)))) if kind == "stream" else None
    forces = rig.run(3.0, stream)[:, 2]
    assert math.sqrt(np.mean((forces - 10) ** 2)) < 2 and rig.shift[:2] == pytest.approx((0, 0.09), abs=3e-3)
    assert not rig.flags & Status.BLOCKED
    rig.servo.stop()
    rig.run(0.2)
    assert rig.out.status & Status.IDLE and not rig.out.velocity.any()


def test_a_target_beside_a_wrench_is_reached_once_the_force_is_made_too():
    rig = Rig(table())
    rig.servo.command_pose(moved(rig.start, (0.01, 0, 0.05)))
    rig.servo.command_wrench([0, 0, 10, 0, 0, 0], frame=rig.robot.tips[0])
    rig.run(0.3)
    assert not rig.flags & Status.REACHED
    rig.run(2.0)
    assert rig.out.status & Status.REACHED and rig.out.wrench[2] == pytest.approx(10, abs=1)


def test_with_nothing_to_press_on_it_goes_slowly_and_not_far_however_often_it_is_told():
    rig = Rig(nothing, period=0.005)
    rig.run(1.0, lambda _: rig.servo.command_wrench(10 * PRESS))
    assert -0.0151 < rig.shift[2] < -0.01
    for _ in range(8):
        rig.servo.core.wrenches.expire(0)
        rig.run(0.1)
        rig.run(1.0, lambda _: rig.servo.command_wrench(10 * PRESS))
    assert rig.shift[2] == pytest.approx(-0.1, abs=1e-3) and rig.out.status & Status.BLOCKED
    rig.servo.command_wrench(np.zeros(6))
    rig.run(0.2)
    assert rig.out.status & Status.IDLE and rig.shift[2] == pytest.approx(-0.1, abs=1e-3)


def test_a_target_gives_way_like_a_spring_and_comes_back():
    push = np.array([0, 10.0, 0, 0, 0, 1.0])
    rig = Rig(lambda _: push, stiffness=500, turning_stiffness=10)
    rig.servo.command_pose(rig.start)
    rig.run(2.0)
    assert rig.out.pose_error == pytest.approx([0, -0.02, 0, 0, 0, -0.1], abs=2e-3) and not rig.flags & Status.BLOCKED
    push[:] = 0
    rig.run(2.0)
    assert np.abs(rig.out.pose_error).max() < 1e-3


def test_a_person_leads_it_within_its_bounds_and_it_stays_where_it_is_left():
    def hand(rig):
        return 500 * (np.array([0, min(0.15 * rig.servo.time, 0.3), 0]) - rig.shift) * (rig.servo.time < 1.6)

    rig = Rig(hand, stiffness=0, workspace=[-1, -1, -1, 1, 0.2, 1])
    rig.servo.command_pose(rig.start)
    forces = rig.run(1.2)[:, 1]
    assert forces.max() < 20 and swing(forces[300:]) < 1 and rig.shift[1] > 0.14
    rig.run(1.0)
    assert rig.shift[1] == pytest.approx(0.199, abs=2e-3) and rig.flags & Status.WORKSPACE_LIMIT
    rig.servo.configure(stiffness=math.inf)
    rig.run(0.5)
    assert rig.shift[1] == pytest.approx(0.199, abs=2e-3) and not rig.flags & FAULTS


def test_a_sensor_in_any_link_with_an_offset_and_a_load_reads_only_the_contact_at_every_orientation():
    link, mass, centre, offset = (
        "panda_link8",
        1.5,
        np.array([0.02, -0.01, -0.03]),
        np.array([3, -2, 5, 0.1, 0.2, -0.3]),
    )
    contact = np.zeros(6)

    def read(_):
        sensor, weight = rig.robot.pose(rig.plant.q, link), np.array([0, 0, -9.81 * mass])
        levers = [rig.pose[:3] @ [*at, 1] - sensor[:3, 3] for at in (centre, (0, 0, 0.05))]
        torque = np.cross(levers[0], weight) + np.cross(levers[1], contact[:3]) + contact[3:]
        rig.servo.set_wrench(np.r_[(weight + contact[:3]) @ sensor[:3, :3], torque @ sensor[:3, :3]] + offset, link)

    rig = Rig(nothing, payload=[mass, *centre], tool_offset=[0, 0, 0.05, 0, 0, 0])
    rig.read = read
    rig.servo.tare()
    rig.servo.command_twist([0, 0, 0, 1, 0.5, 1])
    for _ in range(5):
        rig.run(0.2)
        assert np.abs(rig.out.wrench).max() < 0.15
    rig.servo.stop()
    contact[:] = 4, -3, 2, 0.1, 0, 0.2
    rig.run(0.3)
    assert rig.out.wrench == pytest.approx(contact, abs=1e-3)
    rig.servo.reset()
    rig.run(0.01)
    assert rig.out.wrench == pytest.approx(contact, abs=1e-3)


def test_a_reset_forgets_an_approach_that_found_nothing():
    rig = Rig(nothing, period=0.01)
    for episode in (1, 2):
        rig.servo.reset()
        rig.servo.command_wrench(PRESS)
        rig.run(10.0)
        assert Status.BLOCKED in rig.out.status and rig.shift[2] == pytest.approx(-0.1 * episode, abs=0.003)


def test_a_tare_averages_the_noise():
    rig = Rig(lambda _: np.array([5.0, 0, 0]), noise=1.0)
    rig.run(0.5)
    rig.servo.tare()
    rig.noise = np.zeros(6)
    rig.run(0.06)
    assert np.abs(rig.out.wrench).max() < 0.3


@pytest.mark.parametrize(
    ("read", "flag", "cause"),
    [
        (lambda rig: None, Status.STALE_STATE, "stopped coming"),
        (lambda rig: rig.servo.set_wrench([0.1, 0.2, 0.3, 0, 0, 0]), Status.STALE_STATE, "frozen"),
        (lambda rig: rig.servo.set_wrench(np.zeros(6)), Status.STALE_STATE, "frozen"),
        (lambda rig: rig.servo.set_wrench([np.nan, 0, 0, 0, 0, 0]), Status.BAD_INPUT, "not finite"),
    ],
)
def test_a_sensor_that_fails_brakes_the_arm_and_the_command_does_not_come_back(read, flag, cause):
    rig = Rig(nothing)
    rig.servo.command_twist(DOWN)
    rig.run(0.3)
    good, rig.read = rig.read, lambda _: read(rig)
    rig.run(0.15)
    assert rig.out.status & flag and not rig.out.velocity.any() and cause in rig.servo.core.wrenches.fault()
    rig.read = good
    rig.run(0.1)
    assert rig.out.status == Status.IDLE
    rig.read = lambda _: rig.servo.set_wrench(None)
    rig.servo.command_twist(DOWN)
    rig.run(0.3)
    assert rig.out.achieved[2] == pytest.approx(-0.03, rel=0.02) and np.isnan(rig.out.wrench).all()


def test_an_exact_sensor_is_not_frozen():
    rig = Rig(table(), noise=0.0, max_force=20)
    for twist in (DOWN, -DOWN):
        rig.servo.command_twist(twist)
        rig.run(1.5)
    assert not rig.flags & (FAULTS | Status.STALE_STATE) and rig.shift[2] > 0.03


def test_a_sensor_with_the_wrong_sign_stops_the_arm_and_is_named():
    for command, values in ((Servo.command_twist, DOWN), (Servo.command_wrench, PRESS)):
        rig = Rig(lambda rig: -table()(rig))
        command(rig.servo, values)
        assert np.abs(rig.run(2.0)).max() < 65 and rig.out.status & Status.BAD_INPUT
        assert "sign reversed" in rig.servo.core.wrenches.fault()


def test_no_wrench_is_exerted_without_a_sensor_or_after_a_fault_while_it_is_still_sent():
    rig = Rig(nothing)
    good, rig.read = rig.read, lambda _: None

    def send(_):
        rig.servo.command_twist(np.zeros(6))
        rig.servo.command_wrench(PRESS)

    rig.run(0.5, send)
    assert rig.out.status & Status.STALE_STATE
    rig.read = good
    rig.run(0.5, send)
    assert not rig.shift.any()


def test_a_pickle_in_contact_goes_on_as_the_original_does():
    rig = Rig(table())
    rig.servo.command_wrench(PRESS)
    rig.run(0.6)
    servos = [pickle.loads(pickle.dumps(rig.servo)), rig.servo]
    for servo in servos:
        servo.set_wrench([0, 1, 7, 0, 0, 0], "panda_hand")
    assert np.array_equal(*(servo.step(rig.plant.q).velocity for servo in servos))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda servo: servo.set_wrench([1, 2, 3]), "6 numbers"),
        (lambda servo: servo.set_wrench(np.zeros(6), "wrist"), "unknown frame"),
        (lambda servo: servo.command_wrench([np.inf] * 6), "finite"),
        (lambda servo: servo.configure(payload=[1.0]), "4 entries"),
        (lambda servo: servo.configure(payload=[-1, 0, 0, 0]), "negative"),
        (lambda servo: servo.configure(stiffness=-1), "stiffness"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(DlsError, match=cause):
        call(Servo(panda()))


@pytest.mark.parametrize(("offset", "most"), [(0.0, 27), (3.0, 35)])
def test_a_target_inside_a_rough_table_does_not_work_its_way_in(offset, most):
    before = np.zeros(3)

    def rough(rig):
        sliding, before[:] = (rig.shift - before) * (1, 1, 0) / DT, rig.shift
        pressing = table()(rig)
        return pressing - 0.4 * pressing[2] * sliding / math.hypot(*sliding, 1e-3) + (offset, 0, offset)

    rig = Rig(rough, max_force=20, max_linear_speed=0.03)
    rig.servo.command_pose(moved(rig.start, (0, 0, -0.03)))
    assert rig.run(4.0)[:, 2].max() < most


def test_a_force_that_was_there_before_the_arm_moved_leaves_sliding_free():
    rig = Rig(table(gap=-0.008))
    rig.run(0.1)
    rig.servo.command_twist([0, 0.03, 0, 0, 0, 0])
    rig.run(1.0)
    assert rig.shift == pytest.approx((0, 0.03, 0), abs=1e-3)


def test_an_offset_neither_hides_a_robots_lag_nor_counts_as_something_to_press_on():
    rig = Rig(lambda _: np.array([0, 0, 6.0]), delay=0.1, period=0.01)
    rig.servo.command_pose(moved(rig.start, (0, 0.1, 0)))
    rig.run(2.0)
    assert rig.out.robot_lag == pytest.approx(0.1, abs=0.02) and rig.out.status & Status.REACHED
    rig.servo.command_wrench(PRESS)
    rig.run(16.0)
    assert rig.shift[2] == pytest.approx(-0.1, abs=2e-3)
    with pytest.raises(DlsError, match="while the tool presses"):
        rig.servo.tare()


def test_the_pushes_on_an_exact_sensor_are_no_noise():
    rig = Rig(lambda rig: np.array([0, 10.0, 0]) * (rig.servo.time % 1 < 0.8), noise=0.0, period=0.01, stiffness=500)
    rig.servo.command_pose(rig.start)
    rig.run(12.75)
    assert rig.shift[1] == pytest.approx(0.02, abs=2e-3) and not rig.flags & Status.STALE_STATE
