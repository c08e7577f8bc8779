"""How long the supervisor waits for each thing. Launch files read these, so nothing here may need Numba."""

from dataclasses import dataclass

from ...spec import Checked, setting


@dataclass(frozen=True, kw_only=True)
class Timeouts(Checked):
    command_timeout: float = setting(
        0.1,
        float,
        "How long a twist, a jog or a stream stands. Unless it is set, a slow sender's twists stand up to 0.3 s.",
        "s",
        1e-3,
        60.0,
    )
    state_timeout: float = setting(0.1, float, "How old a joint's state may get.", "s", 1e-3, 10.0)
    target_timeout: float = setting(2.0, float, "How long a target may stay `BLOCKED`.", "s", 0.0)
    foreign_stamps: bool = setting(
        False, bool, "Obey a stream of poses that is stamped by another clock. A late stream looks the same."
    )
