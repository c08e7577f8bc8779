"""Carry one object in two hands. The left hand leads, and the right keeps its grip, also at the edge of reach."""

import numpy as np

from ros_dls_ik import Robot, Servo

robot = Robot.load("dual_arm")
servo, q = Servo(robot, period=0.004), robot.home


def right_in_left(q):
    return np.linalg.inv(robot.pose(q, "left_tool")) @ robot.pose(q, "right_tool")


grip = right_in_left(q)
servo.command_pose(grip, tip="right_tool", relative_to="left_tool")
servo.command_twist([0.2, 0.2, 0, 0, 0, 0], tip="left_tool")
slip = 0.0
for _ in range(1000):
    q = q + servo.step(q).velocity * servo.period
    slip = max(slip, np.linalg.norm((right_in_left(q) - grip)[:3, 3]))

travel = np.linalg.norm((robot.pose(q, "left_tool") - robot.pose(robot.home, "left_tool"))[:3, 3])
assert travel > 0.1 and slip < 0.001
print(f"Carried it {travel:.2f} m, and the grip changed by at most {1000 * slip:.2f} mm.")
