"""Short seeded runs of the benchmark's scenarios, held to the same bars."""

from pathlib import Path

import golden
import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks import scenarios, shapes
from benchmarks.loop import lagging_plant
from benchmarks.referee import SelfReferee
from benchmarks.robots import corpus_robot, panda, vendor_ur5e
from benchmarks.violence import assault, with_soft_jerk
from ros_dls_ik import Robot, Servo

pytestmark = pytest.mark.once


@pytest.mark.parametrize(
    ("name", "runs"),
    [("reach", 6), ("hold", 6), ("line", 20), ("lagging_line", 8), ("lagging_hold", 4)]
    + [(name, None) for name in ("straight", "step", "stream", "predicted_stream", "wrist")],
)
def test_scenario_meets_its_bars(name, runs):
    figures = getattr(scenarios, name)(Servo, *((7, runs) if runs else ()))
    assert scenarios.missed_bars(name, figures) == []


def test_the_wrist_is_passed_at_any_miss():
    assert scenarios.missed_bars("any_wrist", scenarios.any_wrist(Servo, misses=6)) == []


def test_nearby_targets_are_reached():
    figures = scenarios.targets(Servo, seed=7, runs=12)
    assert (figures["within 1 rad %"], figures["broken"]) == (100, 0)


def test_the_bars_catch_a_law_without_its_extras():
    figures = scenarios.line(lambda robot: Servo(robot, line_weight=1), seed=7, runs=6)
    assert "worst mm" in scenarios.missed_bars("line", figures)


def test_violent_commands_break_no_limit_on_a_lagging_plant():
    assert assault(panda(), 150_000, seed=7, plant=lagging_plant)["runs that broke a limit"] == 0


@pytest.mark.parametrize("method", ["adaptive", "pinv"])
@pytest.mark.parametrize("name", ["panda", "soft jerk", "2r", "arm_hand"])
def test_violent_commands_break_no_limit(name, method):
    robot = with_soft_jerk(panda(), 0.2) if name == "soft jerk" else Robot.load(name)
    figures = assault(robot, 20_000, seed=7, method=method)
    assert (figures["runs that broke a limit"], figures["non-finite values"]) == (0, 0)


def shaped(name):
    if name == "arm6":
        return Robot.load(Path(__file__).with_name("arm6.urdf"), home=[0, -1.57, 1.57, -1.57, -1.57, 0])
    return {"panda": panda, "ur5e": vendor_ur5e, "ur5e alone": lambda: vendor_ur5e(srdf=False)}[name]()


@pytest.mark.parametrize("name", ["panda", "ur5e", "so101.urdf"])
def test_restraint(name):
    figures = shapes.restraint(corpus_robot(name) if name == "so101.urdf" else shaped(name), seed=7, runs=20)
    assert (figures["too fast"], figures["moved unasked"], figures["broken"]) == (0, 0, 0)
    assert figures["twists"] > 40 and figures["runs held back"] > 3


@pytest.mark.parametrize("name", ["panda", "ur5e", "ur5e alone", "arm6"])
def test_free_space_is_free_and_a_folded_arm_does_not_touch_itself(name):
    robot = shaped(name)
    referee = SelfReferee(robot)
    free, folded = shapes.free(robot, 7, 20, referee), shapes.fold(robot, lagging_plant, 7, 10, referee)
    assert (free["runs"], free["over 1 mm apart"], free["refused by solve_ik"], free["broken"]) == (20, 0, 0, 0)
    assert (folded["contacts"], folded["broken"]) == (0, 0) and folded["runs held back"] > 3


@pytest.mark.parametrize("name", golden.RUNS)
def test_the_motion_is_as_recorded(name):
    with np.load(golden.FILE) as recorded:
        assert_allclose(golden.record(name), recorded[name], rtol=0, atol=1e-6)
