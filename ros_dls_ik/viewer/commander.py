"""Carries out what tabs ask of the servos and of a tour. A viewer that only watches makes none."""

from collections.abc import Callable, Sequence
from typing import Any

from rclpy.serialization import deserialize_message
from std_msgs.msg import Bool, Empty

from ..control.settings import Settings
from ..errors import SettingError
from ..model.poses import Matrix
from ..ros.handles import LATCHED, RELIABLE, Inbox
from ..ros.handover import OPERATOR_ACTIVE, START_TOUR, TOUR_RUNNING
from ..spec import specs
from .geometry import on_the_spot
from .handle import ARROWS_REACH
from .servo_input import ServoInput
from .servo_output import ServoOutput
from .stage import pixels_between
from .targets import Targets
from .way_round import Stage

_HANDOVER = 0.5  # s for a program that listens to `operator_active` to fall silent, as its commands would end ours


class Commander:
    """`targets` are the present page's."""

    def __init__(self, node: Any, servos: Sequence[ServoInput], complain: Callable[[str], None]) -> None:
        self.outputs = {servo: ServoOutput(node, servo, complain) for servo in servos}
        self.targets: dict[ServoInput, Targets] = {}
        self._complain = complain
        self._active = node.create_publisher(Empty, OPERATOR_ACTIVE, RELIABLE)
        self._takeovers, self._own_takeovers = Inbox(node, Empty, OPERATOR_ACTIVE, RELIABLE), 0
        self._start = node.create_publisher(Empty, START_TOUR, RELIABLE)
        self._running = Inbox(node, Bool, TOUR_RUNNING, LATCHED)
        self._now, self._said_running = 0.0, False

    @property
    def has_tour(self) -> bool:
        return bool(self._start.get_subscription_count())

    @property
    def is_touring(self) -> bool:
        return self._said_running and self.has_tour

    @property
    def is_dragging(self) -> bool:
        return any(targets.holder is not None for targets in self.targets.values())

    @property
    def is_tuning(self) -> bool:
        return any(output.is_tuning(self._now) for output in self.outputs.values())

    def update(self, now: float, selected: tuple[ServoInput, str] | None, cameras: Sequence[Any] = ()) -> None:
        self._now = now
        for data, _ in self._running.take():
            self._said_running = deserialize_message(data, Bool).data
        for _ in self._takeovers.take():
            if self._own_takeovers:
                self._own_takeovers -= 1
            else:  # by a pad, or another viewer
                for output in self.outputs.values():
                    output.give_way()
        has_room = selected is None or self._has_room(selected, cameras)
        for servo, targets in self.targets.items():
            targets.update(selected[1] if selected and selected[0] is servo else None, has_room)
        for output in self.outputs.values():
            output.update(now)

    def _has_room(self, selected: tuple[ServoInput, str], cameras: Sequence[Any]) -> bool:
        """Whether that tip's arrows keep clear of every other ball, in every tab."""
        balls = {(servo, tip): at for servo, targets in self.targets.items() for tip, at in targets.balls().items()}
        own = balls.pop(selected)
        return all(pixels_between(camera, own, other) > ARROWS_REACH for camera in cameras for other in balls.values())

    def drag(self, servo: ServoInput, number: int, phase: str, pose: Matrix, tab: int) -> None:
        if self.targets[servo].are_usable:
            if phase == "start":
                self._take_over()
            self.targets[servo].drag(number, phase, pose, tab, self._now)

    def request(self, name: str, value: Any, tab: int) -> None:
        """As the `Controls` name them."""
        if name not in ("pause", "home", "tour"):
            self._tune(name, value)
            return
        if name == "tour" and value:
            self._start.publish(Empty())
        else:
            self._take_over()
        afterwards = self._now + (_HANDOVER if self._active.get_subscription_count() > 1 else 0.0)  # one is ours
        for servo, targets in self.targets.items():
            output = self.outputs[servo]
            targets.release()
            if name == "pause":
                output.pause(value, self._now)
            elif name == "home":
                self._go_home(servo, tab, afterwards)
            elif value:
                output.give_way()
            else:
                output.halt(afterwards)

    def go_round(self, servo: ServoInput, step: str, tab: int) -> None:
        """The `step` is "show", "follow" or "cancel"."""
        output = self.outputs[servo]
        if step == "show":
            output.way_round.ask(self._now)
        elif step == "follow":
            output.way_round.confirm(tab, self._now)
        elif output.way_round.stage is not Stage.NONE:
            output.stop()

    def _take_over(self) -> None:
        self._own_takeovers += 1
        self._active.publish(Empty())

    def _go_home(self, servo: ServoInput, tab: int, start_at: float) -> None:
        """Not by the servo's service, whose move would outlive the viewer."""
        self.outputs[servo].stop()
        if servo.robot.model.given_home is None:
            self._complain(f"{servo.name} has no home; set its parameter `home`")
        elif not self.targets[servo].are_usable:
            self._complain(f"{servo.name} cannot go home: it is paused, silent or without joint states")
        else:
            self.outputs[servo].move(on_the_spot(servo.robot, servo.robot.home, servo.positions), tab, False, start_at)

    def _tune(self, name: str, value: Any) -> None:
        try:
            value = specs(Settings)[name].check(name, value)
        except SettingError as error:
            self._complain(f"Nothing was changed: {error}")
            return
        for servo in self.targets:
            self.outputs[servo].tune(name, value)

    def lose(self, tab: int) -> None:
        for output in self.outputs.values():
            if output.tab == tab:
                output.stop()
                self._complain("A tab was closed or out of touch, so its move has ended")

    def stop(self, now: float) -> bool:
        """End the page's commands. True once that is done."""
        for output in self.outputs.values():
            output.stop()
            output.update(now)
        return not any(output.is_stopping for output in self.outputs.values())
