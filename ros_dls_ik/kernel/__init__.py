"""Compiled numerics on preallocated memory. Nothing here knows of URDFs, settings or ROS."""
