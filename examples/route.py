"""Plan a route round a wall, and follow it."""

import numpy as np

from ros_dls_ik import Box, Robot, Servo, Status

robot = Robot.load("panda")
servo, q = Servo(robot, period=0.002, self_collision=True), robot.home
servo.set_obstacles({"wall": Box(size=(0.5, 0.02, 0.7), pose=(0.55, 0.25, 0.35))})
target = robot.pose(q)
target[:3, 3] = 0.4, 0.5, 0.3  # behind the wall

out = servo.step(q)  # a route begins at the last step's joints
route = servo.plan(target)
assert route.found, route.reason

servo.command_route(route)
nearest = np.inf
while not out.status & (Status.REACHED | Status.BLOCKED):
    out = servo.step(q)
    q = q + out.velocity * servo.period
    nearest = min(nearest, out.distance)

assert np.allclose(robot.pose(q), target, atol=0.001) and nearest > 0.0
print(f"Went round the wall in {servo.time:.1f} s.")
