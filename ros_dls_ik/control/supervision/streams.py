"""Tells a stream of targets, which stands only while its sender lives, from a single one, which runs to its end."""

from collections.abc import Sequence

from .cadence import SLOWEST, Cadence
from .timeouts import Timeouts

_SLOWEST_REPEATS = 1.1  # s between equal targets: `ros2 topic pub` sends once a second
_CHANGES = 2  # one change is a sender that has thought again
_REPEATED_FOR = 0.5  # s; a shorter burst only makes sure that a single target arrives


class _Run:
    """Targets that follow each other closely."""

    def __init__(self, values: Sequence[float], now: float) -> None:
        self.values, self.cadence, self.changed_at = values, Cadence(now), now
        self.changes, self.is_stream = 0, False
        self.is_alone = False  # the last target came after a silence, so it is a single one unless another follows

    def is_silent(self, now: float, timeouts: Timeouts) -> bool:
        gap = now - self.cadence.heard_at
        return gap > timeouts.command_timeout and gap > self.cadence.allowance

    def take(self, values: Sequence[float], now: float, timeouts: Timeouts) -> bool:
        """False if this target comes too late to belong to the run."""
        gap, is_repeat = now - self.cadence.heard_at, values == self.values
        if not 0.0 <= gap <= (_SLOWEST_REPEATS if is_repeat else SLOWEST):
            return False
        self.is_alone = not is_repeat and self.is_silent(now, timeouts)
        self.cadence.hear(now)
        if not is_repeat:
            self.values, self.changed_at, self.changes = values, now, self.changes + 1
        self.is_stream |= self.changes >= _CHANGES or now - self.changed_at > _REPEATED_FOR
        return True


class Streams:
    """`standing` has the streams that are in force, by name."""

    def __init__(self) -> None:
        self.standing: dict[str, _Run] = {}
        self._runs: dict[str, _Run] = {}

    def hear(self, name: str, values: Sequence[float], now: float, timeouts: Timeouts) -> None:
        run = self._runs.get(name)
        if run is None or not run.take(values, now, timeouts):
            run = self._runs[name] = _Run(values, now)
        if run.is_stream and not run.is_alone:
            self.standing[name] = run

    def take_silent(self, now: float, timeouts: Timeouts) -> list[str]:
        silent = [name for name, run in self.standing.items() if run.is_silent(now, timeouts)]
        for name in silent:
            del self.standing[name]
        return silent
