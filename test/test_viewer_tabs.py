"""The viewer's line to a tab, with a WebSocket client in the browser's place: it can choose when to answer a ping."""

import queue
import socket
import time

import pytest

pytest.importorskip("rclpy")
pytest.importorskip("viser")

import msgspec
import viser
from websockets.client import ClientProtocol
from websockets.frames import Opcode
from websockets.uri import parse_uri

from ros_dls_ik.viewer.server import in_server_thread, serving
from ros_dls_ik.viewer.tabs import Tabs, Word

pytestmark = pytest.mark.once


class Tab:
    def __init__(self, line):
        self._line, address = line, "ws://{}:{}".format(*line.getpeername())
        self._protocol = ClientProtocol(parse_uri(address), subprotocols=[f"viser-v{viser.__version__}"], max_size=None)
        self._protocol.send_request(self._protocol.connect())
        self._flush()
        self._receive()
        camera = {"wxyz": (1, 0, 0, 0), "position": (1, 1, 1), "look_at": (0, 0, 0), "up_direction": (0, 0, 1)}
        lens = {"fov": 1.0, "near": 0.1, "far": 9.0, "image_height": 9, "image_width": 9}
        self._say(type="ViewerCameraMessage", **camera, **lens)  # until then, viser does not count it
        self._flush()

    def click_ahead_of_the_next_pong(self, button):
        """Both arrive in one packet, as they do on a line that has been held up."""
        self._say(type="GuiUpdateMessage", uuid=button._impl.uuid, updates={"value": True})
        while not any(frame.opcode is Opcode.PING for frame in self._receive()):
            pass
        self._flush()

    def _say(self, **message):
        self._protocol.send_binary(msgspec.msgpack.encode(message))

    def _flush(self):
        self._line.sendall(b"".join(self._protocol.data_to_send()))

    def _receive(self):
        self._protocol.receive_data(self._line.recv(1 << 16))
        return self._protocol.events_received()


def test_an_answered_ping_does_not_vouch_for_the_clicks_that_were_held_up_ahead_of_it():
    with serving("127.0.0.1", 0, print) as (server, _):
        tabs, button, verdicts = Tabs(server, print), server.gui.add_button("Home"), queue.Queue()

        @button.on_click
        async def judge(event):
            verdicts.put(tabs.is_in_touch(event.client_id))

        async def greet():
            tabs.update(time.monotonic(), Word(""))

        with socket.create_connection(("127.0.0.1", server.get_port()), timeout=30) as line:
            arrivals = queue.Queue()
            server.on_client_connect(arrivals.put)
            tab = Tab(line)
            arrivals.get(timeout=30)
            in_server_thread(server, greet())
            tab.click_ahead_of_the_next_pong(button)
            assert not verdicts.get(timeout=30)
            tab.click_ahead_of_the_next_pong(button)
            assert verdicts.get(timeout=30)
        in_server_thread(server, tabs.part(""))
