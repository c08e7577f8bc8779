"""Short seeded runs of the benchmark's scenarios, held to the same bars."""

import pytest

from benchmarks import scenarios
from benchmarks.loop import lagging_plant
from benchmarks.robots import panda
from benchmarks.violence import assault, with_soft_jerk
from ros_dls_ik import Robot, Servo

pytestmark = pytest.mark.once


@pytest.mark.parametrize(
    ("name", "runs"),
    [("reach", 6), ("hold", 6), ("line", 20), ("lagging_line", 8), ("lagging_hold", 4)]
    + [(name, None) for name in ("straight", "step", "stream", "wrist")],
)
def test_scenario_meets_its_bars(name, runs):
    figures = getattr(scenarios, name)(Servo, *((7, runs) if runs else ()))
    assert scenarios.missed_bars(name, figures) == []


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
