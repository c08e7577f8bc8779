"""`dls_pad`: stands in for ROS's `game_controller_node` where only pip packages are installed."""

import math
import os
import sys
from dataclasses import dataclass
from typing import Any

from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Joy, JoyFeedback

from ..errors import DlsError
from ..ros.handles import RELIABLE, Inbox, best_effort
from ..ros.parameters import read_parameters
from ..ros.process import Process, run
from ..spec import Checked, setting

_AXES, _BUTTONS = 6, 21  # SDL's, in its order
_NAMED_BUTTONS = 15  # pygame reads no paddles or touchpad
_FULL = 32767
_POLL = 0.01  # s
_REPEAT = 0.05  # s
_RUMBLE_MS = 1000


@dataclass(frozen=True, kw_only=True)
class PadParameters(Checked):
    device_name: str = setting("", str, "Part of the pad's name. Empty: the first pad.")


def _start_sdl() -> tuple[Any, Any]:
    """pygame and its controllers. SDL's events need a video driver, and by default a window that has the focus."""
    os.environ.update(
        SDL_VIDEODRIVER="dummy",
        SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS="1",
        SDL_NO_SIGNAL_HANDLERS="1",
        PYGAME_HIDE_SUPPORT_PROMPT="1",
    )
    try:
        import pygame
        from pygame._sdl2 import controller
    except ImportError:
        raise DlsError("reading a pad needs pygame-ce: pip install 'ros_dls_ik[joystick]'") from None
    try:
        pygame.display.init()
        pygame.joystick.init()
        controller.init()
    except pygame.error as error:
        raise DlsError(f"SDL did not start: {error}") from None
    return pygame, controller


class Pad:
    """Call `poll` often, from the thread that made it."""

    def __init__(self, process: Process, device_name: str = "") -> None:
        node, self._monotonic = process.node, process.machine.monotonic
        self._pygame, self._controllers = _start_sdl()
        self._node, self._log, self._wanted = node, process.log, device_name.lower()
        self._publisher = node.create_publisher(Joy, "joy", RELIABLE)
        self._feedback = Inbox(node, JoyFeedback, "joy/set_feedback", best_effort(10))
        self._device: Any = None
        self._state: tuple[list[float], list[int]] | None = None
        self._sent_at, self._must_search = -math.inf, True

    def poll(self) -> None:
        self._must_search |= any(event.type == self._pygame.JOYDEVICEADDED for event in self._pygame.event.get())
        if self._device is not None and not self._device.attached():
            self._log.warning("the pad was unplugged")
            self.close()
        if self._device is None and self._must_search:
            self._open()
        requests = [deserialize_message(data, JoyFeedback) for data, _ in self._feedback.take()]
        if self._device is None:
            return
        for request in requests:
            if request.type == JoyFeedback.TYPE_RUMBLE and request.id == 0 and 0.0 <= request.intensity <= 1.0:
                self._device.rumble(request.intensity, request.intensity, _RUMBLE_MS)
        # ROS counts left and up as positive, SDL right and down.
        axes = [min(1.0, -self._device.get_axis(axis) / _FULL) for axis in range(_AXES)]
        buttons = [int(index < _NAMED_BUTTONS and self._device.get_button(index)) for index in range(_BUTTONS)]
        if (axes, buttons) != self._state or self._monotonic() - self._sent_at >= _REPEAT:
            self._publish(axes, buttons)

    def close(self) -> None:
        """Let go of the pad, and say that nothing is pressed: that stops the arm sooner than silence."""
        if self._device is not None:
            self._device.quit()
            self._device, self._must_search = None, True
            self._publish([0.0] * _AXES, [0] * _BUTTONS)

    def _open(self) -> None:
        self._must_search = False
        for index in range(self._controllers.get_count()):
            try:
                if not self._controllers.is_controller(index):
                    self._log.warning(f"SDL knows no layout for joystick {index}; set SDL_GAMECONTROLLERCONFIG")
                    continue
                device = self._controllers.Controller(index)
            except (self._pygame.error, ValueError) as error:
                self._log.warning(f"cannot open joystick {index}: {error}")
                continue
            if self._wanted in device.name.lower():
                self._device = device
                self._log.info(f"reading {device.name!r}")
                return
            self._log.info(f"passing over {device.name!r}, as `device_name` is set")
            device.quit()

    def _publish(self, axes: list[float], buttons: list[int]) -> None:
        message = Joy(axes=axes, buttons=buttons)
        message.header.frame_id, message.header.stamp = "joy", self._node.get_clock().now().to_msg()
        self._publisher.publish(message)
        self._state, self._sent_at = (axes, buttons), self._monotonic()


def read_pad(process: Process) -> None:
    pad = Pad(process, read_parameters(process.node, PadParameters).device_name)
    with process.spinning():
        process.ready = True
        process.log.info("ready: a pad may be plugged in at any time")
        while not process.stopping:
            pad.poll()
            process.machine.sleep(_POLL)
        pad.close()


def main() -> int:
    return run("dls_pad", read_pad)


if __name__ == "__main__":
    sys.exit(main())
