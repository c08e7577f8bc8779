"""What the nodes share: rclpy's handles, message bytes, parameters, and a client of the servo."""
