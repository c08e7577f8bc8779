"""Follow a noisy VR controller while its clutch is pressed, and stay still while it is released."""

import numpy as np

from ros_dls_ik import Robot, Servo

robot = Robot.load("panda")
servo, q = Servo(robot, period=0.002), robot.home
random = np.random.default_rng(0)


def controller(time):
    """The hand's pose in the base's axes, and the clutch. It moves 0.1 m, waits, and goes back released."""
    hand = np.eye(4)
    hand[1, 3] = np.interp(time, [0, 1, 2, 3], [0, 0.1, 0.1, 0])
    hand[:3, 3] += random.normal(0, 0.001, 3)
    return hand, time < 2.0


at_press = None  # the poses of the hand and of the tool
for tick in range(2000):
    if tick % 7 == 0:  # about 72 Hz
        hand, is_pressed = controller(servo.time)
        if is_pressed:
            first_hand, first_tool = at_press = at_press or (hand, robot.pose(q))
            target = first_tool.copy()
            target[:3, 3] += hand[:3, 3] - first_hand[:3, 3]
            target[:3, :3] = hand[:3, :3] @ first_hand[:3, :3].T @ first_tool[:3, :3]
            servo.command_pose(target, stamp=servo.time)  # the time at which the hand was tracked
        elif at_press:
            at_press = None
            servo.stop()
    q = q + servo.step(q).velocity * servo.period

travel = robot.pose(q)[1, 3] - robot.pose(robot.home)[1, 3]
assert abs(travel - 0.1) < 0.005
print(f"The hand went 100 mm out and back. The tool went {1000 * travel:.0f} mm out, and stayed.")
