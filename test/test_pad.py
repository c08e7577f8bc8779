"""The SDL reader, with a virtual pad."""

import ctypes
import re
from pathlib import Path

import numpy as np
import pytest

once = pytest.mark.once
_RUMBLE = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_uint16, ctypes.c_uint16)


class VirtualJoystickDesc(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_uint16) for name in ("version", "type", "axes", "buttons", "hats", "vendor", "product", "_")),
        *((name, ctypes.c_uint32) for name in ("button_mask", "axis_mask")),
        ("name", ctypes.c_char_p),
        *((name, ctypes.c_void_p) for name in ("userdata", "update", "set_player_index")),
        ("rumble", _RUMBLE),
        *((name, ctypes.c_void_p) for name in ("rumble_triggers", "set_led", "send_effect")),
    )


class VirtualPad:
    """SDL's virtual game controller, in the copy of SDL that pygame loaded."""

    def __init__(self):
        self.sdl = ctypes.CDLL(re.search(r"/\S*/libSDL2-2\S*", Path("/proc/self/maps").read_text())[0])
        self.sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
        self.rumbles = []
        self._callback = _RUMBLE(lambda _, low, high: self.rumbles.append(low / 0xFFFF) or 0)
        description = VirtualJoystickDesc(
            version=1, type=1, axes=6, buttons=15, name=b"Test pad", rumble=self._callback
        )
        self._index = self.sdl.SDL_JoystickAttachVirtualEx(ctypes.byref(description))
        self._handle = ctypes.c_void_p(self.sdl.SDL_JoystickOpen(self._index))

    def set(self, axes, buttons):
        for axis, value in enumerate(axes):
            self.sdl.SDL_JoystickSetVirtualAxis(self._handle, axis, ctypes.c_int16(value))
        for button in range(15):
            self.sdl.SDL_JoystickSetVirtualButton(self._handle, button, button in buttons)

    def unplug(self):
        self.sdl.SDL_JoystickClose(self._handle)
        self.sdl.SDL_JoystickDetachVirtual(self._index)


@once
def test_the_sdl_reader_follows_a_pad_that_comes_and_goes(ros):
    pytest.importorskip("pygame")
    from sensor_msgs.msg import Joy, JoyFeedback

    from ros_dls_ik.nodes.pad import Pad
    from ros_dls_ik.ros.process import Process

    pad, messages = Pad(Process(ros.node, ros.machine), "test PAD"), ros.listen(Joy, "joy")
    feedback = ros.publisher(JoyFeedback, "joy/set_feedback")
    pad.poll()

    def reports(axes, buttons):
        ros.until(
            lambda: (
                messages
                and np.allclose(messages[-1].axes, axes, atol=1e-3)
                and list(messages[-1].buttons) == [int(index in buttons) for index in range(21)]
            ),
            pad.poll,
        )

    for _ in range(2):
        device = VirtualPad()
        # Left stick left and half down, right stick up, right trigger pressed; left shoulder and D-pad right.
        device.set([-32768, 16384, 0, -32768, -32768, 32767], {9, 14})
        reports([1, -0.5, 0, 1, 0, -1], {9, 14})
        count = len(messages)
        ros.until(lambda count=count: len(messages) > count + 2, pad.poll)  # it repeats
        feedback.publish(JoyFeedback(type=JoyFeedback.TYPE_LED, intensity=1.0))
        feedback.publish(JoyFeedback(type=JoyFeedback.TYPE_RUMBLE, intensity=0.5))
        ros.until(lambda device=device: any(device.rumbles), pad.poll)
        assert max(device.rumbles) == pytest.approx(0.5, abs=1e-3)
        device.unplug()
        reports([0] * 6, ())


@once
def test_the_sdl_node_runs_without_a_display_or_a_pad(processes):
    pytest.importorskip("pygame")
    node = processes.start("ros_dls_ik.nodes.pad", device_name="no such pad")
    processes.await_log(node)
    node.terminate()
    assert node.wait(30) == 0
