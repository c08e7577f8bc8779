"""The node's obstacles, without ROS: what markers and MoveIt have said, and the solids that come of it."""
