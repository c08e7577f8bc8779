"""Whether a servo may move, going by its watchdogs' answers. `watch.py` has the other side, and the words.

A notice cannot cross a cut. So the servo yields by itself as soon as a watchdog could be holding it.
"""

import math
from collections.abc import Callable, Iterable

from .timeouts import Deadlines
from .watch import Answer

_OUTLIVED = 0.04  # s after the last answer; a joint state that still arrives shows that the link is not to blame
CUT_OFF = "cut off from the watchdog"


class _Lease:
    """What follows from one watchdog's newest answer."""

    def __init__(self, answer: Answer, now: float) -> None:
        self.fault, self.is_gone, self._is_held = "", False, answer.is_held
        self.has_reader, self._answered_at, self._outlived_at = answer.has_reader, now, math.inf
        self.predecessor, self.has_base_reader = answer.predecessor, answer.has_base_reader
        self._heard_at = now - answer.silence  # when the watchdog last heard the servo

    def judge(self, now: float, state_at: float, deadlines: Deadlines) -> None:
        if state_at - self._answered_at > _OUTLIVED:
            self._outlived_at = min(self._outlived_at, state_at)
            self.is_gone = state_at - self._outlived_at > deadlines.watchdog_gone_after
            # A watchdog that is dead or frozen stops nothing. But after a cut, only an answer tells what it did.
            if not self.fault:
                self._heard_at = state_at
        if self._is_held:
            self.fault = "held by the watchdog, which lost touch with a servo"
        elif now - self._heard_at > deadlines.stall_timeout:
            self.fault = CUT_OFF


class Leases:
    """`fault` says why the servo must yield.

    `place` is a position to send. It replaces a setpoint that went into a cut, which the middleware would otherwise
    deliver seconds after the cut.
    """

    def __init__(self, deadlines: Deadlines, on_found: Callable[[], object], on_gone: Callable[[], object]) -> None:
        self.deadlines, self._on_found, self._on_gone = deadlines, on_found, on_gone
        self._leases: dict[str, _Lease] = {}  # by watchdog
        self.fault, self._is_interrupted = "", False
        self.place: list[float] | None = None
        self.predecessor = ""  # as in an answer
        self.judged_at = self._woke_at = self._state_at = self._state = -math.inf

    @property
    def is_guarded(self) -> bool:
        return bool(self._leases)

    def lack(self, count_readers: Callable[[], int], count_base_readers: Callable[[], int] | None = None) -> str:
        """Why nothing would stop the arm if the servo died. The readers are those of the servo's commands."""
        if not self._leases:
            return "waiting for a watchdog"
        leases = self._leases.values()
        if not any(lease.has_reader for lease in leases) and count_readers():
            return "waiting for the watchdog to find the controller"
        if count_base_readers and not any(lease.has_base_reader for lease in leases) and count_base_readers():
            return "waiting for the watchdog to find the base's controller"
        return ""

    def judge(self, now: float, answers: Iterable[tuple[str, Answer]], state: float, is_sending: bool) -> None:
        """The answers are the new ones, each with its watchdog. `state` changes whenever joint states arrive."""
        if state != self._state:
            self._state, self._state_at = state, self.judged_at  # at the earliest
        if now - self.judged_at > self.deadlines.stall_timeout:
            self._woke_at = now
        self.judged_at, self.fault, place = now, "", None
        for watchdog, answer in answers:
            if watchdog not in self._leases:
                self._on_found()
            self._leases[watchdog], place = _Lease(answer, now), answer.place or place
        for watchdog, lease in list(self._leases.items()):
            lease.judge(now, self._state_at, self.deadlines)
            self.fault = self.fault or lease.fault
            if lease.is_gone:
                del self._leases[watchdog]
                self._on_gone()
        self.predecessor = max((lease.predecessor for lease in self._leases.values()), default="")
        was_interrupted = self._is_interrupted
        self._is_interrupted = bool(self.fault) and (is_sending or was_interrupted)
        # What is read after a stall may have waited in a buffer while something else moved the arm.
        is_current = now - self._woke_at > self.deadlines.stall_timeout
        self.place = place if is_current and (was_interrupted or self._is_interrupted) else None
