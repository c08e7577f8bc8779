"""Send the hand across a room. The servo drives the wheels and the arm together."""

import numpy as np

from ros_dls_ik import Robot, Servo, Status

robot = Robot.load("mobile")  # or Robot.load("my_robot.urdf", mobile="differential")
servo = Servo(robot, period=0.01)
odometry, arm = robot.home[:3], robot.home[3:]  # the joints begin with the base's x, y and yaw

target = robot.pose(robot.home)  # in `odom`
target[:2, 3] += 2.0, 1.0
servo.command_pose(target)
for _ in range(2000):
    out = servo.step(np.concatenate([odometry, arm]))
    forward, _, turning = out.base_twist  # on a robot, send this to the base,
    odometry += servo.period * np.array([forward * np.cos(odometry[2]), forward * np.sin(odometry[2]), turning])
    arm += servo.period * out.velocity[3:]  # and this to the arm

assert Status.REACHED in out.status and np.allclose(out.pose, target, atol=0.001)
print(f"The hand is at its target, and the base at x = {odometry[0]:.2f} m, y = {odometry[1]:.2f} m.")
