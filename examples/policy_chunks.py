"""Follow a policy that predicts the next half second of the tool's path, five times a second."""

import numpy as np

from ros_dls_ik import Robot, Servo, Status

robot = Robot.load("panda")
servo, q = Servo(robot, period=0.002), robot.home
start = robot.pose(q)[:3, 3]


def policy(time):
    """Yours goes here. It gives a position, or a 4x4 pose."""
    return start + np.array([0.0, 0.05 * (1 - np.cos(time)), 0.0])


error = 0.0
for _ in range(12):
    times = servo.time + np.linspace(0.0, 0.5, 11)
    servo.command_trajectory(times, [policy(time) for time in times])  # replaces the rest of the last chunk
    for _ in range(100):
        q = q + servo.step(q).velocity * servo.period
        error = max(error, np.linalg.norm(robot.pose(q)[:3, 3] - policy(servo.time)))

for _ in range(400):  # no more chunks: the arm finishes the last one
    out = servo.step(q)
    q = q + out.velocity * servo.period

assert error < 0.001 and Status.REACHED in out.status
print(f"Followed 12 chunks to within {1000 * error:.2f} mm.")
