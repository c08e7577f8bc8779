"""Readings in; out come the joints to steer, how late the robot is, and how well it obeys."""
