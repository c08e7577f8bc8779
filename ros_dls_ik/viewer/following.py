"""Keeps a mobile robot in view by sliding the world under the cameras, which stay the users' own."""

import math

import numpy as np

from .servo_input import ServoInput

_SLACK = 0.25  # of the robot's size: how far it may drive from the middle before the view follows
_EASING = 0.3  # s
_LONGEST_FRAME = 0.1  # s


class Following:
    """`shift` is where the robots' root is in the scene."""

    def __init__(self) -> None:
        self.shift, self._now = np.zeros(3), 0.0

    def centre(self, servo: ServoInput) -> None:
        """At once. For a fixed robot, on its root."""
        self.shift = -_middle(servo) if servo.robot.mobile else np.zeros(3)

    def update(self, now: float, servo: ServoInput, size: float) -> None:
        """Not while a handle is held: its target would go along with the view, and the robot after it."""
        seconds, self._now = min(now - self._now, _LONGEST_FRAME), now
        way = _middle(servo) + self.shift
        if (excess := math.hypot(*way) - _SLACK * size) > 1e-3 * size:
            self.shift = self.shift + math.expm1(-seconds / _EASING) * excess / math.hypot(*way) * way


def _middle(servo: ServoInput) -> np.ndarray:
    """On the ground, between the base and the first tip."""
    return np.append(0.5 * (servo.positions[:2] + servo.tip_poses()[0][:2, 3]), 0.0)
