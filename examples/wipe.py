"""Wipe a sloping table at 10 N. The servo is told neither its height nor its slope."""

import numpy as np

from ros_dls_ik import Robot, Servo

robot = Robot.load("panda")
servo, q = Servo(robot, period=0.002), robot.home
start = robot.pose(q)[:3, 3]


def sensor(q):
    """Yours goes here: what the world exerts on the tool. This table is 5 mm away, rises by 5%, and has 8 N/mm."""
    x, _, z = robot.pose(q)[:3, 3] - start
    depth = max(-0.005 + 0.05 * x - z, 0.0)
    return [0, 0, 8000.0 * depth, 0, 0, 0]


servo.command_wrench([0, 0, -10, 0, 0, 0])  # press down,
servo.command_twist([0.03, 0, 0, 0, 0, 0])  # and move in the other directions
forces = []
for _ in range(1500):
    servo.set_wrench(sensor(q))
    out = servo.step(q)
    q = q + out.velocity * servo.period
    forces.append(out.wrench[2])

wiping = np.array(forces[-500:])
assert np.abs(wiping - 10).max() < 1.0 and out.achieved[0] > 0.029
print(f"Wiping at {out.achieved[0]:.2f} m/s, with {wiping.min():.1f} to {wiping.max():.1f} N.")
