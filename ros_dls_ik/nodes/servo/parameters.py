"""The parameters of `dls_servo` beyond the robot's and the library's settings."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...control.camera.settings import CloudSettings
from ...control.supervision.sensor_settings import SensorSettings
from ...control.supervision.timeouts import Deadlines, Timeouts
from ...ros.joint_output import TOPICS
from ...spec import setting, specs

LIVE = (*specs(Timeouts), *specs(CloudSettings), "diagnostics_rate", "allowed_contacts")


@dataclass(frozen=True, kw_only=True)
class ServoParameters(SensorSettings, CloudSettings, Deadlines, Timeouts):
    rate: float = setting(1000.0, float, "Ticks a second.", "Hz", 20.0, 20_000.0)
    output: str = setting("velocity", str, "What the controller takes.", choices=tuple(TOPICS))
    joints: Sequence[str] = setting(
        (), [str], "The controller's, in its order if it cannot be asked. Empty: the chain's."
    )
    stamped_base_cmd: bool = setting(True, bool, "`~/base_cmd_vel` is a TwistStamped; otherwise a Twist.")
    more_state_topics: Sequence[str] = setting((), [str], "Topics of joint states beside `joint_states`.")
    gripper_actions: Sequence[str] = setting((), [str], "Grippers that take an action, each `joint action`.")
    gripper_effort: float = setting(
        0.0, float, "The most that those may exert; 0 names no limit.", "N or N m", 0.0, 1e4
    )
    frame_prefix: str = setting("", str, "What `robot_state_publisher` puts before the links' names on TF.")
    odom_frame: str = setting("", str, "The `frame_id` of a mobile base's odometry. Empty: `odom`, behind that prefix.")
    allowed_contacts: Sequence[str] = setting((), [str], "Links or obstacles that may touch, each `name name`.")
    cameras: Sequence[str] = setting((), [str], "Frames from which a cloud must come before the arm moves.")
    watchdog_wait: float = setting(
        0.0, float, "How long to look for a watchdog before starting one. The launch files set 10.", "s", 0.0, 3600.0
    )
    diagnostics_rate: float = setting(100.0, float, "Of `~/diagnostics`; 0 is off.", "Hz", 0.0, 20_000.0)
    realtime_priority: int = setting(0, int, "SCHED_FIFO priority of the tick; 0 is off.", "", 0, 99)
    cpu_affinity: Sequence[int] = setting((), [int], "CPUs that the tick may run on.", "", 0, 4095)
    lock_memory: bool = setting(False, bool, "Keep the process out of swap.")
