"""Move the tool along a straight line, out to the edge of its reach, and read what the arm could not do."""

import numpy as np

from ros_dls_ik import Robot, Servo, Status

robot = Robot.load("panda")  # or Robot.load("my_arm.urdf", tip="tool0")
servo, q = Servo(robot, period=0.002), robot.home
start = robot.pose(q)[:3, 3]

servo.command_twist([0.2, 0, 0, 0, 0, 0])  # 0.2 m/s along x; it stands until another command replaces it
off_line = 0.0
for _ in range(2000):
    out = servo.step(q)  # on a robot: read q from the encoders,
    q = q + out.velocity * servo.period  # and send out.velocity to the drives
    travel = out.pose[:3, 3] - start
    off_line = max(off_line, np.linalg.norm(travel[1:]))

assert Status.BLOCKED in out.status and travel[0] > 0.3 and off_line < 0.001
assert out.residual[0] > 0.19  # the whole twist is left over
print(f"Stopped at the edge of reach after {travel[0]:.2f} m, at most {1000 * off_line:.2f} mm off the line.")
