"""`dls_servo` at 1 kHz, set up as in `node`, beside a busy `/tf`. Run it by `make bench-frames`.

The plant's process sends 30 frames at 100 Hz, in chains of three from the Panda's base: all in one message, or in a
message each. The twists are given in the last of those frames. "No frames" has the same twists with no frame named.

`node` explains the first rows. "Ticks a second" is from the servo's diagnostics, and the refusals are from its log.
"""

import struct
import time

import pytest
from geometry_msgs.msg import TransformStamped, TwistStamped
from rclpy.serialization import serialize_message

from benchmarks.message_types import provide
from benchmarks.node import measure, servo_on_plant
from benchmarks.outside_plant import swaying
from benchmarks.table import print_table
from ros_dls_ik.ros import wire

FRAMES = 30
_MARK = 0x1234567  # stands for the stamp, in both of its fields


def _messages(tf_message: type, count: int) -> list[bytes]:
    """The frames, in chains of three from the base, spread over so many messages."""
    transforms = [TransformStamped(child_frame_id=f"frame{index}") for index in range(FRAMES)]
    for index, transform in enumerate(transforms):
        transform.header.frame_id = f"frame{index - 1}" if index % 3 else "panda_link0"
        transform.header.stamp.sec = transform.header.stamp.nanosec = _MARK
    return [serialize_message(tf_message(transforms=transforms[first::count])) for first in range(count)]


def beside_frames(tf_message: type, count: int) -> dict[str, float]:
    with servo_on_plant() as (graph, servo, plant):
        tf, twists = (
            graph.publisher(tf_message, "/tf", 100),
            graph.publisher(TwistStamped, "dls_servo/delta_twist_cmds"),
        )
        messages, frame = _messages(tf_message, count), wire.frame("frame29" if count else "")

        def send(seconds: float) -> None:
            stamp = wire.stamp(time.time_ns())
            for message in messages:
                tf.publish(message.replace(struct.pack("<2i", _MARK, _MARK), stamp[4:]))
            twists.publish(stamp + frame + struct.pack("<6d", 0, swaying(seconds), 0, 0, 0, 0))

        plant.run(2.0, send)
        said = len(servo.log)
        figures = measure(servo, plant, send)
        return figures | {
            "ticks a second": plant.reported("rate"),
            "refusals logged": servo.log[said:].count("refused"),
        }


def main() -> None:
    with pytest.MonkeyPatch.context() as patch:
        tf_message = provide("tf2_msgs/TFMessage", patch)
        cases = {"No frames": 0, "In one message": 1, "In a message each": FRAMES}
        print_table({name: beside_frames(tf_message, count) for name, count in cases.items()})
