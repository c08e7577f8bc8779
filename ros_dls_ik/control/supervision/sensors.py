"""Force sensors as messages report them: with a stamp, in any frame, from drivers that may fail."""

import math
from collections.abc import Sequence

import numpy as np

from ...errors import CommandError, SettingError, brief
from ...kernel.status import BAD_INPUT, STALE_STATE
from ..servo import Servo
from ..wrenches import Attachment
from .orders import Orders
from .sensor_settings import SensorSettings
from .stamps import Clock

_PLACED_FOR = 0.1  # s for which a frame that is mounted on a link is not looked up again
_STALL = 0.02  # s between two ticks, beyond which the time is not counted against a sensor
_WAY_OUT = "if the sensor is gone for good, call ~/forget_wrench"
_IF_REVERSED = " If so, change wrench_reversed and start the servo again"

Tares = tuple[list[float] | None, ...]  # for each tip; None if it has no sensor in use


class _Source:
    """One tip's messages."""

    def __init__(self, given_frame: str) -> None:
        self.given_frame = given_frame
        self.is_expected, self.is_forgotten = bool(given_frame), False
        self.values: Sequence[float] = ()  # the last
        self.refusal, self.flags = "", STALE_STATE  # of the last message, if it was not used
        self.frame, self.placed_at = "", -math.inf
        self.attachment: Attachment = None


class Sensors:
    """A reading that cannot be used counts as none, so the arm holds unless a good one follows in time.

    `hindrance` has the flags that forbid motion, and why. `tares` is replaced when it changes, and is for any thread.
    """

    def __init__(self, servo: Servo, clock: Clock, orders: Orders, settings: SensorSettings) -> None:
        self._core, self._clock, self._orders, self._tips = servo.core, clock, orders, servo.robot.tips
        frames, count = settings.wrench_frames or [""] * len(self._tips), len(self._tips)
        if len(frames) != count:
            raise SettingError(f"wrench_frames must have one name for each of {count} tips, got {brief(frames)}")
        self._sources, self._is_reversed = [_Source(frame) for frame in frames], settings.wrench_reversed
        self._sensors = [tip.touch.sensor for tip in servo.core.arm.tips]
        self._is_taring = False
        self._note_change()

    def hear(self, tip: int, stamp: int, frame: str, values: Sequence[float]) -> bool:
        """True if that has put the sensor to use. It raises for a frame that cannot be placed."""
        source = self._sources[tip]
        is_repeat, source.values = values == source.values, values
        if source.is_forgotten and (is_repeat or not math.isfinite(sum(values))):
            return False
        age = 1e-9 * (self._clock.stamp() - stamp) if stamp and not self._orders.timeouts.foreign_stamps else 0.0
        if age > self._core.settings.wrench_timeout:
            advice = "if its clock is another, set foreign_stamps"
            self.refuse(tip, f"it is stamped {age:.2f} s ago; {advice}", STALE_STATE)
            return False
        self._place(source, source.given_frame or frame)
        is_first = not self._core.wrenches.is_measured(tip)
        self._core.wrenches.measure(tip, np.negative(values) if self._is_reversed else values, source.attachment)
        source.refusal = ""
        if not source.is_expected:
            self._expect(source)
        return is_first

    def refuse(self, tip: int, why: str, flags: int = BAD_INPUT) -> None:
        source = self._sources[tip]
        source.refusal, source.flags = why, flags
        if not (source.is_expected or source.is_forgotten):
            self._expect(source)

    def review(self) -> None:
        """After a step, which has judged the readings."""
        self.hindrance = self._first_failure()
        if self._is_taring and not any(sensor.is_taring for sensor in self._sensors):
            self._is_taring = False
            self._note_change()

    def excuse_stall(self) -> None:
        """Just before a step. A stall of this computer holds up a sensor's driver too."""
        if self._clock.elapsed > (counted := max(_STALL, self._core.period)):
            for sensor in self._sensors:
                sensor.age += 0.0 if sensor.is_heard else counted
                sensor.unchanged_for += 0.0 if sensor.has_changed else counted
                sensor.is_heard = sensor.has_changed = True  # so that the step adds no more

    def tare(self, is_standing: bool) -> tuple[bool, str]:
        """Whether it was done, and what or why not."""
        used = [index for index, source in enumerate(self._sources) if source.is_expected]
        if refusal := self.hindrance[1] if used else "no wrench has come":
            return False, refusal
        if not all(math.isfinite(self._sensors[index].wrench[0]) for index in used):
            return False, "waiting for joint states, or for a wrench that is finite"
        if not is_standing:
            return False, "the arm moves or presses: stop or pause it first"
        sizes = [np.linalg.norm(self._sensors[index].wrench.reshape(2, 3), axis=1) for index in used]
        for index in used:
            self._core.wrenches.tare(index)
        self._is_taring = True
        return True, "took off " + "; ".join(f"{force:.1f} N and {torque:.2f} N m" for force, torque in sizes)

    def forget_failed(self) -> tuple[bool, str]:
        """Go on without them, until a good reading comes that differs from their last."""
        failed = [index for index in range(len(self._tips)) if self._has_failed(index)]
        for index in failed:
            self._core.wrenches.forget(index)
            self._sources[index].is_expected, self._sources[index].is_forgotten = False, True
        self._note_change()
        names = ", ".join(self._tips[index] for index in failed)
        return bool(failed), f"going on with no force limit for {names}" if failed else "no sensor has failed"

    def inherit(self, tares: Tares) -> None:
        """Those of the servo that ran before. The arm waits for each sensor that it had."""
        for source, sensor, tare in zip(self._sources, self._sensors, tares, strict=True):
            if tare is not None:
                source.is_expected = True
                if not sensor.tare.any():
                    sensor.tare[...] = tare
        self._note_change()

    def _first_failure(self) -> tuple[int, str]:
        for index, source in enumerate(self._sources):
            if self._has_failed(index):
                wrench, fault = f"the wrench of {brief(self._tips[index])}", self._sensors[index].fault
                if source.refusal:
                    return source.flags, f"cannot use {wrench}: {source.refusal}"
                if self._core.wrenches.is_measured(index):
                    advice = _IF_REVERSED if self._sensors[index].is_reversed else f"; {_WAY_OUT}"
                    return fault, self._core.wrenches.fault() + advice
                return STALE_STATE, f"waiting for {wrench}; {_WAY_OUT}"
        return 0, ""

    def _has_failed(self, tip: int) -> bool:
        is_sound = self._core.wrenches.is_measured(tip) and not self._sensors[tip].fault
        return self._sources[tip].is_expected and not is_sound

    def _expect(self, source: _Source) -> None:
        source.is_expected, source.is_forgotten = True, False
        self._note_change()

    def _note_change(self) -> None:
        pairs = zip(self._sources, self._sensors, strict=True)
        self.tares: Tares = tuple(sensor.tare.tolist() if source.is_expected else None for source, sensor in pairs)
        self.are_in_use = any(source.is_expected for source in self._sources)
        self.hindrance = self._first_failure()

    def _place(self, source: _Source, frame: str) -> None:
        """By the latest transforms: UR's `tool0_controller` hangs from the base, and comes after its wrench."""
        if frame == source.frame and 0.0 <= self._clock.now - source.placed_at < _PLACED_FOR:
            return
        link, frame_in_link, age, is_mounted = self._orders.frames.place(frame, 0.0)
        if age > self._core.settings.wrench_timeout:
            raise CommandError(f"frame {brief(frame)} moves, and its last transform is {age:.2f} s old")
        node, link_in_node = self._core.links.attachment(link or self._core.robot.base)
        in_node = link_in_node if frame_in_link is None else link_in_node @ frame_in_link
        source.attachment = (node, in_node) if frame else None
        source.frame, source.placed_at = frame, self._clock.now if is_mounted else -math.inf
