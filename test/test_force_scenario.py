"""The scenario Force, on arms with mass."""

import pytest

pytest.importorskip("mujoco")

from benchmarks import force
from benchmarks.force import Cell

pytestmark = pytest.mark.once

CELLS = [
    Cell("Panda", "position"),
    Cell("six axes", "velocity", period=0.004),
    Cell("Panda", "velocity", 5e4, period=0.01),
]


@pytest.mark.parametrize("cell", CELLS, ids=str)
def test_the_scenario_with_mass_and_friction(cell):
    limited, wiped = force.limit(cell), force.wipe(cell._replace(tilt=0.05))
    assert limited["peak N"] < 40 and limited["mm not slid, of 50"] < 10 and not limited["failed"]
    assert wiped["rms N"] < 2 and wiped["swing N"] < 1 and not wiped["failed"]


def test_a_velocity_arm_that_rests_on_a_stiff_cell_does_not_come_to_ring():
    """The speed that it spends on the force must not pass for travel, or the cell looks ever softer."""
    assert force.limit(Cell("Panda", "velocity", 5e4, late=0.02))["swing N"] < 1.5
    assert force.spring(Cell("six axes", "velocity", 5e4, late=0.01, period=0.01))["swing N"] < 1.5
