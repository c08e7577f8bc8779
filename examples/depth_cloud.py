"""Keep clear of what a depth camera sees. The camera also sees the robot, which is filtered out."""

import numpy as np

from ros_dls_ik import Camera, Robot, Servo

robot = Robot.load("panda")
servo, q = Servo(robot, period=0.002), robot.home
camera = Camera(robot, "front")

# Your camera's cloud goes here: N x 3 points in its own frame, and that frame's pose in the base.
TABLE_HEIGHT = 0.3
table = [(x, y, TABLE_HEIGHT) for x in np.arange(0.2, 0.6, 0.005) for y in np.arange(-0.2, 0.2, 0.005)]
hand = robot.pose(q, "panda_hand")[:3, 3] + np.random.default_rng(0).normal(0, 0.01, (500, 3))
camera_pose = np.eye(4)
camera_pose[:3, 3] = 1.0, 0.0, 1.0
points = np.vstack([table, hand]) - camera_pose[:3, 3]

# Repeat this for each image. It takes tens of ms, so on a real robot call `see` in another process.
servo.set_obstacles(camera.see(points, camera_pose, q, servo.time))

servo.command_twist([0, 0, -0.3, 0, 0, 0])
for _ in range(750):
    out = servo.step(q)
    q = q + out.velocity * servo.period

gap = robot.pose(q)[2, 3] - TABLE_HEIGHT
assert out.nearest_pair[1] == "front" and 0.02 < gap < 0.05
print(f"The hand stopped {1000 * gap:.0f} mm above a table that only the camera knows.")
