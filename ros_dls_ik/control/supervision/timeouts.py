"""How long the supervisor waits for each thing. Launch files read these, so nothing here may need Numba."""

from dataclasses import dataclass

from ...spec import Checked, setting

OLDEST = 1.0  # s by which a stamp may lie in the past
MATCH = "do the clocks, and use_sim_time, match?"
_SHORTEST_STALL = 0.1  # s; ten pulses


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
    odom_timeout: float = setting(
        0.2, float, "How old a mobile base's odometry may get, by its stamp.", "s", 1e-3, 10.0
    )
    target_timeout: float = setting(2.0, float, "How long a target may stay `BLOCKED`.", "s", 0.0)
    cloud_timeout: float = setting(0.5, float, "How long a camera may be silent before the arm stops.", "s", 0.01)
    foreign_stamps: bool = setting(
        False, bool, "Take a stream of poses, or a sensor, on another clock. A late stream looks the same."
    )


@dataclass(frozen=True, kw_only=True)
class Deadlines(Checked):
    """What a stall of the computer can trip, in s. They must keep their order, so one setting moves them all."""

    stall_timeout: float = setting(
        _SHORTEST_STALL,
        float,
        "How long the servo may be silent before the watchdog stops the arm. A dead servo's arm runs on for so long.",
        "s",
        _SHORTEST_STALL,
        2.0,
    )

    @property
    def stop_after(self) -> float:
        """The watchdog's stop. Its hold must arrive first, so that no command follows the stop."""
        return self.stall_timeout + 0.02

    @property
    def clock_paused_after(self) -> float:
        """Without a step of a simulator's clock."""
        return self.stall_timeout + 0.2

    @property
    def scene_behind_after(self) -> float:
        """From the arrival of obstacles that are still unread."""
        return self.stall_timeout + 0.1

    @property
    def sender_gives_up_after(self) -> float:
        """For a sender that was held up, or had no feedback. The servo may have taken its silence for letting go."""
        return self.stall_timeout + 0.4

    @property
    def worker_stuck_after(self) -> float:
        """Without a word from the process that reads large messages."""
        return self.stall_timeout + 0.9

    @property
    def watchdog_gone_after(self) -> float:
        """For which joint states outlive a watchdog's answers."""
        return self.stall_timeout + 0.9
