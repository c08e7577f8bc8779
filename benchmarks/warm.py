"""Importing this loads the compiled kernel, so that processes which are forked afterwards need not."""

from ros_dls_ik import Robot, Servo

Servo(Robot.load("panda"), self_collision=True)
