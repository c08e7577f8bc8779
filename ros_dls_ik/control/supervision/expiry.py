"""Twists and jogs stand only for as long as they are repeated."""

from .cadence import SLOWEST, Cadence
from .timeouts import Timeouts


class Expiry:
    """`standing` has the arrival of each that is in force, by name."""

    def __init__(self) -> None:
        self.standing: dict[str, float] = {}
        self._senders: dict[str, Cadence] = {}

    def renew(self, name: str, now: float) -> None:
        if name not in self._senders or now - self._senders[name].heard_at > SLOWEST:
            self._senders[name] = Cadence(now)
        self._senders[name].hear(now)
        self.standing[name] = now

    def take_expired(self, now: float, timeouts: Timeouts) -> list[str]:
        late = [name for name, arrival in self.standing.items() if now - arrival > timeouts.command_timeout]
        if late and "command_timeout" not in timeouts.given():
            late = [name for name in late if now - self.standing[name] > min(self._senders[name].allowance, SLOWEST)]
        for name in late:
            del self.standing[name]
        return late
