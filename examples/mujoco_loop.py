"""Servo an arm with position actuators in your own MuJoCo loop.

For your own model: python examples/mujoco_loop.py my_arm.xml my_site
"""

import argparse
from pathlib import Path

import mujoco
import numpy as np

from ros_dls_ik import Robot, Servo

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("mjcf", nargs="?", default=Path(__file__).parents[1] / "urdf" / "touch_cell.xml")
parser.add_argument("tip", nargs="?", help="a site or a body; not needed if one is obvious")
given = parser.parse_args()

robot = Robot.load(given.mjcf, tip=given.tip)  # an MJCF has no speed limits: add limits="joint_limits.yaml"
model = mujoco.MjModel.from_xml_path(str(given.mjcf))
data = mujoco.MjData(model)

# The model may have other joints and actuators too, such as a gripper's.
on_joints = np.flatnonzero(model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT)
actuator_of = {model.joint(model.actuator_trnid[index, 0]).name: index for index in on_joints}
actuators = [actuator_of[name] for name in robot.joint_names]
positions = [model.joint(name).qposadr[0] for name in robot.joint_names]

data.qpos[positions] = robot.home
servo = Servo(robot, model.opt.timestep, output="position")  # velocity actuators: no `output`, and out.velocity
target = robot.pose(robot.home)[:3, 3] + (0.0, 0.05, 0.05)  # a position leaves the orientation free
servo.command_pose(target)
while data.time < 4.0:
    out = servo.step(data.qpos[positions])
    data.ctrl[actuators] = out.position
    mujoco.mj_step(model, data)

error = np.linalg.norm(robot.pose(data.qpos[positions])[:3, 3] - target)
assert error < 0.001, out
print(f"In MuJoCo, {robot.tips[0]!r} ends {1000 * error:.2f} mm from its target.")
