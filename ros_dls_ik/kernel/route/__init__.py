"""Finds a route through the joints, clear of shapes and within the bounds. None of it runs on a tick."""
