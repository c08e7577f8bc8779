"""Send a running servo to a pose from a ROS script, and wait until the arm is there.

It moves whatever arm `dls_servo` drives. The pose is for the Panda.
"""

import numpy as np
import rclpy
from rclpy.signals import SignalHandlerOptions

from ros_dls_ik.client import ServoClient

rclpy.init(signal_handler_options=SignalHandlerOptions.NO)  # so that Ctrl-C can still send a stop
arm = ServoClient(rclpy.create_node("go_there"))

pose = np.diag([1.0, -1.0, -1.0, 1.0])  # the tool points down
pose[:3, 3] = 0.35, 0.05, 0.45
has_arrived = arm.move_to(pose)  # on a route round obstacles

feedback = arm.feedback()
assert has_arrived, feedback.route
print(f"Arrived, with a sigma_min of {feedback.sigma_min:.2f} m.")
