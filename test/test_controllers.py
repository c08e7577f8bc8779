"""The servo under ros2_control's controllers, as their stand-ins play them."""

import itertools
from pathlib import Path

import numpy as np
import pytest
import yaml

from benchmarks.loop import Loop, lagging_plant
from benchmarks.robots import READY, panda
from ros_dls_ik import DlsError, Servo, Status
from ros_dls_ik.apps.controllers import ForwardController, TrajectoryController
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.control.settings import GENTLE_SETTINGS
from ros_dls_ik.control.supervision.output import trajectory_span

pytestmark = pytest.mark.once
SHIPPED = yaml.safe_load((Path(__file__).parents[1] / "config" / "trajectory_ros2_control.yaml").read_text())
SIDEWAYS = [0, 0.05, 0, 0, 0, 0]


def shipped_controller(plant, interface, period, **changes):
    values = SHIPPED[f"/**/{interface}_trajectory_controller"]["ros__parameters"]
    gains = values.get("gains", {}).get(values["joints"][0], {"p": 0.0, "ff_velocity_scale": 0.0})
    tuning = {"from_desired": values["interpolate_from_desired_state"], "feed_forward": gains["ff_velocity_scale"]}
    return TrajectoryController(plant, *values["command_interfaces"], period, **tuning | {"gain": gains["p"]} | changes)


def drive(controller, rate, cycles_a_second, is_missed=lambda tick: False):
    """4 s of a twist, then a stop. Returns the tip's y on every cycle of the controller, in mm."""
    servo, plant = Servo(panda(), 1 / rate, **GENTLE_SETTINGS), controller.plant
    setpoint, path, last, flags = servo.core.arm.estimator.setpoint, [], -1, 0
    servo.core.use_output("trajectory")
    servo.step(plant.q)
    servo.command_twist(SIDEWAYS)
    for millisecond in range(4600):
        tick, phase = divmod(millisecond, 1000 // rate)
        if millisecond == 4000:
            servo.stop()
        if not (phase or is_missed(tick)):
            elapsed, last = (tick - last) / rate, tick
            servo.core.set_freshness(True)
            flags |= servo.step(plant.q, elapsed).status
            controller.receive([0.0, trajectory_span(1 / rate)], [setpoint.before, setpoint.ahead])
        if millisecond % (1000 // cycles_a_second) == 0:
            controller.update(1 / cycles_a_second)
            path.append(plant.q)
    assert not flags & Status.NOT_FOLLOWING
    return 1e3 * np.array([panda().pose(q)[1, 3] for q in path])


@pytest.mark.parametrize("from_desired", [True, False])
@pytest.mark.parametrize("interface", ["position", "velocity"])
@pytest.mark.parametrize(("rate", "cycles"), [(100, 100), (250, 250), (1000, 1000), (1000, 100), (100, 500)])
def test_trajectories_move_the_arm_evenly_and_the_whole_way(rate, cycles, interface, from_desired):
    plant = Plant(READY, lag=0.02)
    path = drive(shipped_controller(plant, interface, 1 / cycles, from_desired=from_desired), rate, cycles)
    assert path[-1] == pytest.approx(200, abs=1)
    assert path.max() < path[-1] + (1.0 if interface == "velocity" else 0.1)  # the gain cannot undo 20 ms of lag
    assert np.diff(path[cycles : 3 * cycles]) * cycles == pytest.approx(50, rel=0.05)


@pytest.mark.parametrize("interface", ["position", "velocity"])
def test_missed_ticks_do_not_pull_a_trajectory_back(interface):
    path = drive(shipped_controller(Plant(READY), interface, 0.002), 500, 500, lambda tick: tick % 50 > 42)
    assert path[-1] == pytest.approx(200, abs=2)
    assert np.diff(path[500:1500]) * 500 == pytest.approx(50, rel=0.05)


def test_the_trajectory_controller_samples_a_cycle_ahead():
    """So on a velocity interface, one point that lies a cycle ahead moves nothing."""
    for ahead, speed in ((0.01, 0.0), (0.03, 1.0)):
        controller = TrajectoryController(Plant([0.0]), "velocity", 0.01, False, 1.0, 10.0)
        controller.receive([ahead], [[0.03]])
        controller.update(0.01)
        assert controller.plant.velocity == pytest.approx([speed])
    with pytest.raises(DlsError, match="do not increase"):
        controller.receive([0.01, 0.01], [[0.0], [0.0]])


@pytest.mark.parametrize(("stops", "speed"), [(False, 1.0), (True, 0.0)])
def test_a_forward_controller_forgets_what_it_was_sent_while_switched_off(stops, speed):
    controller = ForwardController(Plant([0.0]), "velocity", stops)
    for value, active in ((1.0, True), (2.0, False), (3.0, True)):
        controller.receive([value])
        controller.switch(active)
        controller.update(0.01)
    assert controller.plant.velocity == [speed]


def test_an_arm_that_runs_on_after_a_stop_is_reported_until_it_stands():
    run = Loop(Servo, panda(), READY, lagging_plant)
    run.servo.command_twist(SIDEWAYS)
    run.run(0.5)
    obey, run.plant.command = run.plant.command, lambda values: None
    run.servo.stop()
    run.run(0.5)
    assert run.out.status == Status.NOT_FOLLOWING | Status.IDLE
    run.servo.command_twist(SIDEWAYS)
    assert not np.any(run.velocities[run.run(2.0)]) and run.out.status & Status.NOT_FOLLOWING
    run.plant.command = obey
    run.run(1.5)
    assert run.out.status == Status.IDLE


@pytest.mark.parametrize(("delay", "lag", "noise"), [(0, 0, 1e-3), (0.1, 0.04, 1e-4), (0.25, 0.04, 0)])
def test_neither_a_late_stop_nor_another_controllers_motion_is_running_on(delay, lag, noise):
    run = Loop(Servo, panda(), READY, lambda q: Plant(q, delay, lag, noise))
    run.servo.command_joint_velocities([0.5] + [0] * 6)
    run.run(1.0)
    run.servo.stop()
    for tick in range(300):
        run.run(0.01)
        assert not run.out.status & Status.NOT_FOLLOWING
        if tick == 100:
            run.plant.command = lambda values: Plant.command(run.plant, np.full(7, 0.1))


@pytest.mark.parametrize("share", [0.98, 1.0, 1.02])
def test_an_arm_that_halts_is_noticed_quickly_on_ticks_that_come_early_or_late(share):
    servo, q, seconds = Servo(panda(), 0.005), READY, 0.005 * share
    servo.core.set_freshness(True)
    servo.command_twist(SIDEWAYS)
    for _ in range(60):
        q = q + servo.step(q, seconds).velocity * seconds
    assert any(Status.NOT_FOLLOWING in servo.step(q, seconds).status for _ in range(30))


def cheap_arm(delay, quantum, backlash, every):
    """A plant whose readings are coarse, come every so many ticks, and stand still while the gears turn round."""

    def build(q):
        plant, ticks, readings = Plant(q, delay, 0.02, backlash=backlash, resolution=quantum), itertools.count(), []

        def measure():
            if next(ticks) % every == 0:
                readings.append(Plant.measure(plant))
            return readings[-1]

        plant.measure = measure
        return plant

    return build


@pytest.mark.parametrize("delay", [0.0, 0.1, 0.25])
@pytest.mark.parametrize(("quantum", "backlash", "every"), [(1e-6, 0, 1), (1.5e-3, 0.015, 1), (5e-3, 0.015, 10)])
def test_a_late_coarse_arm_is_not_taken_for_one_that_has_halted(delay, quantum, backlash, every):
    servo, random = Servo(panda(), 0.004), np.random.default_rng(5)
    run = Loop(lambda _: servo, panda(), READY, cheap_arm(delay, quantum, backlash, every), 0.004)
    servo.core.set_freshness(True)
    for _ in range(150):
        toward_home = np.sign(READY - run.plant.q + random.normal(0, 0.3, 7))
        servo.command_joint_velocities(toward_home * (random.random(7) < 0.3) * 50.0 ** -random.random())
        run.run(0.004 * random.integers(5, 150))
    assert not run.flags & Status.NOT_FOLLOWING
