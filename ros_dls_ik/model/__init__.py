"""A robot: its description, kinematics, limits and shapes."""
