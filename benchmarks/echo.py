"""The servo's messages and nothing else: each joint state is answered with a command and a residual."""

import time

import numpy as np
from geometry_msgs.msg import TwistStamped
from sensor_msgs.msg import JointState

from ros_dls_ik.ros import wire
from ros_dls_ik.ros.handles import RELIABLE, Inbox, best_effort, sender
from ros_dls_ik.ros.joint_output import JointOutput
from ros_dls_ik.ros.process import Process, run


def echo(process: Process) -> None:
    states = Inbox(process.node, JointState, "joint_states", best_effort(1))
    commands, still = JointOutput(process.node, "velocity", "~/joint_velocities", "1234567"), np.zeros(7)
    send_residual = sender(process.node.create_publisher(TwistStamped, "~/residual", RELIABLE))
    process.ready, body = True, wire.frame("base") + bytes(48)
    while not process.stopping:
        if states.wait(0.002) and states.take_one():
            commands.send(still)
            send_residual(wire.stamp(time.time_ns()) + body)


if __name__ == "__main__":
    run("dls_servo", echo)
