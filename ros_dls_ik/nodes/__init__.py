"""The ROS 2 nodes: messages, parameters and time."""
