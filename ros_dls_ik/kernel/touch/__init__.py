"""Wrenches in; what a tool feels out, and how fast it may give way to that."""
