"""How clouds are filtered. Launch files read these, so nothing here may need Numba."""

from dataclasses import dataclass

from ...spec import Checked, setting


@dataclass(frozen=True, kw_only=True)
class CloudSettings(Checked):
    cloud_margin: float = setting(
        0.02, float, "A camera's points so near the robot or its load are taken for those.", "m", 0.0, 0.5
    )
    cloud_memory: float = setting(
        10.0, float, "How long what the arm hides from a camera is kept, once the arm is no longer near it.", "s", 0.0
    )
