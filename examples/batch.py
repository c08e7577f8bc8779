"""Step many arms in one call, as for training. An arm that reaches its target begins a new episode."""

import numpy as np

from ros_dls_ik import Robot, ServoBatch, Status

COUNT = 50
robot, random = Robot.load("panda"), np.random.default_rng(0)
servos, q = ServoBatch(robot, COUNT, period=0.005), np.tile(robot.home, (COUNT, 1))
start = robot.pose(robot.home)[:3, 3]


def targets(count):
    return start + random.uniform(-0.1, 0.1, (count, 3))


servos.command_pose(targets(COUNT))
episodes = np.zeros(COUNT, dtype=int)
for _ in range(400):
    out = servos.step(q)  # every attribute has a row for each arm
    q += out.velocity * servos.period
    arrived = (out.status & Status.REACHED) != 0
    if arrived.any():
        episodes += arrived
        q[arrived] = robot.home
        servos.reset(arrived)
        servos.command_pose(targets(arrived.sum()), which=arrived)

assert episodes.min() >= 1
print(f"{COUNT} arms finished {episodes.sum()} episodes in {servos.time:.0f} s of simulated time.")
