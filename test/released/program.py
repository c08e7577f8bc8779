"""A user's program for release 0.1.0. It must run on every later one, with only the steps in CHANGELOG.md."""

import dataclasses
import math
import subprocess
import sys
from pathlib import Path

import numpy as np

from ros_dls_ik import Box, Capsule, DlsError, Feedback, Robot, Servo, Settings, Sphere, Status, dls, solve_ik

HERE = Path(__file__).parent


def run(servo, q, seconds):
    for _ in range(round(seconds / servo.period)):
        out = servo.step(q)
        q = q + out.velocity * servo.period
    return q, out


planar = Robot.load("2r", "tip", "base_link", [0.0, 1.5], HERE / "joint_limits.yaml", srdf=None, xacro_args={})
limits = planar.limits
assert (planar.joint_names, planar.tips, planar.base) == (["joint1", "joint2"], ("tip",), "base_link") and planar.name
assert (limits.velocity[0], list(limits.acceleration), limits.jerk[1], limits.upper[1]) == (1.5, [10, 8], 4000, 3)
assert math.isclose(limits.lower[1], math.radians(-170))
assert planar.jacobian(planar.home, "link2").shape == (6, 2) and planar.pose(q=[0, 0], tip="tip")[0, 3] == 2
assert Servo(planar, 0.002, dataclasses.replace(Settings(), gain=5)).settings.axes == ("x", "y")

robot = Robot.load(source="panda")
servo = Servo(robot, period=0.002, settings=Settings(method="adaptive", gain=15), self_collision=True, floor=0.0)
servo.configure(max_linear_speed=0.5)
assert (servo.robot, servo.period, servo.settings.gain, servo.settings.max_linear_speed) == (robot, 0.002, 15, 0.5)
shapes = {"table": Box(size=(0.5, 1, 0.2), pose=(0.45, 0, 0.1)), "ball": Sphere(0.1, (0, 1, 1))}
servo.set_obstacles(shapes | {"post": Capsule(radius=0.05, length=1.0, pose=np.eye(4) - np.eye(4, k=3))})
servo.set_other_joints({"panda_finger_joint1": 0.02})

servo.command_twist([0, 0, 0.3, 0, 0, 0], "panda_hand", "panda_hand_tcp")
q, out = run(servo, robot.home, 2.0)
assert Status.COLLISION | Status.BLOCKED in out.status and out.nearest_pair[1] == "table"
assert abs(out.distance - 0.02) < 1e-3 and np.allclose(out.requested - out.achieved, out.residual)
assert out.sigma_min > 0.05 and out.damping == 0 and out.joints_at_limit == []

servo.command_pose(robot.pose(robot.home), "panda_hand_tcp", "panda_link0")
q, out = run(servo, q, 2.0)
tip = out.tips["panda_hand_tcp"]
assert (
    tip.status & Status.REACHED and np.allclose(tip.pose, robot.pose(q), atol=1e-4) and abs(tip.pose_error).max() < 1e-3
)
servo.command_joint_velocities(qdot=[0, 0, 0, 0, 0, 0, 2])
q, out = run(servo, q, 2.0)
assert out.joints_at_limit == ["panda_joint7"]
servo.command_joint_positions(q=robot.home)
q, out = run(servo, q, 2.5)
servo.stop()
assert np.allclose(q, robot.home, atol=1e-3) and run(servo, q, 0.1)[1].status & Status.IDLE

q, converged, residual, iterations, metres, radians = solve_ik(robot, [0.4, 0.3, 0.5], robot.home, obstacles=shapes)
assert converged and max(residual, metres) < 1e-5 and iterations > 0 and radians == 0
assert not solve_ik(planar, {"tip": [2.5, 0, 0]}, restarts=False, max_iterations=200).converged
velocity, achieved, residual, sigma_min, damping = dls([[1, 0], [0, 0.05]], [0.1, 0.1], "fixed", 0.05, 0.05)
assert math.isclose(velocity[1], 1.0) and np.allclose(achieved + residual, 0.1) and (sigma_min, damping) == (0.05, 0.05)

FLAGS = "DAMPED JOINT_LIMIT SPEED_LIMIT ACCELERATION_LIMIT COLLISION BLOCKED NOT_FOLLOWING REACHED IDLE PAUSED"
assert [Status[name] for name in f"{FLAGS} STALE_STATE BAD_INPUT".split()] == [1 << bit for bit in range(12)]
assert issubclass(DlsError, ValueError) and callable(Feedback.from_message)

for command in (
    f"inspect 2r --tip tip --base base_link --home 0 1 --limits {HERE / 'joint_limits.yaml'}",
    "solve panda --target 0.4 0 0.4 1 0 0 0 --json --no-restarts --self-collision",
):
    subprocess.run([sys.executable, "-m", "ros_dls_ik.cli.main", *command.split()], check=True, capture_output=True)
