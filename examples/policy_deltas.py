"""Run a 10 Hz policy whose actions are small steps of the tool, for two episodes."""

import numpy as np

from ros_dls_ik import Robot, Servo

robot = Robot.load("panda")
servo = Servo(robot, period=0.002)
TICKS_PER_ACTION = 50


def policy(step):
    """Yours goes here. An action is a translation in m and a rotation vector in rad."""
    return [0.0, 0.01, 0.0, 0.0, 0.0, 0.0] if step < 10 else np.zeros(6)


for episode in range(2):
    servo.reset()
    q = robot.home
    for step in range(20):
        servo.command_delta(policy(step))  # frame="panda_hand" takes it in the hand's axes
        for _ in range(TICKS_PER_ACTION):
            q = q + servo.step(q).velocity * servo.period

    travel = robot.pose(q)[1, 3] - robot.pose(robot.home)[1, 3]
    assert abs(travel - 0.1) < 0.001
    print(f"Episode {episode}: ten actions of 10 mm moved the tool by {1000 * travel:.1f} mm.")
