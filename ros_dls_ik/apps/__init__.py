"""What is built on the servo, without ROS: the planner, teleoperation and a simulated robot."""
