"""The parameters of `dls_servo` beyond the robot's and the library's settings."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..spec import Checked, setting
from .joint_output import TOPICS

LIVE = ("command_timeout", "state_timeout", "target_timeout", "diagnostics_rate")


@dataclass(frozen=True, kw_only=True)
class ServoParameters(Checked):
    rate: float = setting(1000.0, float, "Ticks a second.", "Hz", 20.0, 20_000.0)
    output: str = setting("velocity", str, "What the controller takes.", choices=tuple(TOPICS))
    joints: Sequence[str] = setting((), [str], "The controller's joints, in its order. Empty: the chain's.")
    command_timeout: float = setting(0.1, float, "How long a twist or jog stands.", "s", 1e-3, 60.0)
    state_timeout: float = setting(0.1, float, "How old a joint's state may get.", "s", 1e-3, 10.0)
    target_timeout: float = setting(2.0, float, "How long a target may stay `BLOCKED`.", "s", 0.0)
    diagnostics_rate: float = setting(100.0, float, "Of `~/diagnostics`; 0 is off.", "Hz", 0.0, 20_000.0)
    realtime_priority: int = setting(0, int, "SCHED_FIFO priority of the tick; 0 is off.", "", 0, 99)
    cpu_affinity: Sequence[int] = setting((), [int], "CPUs that the tick may run on.", "", 0, 4095)
    lock_memory: bool = setting(False, bool, "Keep the process out of swap.")
