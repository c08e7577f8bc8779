"""What the tests of a mobile base share."""

import numpy as np

from benchmarks.drive import mobile_robot
from benchmarks.loop import moved
from benchmarks.referee import Referee
from ros_dls_ik import Box, Robot

PARKED = ["base_x", "base_y", "base_yaw"]
SLOPPY = {"slip": 0.05, "rate": 50.0}
FORWARD = np.array([0.1, 0, 0, 0, 0, 0])
KINDS = ["differential", "omni"]


def cart(kind="differential"):
    return mobile_robot("Panda, differential") if kind == "differential" else Robot.load("panda", mobile=kind)


def hand(run):
    return run.robot.pose(run.plant.q)


def twists(run, stretch=slice(None)):
    return np.array(run.velocities[stretch])[:, :3]


def least_distance(run, obstacles):
    referee = Referee(run.robot)
    referee.set_obstacles(obstacles)
    return min(map(referee.distance, run.positions[::-20]))


def box_at(size, *place):
    return Box(size, moved(np.eye(4), place))
