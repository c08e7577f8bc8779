"""Drive the hand at a table. It brakes by itself, keeps its clearance, and can still move along the table."""

from ros_dls_ik import Box, Robot, Servo, Status

robot = Robot.load("panda")
servo, q = Servo(robot, period=0.002, self_collision=True, floor=0.0, clearance=0.02), robot.home
servo.set_obstacles({"table": Box(size=(0.5, 1.0, 0.2), pose=(0.45, 0.0, 0.1))})

servo.command_twist([0, 0, -0.3, 0, 0, 0])
for _ in range(1000):
    out = servo.step(q)
    q = q + out.velocity * servo.period
assert Status.COLLISION in out.status and out.nearest_pair[1] == "table" and abs(out.distance - 0.02) < 0.001

servo.command_twist([0, 0.1, 0, 0, 0, 0])
for _ in range(500):
    out = servo.step(q)
    q = q + out.velocity * servo.period
assert out.achieved[1] > 0.099 and out.distance > 0.019
print(f"{out.nearest_pair[0]} moves at {out.achieved[1]:.2f} m/s, {1000 * out.distance:.0f} mm above the table.")
