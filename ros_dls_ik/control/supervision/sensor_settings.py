"""How a driver's wrenches are to be read. Launch files read these, so nothing here may need Numba."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...spec import Checked, setting


@dataclass(frozen=True, kw_only=True)
class SensorSettings(Checked):
    wrench_frames: Sequence[str] = setting(
        (), [str], "For each tip: its wrench's frame, in place of `frame_id`. The arm then waits for that wrench."
    )
    wrench_reversed: bool = setting(False, bool, "Measured wrenches are what the tool exerts, as a Franka's are.")
