"""Wipe a table at 10 N through the topics of a running servo.

It moves whatever arm `dls_servo` drives. Set up the force sensor first, as in `docs/force.md`.
"""

import time

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, Vector3, WrenchStamped

from ros_dls_ik import Feedback, Status

rclpy.init()
node, reports = rclpy.create_node("wipe"), []
wrenches = node.create_publisher(WrenchStamped, "dls_servo/wrench_cmds", 1)
twists = node.create_publisher(Twist, "dls_servo/cmd_vel", 1)
node.create_subscription(
    DiagnosticArray, "dls_servo/diagnostics", lambda m: reports.append(Feedback.from_message(m)), 1
)


def work(seconds, force=0.0, **velocity):
    """Press down with so many N, while moving at so many m/s. Both commands have to be repeated."""
    press, end = WrenchStamped(), time.monotonic() + seconds
    press.wrench.force.z = -force  # no frame_id: the base's axes
    while time.monotonic() < end:
        wrenches.publish(press)
        twists.publish(Twist(linear=Vector3(**velocity)))
        rclpy.spin_once(node, timeout_sec=0.02)


trouble = Status.BLOCKED | Status.STALE_STATE | Status.BAD_INPUT | Status.NOT_FOLLOWING | Status.UNPROTECTED
while not (reports and reports[-1].wrench_fz > 9.0):  # approach, until the table pushes back
    work(0.1, force=10.0)
    if reports and reports[-1].status & trouble:
        raise SystemExit("no table within 0.1 m, or a fault: see the servo's log")
work(1.0, force=10.0, x=0.03)
work(1.0, force=10.0, x=-0.03)
pressed = reports[-1].wrench_fz
work(0.5, z=0.03)  # a zero wrench ends the pressing; lift off

assert pressed > 5.0, "the tool lost the table"
print(f"Wiped with {pressed:.1f} N.")
