"""Arms with mass under gravity, in MuJoCo."""

import pytest

pytest.importorskip("mujoco")

from benchmarks.dynamics import weight

pytestmark = pytest.mark.once


@pytest.mark.parametrize(
    ("arm", "actuators"),
    [
        ("Panda", "position"),
        ("Panda", "soft"),
        ("Panda", "velocity"),
        ("six axes", "position"),
        ("six axes", "velocity"),
    ],
)
def test_a_heavy_arm_holds_its_pose_and_makes_a_step(arm, actuators):
    figures = weight(arm, actuators, 1, 2)
    assert figures["final error mm"] <= (3 if actuators == "velocity" else 0.5) and not figures["faults"]
    assert actuators != "position" or figures["overshoot mm"] <= 1


@pytest.mark.parametrize(("seed", "run"), [(0, 9), (2, 14)])
def test_a_soft_arm_that_swings_is_not_taken_to_lean_on_something(seed, run):
    assert weight("Panda", "soft", seed, run + 1, run)["final error mm"] <= 0.5
