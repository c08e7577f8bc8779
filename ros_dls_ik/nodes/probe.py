"""A trial of the middleware, for `dls_ik doctor`. It has its own process, as a missing middleware ends that."""

import os

import rclpy
from std_msgs.msg import Bool

from ..errors import DlsError
from ..ros import wire
from ..ros.handles import RELIABLE, Inbox, sender
from ..ros.isolation import isolate
from ..ros.process import Process, run

_PATIENCE = 10.0  # s


def _echo(process: Process) -> None:
    """By the calls that the servo's tick uses."""
    machine, inbox = process.machine, Inbox(process.node, Bool, "~/echo", RELIABLE)
    send, deadline = sender(process.node.create_publisher(Bool, "~/echo", RELIABLE)), machine.monotonic() + _PATIENCE
    while not (machine.wait(inbox.wait, 0.05) and inbox.take()):
        if machine.monotonic() > deadline:
            raise DlsError("a message did not arrive on this machine's loopback")
        send(wire.boolean(True))


def main() -> int:
    middleware = rclpy.get_rmw_implementation_identifier()
    isolate()
    if middleware != os.environ["RMW_IMPLEMENTATION"]:  # the loopback profile is Fast DDS's alone
        os.environ.update(RMW_IMPLEMENTATION=middleware, ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    print(middleware)
    return run("dls_doctor", _echo, [])
