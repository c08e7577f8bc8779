"""Timed poses in; out come a pose and a twist for now."""
