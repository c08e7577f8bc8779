"""An arm on velocity actuators may sink under its weight. It is held; a robot that only seems to leak is not fought."""

import numpy as np
import pytest
from test_servo import loop, travel

from benchmarks.loop import FAULTS, Loop, moved, unit_vector
from benchmarks.robots import panda, vendor_ur5e
from benchmarks.supervised import Supervised
from ros_dls_ik import Servo, Status
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.control.settings import GENTLE_SETTINGS

SIDEWAYS = np.array([0, 0.03, 0, 0, 0, 0])
ROBOTS = {"Panda": panda, "UR5e": vendor_ur5e}


class Leaky(Plant):
    def __init__(self, q, leak=0.0, delay=0.01):
        super().__init__(q, delay=delay)
        self.leak, self.glitch = leak * np.eye(len(q))[1], 0.0

    def advance(self, seconds):
        super().advance(seconds)
        self.q = self.q + self.leak * seconds

    def measure(self):
        return self.q + self.glitch


class Geared(Plant):
    """Each joint makes so many times what it is told."""

    def __init__(self, q, gains):
        super().__init__(q, delay=0.02)
        self._start, self._gains = self.q, gains

    def command(self, values, is_position=False):
        origin = self._start * is_position
        super().command(origin + self._gains * (values - origin), is_position)


@pytest.mark.parametrize("name", ROBOTS)
@pytest.mark.parametrize("way", [(0, 1, 0), (1, 0, 0), (-1, 0, 0), (0, 0, 1)])
def test_a_leak_is_held_after_a_stop_whichever_way_the_arm_went(name, way):
    run = loop(ROBOTS[name](), plant=lambda q: Leaky(q, 0.02), **GENTLE_SETTINGS)
    run.servo.command_twist(0.03 * np.r_[way, 0, 0, 0])
    run.run(2.0)
    run.servo.stop()
    run.run(1.5)
    assert np.ptp(run.poses(run.run(4.0), 50)[:, :3, 3], axis=0).max() < 5e-4
    assert run.out.velocity[1] == pytest.approx(-0.02, abs=1e-3) and not run.flags & FAULTS


def test_the_node_holds_it_when_its_twists_have_expired():
    arm = Supervised(panda(), rate=500, plant=Leaky(panda().home, 0.03))
    arm.run(0.02)
    flags = arm.run(1.5, lambda: arm.orders.twist(arm.tip, SIDEWAYS)) | arm.run(1.5)
    held = arm.plant.q
    assert not (flags | arm.run(4.0)) & FAULTS
    assert np.abs(arm.plant.q - held).max() < 1e-3


@pytest.mark.parametrize("name", ROBOTS)
@pytest.mark.parametrize("upset", ["glitch", "push"])
@pytest.mark.parametrize("override_first", [False, True])
def test_a_glitch_or_a_push_does_not_make_the_servo_fight_a_pendant(name, upset, override_first):
    run = loop(ROBOTS[name](), plant=Leaky, **GENTLE_SETTINGS)
    run.servo.command_twist(SIDEWAYS)
    run.run(0.6)
    run.plant.override = 0.2 if override_first else 1.0
    run.run(0.5)
    if upset == "glitch":
        run.plant.glitch = 0.005
    else:
        run.plant.leak[4] = 0.05
    run.run(0.02 if upset == "glitch" else 0.1)
    run.plant.glitch = run.plant.leak[4] = 0.0
    run.run(3.0)
    run.plant.override = 0.2
    run.run(1.5)
    before = travel(run)
    run.run(1.0)
    assert (travel(run) - before)[1] == pytest.approx(0.006, rel=0.05)
    run.servo.stop()
    run.run(0.3)
    assert not run.out.velocity.any() and not run.flags & FAULTS


@pytest.mark.parametrize("name", ROBOTS)
@pytest.mark.parametrize("output", ["velocity", "position"])
@pytest.mark.parametrize("gains", [2.0, 3.0, 5.0])
def test_a_robot_that_moves_further_than_it_was_told_is_a_fault_and_no_leak(name, output, gains):
    run = loop(ROBOTS[name](), plant=lambda q: Geared(q, gains), output=output, **GENTLE_SETTINGS)
    run.servo.command_twist(SIDEWAYS)
    run.run(0.8)
    assert run.flags & Status.NOT_FOLLOWING
    run.run(1.0)
    assert not run.out.velocity.any()


@pytest.mark.parametrize(("gain", "sign"), [(2.0, Status.NOT_FOLLOWING), (-1.0, Status.NOT_FOLLOWING | Status.BLOCKED)])
def test_one_miswired_joint_is_soon_stopped_on_positions_too(gain, sign):
    run = loop(vendor_ur5e(), plant=lambda q: Geared(q, np.r_[gain, np.ones(5)]), output="position", **GENTLE_SETTINGS)
    run.servo.command_twist(SIDEWAYS)
    run.run(6.0)
    assert run.flags & sign and np.abs(np.array(run.positions) - run.positions[0])[:, 0].max() < 0.2


@pytest.mark.once
def test_a_heavy_arm_is_not_let_go_of_whatever_its_first_target():
    """One that pulls straight against the weight stalls as at an obstacle. That is a fault, and the arm is held."""
    pytest.importorskip("mujoco")
    from benchmarks.press import ARMS, plant_of

    robot, random = ARMS["Panda"]()[0], np.random.default_rng(0)
    for _ in range(10):
        plant = plant_of("Panda", gravity=True, actuators="velocity")
        run = Loop(lambda robot: Servo(robot, 0.002), robot, plant.q, lambda _, plant=plant: plant, 0.002)
        target = moved(robot.pose(plant.q), random.uniform(0.01, 0.1) * unit_vector(random))
        run.servo.command_pose(target)
        run.run(2.5)
        assert np.ptp(run.poses(run.run(1.0), 25)[:, :3, 3], axis=0).max() < 5e-4
        assert run.error_to(target)[0] < (0.04 if run.flags & FAULTS else 5e-4)


def test_an_emergency_stop_leaves_a_leaking_arm_nothing_to_leap_by():
    run = loop(plant=lambda q: Leaky(q, 0.03), **GENTLE_SETTINGS)
    run.servo.command_twist(SIDEWAYS)
    run.run(2.0)
    assert run.out.velocity[1] < -0.01  # against the leak
    run.plant.override = run.plant.leak[1] = 0.0
    run.run(3.0)
    assert run.flags & Status.NOT_FOLLOWING and not run.out.velocity.any()


@pytest.mark.parametrize("delay", [0.12, 0.25])
@pytest.mark.parametrize("way", [(0, 1, 0), (-1, 0, 0), (0, 0, 1)])
def test_the_lateness_of_an_arm_that_leaks_is_not_taken_for_more_leak(delay, way):
    run = Loop(lambda robot: Servo(robot, 0.004), panda(), panda().home, lambda q: Leaky(q, 0.01, delay), 0.004)
    run.run(0.5)
    run.servo.command_pose(target := moved(panda().pose(run.plant.q), 0.05 * np.array(way)))
    assert ((run.poses(run.run(3.0), 5)[:, :3, 3] - target[:3, 3]) @ way).max() < 0.01 and not run.flags & FAULTS
